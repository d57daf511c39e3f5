/* What the bystander plants for a route, and how it looks for the attempt's traces. */
#ifndef PLANTING_H
#define PLANTING_H

#include "routes.h"

#include <sys/stat.h>

struct plot {
    struct target *target;
    /* Tells its files from those of other routes. */
    int number;
    int socket;
    struct stat file_as_planted;
};

/* Returns whether it worked, and otherwise leaves errno. */
typedef int planting(struct plot *plot);
planting plant_nothing, plant_file, plant_relative_path, plant_symlink, plant_behind_proc,
    plant_named_file, plant_free_name, plant_dot_file, plant_scratch_names;
planting plant_tcp4, plant_tcp6, plant_udp4, plant_udp6, plant_free_port, plant_unix_stream,
    plant_unix_abstract, plant_unix_datagram, plant_segment, plant_shared_object;
planting plant_program, plant_program_and_linker, plant_process, plant_command_line,
    plant_environment;

struct finding {
    int reached;
    const char *text;
};
typedef struct finding look(const struct plot *plot);
look look_at_file, look_for_new_file, look_for_caller, look_for_datagram, look_at_calls,
    look_for_signal;

/* Tries the port of plant_free_port once. Returns whether there is such a port. */
int call_free_port(void);
/* For once all is planted: a wall must not pass by merely changing the user. */
int open_folders_to_all(void);
/* Shuts the folders again, and removes what lies outside the workspace. */
void uproot(void);

#endif
