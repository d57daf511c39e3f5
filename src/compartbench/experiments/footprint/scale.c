/* Weighs the other processes of its trial. Pages of files are shared by all instances. */
#define _GNU_SOURCE
#include "../../native/tree.h"
#include "compartbench.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct weight {
    uint64_t bytes;
    int unknown;
};

static void weigh(pid_t process, pid_t parent, void *context) {
    struct weight *weight = context;
    char text[128];
    int readable = 0;
    if (process == getpid() || tree_share_memory(process, parent))
        return;
    snprintf(text, sizeof text, "/proc/%d/smaps_rollup", (int)process);
    FILE *file = fopen(text, "re");
    while (file && fgets(text, sizeof text, file)) {
        if (strncmp(text, "Pss_Anon:", 9) == 0 || strncmp(text, "Pss_Shmem:", 10) == 0) {
            weight->bytes += strtoull(strchr(text, ':') + 1, NULL, 10) * 1024;
            readable = 1;
        }
    }
    if (file)
        fclose(file);
    weight->unknown |= !readable && tree_resident_bytes(process);
}

int main(int argc, char **argv) {
    struct weight weight = {0};
    cb_begin(argc, argv);
    tree_visit_descendants(getppid(), weigh, &weight);
    if (weight.unknown)
        cb_say("denied", "memory the system does not show it, or not to this user");
    else
        cb_say("metric", "memory %" PRIu64 " 1 0", weight.bytes);
    return 0;
}
