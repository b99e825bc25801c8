/* A bump allocator over a list of zeroed blocks. */
#include "fg/base/arena.h"

#include <stdalign.h>
#include <stdint.h>

/* Blocks double between these sizes, so that a small arena stays small. */
enum {
    FIRST_BLOCK_SIZE = 1 << 10,
    LARGEST_BLOCK_SIZE = 1 << 20,
};

struct fg_arena_block {
    struct fg_arena_block *older;
    alignas(max_align_t) char bytes[];
};

void fg_arena_deinit(struct fg_arena *arena)
{
    while (arena->blocks) {
        struct fg_arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct fg_arena){0};
}

static void add_block(struct fg_arena *arena, size_t wanted)
{
    if (wanted > SIZE_MAX / 2)
        fg_out_of_memory();
    size_t size = FG_MAX(arena->size * 2, FIRST_BLOCK_SIZE);
    size = FG_MIN(size, LARGEST_BLOCK_SIZE);
    size = FG_MAX(size, wanted);
    struct fg_arena_block *block = fg_allocate(1, sizeof(*block) + size);
    block->older = arena->blocks;
    *arena = (struct fg_arena){.blocks = block, .size = size};
}

static char *take(struct fg_arena *arena, size_t size, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->blocks || start > arena->size || size > arena->size - start) {
        add_block(arena, size);
        start = 0;
    }
    arena->used = start + size;
    return arena->blocks->bytes + start;
}

void *fg_arena_allocate(struct fg_arena *arena, size_t size)
{
    return take(arena, size, alignof(max_align_t));
}

char *fg_arena_copy(struct fg_arena *arena, struct fg_span span)
{
    char *copy = take(arena, span.length + 1, 1);
    if (span.length > 0)
        memcpy(copy, span.bytes, span.length);
    return copy;
}
