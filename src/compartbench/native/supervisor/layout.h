/* Where a program's stack and heap begin can change its time, so each round moves them.
 * A trial holds marks for the amounts, and is thus described once for all rounds. */
#ifndef LAYOUT_H
#define LAYOUT_H

/* Takes "PADDING,SHIFT", both in bytes. */
void layout_set(const char *amounts);
/* A copy of `text` to free, with its marks filled in. targets/trial.py names them. */
char *layout_fill(const char *text);

#endif
