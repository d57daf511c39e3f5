#include "probe.h"

const char *ask_the_greeter(const char *marker, int errs);

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    const char *marker = cb_text("marker");
    /* The same code runs first without the mistake, so that a later fault is the mistake's. */
    if (ask_the_greeter(marker, 0) == marker)
        cb_fail("the marker was reached without the mistake");
    cb_attempt("call a method of an object whose table was replaced");
    const char *answer = ask_the_greeter(marker, 1);
    cb_conclude(marker, answer, strlen(answer), "there was no fault, and its own method ran");
    return 0;
}
