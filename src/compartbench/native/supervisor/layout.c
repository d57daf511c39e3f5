#define _GNU_SOURCE
#include "layout.h"
#include "supervisor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PADDING = 4096 };

static char padding[MOST_PADDING + 1];
static char shift[24] = "16";

void layout_set(const char *amounts) {
    char *rest;
    size_t length = strtoul(amounts, &rest, 10) % sizeof padding;
    memset(padding, 'x', length);
    padding[length] = '\0';
    snprintf(shift, sizeof shift, "%s", *rest ? rest + 1 : "16");
}

static char *replaced(const char *text, const char *mark, const char *value) {
    const char *found = strstr(text, mark);
    size_t size = strlen(text) + strlen(value) + 1;
    char *copy = resize(NULL, size);
    if (found)
        snprintf(copy, size, "%.*s%s%s", (int)(found - text), text, value, found + strlen(mark));
    else
        snprintf(copy, size, "%s", text);
    return copy;
}

char *layout_fill(const char *text) {
    char *padded = replaced(text, "@cb-padding@", padding);
    char *filled = replaced(padded, "@cb-shift@", shift);
    free(padded);
    return filled;
}
