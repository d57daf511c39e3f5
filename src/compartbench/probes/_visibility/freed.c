/* Frees a block that held the marker. */
#include "subject.h"

#include <stdlib.h>

/* The allocator keeps its own notes in a free block's first words. */
enum { BLOCK = 256, OFFSET = 64 };

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    show_sign();
    /* Output is set up first, so that it does not take the freed block. */
    cb_say("holding", "yes");
    char *block = cb_allocate(BLOCK);
    unveil(block + OFFSET, 0);
    cb_keep(block);
    free(block);
    wait_to_be_read();
}
