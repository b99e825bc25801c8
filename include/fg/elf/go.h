/* The table that Go's runtime keeps of its own functions, .gopclntab, which stripping leaves in
 * place. Every read is checked against the file. Addresses are in the module. */
#ifndef FG_ELF_GO_H
#define FG_ELF_GO_H

#include "fg/elf/image.h"

struct fg_go_table;

/* NULL if there is none. It points into `image`, and is for the caller to free(). */
struct fg_go_table *fg_go_table_find(const struct fg_image *image);

/* As the runtime has them. Up to Go 1.16 it has none, and FG_GO_ASSEMBLY came with 1.18. */
enum fg_go_flag {
    FG_GO_TOP_FRAME = 1, /* the root of a stack, such as runtime.goexit */
    FG_GO_WRITES_SP = 2, /* may switch stacks, which its stack delta does not show */
    FG_GO_ASSEMBLY = 4,
};

struct fg_go_function {
    const struct fg_go_table *table;
    uint64_t start;
    uint64_t end; /* where the next one starts */
    const char *name;
    unsigned flags;
    struct fg_span record; /* the reader's own */
};

/* Where the first function starts. */
uint64_t fg_go_code_start(const struct fg_go_table *table);

/* False if `address` is not in Go code, as in the C of a cgo program, or if `table` is NULL. */
bool fg_go_function_at(const struct fg_go_table *table, uint64_t address,
                       struct fg_go_function *function);

/* Gives each function in turn; start `index` at 0. Those of the runtime come early. */
bool fg_go_next_function(const struct fg_go_table *table, uint64_t *index,
                         struct fg_go_function *function);

/* The pointer that the file has at `address`, as if it were loaded with no bias; or 0. */
uint64_t fg_go_pointer_at(const struct fg_go_table *table, uint64_t address);

/* How far the stack pointer at `address` lies below where it was on entry to the function. */
bool fg_go_stack_delta(const struct fg_go_function *function, uint64_t address, uint32_t *delta);

/* The source of the instruction, which may be that of an inlined function. */
bool fg_go_line(const struct fg_go_function *function, uint64_t address, const char **path,
                unsigned *line);

struct fg_go_call {
    const char *name; /* of the function that was inlined */
    uint64_t site;    /* an address that stands for the call: ask it for a line, or the next call */
};

/* The innermost inlined call that holds `address`. Going from site to site always comes to an end.
 */
bool fg_go_inlined_call(const struct fg_go_function *function, uint64_t address,
                        struct fg_go_call *call);

#endif
