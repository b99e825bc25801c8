/* What a function's instructions tell of its frame and its calls. Each answer is evidence, to be
 * checked against the stack. `cache` is the map that fg_cached_analysis keeps. */
#ifndef FG_UNWIND_CODE_ANALYSIS_H
#define FG_UNWIND_CODE_ANALYSIS_H

#include "fg/arch/known_code.h"
#include "fg/base/map.h"
#include "fg/elf/frame.h"

/* The position at `address`, with up to FG_CODE_CONTEXT bytes before it. */
struct fg_code_view fg_module_code(struct fg_module *module, uint64_t address);

/* The code from `start` to `end`, but no more than any real function has. */
struct fg_code_view fg_module_code_range(struct fg_module *module, uint64_t start, uint64_t end);

/* Where the result of the analysis that `key` identifies is kept, until the next call. */
uint64_t *fg_cached_analysis(struct fg_map *cache, const void *key, size_t size, bool *is_new);

/* Of a frame that is addressed through the frame pointer. */
struct fg_frame_layout {
    uint32_t locals_size; /* what the prologue allocates below the saved registers */
    bool is_fixed;        /* the function neither calls alloca nor realigns the stack */
    bool may_be_in_epilogue;
};

/* `frame` has a module. */
struct fg_frame_layout fg_analyze_prologue(struct fg_map *cache, struct fg_frame frame);

/* For JIT code, given the bytes that lead up to the pc. */
struct fg_frame_layout fg_analyze_jit_prologue(struct fg_map *cache, struct fg_span bytes);

/* Whether the instruction at which a caller stands can have led to a callee; likelier is higher. */
enum fg_call_match {
    FG_MATCH_NOT_A_CALL,
    FG_MATCH_IMPOSSIBLE, /* it calls another function, which has no tail call to the callee */
    FG_MATCH_UNLIKELY,   /* it calls another function, which has an indirect jump */
    FG_MATCH_POSSIBLE,   /* it is an indirect call, or goes through the PLT */
    FG_MATCH_CERTAIN,
};

enum fg_call_match fg_match_call(struct fg_map *cache, struct fg_frame caller,
                                 struct fg_frame callee);

/* Whether `caller`, which has a module, is at a direct call; and of what. */
bool fg_direct_call_target(struct fg_frame caller, uint64_t *target);

/* Whether `caller` is at a direct call to the function that holds `callee`. */
bool fg_calls_directly(struct fg_frame caller, struct fg_frame callee);

#endif
