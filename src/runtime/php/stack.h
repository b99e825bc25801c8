/* Puts PHP's frames into a sample's stack. */
#ifndef FG_RUNTIME_PHP_STACK_H
#define FG_RUNTIME_PHP_STACK_H

#include "../merge.h"
#include "hosts.h"

/* The state of an instance. */
struct fg_php {
    struct fg_php_engine engine;
    struct fg_named_symbol jit_buffer; /* in the process, as of the latest walk */

    /* For one sample. */
    struct fg_php_frames frames;
    struct fg_buffer records;
    const struct fg_stack_frame *natives;
    FG_ARRAY(enum fg_role) roles; /* by native frame */
};

void fg_php_name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack);

#endif
