/* Turns the text of a stack into its node. Sorted lines share most of their bytes with the line
 * before, so the last stack is remembered and only the frames that differ are looked up. */
#ifndef FG_PROFILE_STACK_CACHE_H
#define FG_PROFILE_STACK_CACHE_H

#include "fg/profile/profile.h"

struct fg_cached_frame {
    uint32_t end; /* in the text, just past the frame's ";" */
    fg_node node;
};

/* Zeroed is empty. */
struct fg_stack_cache {
    const char *label;     /* a frame below every stack, or NULL */
    struct fg_buffer text; /* every frame with a ";" after it */
    FG_ARRAY(struct fg_cached_frame) frames;
};

void fg_stack_cache_deinit(struct fg_stack_cache *cache);

/* The node that a stack's first frame is called from. */
fg_node fg_stack_cache_base(const struct fg_stack_cache *cache, struct fg_profile *profile);

/* The frames of the last stack, with the label. */
static inline size_t fg_stack_cache_depth(const struct fg_stack_cache *cache)
{
    return cache->frames.count + (cache->label != NULL);
}

/* How many bytes of `lines`, which hold an LF and are padded as input is, repeat the last stack. */
size_t fg_stack_cache_shared(const struct fg_stack_cache *cache, const char *lines);

/* Moves to `stack`, whose first `shared` bytes are known to repeat the last one. */
bool fg_stack_cache_follow(struct fg_stack_cache *cache, struct fg_profile *profile,
                           struct fg_span stack, size_t shared, fg_node *node,
                           struct fg_error *error);

#endif
