/* Ctrl-Z and its like. If we stopped while we held a target's thread, that would stay stopped too.
 * So the signals are blocked in every thread, and the source lets them act when it holds none. */
#ifndef FG_SOURCE_SUSPENSION_H
#define FG_SOURCE_SUSPENSION_H

/* Blocks SIGTSTP, SIGTTIN and SIGTTOU in the calling thread. */
void fg_suspension_defer(void);

/* Unblocks them. If one is pending, this returns when the process has been continued. */
void fg_suspension_allow(void);

/* A descriptor that is readable while one is pending, and is not to be read; or -1 with errno. */
int fg_suspension_watch(void);

#endif
