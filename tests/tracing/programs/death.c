#include "work.h"

#include <sys/resource.h>
#include <signal.h>

int main(int count, char **words) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    repeat(123);
    raise(atoi(words[count - 1]));
}
