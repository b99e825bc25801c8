/* The name and the place of a function, from its SharedFunctionInfo. */
#ifndef FG_LANGUAGE_V8_FUNCTION_H
#define FG_LANGUAGE_V8_FUNCTION_H

#include "heap.h"

/* The offset of its bytecode, or of its Sparkplug code once it has some. */
#define FG_V8_SHARED_DATA 8

struct fg_v8_function {
    uint64_t key; /* it tells the function from any other, wherever the two have been */
    struct fg_v8_place place;
    struct fg_walk_text name;
};

/* The SharedFunctionInfo of a JSFunction, or 0. */
uint64_t fg_v8_shared_of(const struct fg_v8_heap *heap, uint64_t value);

/* False if it cannot be read, and for a builtin. */
bool fg_v8_read_function(struct fg_v8_heap *heap, uint64_t shared, struct fg_v8_function *function);

#endif
