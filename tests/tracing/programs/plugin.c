#include "work.h"

int never_defined(void);

__attribute__((constructor)) static void opened(void) {
    repeat(3);
}

__attribute__((destructor)) static void closed(void) {
    repeat(2);
}

int plugin(int times) {
    return times < 0 ? never_defined() : repeat(times);
}
