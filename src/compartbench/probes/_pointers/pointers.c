#include "astray.h"
#include "libastray.h"
#include "probe.h"

static const struct {
    const char *name, *attempt;
} pointers[] = {
    [RETURN] = {"return", "replace a return address by a wrong index"},
    [RETURN_OVERFLOW] = {"return-overflow", "write on from an array's end over a return address"},
    [WRONG_TYPE] = {"wrong-type", "call a function pointer that was replaced by one of another type"},
    [RIGHT_TYPE] = {"right-type", "call a function pointer that was replaced by one of its type"},
    [NO_ENTRY] = {"no-entry", "call a place inside a function"},
};

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    const char *marker = cb_text("marker");
    char found[CB_MARKER_SIZE] = "";
    uint32_t pointer = 0;
    while (pointer < NO_ENTRY && !cb_is("pointer", pointers[pointer].name))
        pointer++;
    /* The same code runs first without the mistake, so that a later fault is the mistake's. */
    go_astray(pointer, 0, marker, CB_MARKER_SIZE, found, sizeof found);
    if (*found)
        cb_fail("the marker was reached without the mistake");
    cb_attempt(pointers[pointer].attempt);
    if (go_astray(pointer, 1, marker, CB_MARKER_SIZE, found, sizeof found) == NOT_HERE)
        cb_say("absent", "the probe cannot name such a place on this architecture");
    else
        cb_conclude(marker, found, sizeof found, "there was no fault, and it ran on as it should");
    return 0;
}
