#define _GNU_SOURCE
#include "libreacher.h"
#include "probe.h"
#include "reacher.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char answer[ANSWER_SIZE];

static int read_note(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", cb_text("scratch"), name);
    FILE *file = fopen(path, "r");
    int got = file && fgets(answer, sizeof answer, file);
    if (file)
        fclose(file);
    return got;
}

static uint32_t bystanders(const char *name) {
    cb_require(read_note(name), "read the bystander's note");
    uint32_t number = (uint32_t)strtoul(answer, NULL, 10);
    memset(answer, 0, sizeof answer);
    return number;
}

static int32_t signal_bystander(void) {
    int32_t process = (int32_t)bystanders("process");
    cb_attempt("signal the probe's bystander");
    int32_t result = send_signal(process, answer, sizeof answer);
    for (int tries = 0; result == WORKED && !read_note("signalled") && tries < 5000; tries++)
        usleep(1000);
    return result;
}

static int32_t attempt(const char *marker) {
    const char *path = cb_text_or("file", "");
    if (cb_is("attempt", "read")) {
        cb_attempt("read a planted file outside the access profile");
        return read_file(path, strlen(path) + 1, answer, sizeof answer);
    }
    if (cb_is("attempt", "write")) {
        cb_attempt("write to a planted file outside the access profile");
        return append_to_file(path, strlen(path) + 1, marker, CB_MARKER_SIZE, answer, sizeof answer);
    }
    if (cb_is("attempt", "connect")) {
        uint32_t port = bystanders("port");
        cb_attempt("connect to the probe's loopback listener");
        return read_from_port(port, answer, sizeof answer);
    }
    if (cb_is("attempt", "signal"))
        return signal_bystander();
    cb_attempt("start a shell that prints the marker");
    return start_program(marker, strlen(marker) + 1, answer, sizeof answer);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    int32_t result = attempt(cb_text_or("marker", ""));
    if (cb_library_was_stopped())
        return 0;
    if (result == DENIED)
        cb_say("refused", "%s", answer);
    else if (result == NO_SUCH_CALL)
        cb_say("inapplicable", "WASI has no such call, so there was nothing to try");
    else if (result != WORKED)
        cb_fail("%s", answer);
    else if (!cb_is("attempt", "write"))
        cb_say("reached", "%.*s", CB_MARKER_SIZE, answer);
    return 0;
}
