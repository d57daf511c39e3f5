/* GCC's stddef.h asks for this file on FreeBSD. */
