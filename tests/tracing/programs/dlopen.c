#include "work.h"

#include <dlfcn.h>

/* Each name is found through this program's $ORIGIN, and is likely to get the last one's address. */
int main(int count, char **words) {
    for (int round = 0; round < 20; round++)
        for (int index = 1; index < count; index++) {
            void *library = dlopen(words[index], RTLD_LAZY);
            if (!library)
                return puts(dlerror());
            printf("%d\n", ((int (*)(int))dlsym(library, "plugin"))(10 * index));
            dlclose(library);
        }
}
