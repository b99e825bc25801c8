/* Interpreters and virtual machines, whose native symbols do not name the functions that they run.
 */
#ifndef FG_BASE_INTERPRETER_H
#define FG_BASE_INTERPRETER_H

#include "fg/base/span.h"

struct fg_interpreter {
    const char *name;
    const char *remedy;     /* how to see the functions of the program that it runs */
    bool is_supported;      /* fg-record reads its frames, and gives advice of its own on them */
    bool is_read_at_sample; /* those frames must be read while the sampled thread is halted */
};

/* The one that the executable or library at `path` belongs to, or NULL. */
const struct fg_interpreter *fg_interpreter_of(struct fg_span path);

#endif
