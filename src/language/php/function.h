/* Reads a zend_function, and gives its name and its lines. */
#ifndef FG_LANGUAGE_PHP_FUNCTION_H
#define FG_LANGUAGE_PHP_FUNCTION_H

#include "memory.h"

struct fg_php_function {
    bool is_internal; /* it is written in C */
    bool is_closure;
    uint64_t name; /* 0 for the top level of a script, and at the base of a fiber */
    uint64_t class;
    uint64_t handler; /* of an internal function; the rest is for the others */
    uint64_t file;
    uint64_t ops;
    uint32_t op_count;
    uint32_t first_line;
};

/* zend_op */
struct fg_php_op {
    uint64_t handler;
    uint32_t operands[3];
    uint32_t extended_value;
    uint32_t line;
    uint8_t code;
    uint8_t operand_types[3];
};

/* False if no live function is at `address`. */
bool fg_php_read_function(struct fg_php_memory *memory, uint64_t address,
                          struct fg_php_function *function);

/* Puts the name in `text`. `file` is the path at its end, or is empty. */
bool fg_php_name_function(struct fg_php_memory *memory, const struct fg_php_function *function,
                          struct fg_walk_text *text, struct fg_span *file);

/* False unless `address` is that of one of the function's instructions. */
bool fg_php_read_op(struct fg_php_memory *memory, const struct fg_php_function *function,
                    uint64_t address, struct fg_php_op *op);

#endif
