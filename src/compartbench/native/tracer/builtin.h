/* CheriBSD's built-in policy (libexec/rtld-elf/rtld_c18n_policy.txt), with the Linux libraries and
 * functions that play the same parts. policy/builtin.py reads these lists too. Libraries are
 * named up to their ".so". */
#ifndef BUILTIN_H
#define BUILTIN_H

#define LINKER_LIBRARIES "ld-elf ld-elf64c ld-elf64cb ld-elf-c18n ld-linux-x86-64 ld-linux-aarch64"

/* After FreeBSD's three come the parts of glibc that FreeBSD keeps in its libc. */
#define TCB_LIBRARIES                                                                              \
    "libc libthr libsys libpthread libdl libanl libresolv libnss_files libnss_dns libnss_compat"

#define UNWINDER_LIBRARIES "libgcc_s"

#define TRUSTED_SYMBOLS                                                                            \
    "memccpy memchr memcpy memmem memmove mempcpy memrchr memset stpcpy stpncpy strcat strchr "    \
    "strchrnul strcmp strcpy strcspn strlcat strlcpy strlen strncat strncmp strncpy strnlen "      \
    "strnstr strpbrk strrchr strsep strspn strstr setjmp _setjmp sigsetjmp unw_getcontext "        \
    "_rtld_sighandler _rtld_thread_start"

/* What glibc's headers turn some of those into. Last comes x86-64's way to a thread-local variable:
 * Morello, like any AArch64, uses TLS descriptors, and imports no function for it. */
#define TRUSTED_GLIBC_SYMBOLS                                                                      \
    "__memcpy_chk __memmove_chk __mempcpy_chk __memset_chk __stpcpy_chk __stpncpy_chk "            \
    "__strcat_chk __strcpy_chk __strlcat_chk __strlcpy_chk __strncat_chk __strncpy_chk "           \
    "__mempcpy __stpcpy __sigsetjmp __tls_get_addr"

#endif
