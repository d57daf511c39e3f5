/* landlock [--network] [--read PATH] [--write PATH] [--port N]... -- PATH [ARGUMENT...]
 * Also: --browse FOLDER, --create FOLDER, and --only-run with --run PATH for each program.
 * After --try, the next path may be missing.
 * The kernel's interface is spelled out here, because installed headers lag behind it. */
#define _GNU_SOURCE
#include "descriptors.h"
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
    UNIX_SOCKET = 1 << 16,
    FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_IOCTL | UNIX_SOCKET,
    TCP = 3,
    UDP = 3 << 2,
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

static struct ruleset all_that_the_kernel_handles(long abi, char **options) {
    int file_rights = abi >= 9 ? 17 : abi >= 5 ? 16 : abi >= 3 ? 15 : abi == 2 ? 14 : 13;
    /* The listed ports are TCP's. A program that may use some also needs to look up names. */
    uint64_t udp = abi >= 10 && !has_option(options, "--port") ? UDP : 0;
    int network_open = has_option(options, "--network");
    return (struct ruleset){.files = (UINT64_C(1) << file_rights) - 1,
                            .network = abi >= 4 && !network_open ? TCP | udp : 0,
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
    uint64_t rule[] = {TCP, strtoull(port, NULL, 10)};
    require(syscall(ADD_RULE, rules, (long)RULE_PORT, rule, 0L) == 0, "add a Landlock rule");
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("Landlock ABI %ld\n", version());
        return 0;
    }
    char **program = program_of(argv);
    struct ruleset handled = all_that_the_kernel_handles(version(), argv);
    long rules = syscall(CREATE_RULESET, &handled, sizeof handled, 0L);
    require(rules >= 0, "create a Landlock rule set");
    const uint64_t execute = has_option(argv, "--only-run") ? 0 : EXECUTE;
    const uint64_t change = handled.files & ~(uint64_t)(EXECUTE | READ_FILE);
    /* As through a read-only mount, a socket that may be read may be connected to. */
    const uint64_t read = READ_FILE | READ_DIRECTORY | (handled.files & UNIX_SOCKET);
    for (char **option = argv + 1; option < program - 2; option++) {
        int optional = strcmp(option[-1], "--try") == 0;
        if (strcmp(*option, "--read") == 0)
            allow_path(rules, *++option, execute | read, optional);
        else if (strcmp(*option, "--write") == 0)
            allow_path(rules, *++option, execute | READ_FILE | change, optional);
        else if (strcmp(*option, "--create") == 0)
            allow_path(rules, *++option, change & ~(uint64_t)UNIX_SOCKET, optional);
        else if (strcmp(*option, "--browse") == 0)
            allow_path(rules, *++option, READ_DIRECTORY, optional);
        else if (strcmp(*option, "--run") == 0)
            allow_path(rules, *++option, EXECUTE | READ_FILE, optional);
        else if (strcmp(*option, "--port") == 0 && handled.network)
            allow_port(rules, *++option);
    }
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "give up new privileges");
    require(syscall(RESTRICT_SELF, rules, 0L) == 0, "enter the Landlock domain");
    close_inherited_descriptors();
    execv(program[0], program);
    require(0, "start the program");
}
