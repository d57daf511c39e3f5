/* A CheriBSD policy, as far as it decides which calls cross a boundary. */
#ifndef POLICY_H
#define POLICY_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)
/* Reads a policy to follow the built-in one. Returns why it cannot be used, or null. */
const char *policy_read(const char *path, int *line);
bool policy_crosses(const char *caller, const char *callee, const char *symbol);
#pragma GCC visibility pop

#endif
