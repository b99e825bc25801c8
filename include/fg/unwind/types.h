/* How to unwind, and why unwinding stopped. */
#ifndef FG_UNWIND_TYPES_H
#define FG_UNWIND_TYPES_H

#include <stdint.h>
#include <sys/types.h>

enum fg_unwind_method {
    FG_UNWIND_AUTO, /* cached compact rules, and libunwind for frames that they cannot express */
    FG_UNWIND_FRAME_POINTER,
    FG_UNWIND_LIBUNWIND,
};

enum fg_unwind_stop {
    FG_UNWIND_COMPLETE,       /* the root was reached */
    FG_UNWIND_COPY_EXHAUSTED, /* the stack goes on past the bytes that were copied */
    FG_UNWIND_NO_INFORMATION, /* there is no way to find the last frame's caller */
    FG_UNWIND_CORRUPT,        /* a step gave an impossible pc or stack pointer */
    FG_UNWIND_OTHER_STACK,    /* the callers are on another stack than the one that was copied */
    FG_UNWIND_NO_LANGUAGE_FRAMES, /* an interpreter ran frames that could not be read in time */
};

/* How much is known of a frame. Only a chain of frame pointers gives any but the first. */
enum fg_frame_detail {
    FG_FRAME_EXACT,
    FG_FRAME_FUNCTION, /* its address is only somewhere in the right function */
    FG_FRAME_GAP,      /* it stands for frames that may be missing here */
};

/* Copies the memory of a live thread's process up to the first byte that cannot be read, and
 * returns how much that was. */
typedef size_t fg_memory_reader(void *context, pid_t tid, uint64_t address, void *bytes,
                                size_t size);

#endif
