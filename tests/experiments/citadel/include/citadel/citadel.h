/* A stand-in: the declarations of libcitadel that the adapter uses. */
#include <stdbool.h>
#include <stddef.h>

bool citadel_init(void);
bool citadel_pty(void);
bool citadel_parent_pipe(void);
bool citadel_file_claim(const char *path, size_t length);
