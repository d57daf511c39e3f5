/* Compiles a source as FreeBSD would see it. */
#undef __linux__
#include SOURCE
