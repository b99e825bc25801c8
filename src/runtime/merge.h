/* Puts the frames that an interpreter's walker has read among a sample's native frames. */
#ifndef FG_RUNTIME_MERGE_H
#define FG_RUNTIME_MERGE_H

#include "runtime.h"

/* What a native frame is to the interpreter. Nothing is hidden with --interpreter-frames. */
enum fg_role {
    FG_ROLE_KEPT,      /* another library's, or work that should be seen, such as the collector */
    FG_ROLE_INTERNAL,  /* hidden between two frames of the language; elsewhere it is work */
    FG_ROLE_DISPATCH,  /* it only passes a call on, and is hidden where the language has frames */
    FG_ROLE_EVALUATOR, /* as dispatch; each runs the language's frames up to one entry frame */
};

struct fg_merge_rules {
    const char *module;    /* of the language's frames in the sample stream, such as "[python]" */
    const char *forbidden; /* the problem of a process whose memory may not be read */
    enum fg_role (*role_of)(struct fg_instance *instance, const struct fg_stack_frame *frame);
};

/* Each run of frames that ends with FG_FRAME_IS_ENTRY, or with the last frame, goes inside the
 * native frame that holds the entry's anchor. Without an anchor it goes inside its evaluator, which
 * is found by counting. A stack that has an evaluator and lacks frames is truncated there. It also
 * sets the instance's `reads_memory` and `problem`. */
void fg_merge_frames(struct fg_instance *instance, const struct fg_merge_rules *rules,
                     const struct fg_event *event, struct fg_stack *stack);

/* A frame for the stack, with a temporary location. */
struct fg_stack_frame fg_language_stack_frame(const struct fg_instance *instance,
                                              const char *module,
                                              const struct fg_language_frame *frame);

#endif
