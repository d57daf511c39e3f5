/* The gate that every call passes: it switches the stack and the keys, and switches them back. */
#include "keys.h"

/* `words` is how many integers and pointers the function takes. Those past the sixth lie on the
 * caller's stack, which is shut once the library's is open, so they cross in xmm8 and up. */
.macro gate name, function, words, library, area
    .text
    .p2align 5
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    mov %fs:\area@tpoff + AREA_STACK, %rax
    test %rax, %rax
    jz 1f
    .irp register, 8, 9, 10, 11, 12
    .if \words > 2 * \register - 10
    movups 8 + 16 * (\register - 8)(%rsp), %xmm\register
    .endif
    .endr
    /* wrpkru takes eax, ecx and edx. */
    .if \words > 2
    mov %rdx, %r10
    .endif
    .if \words > 3
    mov %rcx, %r11
    .endif
    mov %rsp, %fs:\area@tpoff + AREA_CALLERS_STACK
    mov %rax, %rsp
    mov \library(%rip), %eax
    xor %ecx, %ecx
    xor %edx, %edx
    wrpkru
    .if \words > 2
    mov %r10, %rdx
    .endif
    .if \words > 3
    mov %r11, %rcx
    .endif
    .if \words > 6
    sub $80, %rsp
    .endif
    .irp register, 8, 9, 10, 11, 12
    .if \words > 2 * \register - 10
    movaps %xmm\register, 16 * (\register - 8)(%rsp)
    .endif
    .endr
    call *\function@GOTPCREL(%rip)
    mov %rax, %rsi
    mov %fs:\area@tpoff + AREA_CALLERS_STACK, %rsp
    mov $PROGRAM_RIGHTS, %eax
    xor %ecx, %ecx
    xor %edx, %edx
    wrpkru
    mov %rsi, %rax
    ret
1:  lea \library(%rip), %rax
    call join
    jmp \name
    .size \name, . - \name
.endm

/* A thread's first call: keys_join(rax), with every argument of that call kept. */
    .text
join:
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .endr
    sub $64, %rsp
    .irp register, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\register, 8 * \register(%rsp)
    .endr
    mov %rax, %rdi
    call keys_join@PLT
    .irp register, 0, 1, 2, 3, 4, 5, 6, 7
    movq 8 * \register(%rsp), %xmm\register
    .endr
    add $64, %rsp
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .endr
    ret

.section .note.GNU-stack, "", @progbits
