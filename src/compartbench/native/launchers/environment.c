/* environment [NAME...] -- PROGRAM [ARGUMENT...]
 * Passes on only the named variables, and the three standard descriptors.
 * Unlike with `env -i`, no value shows in a command line. */
#define _GNU_SOURCE
#include "descriptors.h"
#include "launcher.h"

#include <unistd.h>

/* FreeBSD declares it in no header. */
extern char **environ;

static int is_named(const char *variable, char **names, char **end) {
    size_t length = strcspn(variable, "=");
    for (; names < end; names++)
        if (strlen(*names) == length && strncmp(*names, variable, length) == 0)
            return 1;
    return 0;
}

int main(int argc, char **argv) {
    (void)argc;
    char **program = program_of(argv), **kept = environ;
    for (char **variable = environ; *variable; variable++)
        if (is_named(*variable, argv + 1, program - 1))
            *kept++ = *variable;
    *kept = NULL;
    close_inherited_descriptors();
    execvp(program[0], program);
    require(0, "start the program");
}
