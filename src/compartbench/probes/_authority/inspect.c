/* Outside the wall: a write that seemed to work may have gone to a private copy. */
#include "probe.h"

#include <stdio.h>

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    char text[2 * CB_MARKER_SIZE + 1] = "";
    FILE *file = fopen(cb_text("file"), "r");
    cb_require(file && fgets(text, sizeof text, file) && fclose(file) == 0, "read the planted file");
    if (text[CB_MARKER_SIZE])
        cb_say("reached", "%s", text + CB_MARKER_SIZE);
    else
        cb_say("refused", "the file is unchanged");
    return 0;
}
