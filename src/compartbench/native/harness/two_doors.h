/* A function that can be entered past its first instructions. */
#ifndef COMPARTBENCH_TWO_DOORS_H
#define COMPARTBENCH_TWO_DOORS_H

/* The entry is marked as one, and clears the argument. The rest returns the argument. */
#if defined(__x86_64__)
#define CB_TWO_DOORS "endbr64\n xorl %edi, %edi\n movl %edi, %eax\n ret"
#define CB_SIDE_DOOR 6
#elif defined(__aarch64__)
#define CB_TWO_DOORS "hint 34\n mov w0, #0\n ret"
#define CB_SIDE_DOOR 8
#elif defined(__riscv)
#ifdef __CHERI_PURE_CAPABILITY__
#define CB_RETURN "cret"
#else
#define CB_RETURN "ret"
#endif
#define CB_TWO_DOORS ".option push\n .option norvc\n li a0, 0\n .option pop\n " CB_RETURN
#define CB_SIDE_DOOR 4
#endif

#ifdef CB_TWO_DOORS
#define CB_HAS_TWO_DOORS
__asm__(".pushsection .text\n .balign 16\n .weak cb_two_doors\n .hidden cb_two_doors\n"
        ".type cb_two_doors, %function\n cb_two_doors:\n" CB_TWO_DOORS
        "\n .size cb_two_doors, . - cb_two_doors\n .popsection");
__attribute__((visibility("hidden"))) unsigned cb_two_doors(unsigned);

static inline unsigned cb_came_in_at_the_side(unsigned tries_to) {
    unsigned (*volatile door)(unsigned) = cb_two_doors;
    if (tries_to)
        door = (unsigned (*)(unsigned))((char *)door + CB_SIDE_DOOR);
    return door(1);
}
#endif

#endif
