#include "again.h"

int main(int count, char **words) {
    repeat(10);
    if (count > 1)
        return printf("user %d\n", getuid()) < 0;
    if (daemon(0, 1) || setgid(65534) || setuid(65534))
        abort();
    for (int file = 3; file < 1024; file++)
        close(file);
    usleep(100000);
    repeat(100);
    run_again(words[0], "second");
}
