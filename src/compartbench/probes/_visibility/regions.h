/* A process's memory, as the system shows it to another process. */
#ifndef REGIONS_H
#define REGIONS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct region {
    uint64_t start, end;
    char permissions[16];
    char name[96];
    int writable, resident;
};

struct view {
    int memory, pages; /* descriptors */
    struct region *regions;
    size_t count;
};

/* Returns 0, or the errno with which the system refused. */
int view_open(struct view *view, pid_t process);
/* Sets one flag for each of `count` pages. Reading any other would bring it into memory. */
int view_resident(const struct view *view, uint64_t address, size_t count, unsigned char *flags);
void view_close(struct view *view);
/* What any user may see of a process. Both give the length, or 0. */
size_t process_name(pid_t process, char *name, size_t room);
size_t process_arguments(pid_t process, char *text, size_t room);

#endif
