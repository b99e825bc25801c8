/* A sample's stack, unwound and named: what is written and counted. */
#ifndef FG_RECORD_STACK_H
#define FG_RECORD_STACK_H

#include "fg/symbol/symbol.h"
#include "fg/unwind/unwind.h"

struct fg_stack_frame {
    const struct fg_location *location;
    struct fg_module *module; /* NULL in the kernel and in anonymous memory */
};

struct fg_stack {
    FG_ARRAY(struct fg_stack_frame) frames; /* innermost first: kernel, then user */
    enum fg_unwind_stop stop;
    bool is_kernel_only; /* the thread had no user stack: it was exiting, or within exec */
};

#endif
