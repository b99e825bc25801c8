/* Puts JavaScript's frames in place of the native frames that run them. */
#ifndef FG_RUNTIME_V8_FRAMES_H
#define FG_RUNTIME_V8_FRAMES_H

#include "../runtime.h"
#include "scripts.h"

/* What an instance keeps from one sample to the next. */
struct fg_v8_namer {
    struct fg_v8_layout layout;
    struct fg_v8_scripts scripts;
    struct fg_walk *late_walk;    /* NULL until it is needed */
    struct fg_map newest_scripts; /* by thread: the highest id that a source's walk has found */
};

void fg_v8_replace_frames(const struct fg_instance *instance, struct fg_v8_namer *namer,
                          const struct fg_event *event, struct fg_stack *stack);

#endif
