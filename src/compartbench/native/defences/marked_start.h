/* Takes the place of the C library's start files on AArch64, as `-include` with `-nostartfiles`.
 * Where those lack landing pads, as in Debian 12, no program that has them can run under BTI. */
#ifndef __ASSEMBLER__
__asm__(".pushsection .text._start, \"axG\", %progbits, _start, comdat\n"
        ".balign 4\n .weak _start\n .hidden _start\n .type _start, %function\n"
        "_start:\n"
        "hint 34\n"
        "mov x29, #0\n mov x30, #0\n"
        /* The loader's finaliser, the arguments, and the end of the stack. */
        "mov x5, x0\n ldr x1, [sp]\n add x2, sp, #8\n mov x6, sp\n"
        "adrp x0, :got:main\n ldr x0, [x0, :got_lo12:main]\n"
        /* From glibc 2.34 on it runs the constructors itself. */
        "mov x3, #0\n mov x4, #0\n"
        ".symver cb_start_main, __libc_start_main@GLIBC_2.34\n"
        "bl cb_start_main\n"
        ".popsection\n"
        ".pushsection .data.__dso_handle, \"awG\", %progbits, __dso_handle, comdat\n"
        ".balign 8\n .weak __dso_handle\n .hidden __dso_handle\n"
        "__dso_handle: .quad __dso_handle\n"
        ".popsection");
#endif
