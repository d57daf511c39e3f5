/* The machine code for x86-64. Trampolines change only r11 and the flags, as a PLT may. */
#include "tracer.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <string.h>

enum { BLOCK = 16 };

const uintptr_t arch_reach = UINT32_C(1) << 31;
__attribute__((used)) static bool has_xsave;

/* Both handlers find their site in r11. The saved registers begin with the six arguments. */
#define SAVE(name)                                                                                 \
    ".text\n .globl " name "\n .hidden " name "\n .type " name ", @function\n" name ":\n"          \
    ".cfi_startproc\n endbr64\n"                                                                   \
    "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n"                                 \
    "mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"                                                \
    ".irp saved, r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi\n push %\\saved\n .endr\n"
#define RESTORE_AND_GO_ON                                                                          \
    "lea -72(%rbp), %rsp\n"                                                                        \
    ".irp saved, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11\n pop %\\saved\n .endr\n"               \
    "pop %rbp\n .cfi_def_cfa %rsp, 8\n"                                                            \
    "jmp *8(%r11)\n .cfi_endproc\n"
/* SSE, AVX and AVX-512 arguments, which end at byte 1664 of the saved state. */
#define VECTOR_STATE "mov $0x66, %eax\n xor %edx, %edx\n cmpb $0, has_xsave(%rip)\n"

// clang-format off
__asm__(SAVE("arch_enter")
        "mov %r11, %rdi\n mov %rsp, %rsi\n"
        "sub $1664, %rsp\n and $-64, %rsp\n"
        ".irp at, 512, 520, 528, 536, 544, 552, 560, 568\n movq $0, \\at(%rsp)\n .endr\n"
        VECTOR_STATE "je 1f\n xsave (%rsp)\n jmp 2f\n 1: fxsave (%rsp)\n"
        "2: call enter_site\n"
        VECTOR_STATE "je 3f\n xrstor (%rsp)\n jmp 4f\n 3: fxrstor (%rsp)\n"
        "4:\n" RESTORE_AND_GO_ON
        SAVE("arch_charge")
        "and $-16, %rsp\n call charge\n" RESTORE_AND_GO_ON);
// clang-format on

void arch_start(void) {
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    has_xsave = ecx & bit_OSXSAVE;
}

static unsigned char *put(unsigned char *code, const char *bytes, size_t count) {
    memcpy(code, bytes, count);
    return code + count;
}

#define PUT(code, bytes) put(code, bytes, sizeof(bytes) - 1)

static unsigned char *put_number(unsigned char *code, intptr_t number) {
    return put(code, (const char *)&(int32_t){(int32_t)number}, 4);
}

static unsigned char *put_distance(unsigned char *code, const void *to) {
    return put_number(code, (intptr_t)to - (intptr_t)(code + 4));
}

/* A server finds its caches cold at each request, so the usual path is half a cache line with one
 * test, and ends in a direct jump wherever the target is final. */
void arch_write_trampoline(unsigned char *code, unsigned char *aside, const struct site *site,
                           const void *lane) {
    if (lane) {
        intptr_t thread;
        __asm__("mov %%fs:0, %0" : "=r"(thread));
        code = put_distance(PUT(code, "\x4c\x8b\x1d"), site->offset); /* mov offset, %r11 */
        code = PUT(code, "\x64\x4c\x03\x1c\x25");                     /* add %fs:lane, %r11 */
        code = put_number(code, (intptr_t)lane - thread);
        code = put_distance(PUT(code, "\x0f\x83"), aside); /* jnc: one of them is not READY */
        /* One instruction, so a signal handler cannot come between its load and its store. */
        code = PUT(code, "\x49\xff\x03"); /* incq (%r11) */
        intptr_t distance = (intptr_t)site->target - (intptr_t)(code + 5);
        if (has_final_target(site) && distance == (int32_t)distance)
            put_distance(PUT(code, "\xe9"), site->target); /* jmp target */
        else
            put_distance(PUT(code, "\xff\x25"), &site->target); /* jmp *target */
        code = aside;
    }
    code = put_distance(PUT(code, "\x4c\x8d\x1d"), site); /* lea site, %r11 */
    PUT(code, "\x41\xff\x23");                            /* jmp *(%r11): the handler */
}

static int32_t number_at(const unsigned char *code) {
    int32_t number;
    __builtin_memcpy(&number, code, sizeof number);
    return number;
}

/* Four bytes that lead exactly to a slot, after the opcode of a call, do not occur by chance. */
static void examine(struct search *search, unsigned char *at) {
    struct site *site = site_at(search, (uintptr_t)(at + 4) + (uintptr_t)(intptr_t)number_at(at));
    if (!site || (at[-1] & 0xc7) != 0x05)
        return;
    bool calls = at[-2] == 0xff && (at[-1] == 0x15 || at[-1] == 0x25);
    bool loads = at[-2] == 0x8b && (at[-3] == 0x48 || at[-3] == 0x4c);
    if (calls || (loads && is_only_called(search, at + 4, (at[-3] & 4) << 1 | at[-1] >> 3)))
        found_call(search, (struct call){.instruction = at - 2, .site = site});
    else
        site->address_used = true;
}

/* Passes over code, sixteen bytes at a time, in which no distance leads near the slots. This is
 * most of the tracer's start-up, and no argument is in a vector register during a scan. */
__attribute__((target("sse2"), noinline)) static unsigned char *
next_block(const struct search *search, unsigned char *at) {
    typedef uint32_t four __attribute__((vector_size(16), aligned(1), may_alias));
    typedef char bytes __attribute__((vector_size(16)));
    int bits = 64 - __builtin_clzl(search->slot_bytes + BLOCK);
    four past = (four){0} + (uint32_t)((uintptr_t)at + 4 + BLOCK - search->first_slot);
    const unsigned char *end = search->end;
    for (; at + BLOCK + 3 <= end; at += BLOCK, past += BLOCK) {
#define NEAR(shift) ((*(const four *)(at + (shift)) + past) >> bits == 0)
        if (__builtin_ia32_pmovmskb128((bytes)(NEAR(0) | NEAR(1) | NEAR(2) | NEAR(3))))
            break;
    }
    return at;
}

void arch_find_calls(struct search *search) {
    for (unsigned char *at = search->start + 3; at + 4 <= search->end;) {
        at = next_block(search, at);
        for (int left = BLOCK; left && at + 4 <= search->end; left--)
            examine(search, at++);
    }
}

/* The instruction stays what it is, and reads a slot of ours. */
bool arch_redirect(const struct call *call, unsigned char *trampoline, unsigned char *stub) {
    intptr_t distance = stub - (call->instruction + 6);
    if (distance != (int32_t)distance)
        return false;
    memcpy(stub, (const void *)&trampoline, sizeof trampoline);
    put_number(call->instruction + 2, distance);
    return true;
}

bool arch_can_trace(const Elf64_Sym *symbol) {
    (void)symbol;
    return true;
}

/* glibc's resolver loads two arguments from the stack, and calls the function that binds. */
lazy_binder *arch_lazy_binder(const void *resolver) {
    static const char call[] = "\x48\x8b\x73\x10\x48\x8b\x7b\x08\xe8";
    const unsigned char *found = memmem(resolver, 256, call, sizeof call - 1);
    if (!found)
        return NULL;
    found += sizeof call - 1;
    return (lazy_binder *)(found + 4 + number_at(found));
}

uint64_t arch_ticks(void) {
    return __builtin_ia32_rdtsc();
}

long arch_system_call(long number, long first, long second, long third, long fourth, long fifth) {
    register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = fifth, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
#endif
