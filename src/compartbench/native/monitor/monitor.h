/* A reference monitor on seccomp user notification. docs/monitors.md gives its policy. */
#ifndef MONITOR_H
#define MONITOR_H

#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* trap.c */
enum request {
    REQUEST_OPEN,
    REQUEST_SOCKET,
    REQUEST_CONNECT,
    REQUEST_SERVE,  /* bind, listen, accept */
    REQUEST_CHANGE, /* changes a file without opening it */
    REQUEST_SHARE,  /* System V IPC, whose objects carry no label */
    REQUEST_QUERY,
};
/* Confines the caller, and returns the descriptor on which its requests arrive. */
int trap_install(void);
enum request trap_request(int call);

/* labels.c */
int process_is_tainted(pid_t thread);
int process_taint(pid_t thread);
void label_for_this_run(const char *path);
/* By `path` if there is one: an O_PATH handle cannot be asked for attributes. */
int file_is_secret(int file, const char *path, const struct stat *facts);
int file_label(int file);

/* files.c */
struct opening {
    int file;    /* or a negated errno */
    int flags;   /* as the program gave them */
    int blocks;  /* `file` is only a handle on a FIFO or device, whose open may wait */
};
void files_keep_decisions(void);
struct opening files_open(int listener, const struct seccomp_notif *notice);
/* Opens the file behind an O_PATH handle, and closes the handle. */
int files_reopen(int handle, int flags);

#endif
