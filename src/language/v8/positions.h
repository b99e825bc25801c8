/* V8's tables from offsets in code to positions in the source. */
#ifndef FG_LANGUAGE_V8_POSITIONS_H
#define FG_LANGUAGE_V8_POSITIONS_H

#include "heap.h"

#define FG_V8_NOT_INLINED UINT32_MAX

struct fg_v8_position {
    uint32_t offset;   /* in the script; or FG_V8_NO_POSITION */
    uint32_t inlining; /* an index in the code's table of inlined calls; or FG_V8_NOT_INLINED */
};

/* Unpacks a SourcePosition. */
struct fg_v8_position fg_v8_position_of(uint64_t bits);

/* That of the last entry at or before `offset`. `is_last` says that no entry follows it. */
struct fg_v8_position fg_v8_find_position(const struct fg_v8_heap *heap, struct fg_v8_bytes table,
                                          int64_t offset, bool *is_last);

/* The offset in the script of the bytecode at `offset`. */
uint32_t fg_v8_bytecode_position(const struct fg_v8_heap *heap, uint64_t bytecode, int64_t offset);

/* The same for an offset in Sparkplug's code, whose table has the size of the code for its prologue
 * and then for each bytecode. */
uint32_t fg_v8_baseline_position(const struct fg_v8_heap *heap, uint64_t bytecode,
                                 struct fg_v8_bytes table, uint64_t offset);

#endif
