#define _GNU_SOURCE
#include "gauge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __FreeBSD__
#include <sys/sysctl.h>
#include <vm/vm_param.h>

static uint64_t number(const char *name) {
    uint64_t value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

static uint64_t swap_pages(void) {
    int name[CTL_MAXNAME];
    size_t length = CTL_MAXNAME - 1;
    uint64_t used = 0;
    struct xswdev device;
    size_t size = sizeof device;
    if (sysctlnametomib("vm.swap_info", name, &length) == 0)
        for (name[length] = 0; sysctl(name, (u_int)length + 1, &device, &size, NULL, 0) == 0;
             name[length]++)
            used += (uint64_t)device.xsw_used;
    return used;
}

/* Inactive pages may be a replica's, on their way to swap, so only free ones count. */
struct machine gauge_machine(void) {
    uint64_t page = (uint64_t)getpagesize();
    struct machine machine = {.total = number("vm.stats.vm.v_page_count") * page,
                              .available = number("vm.stats.vm.v_free_count") * page,
                              .swap = swap_pages() * page};
    machine.held = machine.total - machine.available;
    return machine;
}

/* The kernel keeps the last processes for root by itself. */
int gauge_short_of_processes(void) {
    return 0;
}

void gauge_volunteer(void) {
}

#else
#include <fcntl.h>

static char text[8192];

static const char *slurp(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

static uint64_t after(const char *key) {
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static uint64_t group_number(const char *folder, const char *file, const char *key) {
    char path[4400];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    slurp(path);
    return after(key);
}

/* In a container the OOM killer comes at the control group's limit, not at the machine's. */
static void apply_group_limits(struct machine *machine) {
    static char own[4200];
    static int is_old;
    if (!*own) {
        const char *groups = slurp("/proc/self/cgroup");
        const char *old = strstr(groups, ":memory:");
        const char *path = old ? old + strlen(":memory:") : strstr(groups, "::");
        is_old = old != NULL;
        path = !path ? "" : is_old ? path : path + 2;
        snprintf(own, sizeof own, "/sys/fs/cgroup%s%.*s", is_old ? "/memory" : "",
                 (int)strcspn(path, "\n"), path);
    }
    char folder[sizeof own];
    memcpy(folder, own, sizeof own);
    for (; strlen(folder) >= strlen("/sys/fs/cgroup"); *strrchr(folder, '/') = '\0') {
        uint64_t limit = group_number(folder, is_old ? "memory.limit_in_bytes" : "memory.max", "");
        if (!limit || limit >= machine->total)
            continue;
        uint64_t used = group_number(folder, is_old ? "memory.usage_in_bytes" : "memory.current", "");
        uint64_t cache = group_number(folder, "memory.stat", is_old ? "total_inactive_file " : "\ninactive_file ");
        uint64_t room = limit + cache > used ? limit + cache - used : 0;
        machine->total = limit;
        machine->available = room < machine->available ? room : machine->available;
        machine->available = limit < machine->available ? limit : machine->available;
    }
}

struct machine gauge_machine(void) {
    slurp("/proc/meminfo");
    uint64_t held = after("\nAnonPages:") + after("\nShmem:") + after("\nPageTables:");
    struct machine machine = {.total = after("MemTotal:") * 1024,
                              .available = after("\nMemAvailable:") * 1024,
                              .swap = (after("\nSwapTotal:") - after("\nSwapFree:")) * 1024,
                              .held = (held + after("\nKernelStack:")) * 1024};
    apply_group_limits(&machine);
    return machine;
}

int gauge_short_of_processes(void) {
    static uint64_t most;
    if (!most) {
        uint64_t ids = strtoull(slurp("/proc/sys/kernel/pid_max"), NULL, 10);
        uint64_t threads = strtoull(slurp("/proc/sys/kernel/threads-max"), NULL, 10);
        most = ids < threads ? ids : threads;
    }
    slurp("/proc/loadavg");
    return most && after("/") > most / 5 * 4;
}

void gauge_volunteer(void) {
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        (void)!write(file, "1000", 4);
        close(file);
    }
}
#endif
