#include "libobjects.h"
#include "probe.h"

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    const char *marker = cb_text("marker");
    char found[CB_MARKER_SIZE] = "";
    /* The same code runs first without the mistake, so that a later fault is the mistake's. */
    ask_the_greeter(0, marker, CB_MARKER_SIZE, found, sizeof found);
    if (memcmp(found, marker, sizeof found) == 0)
        cb_fail("the marker was reached without the mistake");
    cb_attempt("call a method of an object whose table was replaced");
    ask_the_greeter(1, marker, CB_MARKER_SIZE, found, sizeof found);
    cb_conclude(marker, found, sizeof found, "there was no fault, and its own method ran");
    return 0;
}
