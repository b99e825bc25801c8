#ifndef FG_SOURCE_FAMILY_H
#define FG_SOURCE_FAMILY_H

#include <sys/types.h>

/* Sends a signal to a child of ours and to all its living descendants, and wakes any of them that
 * is stopped, which could not act on it otherwise. */
void fg_signal_family(pid_t child, int number);

#endif
