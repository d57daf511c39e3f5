/* The processes below one that we started. */
#ifndef TREE_H
#define TREE_H

#include <stdint.h>
#include <sys/types.h>

typedef void tree_visitor(pid_t process, pid_t parent, void *context);

/* Makes orphans our children, so that none escapes the accounting or the clean-up. */
int tree_adopt_orphans(void);
/* Has the kernel kill the caller when its parent dies. */
void tree_die_with_parent(void);
void tree_visit_children(pid_t parent, tree_visitor *visit, void *context);
/* Parents come before their children. */
void tree_visit_descendants(pid_t root, tree_visitor *visit, void *context);
/* Kills the caller's own children. Their orphans become its children in turn. */
void tree_kill_children(void);
/* Zero for a process that has ended. */
uint64_t tree_resident_bytes(pid_t process);
/* Its own pages and its share of shared ones. Returns 0 if that cannot be read. */
int tree_proportional_bytes(pid_t process, uint64_t *bytes);
/* The same, and those of its pages that no other process has. */
int tree_shared_out(pid_t process, uint64_t *proportional, uint64_t *own);
/* How many of its threads run, or wait only for a processor. */
unsigned tree_runnable_threads(pid_t process);
/* The nanoseconds that its first thread has run, and has waited for a processor. Both are zero
 * where the kernel does not say. */
void tree_scheduling(pid_t process, uint64_t *ran, uint64_t *queued);
/* Whether the two are in one address space. */
int tree_share_memory(pid_t process, pid_t parent);

#endif
