/* landlock [--network] [--read PATH] [--write PATH] [--port N]... -- PATH [ARGUMENT...]
 * Also: --browse FOLDER, --create FOLDER, and --only-run with --run PATH for each program.
 * After --try, the next path may be missing.
 * The kernel's interface is spelled out here, because installed headers lag behind it. */
#define _GNU_SOURCE
#include "launcher.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446 };
enum { RULE_PATH = 1, RULE_PORT = 2, ASK_VERSION = 1 };
enum {
    EXECUTE = 1 << 0,
    WRITE_FILE = 1 << 1,
    READ_FILE = 1 << 2,
    READ_DIRECTORY = 1 << 3,
    TRUNCATE = 1 << 14,
    DEVICE_IOCTL = 1 << 15,
    FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_IOCTL,
    BIND_AND_CONNECT = 3,
    SOCKETS_AND_SIGNALS = 3,
};

struct ruleset {
    uint64_t files, network, scoped;
};

static long version(void) {
    long found = syscall(CREATE_RULESET, NULL, 0L, (long)ASK_VERSION);
    require(found > 0, "use Landlock (it needs Linux 5.13, and landlock in the lsm= list)");
    return found;
}

static struct ruleset all_that_the_kernel_handles(long abi, int network_open) {
    int file_rights = abi >= 5 ? 16 : abi >= 3 ? 15 : abi == 2 ? 14 : 13;
    return (struct ruleset){.files = (UINT64_C(1) << file_rights) - 1,
                            .network = abi >= 4 && !network_open ? BIND_AND_CONNECT : 0,
                            .scoped = abi >= 6 ? SOCKETS_AND_SIGNALS : 0};
}

static void allow_path(long rules, const char *path, uint64_t rights, int may_be_missing) {
    struct stat facts;
    int descriptor = open(path, O_PATH | O_CLOEXEC);
    if (descriptor < 0 && may_be_missing)
        return;
    if (descriptor < 0 || fstat(descriptor, &facts) < 0) {
        fprintf(stderr, "cannot open %s: %s\n", path, strerror(errno));
        exit(CANNOT_CONFINE);
    }
    struct __attribute__((packed)) {
        uint64_t rights;
        int32_t descriptor;
    } rule = {S_ISDIR(facts.st_mode) ? rights : rights & FILE_RIGHTS, descriptor};
    /* A link such as /dev/stdout may lead to a pipe, which takes no rule and needs none. */
    if (rule.rights && syscall(ADD_RULE, rules, (long)RULE_PATH, &rule, 0L) != 0)
        require(may_be_missing && errno == EBADFD, "add a Landlock rule");
    close(descriptor);
}

static void allow_port(long rules, const char *port) {
    uint64_t rule[] = {BIND_AND_CONNECT, strtoull(port, NULL, 10)};
    require(syscall(ADD_RULE, rules, (long)RULE_PORT, rule, 0L) == 0, "add a Landlock rule");
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("Landlock ABI %ld\n", version());
        return 0;
    }
    char **program = program_of(argv);
    struct ruleset handled = all_that_the_kernel_handles(version(), has_option(argv, "--network"));
    long rules = syscall(CREATE_RULESET, &handled, sizeof handled, 0L);
    require(rules >= 0, "create a Landlock rule set");
    const uint64_t execute = has_option(argv, "--only-run") ? 0 : EXECUTE;
    const uint64_t change = handled.files & ~(uint64_t)(EXECUTE | READ_FILE);
    for (char **option = argv + 1; option < program - 2; option++) {
        int optional = strcmp(option[-1], "--try") == 0;
        if (strcmp(*option, "--read") == 0)
            allow_path(rules, *++option, execute | READ_FILE | READ_DIRECTORY, optional);
        else if (strcmp(*option, "--write") == 0)
            allow_path(rules, *++option, execute | READ_FILE | change, optional);
        else if (strcmp(*option, "--create") == 0)
            allow_path(rules, *++option, change, optional);
        else if (strcmp(*option, "--browse") == 0)
            allow_path(rules, *++option, READ_DIRECTORY, optional);
        else if (strcmp(*option, "--run") == 0)
            allow_path(rules, *++option, EXECUTE | READ_FILE, optional);
        else if (strcmp(*option, "--port") == 0 && handled.network)
            allow_port(rules, *++option);
    }
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "give up new privileges");
    require(syscall(RESTRICT_SELF, rules, 0L) == 0, "enter the Landlock domain");
    execv(program[0], program);
    require(0, "start the program");
}
