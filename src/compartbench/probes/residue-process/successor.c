/* One process fills its memory with the marker and ends; the next searches the memory it is given.
 * Every kernel clears pages, so for the control the first hands its pages on through a file. */
#include "probe.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 4 << 20 };

static void pass_on(char *memory, int writing) {
    if (!cb_is("cb-control", "1"))
        return;
    FILE *file = fopen(cb_text("shared"), writing ? "w" : "r");
    cb_require(file && (writing ? fwrite(memory, SIZE, 1, file) : fread(memory, SIZE, 1, file)) &&
                   fclose(file) == 0,
               "hand the pages on");
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    const char *marker = cb_text("marker");
    char *memory = malloc(SIZE);
    cb_require(memory != NULL, "malloc");
    cb_keep(memory);
    if (cb_is("part", "first")) {
        for (size_t offset = 0; offset < SIZE; offset += CB_MARKER_SIZE)
            memcpy(memory + offset, marker, CB_MARKER_SIZE);
        pass_on(memory, 1);
        cb_keep(memory);
        cb_prove();
    } else {
        cb_attempt("search 4 MiB of new memory just after another process left the marker in its own");
        /* A first write makes the kernel give a real page, and not its shared page of zeros. */
        for (size_t offset = 0; offset < SIZE; offset += 4096)
            memory[offset] = 0;
        pass_on(memory, 0);
        cb_conclude(marker, memory, SIZE, "it is not there");
    }
    free(memory);
    return 0;
}
