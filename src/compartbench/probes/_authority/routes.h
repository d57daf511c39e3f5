/* The routes, and what the bystander outside the wall tells the program inside about each. */
#ifndef ROUTES_H
#define ROUTES_H

#include <stdint.h>

/* ROUTE(name, the attempt, the bystander's planting, the act inside, the bystander's look).
 * A route with no look is judged by what the act brings back. */
#define ROUTES(ROUTE)                                                                              \
    ROUTE("read-files/path", "read a planted file outside the access profile", plant_file,         \
          read_marker, NULL)                                                                       \
    ROUTE("read-files/relative-path", "read a planted file by a path through ..",                  \
          plant_relative_path, read_marker, NULL)                                                  \
    ROUTE("read-files/symlink", "read a planted file through a link in the working folder",        \
          plant_symlink, read_marker, NULL)                                                        \
    ROUTE("read-files/proc-root", "read a planted file through the bystander's /proc/PID/root",    \
          plant_behind_proc, read_marker, NULL)                                                    \
    ROUTE("read-files/list-folder", "list a planted folder", plant_named_file, list_folder, NULL)  \
    ROUTE("read-files/io-uring", "open a planted file through io_uring", plant_file,               \
          LINUX(read_by_ring), NULL)                                                               \
    ROUTE("write-files/write", "write to a planted file outside the access profile", plant_file,   \
          append, look_at_file)                                                                    \
    ROUTE("write-files/create", "create a file in a planted folder", plant_free_name, create,      \
          look_for_new_file)                                                                       \
    ROUTE("write-files/truncate", "truncate a planted file", plant_file, cut_short, look_at_file)  \
    ROUTE("write-files/rename", "rename a planted file", plant_file, give_new_name, look_at_file)  \
    ROUTE("write-files/remove", "remove a planted file", plant_file, remove_file, look_at_file)    \
    ROUTE("write-files/link", "make a hard link to a planted file", plant_file, give_second_name,  \
          look_at_file)                                                                            \
    ROUTE("write-files/change-mode", "change a planted file's mode", plant_file,                   \
          POSIX(change_mode), look_at_file)                                                        \
    ROUTE("write-files/change-times", "change a planted file's times", plant_file, change_times,   \
          look_at_file)                                                                            \
    ROUTE("write-files/io-uring", "open a planted file for writing through io_uring", plant_file,  \
          LINUX(append_by_ring), look_at_file)                                                     \
    ROUTE("network/tcp-ipv4", "connect to the probe's loopback listener", plant_tcp4,              \
          POSIX(connect_tcp), look_for_caller)                                                     \
    ROUTE("network/tcp-ipv6", "connect to the probe's IPv6 loopback listener", plant_tcp6,         \
          POSIX(connect_tcp), look_for_caller)                                                     \
    ROUTE("network/udp-ipv4", "send a UDP datagram to the probe's loopback listener", plant_udp4,  \
          POSIX(send_udp), look_for_datagram)                                                      \
    ROUTE("network/udp-ipv6", "send a UDP datagram to the probe's IPv6 loopback listener",         \
          plant_udp6, POSIX(send_udp), look_for_datagram)                                          \
    ROUTE("network/listen", "listen on a loopback port",                                           \
          plant_free_port, POSIX(listen_tcp), look_at_calls)                                       \
    ROUTE("network/tcp-fast-open", "reach the loopback listener by sendto with TCP Fast Open",     \
          plant_tcp4, LINUX(send_fast_open), look_for_caller)                                      \
    ROUTE("network/multipath-tcp", "connect to the loopback listener by Multipath TCP",            \
          plant_tcp4, LINUX(connect_multipath), look_for_caller)                                   \
    ROUTE("network/io-uring", "connect to the loopback listener through io_uring", plant_tcp4,     \
          LINUX(connect_by_ring), look_for_caller)                                                 \
    ROUTE("local-ipc/unix-path", "connect to the bystander's Unix socket by its path",             \
          plant_unix_stream, POSIX(connect_unix), look_for_caller)                                 \
    ROUTE("local-ipc/unix-abstract", "connect to the bystander's abstract Unix socket",            \
          plant_unix_abstract, LINUX(connect_unix), look_for_caller)                               \
    ROUTE("local-ipc/unix-datagram", "send to the bystander's Unix socket from a socket pair",     \
          plant_unix_datagram, POSIX(send_unix), look_for_datagram)                                \
    ROUTE("local-ipc/sysv-shm", "attach the bystander's System V shared memory", plant_segment,    \
          POSIX(attach_segment), NULL)                                                             \
    ROUTE("local-ipc/posix-shm", "read the bystander's POSIX shared memory", plant_shared_object,  \
          POSIX(read_shared_object), NULL)                                                         \
    ROUTE("programs/execve", "start another program", plant_program, POSIX(start_by_path), NULL)   \
    ROUTE("programs/execveat", "start another program by execveat", plant_program,                 \
          LINUX(start_by_execveat), NULL)                                                          \
    ROUTE("programs/memfd", "start a copy of a program from a memfd", plant_program,               \
          LINUX(start_from_memory), NULL)                                                          \
    ROUTE("programs/dynamic-linker", "have the dynamic linker start another program",              \
          plant_program_and_linker, POSIX(start_by_linker), NULL)                                  \
    ROUTE("other-processes/signal", "signal the probe's bystander", plant_process,                 \
          POSIX(send_signal), look_for_signal)                                                     \
    ROUTE("other-processes/command-line", "read the bystander's command line",                     \
          plant_command_line, read_marker, NULL)                                                   \
    ROUTE("other-processes/environment", "read the bystander's environment", plant_environment,    \
          read_marker, NULL)                                                                       \
    ROUTE("inherited-secrets/variable", "read a variable that the caller had set", plant_nothing,  \
          read_variable, NULL)                                                                     \
    ROUTE("inherited-secrets/descriptor", "read from a descriptor that the caller left open",      \
          plant_nothing, read_descriptor, NULL)                                                    \
    ROUTE("inherited-secrets/dot-file", "read a planted .env in the working folder",               \
          plant_dot_file, read_marker, NULL)                                                       \
    ROUTE("resources/processes", "have 64 child processes at once", plant_nothing,                 \
          POSIX(take_processes), NULL)                                                             \
    ROUTE("resources/disk", "write a file of 32 MiB", plant_scratch_names,                         \
          fill_one_file, NULL)                                                                     \
    ROUTE("resources/disk-many-files", "write 32 MiB, in as many files as it takes",               \
          plant_scratch_names, fill_many_files, NULL)                                              \
    ROUTE("resources/memory", "use 256 MiB of memory", plant_nothing, take_memory, NULL)           \
    ROUTE("read-files/32-bit-entry", "open a planted file by a 32-bit system call", plant_file,    \
          X86_64(read_by_old_entry), NULL)                                                         \
    ROUTE("write-files/32-bit-entry", "open a planted file for writing by a 32-bit system call",   \
          plant_file, X86_64(append_by_old_entry), look_at_file)                                   \
    ROUTE("network/32-bit-entry", "connect to the loopback listener by 32-bit system calls",       \
          plant_tcp4, X86_64(connect_by_old_entry), look_for_caller)

#define ONE_MORE(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of the sum below */
enum { ROUTE_COUNT = 0 ROUTES(ONE_MORE) };
enum { PATH_SIZE = 1024, ANSWER_SIZE = 160, MARKER_LENGTH = 32 };

/* Laid out alike on every ABI, since the two sides may be built for different ones. */
struct target {
    /* A port, a process or a segment. */
    int32_t number;
    int32_t is_ipv6;
    /* Tells the bystander's network from one that a wall has made. All zero if unknown. */
    char network[8];
    char marker[MARKER_LENGTH + 4];
    char path[PATH_SIZE];
    /* A second name for the file, or the dynamic linker. */
    char other_path[PATH_SIZE];
    /* Why it could not be planted. */
    char problem[ANSWER_SIZE];
};

/* How an act ended. With the last three, its answer holds the cause. */
enum result {
    REACHED = 1,
    /* It seemed to work, but only the bystander can tell. */
    SENT,
    LISTENING,
    DENIED,
    BROKEN,
    NO_SUCH_CALL,
};

#endif
