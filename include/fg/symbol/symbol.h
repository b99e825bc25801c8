/* The symbolizer: turns an address into function names, inlined calls and lines. Each address is
 * resolved once. */
#ifndef FG_SYMBOL_SYMBOL_H
#define FG_SYMBOL_SYMBOL_H

#include "fg/elf/frame.h"
#include "fg/target/target.h"

struct fg_symbol_options {
    bool wants_inlined;
    bool wants_lines;
};

struct fg_function {
    const char *name; /* demangled; may hold any byte but NUL */
    const char *file; /* a base name; NULL unless lines are wanted and known */
    unsigned line;
};

/* The id of a location that is made for one sample, as in JIT code: keep nothing for it. */
#define FG_LOCATION_TEMPORARY UINT32_MAX

/* All that is known about one address. */
struct fg_location {
    uint32_t id; /* dense, from 0, so that a writer can keep its text for each location */
    uint64_t address;
    uint64_t offset;    /* from the start of the outermost function */
    const char *module; /* a path, "[vdso]", "[kernel.kallsyms]" or "[unknown]" */
    bool is_named;      /* if not, the one function is "[module@0xSTART]" or "[unknown]" */
    bool is_folded;     /* identical functions share the code, and it is not known which one ran */
    size_t function_count;               /* at least one */
    const struct fg_function *functions; /* innermost first; all but the last are inlined */
};

/* It is destroyed before its target. */
struct fg_symbolizer;

struct fg_symbolizer *fg_symbolizer_create(const struct fg_symbol_options *options,
                                           struct fg_target *target);
void fg_symbolizer_destroy(struct fg_symbolizer *symbolizer);

/* `frame` has a module. Neither returns NULL. A location lasts as long as the symbolizer, and never
 * changes. */
const struct fg_location *fg_symbolize(struct fg_symbolizer *symbolizer, struct fg_frame frame);
const struct fg_location *fg_symbolize_kernel(struct fg_symbolizer *symbolizer, uint64_t address);

/* Says that these frames are about to be named, so that their lookups can overlap. */
void fg_symbolize_soon(const struct fg_symbolizer *symbolizer, const struct fg_frames *frames);

/* For a frame of which only the function is known: that, with no inlined call and no line. */
const struct fg_location *fg_symbolize_function(struct fg_symbolizer *symbolizer,
                                                struct fg_frame frame);

/* For a location that is folded: the location in the function that `caller` called, where its DWARF
 * tells which that was; otherwise `callee` itself. Name a stack from its root, since a caller that
 * is still folded tells nothing. */
const struct fg_location *fg_symbolize_callee(struct fg_symbolizer *symbolizer,
                                              const struct fg_location *callee,
                                              const struct fg_location *caller);

#endif
