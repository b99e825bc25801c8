/* The unwinder's insides, which stitching shares. */
#ifndef FG_UNWIND_UNWINDER_H
#define FG_UNWIND_UNWINDER_H

#include "interpreter.h"
#include "rules.h"

struct fg_unwinder {
    enum fg_unwind_method method;
    fg_memory_reader *read_memory;
    void *reader_context;
    struct fg_rules rules;
    struct fg_interpreter interpreter;

    bool may_infer;
    struct fg_map shapes; /* what recovery has read off the code, by a hash of the frames */
    struct fg_map links;
    struct fg_map sites; /* of the calls that Go's frame pointers omit */

    /* Of the latest fg_unwind: where it stopped, and the stack pointer of each of its frames. */
    struct fg_walk walk;
    FG_ARRAY(uint64_t) stack_pointers;
    size_t inferred_count;
};

/* For the walk's current frame. Lasts until the next call. */
const struct fg_rule *fg_rule_for(struct fg_unwinder *unwinder, const struct fg_walk *walk,
                                  struct fg_frame frame);

/* Appends the walk's current frame and its callers to `frames`. */
enum fg_unwind_stop fg_unwind_from(struct fg_unwinder *unwinder, struct fg_walk *walk,
                                   struct fg_frames *frames);

#endif
