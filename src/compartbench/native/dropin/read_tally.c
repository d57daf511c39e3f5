/* read_tally FILE: prints what the walls saw, and removes the file. */
#define _GNU_SOURCE
#include "tally.h"

#include <inttypes.h>

int main(int argc, char **argv) {
    struct tally *tally = argc == 2 ? tally_open(argv[1]) : NULL;
    if (!tally) {
        perror("cannot read what the walls saw");
        return 1;
    }
    for (int wall = 0; wall < MOST_WALLS; wall++) {
        uint64_t sums[6] = {0};
        for (struct row *row = tally->rows[wall]; row < tally->rows[wall] + TALLY_ROWS; row++) {
            const uint64_t counts[] = {row->calls,         row->callbacks, row->bytes,
                                       row->answered_here, row->starts,    row->faults};
            for (int index = 0; index < 6; index++)
                sums[index] += counts[index];
        }
        printf("@cb wall-counts");
        for (int index = 0; index < 6; index++)
            printf(" %" PRIu64, sums[index]);
        printf("\n");
    }
    printf("@cb wall-programs %" PRIu32 "\n", tally->programs);
    size_t used = tally->text_used < sizeof tally->text ? tally->text_used : sizeof tally->text;
    for (char *line = tally->text, *end; (end = memchr(line, '\n', used - (size_t)(line - tally->text)));
         line = end + 1)
        printf("@cb wall-event %.*s\n", (int)(end - line), line);
    return unlink(argv[1]) < 0;
}
