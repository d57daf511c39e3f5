/* Reads one HTTP/1 reply, in whatever pieces it arrives. */
#ifndef HTTP_H
#define HTTP_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum reply_part {
    STATUS_LINE,
    HEADERS,
    BODY,
    BODY_UNTIL_CLOSE,
    CHUNK_SIZE,
    CHUNK,
    TRAILERS,
    COMPLETE,
    NOT_HTTP,
};

/* All zero before the first byte. */
struct reply {
    enum reply_part part;
    int status, closes, chunked, has_length;
    uint64_t left;
    char line[128]; /* the start of the line that is being read */
    size_t line_length;
    FILE *body; /* if it is wanted */
};

void reply_feed(struct reply *reply, const char *bytes, size_t count);
/* The server has closed the connection. */
void reply_end(struct reply *reply);

#endif
