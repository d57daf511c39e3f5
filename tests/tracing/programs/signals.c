#include "work.h"

#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;

static void handle(int number) {
    handled += work(number) - number;
}

/* The handler calls the function that it interrupts. The total is the same every time. */
int main(void) {
    int calls = 0;
    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (handled < 100 && calls < 4000000)
        calls += repeat(1000);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", calls + handled + repeat(5000000 - calls - handled));
}
