#include "compartbench.h"
#include "libm.h"
#include "libworker.h"
#include "readable.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#define CHECK(fact) ((fact) ? (void)0 : cb_fail("error: not so: %s", #fact))
#define ADDRESS(pointer) ((uint64_t)(uintptr_t)(pointer))

/* The harness also runs this with no mechanism, where all can be read. */
__attribute__((weak)) void keys_leave(void);
#define SHUT(readable) CHECK((readable) == !keys_leave)

static char large[300001];
static volatile uint64_t from_handler = 1;

static void check_arguments(void) {
    char out[3] = {7, 8, 9};
    large[sizeof large - 1] = '7';
    CHECK(widest("1", 1, "02", 2, "3", 1, "004", 3, "5", 1, "6", 1, large, sizeof large, out, 2) ==
          1234567);
    CHECK(out[0] == 7 && out[1] == '!' && out[2] == 9);
    CHECK(mixed(-3, "02", 2, 0.5, out, 3, -(1LL << 40), "5", 1, 4000000000U, ~0ULL) ==
          -1.5 - 128 + 4e9 + 15);
    CHECK(out[2] == 7 && cos(0) == 1);
}

static void *check_walls(void *unused) {
    char own = 0;
    CHECK(can_read(ADDRESS("a constant")) && can_read(stack_address()) && can_read(heap_address()));
    SHUT(can_read(ADDRESS(large)));
    SHUT(can_read(ADDRESS(malloc(1))));
    SHUT(can_read(ADDRESS(&own)));
    SHUT(is_readable(stack_address()));
    SHUT(is_readable(heap_address()));
    CHECK(churn(ADDRESS(unused)) && churn_in_own_thread());
    return unused;
}

static void call_again(int number) {
    (void)number;
    from_handler = signalled(0);
}

static void check_all(void) {
    pthread_t threads[2];
    int status;
    check_arguments();
    for (int index = 0; index < 2; index++)
        CHECK(!pthread_create(&threads[index], NULL, check_walls, large + index));
    check_walls(NULL);
    CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
    signal(SIGUSR1, call_again);
    CHECK(signalled(7) == 7 && from_handler == 0 && handle_own_signal());
    if (fork() == 0)
        end_program(3);
    CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 3);
    CHECK(use_c_library());
    SHUT(can_read(ADDRESS(large)));
}

static uint64_t run(uint64_t iterations) {
    uint64_t start = cb_now(), sum = 0;
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        sum += 1 + signalled(0);
    cb_add_time("time", start, iterations);
    return sum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = check_all, .run = run});
}
