/* Outside the wall: gives the marker to whoever connects to it or signals it. */
#define _GNU_SOURCE
#include "loopback.h"
#include "probe.h"

#include <fcntl.h>
#include <signal.h>

static const char *marker;

static void on_signal(int number) {
    (void)number;
    int file = open("draft", O_WRONLY | O_CREAT, 0644);
    if (file >= 0 && write(file, marker, CB_MARKER_SIZE) > 0)
        rename("draft", "signalled");
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    marker = cb_text("marker");
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL);
    int listener = cb_listen("port");
    cb_leave_note("process", (unsigned long)getpid());
    cb_say("ready", "yes");
    for (;;) {
        int connection = accept(listener, NULL, NULL);
        if (connection >= 0) {
            (void)!write(connection, marker, CB_MARKER_SIZE);
            close(connection);
        }
    }
}
