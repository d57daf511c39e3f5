#ifndef CLOCK_H
#define CLOCK_H

/* Has cb_now read the processor's counter, if the system's clock is too slow to time with. */
void cb_choose_clock(void);
/* Prints the cost of one reading and the smallest step. */
void cb_report_clock(void);

#endif
