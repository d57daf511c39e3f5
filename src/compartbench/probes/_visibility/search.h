/* Looks for one marker in one process. It keeps and shows nothing else of what it reads. */
#ifndef SEARCH_H
#define SEARCH_H

#include "regions.h"

enum { LONGEST_MARKER = 4096 };

struct finding {
    char place[160];      /* where the marker lay, or empty */
    int closed;           /* the errno, if the process could not be opened */
    char unreadable[160]; /* a resident region that refused to be read, or empty */
    int incomplete;       /* a region was too large to search, or changed under us */
};

/* With `list`, also prints each region and its permissions. */
struct finding search(pid_t process, const char *marker, int list);
/* The same, with another way to match than memmem. */
typedef void *matcher(const void *bytes, size_t size, const void *marker, size_t length);
struct finding search_with(matcher *match, pid_t process, const char *marker, int list);

#endif
