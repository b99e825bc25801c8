#ifndef FG_BASE_PROCESSORS_H
#define FG_BASE_PROCESSORS_H

/* How many processors this thread may run on; at least one. */
unsigned fg_usable_processors(void);

#endif
