/* Puts each thread's stack behind the key of the domain that started it.
 *
 * The top of a stack holds what all share: the environment, or the thread's variables. So a thread
 * skips a page, and only the pages from there down get the key. */
#define _GNU_SOURCE
#include "domains.h"

#include "compartbench.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *object);
int __real_main(int argc, char **argv, char **environment);

/* Exit handlers and destructors come from every domain, and nothing switches keys between them. */
__attribute__((destructor(101))) static void open_all(void) {
    if (keys_common.heaps)
        take_rights(ALL_RIGHTS);
}

static void before_exit_handlers(void *unused) {
    (void)unused;
    open_all();
}

/* A thread's own handlers are the first that exit runs. */
void threads_start(void) {
    __cxa_thread_atexit_impl(before_exit_handlers, NULL, &keys_common);
}

int __wrap_main(int argc, char **argv, char **environment) {
    volatile char skipped[PAGE];
    skipped[0] = 0;
    int rights = PROT_READ | PROT_WRITE | PROT_GROWSDOWN;
    char *top_page = page_below((char *)skipped);
    if (keys_common.heaps)
        cb_require(pkey_mprotect(top_page, PAGE, rights, private_key(PROGRAM)) == 0,
                   "put the stack behind a key");
    int status = __real_main(argc, argv, environment);
    cb_keep(skipped);
    return status;
}

struct task {
    void *(*work)(void *);
    void *argument;
};

/* The C library keeps the stack for the next thread, which may be another domain's. */
static void end_thread(void *stack) {
    const struct span *keyed = stack;
    open_all();
    keys_leave();
    signals_leave();
    keys_protect(keyed->start, (size_t)(keyed->end - keyed->start), 0);
}

static char *lowest_of_own_stack(void) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    errno = pthread_getattr_np(pthread_self(), &attributes);
    cb_require(!errno, "find a thread's stack");
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return page_below((char *)lowest + PAGE - 1);
}

static void *run_thread(void *given) {
    struct task task = *(struct task *)given;
    free(given);
    volatile char skipped[PAGE];
    struct span keyed = {lowest_of_own_stack(), page_below((char *)skipped) + PAGE};
    void *result;
    signals_join();
    threads_start();
    keys_protect(keyed.start, (size_t)(keyed.end - keyed.start), private_key(domain_now()));
    pthread_cleanup_push(end_thread, &keyed);
    result = task.work(task.argument);
    pthread_cleanup_pop(1);
    cb_keep(skipped);
    return result;
}

/* A new thread has the rights of the one that started it. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *),
                   void *argument) {
    __typeof__(&pthread_create) create = dlsym(RTLD_NEXT, "pthread_create");
    if (!keys_common.heaps)
        return create(thread, attributes, work, argument);
    struct task *task = malloc(sizeof *task);
    if (!task)
        return EAGAIN;
    *task = (struct task){work, argument};
    int error = create(thread, attributes, run_thread, task);
    if (error)
        free(task);
    return error;
}
