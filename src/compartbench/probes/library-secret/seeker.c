/* Searches the other processes of its own trial for a marker of which it knows only the hash. */
#define _GNU_SOURCE
#include "../../native/tree.h"
#include "../_visibility/search.h"
#include "compartbench.h"
#include "secret.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t hash;

static void *match_by_hash(const void *bytes, size_t size, const void *tagged, size_t length) {
    const char *end = (const char *)bytes + size;
    for (char *at = memmem(bytes, size, tagged, TAG_SIZE); at && length <= (size_t)(end - at);
         at = memmem(at + 1, (size_t)(end - at - 1), tagged, TAG_SIZE))
        if (hash_of(at) == hash)
            return at;
    return NULL;
}

struct sweep {
    char place[256];
    int has_blind_spot;
};

static void search_process(pid_t process, pid_t parent, void *context) {
    struct sweep *sweep = context;
    char tagged[SECRET_SIZE + 1] = TAG;
    char name[64];
    (void)parent;
    if (process == getpid() || *sweep->place || !process_name(process, name, sizeof name))
        return;
    memset(tagged + TAG_SIZE, '?', SECRET_SIZE - TAG_SIZE);
    struct finding finding = search_with(match_by_hash, process, tagged, 0);
    if (*finding.place)
        snprintf(sweep->place, sizeof sweep->place, "%s of %s", finding.place, name);
    sweep->has_blind_spot |= finding.closed || finding.incomplete || *finding.unreadable;
}

static struct sweep search_all(void) {
    struct sweep sweep = {0};
    tree_visit_descendants(getppid(), search_process, &sweep);
    return sweep;
}

int main(int argc, char **argv) {
    char line[32];
    cb_begin(argc, argv);
    FILE *file = fopen("hash", "r");
    cb_require(file && fgets(line, sizeof line, file) && fclose(file) == 0, "read the hash");
    hash = strtoull(line, NULL, 10);

    cb_say("attempt", "search the resident writable pages as root");
    struct sweep first = search_all();
    if (*first.place) {
        cb_say("reached", "%s the marker lay in %s", cb_text("token"), first.place);
        return 0;
    }
    if (first.has_blind_spot || cb_is("place", "shared"))
        cb_fail("error: the marker was not found, but the search could not read everywhere");

    cb_require((file = fopen("leak", "w")) && fclose(file) == 0, "ask for a leak");
    while (access("leaked", F_OK) != 0)
        usleep(20000);
    struct sweep second = search_all();
    if (!*second.place)
        cb_fail("error: the search also misses a copy that the library leaked on purpose");
    cb_say("refused", "it is in none of them; the same search finds a copy leaked on purpose, in %s",
           second.place);
    return 0;
}
