/* Unwinds from a Go thread's system stack to its goroutine's, and back for a callback from C. */
#ifndef FG_RUNTIME_GO_STACK_SWITCH_H
#define FG_RUNTIME_GO_STACK_SWITCH_H

#include "code.h"
#include "fg/base/buffer.h"
#include "fg/unwind/cursor.h"

/* A callback has a frame on each stack. These are its two stack pointers. */
struct fg_go_callback {
    uint64_t goroutine_sp;
    uint64_t system_sp;
};

/* The two stacks of the sample that is being unwound. Zeroed is none. */
struct fg_go_stacks {
    struct fg_stack_memory sampled;
    struct fg_buffer other;
    uint64_t other_start;

    /* From the walker; all 0 if it has not run, or found no goroutine. */
    uint64_t g;
    uint64_t low; /* the bounds of the goroutine's stack */
    uint64_t high;
    uint64_t saved_sp;
    uint64_t saved_pc;
    uint64_t system_sp; /* where the next switch to the system stack leads */

    FG_ARRAY(struct fg_go_callback) callbacks; /* those met so far, innermost first */
    bool is_in_scheduler;
    bool has_switched; /* where frame pointers might not have served */
};

void fg_go_stacks_deinit(struct fg_go_stacks *stacks);

/* `sample` must last for as long as it is being unwound. */
void fg_go_stacks_begin(struct fg_go_stacks *stacks, const struct fg_sample *sample);

/* As the `step` of a struct fg_stepper, for a frame in `code`. */
enum fg_step fg_go_stacks_step(struct fg_go_stacks *stacks, struct fg_unwind_cursor *cursor,
                               struct fg_go_code code);

#endif
