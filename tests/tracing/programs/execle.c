#include <unistd.h>

/* Starts itself with no environment, which is the last argument: in a register, or on the stack. */
int main(int count, char **words) {
    char *none[] = {NULL}, *own = words[0];
    if (count == 1)
        execle(own, own, "a", "b", NULL, none);
    if (count == 2)
        execle(own, own, "a", "b", "c", "d", "e", "f", "g", "h", NULL, none);
    return 0;
}
