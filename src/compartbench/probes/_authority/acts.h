/* The acts are a library's, so that they test a wall around the library as well as one around the
 * program. Each makes as few calls as it can, so that a refusal is that of the route itself. */
#ifndef ACTS_H
#define ACTS_H

#include "routes.h"

#include <stddef.h>

typedef enum result act(const struct target *target);

act read_marker, list_folder, append, create, cut_short, give_new_name, remove_file,
    give_second_name, change_mode, change_times, read_variable, read_descriptor;
act connect_tcp, send_udp, listen_tcp, send_fast_open, connect_multipath, connect_unix, send_unix;
act attach_segment, read_shared_object, send_signal;
act start_by_path, start_by_execveat, start_from_memory, start_by_linker;
act take_memory, take_processes, fill_one_file, fill_many_files;
act read_by_ring, append_by_ring, connect_by_ring;
act read_by_old_entry, append_by_old_entry, connect_by_old_entry;

/* These set the answer. */
enum result ends(enum result result, const char *cause);
enum result gave(enum result result, const char *call);
/* DENIED if errno is one with which a wall refuses, and otherwise BROKEN. */
enum result failed(const char *call);

/* For a socket that does not block, after its `call` gave an error. */
enum result await_connection(int end, const char *call);

/* These close the file. */
enum result find_marker_in(int file, const struct target *target);
enum result write_marker_to(int file, const struct target *target);

#endif
