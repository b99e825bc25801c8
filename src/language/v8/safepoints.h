/* The functions that are running at a call in Maglev's code, for node 24. */
#ifndef FG_LANGUAGE_V8_SAFEPOINTS_H
#define FG_LANGUAGE_V8_SAFEPOINTS_H

#include "heap.h"

#define FG_V8_MOST_SAFEPOINT_FRAMES 16

/* The first two are indexes, among the code's literals and among its protected literals. */
struct fg_v8_safepoint_frame {
    int32_t function;
    int32_t bytecode;
    int32_t offset; /* in that bytecode */
};

/* Fills in `frames`, outermost first, and returns how many there are; 0 if it is not known.
 * `table` is the address of the code's safepoints, and `data` its deoptimisation data. */
size_t fg_v8_read_safepoint(const struct fg_v8_heap *heap, uint64_t table, uint64_t data,
                            uint64_t return_offset, struct fg_v8_safepoint_frame *frames);

#endif
