/* A rule for unwinding that is derived from instructions, for code that has no CFI. */
#ifndef FG_UNWIND_DERIVED_RULE_H
#define FG_UNWIND_DERIVED_RULE_H

#include "fg/unwind/cursor.h"
#include "flow.h"

/* The caller's registers, in terms of the frame's own. */
struct fg_derived_rule {
    struct fg_value pc;
    struct fg_value sp;
    struct fg_value saved[sizeof(fg_callee_saved)];
};

/* Follows up to `budget` instructions from `pc` to a return. With `is_after_call`, `pc` is a return
 * address. */
bool fg_derive_from_return(const struct fg_code_source *source, uint64_t pc, bool is_after_call,
                           size_t budget, struct fg_derived_rule *rule);

/* For an interrupted `pc` in code whose functions keep frame pointers. There, code that has no
 * frame comes to a prologue, a return or an indirect jump without making a call. The rule's stack
 * pointer may be lower than the caller's. */
bool fg_derive_from_frame_edge(const struct fg_code_source *source, uint64_t pc, size_t budget,
                               struct fg_derived_rule *rule);

/* Finds the entry of a function without CFI that leads to `frame`. */
bool fg_find_entry(struct fg_map *cache, struct fg_frame frame, uint64_t *entry);

/* Whether a call of `entry` comes to the interrupted `frame` with the stack as it found it. */
bool fg_is_frameless_from(struct fg_map *cache, struct fg_frame frame, uint64_t entry);

/* From a return, or else from the entry. `frame` has a module. */
bool fg_derive_rule(struct fg_map *cache, struct fg_frame frame, bool is_interrupted,
                    struct fg_derived_rule *rule);

/* As the steps of cursor.h. It does not check the return address. */
bool fg_step_derived(struct fg_unwind_cursor *cursor, const struct fg_derived_rule *rule);

#endif
