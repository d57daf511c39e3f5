#include "work.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Parent and child count at once, in what was one thread's counters. */
int main(int count, char **words) {
    const char *how = words[count - 1];
    repeat(1);
    long child = strcmp(how, "fork") == 0    ? fork()
                 : strcmp(how, "vfork") == 0 ? vfork()
                 : strcmp(how, "_Fork") == 0 ? _Fork()
                                             : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    repeat(3000000);
    if (!child)
        _exit(0);
    wait(NULL);
    puts("waited");
}
