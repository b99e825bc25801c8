/* What fg-record knows of a language runtime. Each has a file in this folder, and a row in the
 * table of runtimes.c. */
#ifndef FG_RUNTIME_RUNTIME_H
#define FG_RUNTIME_RUNTIME_H

#include "fg/base/buffer.h"

struct fg_runtime {
    /* Shell patterns for the base name of its executable or library. Both lists end with NULL. */
    const char *const *files;
    const char *const *option_variables; /* of the environment, from which it takes options */

    /* It writes its perf map only when asked through HotSpot's attach protocol. If this is
     * false, any map that it writes gets each entry before the code runs. */
    bool is_asked_for_map;

    /* Whether all the functions that it compiles under `options` keep a frame pointer. NULL if that
     * is never known. */
    bool (*keeps_frame_pointers)(struct fg_span options);

    /* What to tell the user of a process that ran with `options`; NULL if nothing was missing. */
    const char *(*hint)(struct fg_span options, bool has_map);
};

extern const struct fg_runtime fg_jvm_runtime;
extern const struct fg_runtime fg_node_runtime;
extern const struct fg_runtime fg_python_runtime;
extern const struct fg_runtime fg_old_python_runtime;

/* The runtime that a mapped file belongs to, or NULL. */
const struct fg_runtime *fg_runtime_of(const char *path);

/* Adds a name from a perf map, without what tells one V8 tier of a function from another. Many
 * programs embed V8, so this is for the names of any process. */
void fg_add_untiered_name(struct fg_buffer *name, struct fg_span text);

/* Whether it is V8's interpreted or baseline code. In a jitdump file, the lines of those are by
 * offsets in the bytecode, and so say nothing of an address. */
bool fg_has_bytecode_lines(struct fg_span name);

#endif
