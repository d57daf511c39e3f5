/* Leaves a mark in each file that is compiled with both checks. gcc records no -D by itself. */
#if _FORTIFY_SOURCE > 1 && defined(__OPTIMIZE__) && (__SSP_STRONG__ || __SSP_ALL__)
#ifndef __ASSEMBLER__
__asm__(".ident \"compiled with _FORTIFY_SOURCE and the stack protector\"");
#endif
#endif
