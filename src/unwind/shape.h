/* What a function's instructions tell of its frame and its calls. Bytes are searched and not
 * decoded, so each answer is evidence, to be checked against the stack. */
#ifndef FG_UNWIND_SHAPE_H
#define FG_UNWIND_SHAPE_H

#include "rule.h"

#define FG_STACK_ALIGNMENT 16

struct fg_shape {
    uint32_t size; /* the least distance from the stack pointer to the return address */
    bool is_fixed; /* the function neither allocates on the stack nor aligns it */
};

/* Whether an interrupted frame, which has a module, may be in an epilogue. */
bool fg_may_be_leaving(struct fg_frame frame);

/* For a frame that `rule` finds through some other register than the stack pointer. */
struct fg_shape fg_shape_of(struct fg_frame frame, const struct fg_rule *rule);

/* For generated code, given the bytes that lead up to the pc. Not fixed unless it is known. */
struct fg_shape fg_shape_of_generated(struct fg_span code);

/* Whether the instruction at which a caller stands can have led to a callee. */
enum fg_link {
    FG_LINK_NO_CALL,
    FG_LINK_WRONG,    /* it calls another function, which does not jump there */
    FG_LINK_DOUBTFUL, /* it calls another function, which has a computed jump */
    FG_LINK_OPEN,     /* the code does not say what it calls */
    FG_LINK_EXACT,
};

enum fg_link fg_link_between(struct fg_frame caller, struct fg_frame callee);

#endif
