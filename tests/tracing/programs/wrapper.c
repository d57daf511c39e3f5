#include "work.h"

#include <dlfcn.h>

int work(int value) {
    int (*next)(int) = dlsym(RTLD_NEXT, "work");
    return 10 * (next(value) - value) + value;
}
