/* A user-space stack as addresses: what the unwinder makes and the symbolizer names. */
#ifndef FG_ELF_FRAME_H
#define FG_ELF_FRAME_H

#include "fg/base/array.h"
#include "fg/elf/module.h"

struct fg_frame {
    /* Within the instruction that ran or called: for a caller, the return address less one.
     * It is an address in `module`, or in the process when that is NULL. */
    uint64_t address;
    struct fg_module *module;
};

/* Innermost first. Zeroed is empty; FG_ARRAY_FREE frees it. */
struct fg_frames {
    struct fg_frame *items;
    size_t count;
    size_t capacity;
};

#endif
