enum place { GLOBAL, HEAP, STACK };
enum behaviour { ANSWER = 1, CRASH, HANG };
enum { SECRET_SIZE = 32 };
