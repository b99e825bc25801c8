/* Reads PHP's functions, classes and strings, from the cache if they cannot have changed. */
#ifndef FG_LANGUAGE_PHP_MEMORY_H
#define FG_LANGUAGE_PHP_MEMORY_H

#include "../walker.h"
#include "fg/language/php.h"

/* opcache's shared memory. It is all zeros if there is none. */
struct fg_php_shared_memory {
    uint64_t start;
    uint64_t size;
    uint64_t restart_counts; /* their address */
    uint64_t jit_start;
    uint64_t jit_size;
};

struct fg_php_memory {
    struct fg_walk *walk;
    const struct fg_php_layout *layout;
    struct fg_php_shared_memory shared;
    uint64_t epoch; /* changes when opcache is emptied */
};

void fg_php_memory_init(struct fg_php_memory *memory, struct fg_walk *walk,
                        const struct fg_php_layout *layout);

/* As fg_walk_read, for what stays the same once it is compiled. */
bool fg_php_read(struct fg_php_memory *memory, uint64_t address, void *bytes, size_t size);

/* Adds the zend_string at `address`, up to its first NUL. False if no live string is there. */
bool fg_php_read_string(struct fg_php_memory *memory, uint64_t address, struct fg_walk_text *text);

#endif
