#include <stddef.h>

enum { CTL_KERN = 1, KERN_PROC = 14, KERN_PROC_PROC = 8, KERN_PROC_INC_THREAD = 0x10 };

int sysctl(const int *name, unsigned length, void *old, size_t *size, const void *new, size_t room);
#define sysctlbyname(...) (-1)
