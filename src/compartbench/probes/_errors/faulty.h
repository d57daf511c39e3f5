enum region { HEAP, STACK, GLOBAL, STRUCT };
enum { DONE = 1, NO_NEIGHBOUR, NO_MEMORY };
enum { FOUND_SIZE = 1024 };
