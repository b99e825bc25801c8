/* Samples that are held back on their way to a collector. */
#ifndef FG_FOLD_SAMPLE_BUFFER_H
#define FG_FOLD_SAMPLE_BUFFER_H

#include "collector.h"

struct fg_buffered_sample {
    struct fg_sample_info info;
    size_t sequence;
    fg_node node;
};

/* Zeroed is empty. */
struct fg_sample_buffer {
    struct fg_profile *stacks; /* only a tree of the collector's name ids, with no weights */
    FG_ARRAY(struct fg_buffered_sample) samples;
};

static inline void fg_sample_buffer_clear(struct fg_sample_buffer *buffer)
{
    fg_profile_destroy(buffer->stacks);
    buffer->stacks = NULL;
    FG_ARRAY_FREE(&buffer->samples);
}

/* Returns the node of the collector's current stack in `*stacks`, which is created if it is NULL.
 */
static inline fg_node fg_save_stack(const struct fg_collector *collector,
                                    struct fg_profile **stacks)
{
    if (!*stacks)
        *stacks = fg_profile_create();
    return fg_profile_place(*stacks, collector->stack.items, collector->stack.count);
}

/* Makes a saved stack the collector's current one. */
static inline void fg_restore_stack(struct fg_collector *collector, const struct fg_profile *stacks,
                                    fg_node node)
{
    collector->stack.count = fg_profile_depth(stacks, node);
    fg_profile_frames(stacks, node, collector->stack.items, collector->stack.count);
}

/* Makes the stack of sample `index` the collector's current one, and returns the rest of it. */
static inline struct fg_sample_info *
fg_restore_sample(struct fg_collector *collector, struct fg_sample_buffer *buffer, size_t index)
{
    struct fg_buffered_sample *sample = &buffer->samples.items[index];
    fg_restore_stack(collector, buffer->stacks, sample->node);
    return &sample->info;
}

#endif
