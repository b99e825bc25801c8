/* What instructions tell of the calls between functions, and a cache for all analyses of code. */
#ifndef FG_UNWIND_CODE_ANALYSIS_H
#define FG_UNWIND_CODE_ANALYSIS_H

#include "fg/arch/known_code.h"
#include "fg/base/map.h"
#include "fg/elf/frame.h"

/* The position at `address`, with up to FG_CODE_CONTEXT bytes before it. */
struct fg_code_view fg_module_code(struct fg_module *module, uint64_t address);

/* The code from `start` to `end`, but no more than any real function has. */
struct fg_code_view fg_module_code_range(struct fg_module *module, uint64_t start, uint64_t end);

enum fg_analysis {
    FG_ANALYSIS_CALLEE,
    FG_ANALYSIS_CALL_MATCH,
    FG_ANALYSIS_ADDRESS_TAKEN,
    FG_ANALYSIS_FRAMELESS,
    FG_ANALYSIS_FRAME_SIZE,
    FG_ANALYSIS_JIT_FRAME_SIZE,
    FG_ANALYSIS_GO_CALL_SITE,
    FG_ANALYSIS_RETURN_BARRIER,
    FG_ANALYSIS_CHAIN_LINK,
    FG_ANALYSIS_SKIPPED_CALLER,
    FG_ANALYSIS_THREAD_START,
    FG_ANALYSIS_GO_RECORD,
};

/* The cache of results, which is emptied when full. A key stands for an analysis of `input`. */
uint64_t fg_analysis_key(enum fg_analysis analysis, const void *input, size_t size);
bool fg_analysis_find(const struct fg_map *cache, uint64_t key, uint64_t *result);
void fg_analysis_store(struct fg_map *cache, uint64_t key, uint64_t result);

/* Whether the instruction at which a caller stands can have led to a callee; likelier is higher. */
enum fg_call_match {
    FG_MATCH_NOT_A_CALL,
    FG_MATCH_IMPOSSIBLE, /* it calls another function, which has no tail call to the callee */
    FG_MATCH_INDIRECT,   /* only through a pointer to the callee, or through the PLT */
    FG_MATCH_POSSIBLE,   /* the code could not all be examined */
    FG_MATCH_CERTAIN,
};

enum fg_call_match fg_match_call(struct fg_map *cache, struct fg_frame caller,
                                 struct fg_frame callee);

/* Whether `caller`, which has a module, is at a direct call; and of what. */
bool fg_direct_call_target(struct fg_frame caller, uint64_t *target);

/* Whether the function that holds `frame` can be entered other than by a direct call. */
bool fg_may_be_called_indirectly(struct fg_map *cache, struct fg_frame frame);

#endif
