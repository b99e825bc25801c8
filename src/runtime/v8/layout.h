/* Finds where the V8 in a file keeps what the walker reads. */
#ifndef FG_RUNTIME_V8_LAYOUT_H
#define FG_RUNTIME_V8_LAYOUT_H

#include "fg/language/v8.h"
#include "fg/target/target.h"

/* The start of each message on a process that cannot be read. */
#define FG_V8_PROBLEM "only a perf map can name its JavaScript functions, because "

bool fg_v8_is_in(struct fg_target *target, struct fg_module *module);

/* Fills in a zeroed layout. Returns NULL, or else why it cannot, for the
 * caller to free(). */
char *fg_v8_read_layout(struct fg_target *target, struct fg_module *module, bool wants_lines,
                        struct fg_v8_layout *layout);

#endif
