#include "work.h"

#include <signal.h>

/* Prints the first mapping of a child that calls nothing. */
int main(void) {
    char text[200];
    int child = fork();
    while (!child)
        continue;
    snprintf(text, sizeof text, "/proc/%d/maps", child);
    usleep(50000);
    FILE *maps = fopen(text, "r");
    puts(maps ? fgets(text, sizeof text, maps) : "");
    return kill(child, SIGKILL);
}
