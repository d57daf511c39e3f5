#include "work.h"

#include <dlfcn.h>

int (*volatile stored)(int) = work;
void (*volatile own_releaser)(void *);
extern void (*volatile releaser)(void *);

int main(void) {
    own_releaser = free;
    allocate(9);
    printf("%d %d %d %d %d ", own_address() == work, is_work(work), stored == own_address(),
           dlsym(RTLD_DEFAULT, "work") == (void *)work, releaser == own_releaser);
    printf("%d\n", repeat(50));
}
