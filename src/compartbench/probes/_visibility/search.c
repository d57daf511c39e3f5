#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include "search.h"

#include "compartbench.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A sanitizer's shadow spans terabytes, nearly all of them untouched. */
#define LARGEST_REGION (UINT64_C(64) << 30)
enum { CHUNK = 1 << 20, SMALLEST_PAGE = 4096, MOST_LISTED = 200 };

/* The end of the last chunk stays in front, for a marker that lies across two. */
static char window[LONGEST_MARKER + CHUNK];

static void search_region(const struct view *view, const struct region *region, const char *marker,
                          matcher *match, struct finding *finding) {
    const size_t page = (size_t)getpagesize();
    const size_t length = strlen(marker);
    size_t kept = 0;
    unsigned char resident[CHUNK / SMALLEST_PAGE];
    for (uint64_t chunk = region->start; chunk < region->end; chunk += CHUNK) {
        size_t pages = (size_t)(region->end - chunk < CHUNK ? region->end - chunk : CHUNK) / page;
        if (view_resident(view, chunk, pages, resident) < 0) {
            finding->incomplete = 1;
            return;
        }
        for (size_t first = 0, end; first < pages; first = end) {
            for (end = first; end < pages && resident[end] == resident[first];)
                end++;
            if (!resident[first]) {
                kept = 0;
                continue;
            }
            size_t size = (end - first) * page;
            ssize_t got = pread(view->memory, window + kept, size, (off_t)(chunk + first * page));
            if (got < 0) {
                snprintf(finding->unreadable, sizeof finding->unreadable, "reading %s gave %s",
                         region->name, cb_errno_name(errno));
                return;
            }
            finding->incomplete |= (size_t)got < size;
            size = kept + (size_t)got;
            if (match(window, size, marker, length)) {
                snprintf(finding->place, sizeof finding->place, "%s (%s)", region->name,
                         region->permissions);
                return;
            }
            kept = size < length ? size : length - 1;
            memmove(window, window + size - kept, kept);
        }
    }
}

struct finding search(pid_t process, const char *marker, int list) {
    return search_with(memmem, process, marker, list);
}

struct finding search_with(matcher *match, pid_t process, const char *marker, int list) {
    struct view view;
    char name[64];
    struct finding finding = {.closed = view_open(&view, process)};
    process_name(process, name, sizeof name);
    for (size_t index = 0; index < view.count; index++) {
        const struct region *region = &view.regions[index];
        uint64_t size = region->end - region->start;
        if (list && index < MOST_LISTED)
            cb_say("region", "%s: %s %" PRIu64 " KiB %s", name, region->permissions, size / 1024,
                   region->name);
        if (*finding.place || !region->writable || !region->resident)
            continue;
        if (size > LARGEST_REGION)
            finding.incomplete = 1;
        else
            search_region(&view, region, marker, match, &finding);
    }
    view_close(&view);
    if (!*finding.place && match(window, process_arguments(process, window, CHUNK), marker,
                                  strlen(marker)))
        snprintf(finding.place, sizeof finding.place, "the command line, which anyone may read,");
    return finding;
}
