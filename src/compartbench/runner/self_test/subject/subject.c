/* subject do=WHAT [NAME=VALUE...] */
#define _GNU_SOURCE
#include "../../../experiments/capacity/gauge.h"
#include "clock.h"
#include "compartbench.h"
#include "libcallee.h"
#include "pin.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };

static void print_cores(void) {
    core_set set;
    cb_require(GET_CORES(&set) == 0, "list the cores");
    printf("@cb cores");
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &set))
            printf(" %zu", core);
    putchar('\n');
}

static void *second_thread(void *nothing) {
    cb_pin(1);
    print_cores();
    return nothing;
}

/* The cores that it was given, then the second thread's, then the first's. */
static void pin(void) {
    pthread_t thread;
    print_cores();
    cb_pin(0);
    cb_require(pthread_create(&thread, NULL, second_thread, NULL) == 0, "start a thread");
    pthread_join(thread, NULL);
    print_cores();
}

static void hold_memory(void) {
    size_t size = (size_t)cb_number("size");
    uint64_t before = gauge_machine().held;
    volatile char *block = cb_allocate(size);
    for (size_t offset = 0; offset < size; offset += PAGE)
        block[offset] = 1;
    uint64_t after = gauge_machine().held;
    cb_say("grew", "%" PRIu64, after > before ? after - before : 0);
    usleep((useconds_t)(cb_number("time") / 1000));
}

/* The work is done by a grandchild whose parent has gone, as a daemon's is. */
static void work_as_orphan(void) {
    int ends[2];
    char nothing;
    cb_require(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        if (fork() == 0)
            while ((double)clock() * 1e9 / CLOCKS_PER_SEC < (double)cb_number("time"))
                cb_opaque(0);
        _exit(0);
    }
    close(ends[1]);
    cb_require(read(ends[0], &nothing, 1) == 0, "wait for the orphan");
}

static void call_library(void) {
    for (uint64_t count = cb_number("count"); count; count--)
        callee_empty(7);
}

static void name_allocator(void) {
    Dl_info found;
    void *function = dlsym(RTLD_DEFAULT, "malloc_revoke_enabled");
    function = function ? function : dlsym(RTLD_DEFAULT, "malloc_is_revoking");
    if (!function || !dladdr(function, &found))
        cb_fail("no library has a query for revocation");
    puts(found.dli_fname);
}

static void wait_to_be_looked_at(void) {
    printf("%d\n", (int)getpid());
    fflush(stdout);
    pause();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } acts[] = {
        {"pin", pin},           {"memory", hold_memory},       {"orphan", work_as_orphan},
        {"call", call_library}, {"allocator", name_allocator}, {"wait", wait_to_be_looked_at},
        {"look", cb_prove},     {"clock", cb_report_clock},
    };
    cb_begin(argc, argv);
    for (size_t index = 0; index < sizeof acts / sizeof *acts; index++) {
        if (cb_is("do", acts[index].name)) {
            acts[index].run();
            return 0;
        }
    }
    cb_fail("it cannot do '%s'", cb_text("do"));
}
