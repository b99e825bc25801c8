/* Allocation that prints a message and exits if memory runs out. None of these returns NULL, and
 * free() releases what they return. */
#ifndef FG_BASE_MEMORY_H
#define FG_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "fg/base/error.h"

#define FG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FG_MAX(a, b) ((a) > (b) ? (a) : (b))

#define FG_CLEANUP(function) __attribute__((cleanup(function)))
#define FG_ALLOCATOR __attribute__((returns_nonnull, warn_unused_result))

void fg_out_of_memory(void) __attribute__((noreturn));

/* A handler that runs before the program exits for lack of memory, when cleanup attributes do not
 * run. It must not allocate. */
struct fg_rescue {
    void (*run)(void *state);
    void *state;
    struct fg_rescue *next;
};

/* For the main thread. `rescue` stays in place until it is removed, which is harmless if it was
 * never added. */
void fg_rescue_add(struct fg_rescue *rescue);
void fg_rescue_remove(struct fg_rescue *rescue);

/* Room for `count` items of `size` bytes, zeroed. */
void *fg_allocate(size_t count, size_t size) FG_ALLOCATOR;
#define FG_NEW(type) ((type *)fg_allocate(1, sizeof(type)))

/* As realloc: what is added is not zeroed. */
void *fg_reallocate(void *items, size_t count, size_t size) FG_ALLOCATOR;

/* For FG_ARRAY: reallocates to at least `wanted` items, and sets `capacity`. */
void *fg_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) FG_ALLOCATOR;

char *fg_duplicate(const char *text) FG_ALLOCATOR;
char *fg_format(const char *format, ...) FG_PRINTF(1) FG_ALLOCATOR;

static inline void fg_free_cleanup(void *variable)
{
    free(*(void **)variable);
}

/* Frees a pointer variable when it leaves its scope. */
#define FG_AUTO_FREE FG_CLEANUP(fg_free_cleanup)

#endif
