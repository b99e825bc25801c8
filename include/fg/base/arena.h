/* Many small allocations that never move and are freed together. Zeroed is empty. */
#ifndef FG_BASE_ARENA_H
#define FG_BASE_ARENA_H

#include "fg/base/memory.h"
#include "fg/base/span.h"

struct fg_arena {
    struct fg_arena_block *blocks;
    size_t used; /* of the newest block */
    size_t size;
};

void fg_arena_deinit(struct fg_arena *arena);

/* Zeroed, and aligned for any type. */
void *fg_arena_allocate(struct fg_arena *arena, size_t size) FG_ALLOCATOR;

/* A copy of `span` with a NUL after it. */
char *fg_arena_copy(struct fg_arena *arena, struct fg_span span) FG_ALLOCATOR;

#endif
