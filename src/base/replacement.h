/* Atomic replacement of a file: the new one takes its name only when it is complete. */
#ifndef FG_BASE_REPLACEMENT_H
#define FG_BASE_REPLACEMENT_H

#include "fg/base/memory.h"

/* Zeroed is none. */
struct fg_replacement {
    char *path;
    char *temporary; /* the new file's name until the commit; NULL while it has none */
    struct fg_rescue rescue;
};

/* Whether `path` is a regular file, or nothing yet. Anything else is written in place. */
bool fg_can_replace(const char *path);

/* Returns the new file's descriptor, or -1 with errno set. Where the system allows it the file has
 * no name yet, so that nothing is left behind however the program ends. */
int fg_replacement_open(struct fg_replacement *replacement, const char *path);

/* Closes `descriptor` and puts the file in place. False with errno set, if either fails. */
bool fg_replacement_commit(struct fg_replacement *replacement, int descriptor);

/* Removes the new file, unless it was committed. */
void fg_replacement_deinit(struct fg_replacement *replacement);

#endif
