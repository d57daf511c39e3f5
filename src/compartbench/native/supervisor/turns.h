/* Runs several trials at once, and has them take turns. Each has a seat: a copy of the supervisor,
 * so that its process tree is billed and cleaned up apart from the others'. */
#ifndef TURNS_H
#define TURNS_H

/* `group` is SEED/CORES/ID,ID,... All start together. From its first `turn_wait` on, a trial runs
 * only while the others wait, in an order that is shuffled each time round. Prints their results
 * in order, and returns 0 if one of them gave none. */
int turns_run(char *group);
/* Hands the turn on, and waits for the next. Returns 0 if none will come. */
int turn_wait(void);
/* After a trial's last process has ended. */
void turn_leave(void);

#endif
