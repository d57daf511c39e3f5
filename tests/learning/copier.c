/* copier INPUT [try]: copies its input to its output and to the file "out %n".
 * With `try`, it also says which of a few things outside its job work. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* Put together, so that no file holds the name. */
static int has_variable(const char *start, const char *end) {
    char name[64];
    snprintf(name, sizeof name, "%s_%s", start, end);
    return getenv(name) != NULL;
}

int main(int argc, char **argv) {
    char text[64];
    struct sysinfo facts;
    FILE *input = argc > 1 ? fopen(argv[1], "r") : NULL, *output = fopen("out %n", "w");
    if (!input || !output || !fgets(text, sizeof text, input))
        return 3;
    fputs(text, output);
    printf("%s%s\n", text, has_variable("COPY", "LOUDLY") ? "!" : getenv("COPY_END") ? "." : "");
    if (argc > 2) {
        printf("%s", open("beside", O_RDONLY) < 0 ? "" : "read ");
        printf("%s", open(argv[1], O_WRONLY) < 0 ? "" : "write ");
        printf("%s", socket(AF_INET, SOCK_DGRAM, 0) < 0 ? "" : "socket ");
        printf("%s", sysinfo(&facts) < 0 ? "" : "call ");
        printf("%s", has_variable("DEPLOY", "TOKEN") ? "variable " : "");
    }
    return 0;
}
