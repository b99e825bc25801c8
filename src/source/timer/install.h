/* The agent as a file that can be preloaded. */
#ifndef FG_SOURCE_TIMER_INSTALL_H
#define FG_SOURCE_TIMER_INSTALL_H

#include "fg/base/error.h"

/* Returns the file's path, to be freed. The file is named after its user and content, and is left
 * in place: programs that outlive the recording still have it in LD_PRELOAD. */
char *fg_agent_install(struct fg_error *error);

#endif
