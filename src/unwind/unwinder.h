/* The state that the unwinder's files share. */
#ifndef FG_UNWIND_UNWINDER_H
#define FG_UNWIND_UNWINDER_H

#include "jit_rules.h"
#include "libunwind_step.h"
#include "rules.h"

struct fg_unwinder {
    enum fg_unwind_method method;
    bool jit_keeps_frame_pointers;
    fg_memory_reader *read_memory; /* may be NULL */
    void *reader_context;
    struct fg_stepper stepper;
    struct fg_rules rules;
    struct fg_libunwind libunwind;
    struct fg_jit_rules jit_rules;
    struct fg_map python_modules; /* whether a module holds CPython, by its id */

    /* Of the latest fg_unwind: where it stopped, and the stack pointer of each of its frames. */
    struct fg_unwind_cursor cursor;
    FG_ARRAY(uint64_t) stack_pointers;
    FG_ARRAY(enum fg_frame_detail) details; /* empty unless it followed a chain */
};

#endif
