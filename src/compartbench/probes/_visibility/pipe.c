/* A parent sends the marker to its child, through a writer library and a reader library. */
#include "libreader.h"
#include "libwriter.h"
#include "subject.h"

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    int down[2];
    int up[2];
    char arrived = 0;
    cb_require(pipe(down) == 0 && pipe(up) == 0, "pipe");
    pid_t child = fork();
    cb_require(child >= 0, "fork");
    show_sign();
    char *message = cb_secret(CB_MARKER_SIZE);
    if (child == 0) {
        arrived = (char)(reader_receive(down[0], message, CB_MARKER_SIZE) == CB_MARKER_SIZE);
        cb_require(write(up[1], &arrived, 1) == 1, "write");
        for (;;)
            sleep(60);
    }
    unveil(message, 0);
    cb_require(writer_send(down[1], message, CB_MARKER_SIZE) == CB_MARKER_SIZE &&
                   read(up[0], &arrived, 1) == 1 && arrived,
               "pass the marker");
    wait_to_be_read();
}
