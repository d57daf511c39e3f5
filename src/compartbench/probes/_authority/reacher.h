/* With all but WORKED, the library's answer holds the cause. */
enum { WORKED = 1, DENIED, BROKEN, NO_SUCH_CALL };
enum { ANSWER_SIZE = 128 };
