/* The language runtimes that we know: how each is recognised, and what it must be started with. */
#ifndef FG_SYMBOL_JIT_RUNTIME_H
#define FG_SYMBOL_JIT_RUNTIME_H

#include "target.h"

enum fg_runtime {
    FG_RUNTIME_OTHER,
    FG_RUNTIME_JVM,
    FG_RUNTIME_NODE,
    FG_RUNTIME_PYTHON,
    FG_RUNTIME_OLD_PYTHON, /* before 3.12 */
    FG_RUNTIME_COUNT,
};

/* The runtime that a mapped file belongs to. */
enum fg_runtime fg_runtime_of(const char *path);

/* Replaces `options` with the command line and the variables from which runtimes take options,
 * each followed by a space. Empty if the process has gone. */
void fg_read_runtime_options(const struct fg_target *target, struct fg_buffer *options);

/* What to tell the user of a process that ran with `options`; NULL if nothing was missing. */
const char *fg_runtime_hint(enum fg_runtime runtime, struct fg_span options, bool has_map);

/* Adds a name from a map file, without what tells one tier of a V8 function from another. */
void fg_add_untiered_name(struct fg_buffer *name, struct fg_span text);

#endif
