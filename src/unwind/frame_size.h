/* How far a function's frame pointer is above its stack pointer, as its instructions say. */
#ifndef FG_UNWIND_FRAME_SIZE_H
#define FG_UNWIND_FRAME_SIZE_H

#include "fg/base/map.h"
#include "fg/base/span.h"
#include "fg/elf/frame.h"

#define FG_UNBOUNDED UINT32_MAX

/* In bytes. They are equal for a frame of fixed size, and close for one that is realigned. */
struct fg_frame_size {
    uint32_t least;
    uint32_t most;
};

/* `frame` has a module. If `caller` is not NULL, it is taken to have called the function directly,
 * and the constants that it passes may give the size of an array. */
struct fg_frame_size fg_frame_size(struct fg_map *cache, struct fg_frame frame,
                                   const struct fg_frame *caller);

/* For JIT code, given the bytes that lead up to a return address. */
struct fg_frame_size fg_jit_frame_size(struct fg_map *cache, struct fg_span bytes);

#endif
