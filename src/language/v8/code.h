/* Generated code, and the functions that are running at an address in it. */
#ifndef FG_LANGUAGE_V8_CODE_H
#define FG_LANGUAGE_V8_CODE_H

#include "function.h"

struct fg_v8_code {
    uint64_t object; /* its Code */
    uint64_t address;
    uint64_t offset; /* of `address`, from the first instruction */
    uint64_t size;   /* of the instructions */
    uint8_t kind;
};

/* Room for the records of one address, as they are cached. */
struct fg_v8_group {
    size_t size;
    char bytes[12 << 10];
    struct fg_v8_function function;
};

/* False if no code on the heap holds `address`. Unless that `is_known` to be in generated code,
 * only its own page is searched. */
bool fg_v8_find_code(const struct fg_v8_heap *heap, uint64_t address, bool is_known,
                     struct fg_v8_code *code);

/* The object of `value`, if that is the regular expression that the code was made for; or 0. */
uint64_t fg_v8_regexp_of(const struct fg_v8_heap *heap, const struct fg_v8_code *code,
                         uint64_t value);

/* Each adds the records for a frame, or returns false. `function` is the value of a JSFunction that
 * may be the code's. Only optimised code itself tells whose it is. */
bool fg_v8_add_optimized(struct fg_v8_heap *heap, const struct fg_v8_code *code, uint64_t function,
                         struct fg_v8_group *group);
bool fg_v8_add_baseline(struct fg_v8_heap *heap, const struct fg_v8_code *code, uint64_t function,
                        struct fg_v8_group *group);

struct fg_v8_interpreted_frame {
    uint64_t fp;
    uint64_t function;
    uint64_t bytecode;
    int64_t offset; /* from the value of `bytecode` */
};

bool fg_v8_add_interpreted(struct fg_v8_heap *heap, struct fg_v8_interpreted_frame frame,
                           struct fg_v8_group *group);

#endif
