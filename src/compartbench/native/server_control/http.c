#include "http.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *after(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static void read_status(struct reply *reply) {
    const char *version = after(reply->line, "http/1.");
    if (!version || strlen(version) < 5) {
        reply->part = NOT_HTTP;
        return;
    }
    reply->status = (int)strtol(version + 2, NULL, 10);
    reply->closes = *version == '0';
    reply->part = HEADERS;
}

static enum reply_part part_after_headers(const struct reply *reply) {
    if (reply->status < 200)
        return STATUS_LINE;
    if (reply->status == 204 || reply->status == 304)
        return COMPLETE;
    if (reply->chunked)
        return CHUNK_SIZE;
    if (!reply->has_length)
        return BODY_UNTIL_CLOSE;
    return reply->left ? BODY : COMPLETE;
}

static void read_header(struct reply *reply) {
    const char *line = reply->line;
    const char *length = after(line, "content-length:");
    if (!*line) {
        reply->part = part_after_headers(reply);
    } else if (length) {
        reply->left = strtoull(length, NULL, 10);
        reply->has_length = 1;
    } else if (after(line, "transfer-encoding:")) {
        reply->chunked = strstr(line, "chunked") != NULL;
    } else if (after(line, "connection:")) {
        reply->closes = strstr(line, "close") || (reply->closes && !strstr(line, "keep-alive"));
    }
}

static void read_line(struct reply *reply) {
    if (reply->part == STATUS_LINE) {
        read_status(reply);
    } else if (reply->part == HEADERS) {
        read_header(reply);
    } else if (reply->part == TRAILERS) {
        reply->part = *reply->line ? TRAILERS : COMPLETE;
    } else if (*reply->line) { /* an empty line ends each chunk */
        reply->left = strtoull(reply->line, NULL, 16);
        reply->part = reply->left ? CHUNK : TRAILERS;
    }
}

static size_t take_body(struct reply *reply, const char *bytes, size_t count) {
    if (reply->part != BODY_UNTIL_CLOSE) {
        count = count < reply->left ? count : (size_t)reply->left;
        reply->left -= count;
        if (!reply->left)
            reply->part = reply->part == BODY ? COMPLETE : CHUNK_SIZE;
    }
    if (reply->body)
        fwrite(bytes, 1, count, reply->body);
    return count;
}

void reply_feed(struct reply *reply, const char *bytes, size_t count) {
    for (const char *end = bytes + count; bytes < end && reply->part < COMPLETE;) {
        if (reply->part == BODY || reply->part == BODY_UNTIL_CLOSE || reply->part == CHUNK) {
            bytes += take_body(reply, bytes, (size_t)(end - bytes));
            continue;
        }
        char next = *bytes++;
        if (next == '\n') {
            reply->line[reply->line_length] = '\0';
            reply->line_length = 0;
            read_line(reply);
        } else if (next != '\r' && reply->line_length < sizeof reply->line - 1) {
            reply->line[reply->line_length++] = (char)tolower((unsigned char)next);
        }
    }
}

void reply_end(struct reply *reply) {
    reply->closes = 1;
    if (reply->part == BODY_UNTIL_CLOSE)
        reply->part = COMPLETE;
}
