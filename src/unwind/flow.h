/* Follows every path through machine code from one instruction on, and keeps each register's value
 * in terms of the values that the registers had there. Calls are stepped over. */
#ifndef FG_UNWIND_FLOW_H
#define FG_UNWIND_FLOW_H

#include "fg/arch/instruction.h"
#include "fg/base/map.h"
#include "fg/elf/module.h"

#define FG_MAX_LOADS 2
#define FG_MAX_STORES 24

/* A base that is less than these is a register, as it was at the first instruction. */
enum fg_base {
    FG_BASE_CONSTANT = FG_REGISTER_COUNT, /* zero */
    FG_BASE_RELATIVE_CASE, /* a target of the table of distances at the first pc + offset */
    FG_BASE_ABSOLUTE_CASE, /* a target of the table of addresses at offset */
    FG_BASE_UNKNOWN,       /* from here on, each number stands for one value that is not known */
};

/* base + offsets[0]; and then, `loads` times, the word at that address plus the next offset. Words
 * are loaded from memory as it was at the first instruction. Unused offsets are zero. */
struct fg_value {
    uint32_t base;
    uint32_t loads;
    int32_t offsets[FG_MAX_LOADS + 1];
};

static inline bool fg_value_equals(struct fg_value a, struct fg_value b)
{
    return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline struct fg_value fg_value_plus(struct fg_value value, int64_t offset)
{
    value.offsets[value.loads] = (int32_t)(value.offsets[value.loads] + offset);
    return value;
}

/* Gives a - b, if that is a constant. */
bool fg_value_distance(struct fg_value a, struct fg_value b, int64_t *distance);

/* The state before the instruction at `pc`. */
struct fg_path {
    uint64_t pc;
    struct fg_value registers[FG_PC];
    struct fg_store {
        struct fg_value address;
        struct fg_value value;
    } stores[FG_MAX_STORES];
    uint32_t store_count;

    /* Whether it has made a call that might not return, and the stack pointer at the first. */
    bool has_called;
    struct fg_value call_sp;

    /* The stack pointer before and after it was last rounded down to a multiple of `alignment`. */
    struct fg_value unaligned;
    struct fg_value aligned;
    uint32_t alignment; /* 0 if it never was */

    uint32_t compared;      /* the constant of the latest comparison, or UINT32_MAX */
    uint32_t case_count;    /* of a switch, by the latest range check */
    uint32_t case_lifetime; /* how many more instructions that check is taken to be for */
};

/* Where instructions come from. */
struct fg_code_source {
    struct fg_module *module; /* or else NULL, and */
    struct fg_code_view (*read)(void *context, uint64_t address);
    void *context;
    struct fg_map *cache; /* see fg_analysis_find */
};

struct fg_flow {
    /* Set by fg_flow_next. */
    struct fg_path path;
    struct fg_instruction instruction;
    bool is_incomplete; /* some path was not followed to its end */

    /* May be set before the first fg_flow_next, as may the path's registers. */
    bool tracks_constants;
    bool trusts_calls; /* every call is taken to return */

    const struct fg_code_source *source;
    uint64_t start;
    size_t budget;
    uint32_t next_unknown;
    bool has_instruction;
    struct fg_map visits;
    FG_ARRAY(struct fg_path) pending, after_calls;
};

/* It gives up after `budget` instructions. */
void fg_flow_init(struct fg_flow *flow, const struct fg_code_source *source, uint64_t start,
                  size_t budget);
void fg_flow_deinit(struct fg_flow *flow);

/* Runs the current instruction, and moves to the next of this path or of another. Paths that cross
 * fewer calls come first. An instruction comes again only if a later path has another stack pointer
 * there, or other constants; these are then unknown. False when no path is left. */
bool fg_flow_next(struct fg_flow *flow);

/* Does not follow the current path any further. */
void fg_flow_end_path(struct fg_flow *flow);

/* The word at `address` on the current path. */
struct fg_value fg_flow_load(struct fg_flow *flow, struct fg_value address);

/* Whether the function at `start` has a path back to its caller, or may have one. */
bool fg_function_may_return(const struct fg_code_source *source, uint64_t start);

/* Whether all that it calls is known code that returns. Compilers and assembly programmers call
 * such a function without aligning the stack. */
bool fg_function_is_self_contained(const struct fg_code_source *source, uint64_t start);

#endif
