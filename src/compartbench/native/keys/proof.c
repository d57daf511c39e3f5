/* Has each domain load from the data, heap and stack of each, through the gates that calls use. */
#define _GNU_SOURCE
#include "domains.h"

#include <stdio.h>
#include <ucontext.h>

int keys_can_load(const void *address);
extern const char keys_load[], keys_loaded[];
__asm__(".pushsection .text\n"
        ".globl keys_can_load\n"
        "keys_can_load: mov $1, %eax\n"
        "keys_load: movb (%rdi), %cl\n"
        "keys_loaded: ret\n"
        ".popsection");

/* Only a key's refusal counts, and not a page that is missing. */
static void note_fault(int number, siginfo_t *facts, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_RIP] != (greg_t)keys_load || facts->si_code != SEGV_PKUERR) {
        signal(number, SIG_DFL);
        return;
    }
    registers[REG_RAX] = 0;
    registers[REG_RIP] = (greg_t)keys_loaded;
}

static char verdict[160];

static const char *flaw_between(const struct library *reader, const struct library *owner) {
    const char *const parts[] = {"data", "heap", "stack"};
    const void *const places[] = {owner->data, heap_of(owner->domain),
                                  owner->area ? owner->area()->stack - 1 : (char *)parts};
    for (size_t part = 0; part < 3; part++) {
        if (!places[part] || reader->can_load(places[part]) == (reader == owner))
            continue;
        snprintf(verdict, sizeof verdict, "%s %s read the %s of %s", reader->name,
                 reader == owner ? "cannot" : "can", parts[part], owner->name);
        return verdict;
    }
    return NULL;
}

static const char *first_flaw(void) {
    const struct library program = {
        .name = "the program", .can_load = keys_can_load, .data = verdict, .next = keys_libraries};
    for (const struct library *each = keys_libraries; each; each = each->next)
        if (!each->area()->stack)
            keys_join(each);
    for (const struct library *reader = &program; reader; reader = reader->next)
        for (const struct library *owner = &program; owner; owner = owner->next)
            if (flaw_between(reader, owner))
                return verdict;
    return NULL;
}

const char *cb_linked_evidence(void) {
    if (!keys_libraries)
        return "none";
    struct sigaction earlier;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO},
              &earlier);
    const char *flaw = first_flaw();
    sigaction(SIGSEGV, &earlier, NULL);
    return flaw ? flaw : "a key stops each load from another's data, heap and stack";
}
