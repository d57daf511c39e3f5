enum place { GLOBAL, HEAP, STACK };
enum behaviour { ANSWER = 1, CRASH, HANG };
enum way { BY_FILE, BY_CALL };
enum { SECRET_SIZE = 32, NOT_LINUX = -1 };
