/* Preloaded, because exec makes a process dumpable again. */
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((constructor)) static void refuse_readers(void) {
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        _exit(125);
}
