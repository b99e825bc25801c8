/* Turns the text of a stack into its node. Sorted lines share most of their bytes with the line
 * before, so the last stack is remembered and only the frames that differ are looked up. */
#ifndef FG_PROFILE_PATH_H
#define FG_PROFILE_PATH_H

#include "fg/profile/profile.h"

struct fg_step {
    uint32_t end; /* in the text, just past the frame's ";" */
    fg_node node;
};

/* Zeroed is empty. */
struct fg_path {
    const char *label;     /* a frame below every stack, or NULL */
    struct fg_buffer text; /* every frame with a ";" after it */
    FG_ARRAY(struct fg_step) steps;
};

void fg_path_deinit(struct fg_path *path);

/* The node that a stack's first frame is called from. */
fg_node fg_path_base(const struct fg_path *path, struct fg_profile *profile);

/* The frames of the last stack, with the label. */
static inline size_t fg_path_depth(const struct fg_path *path)
{
    return path->steps.count + (path->label != NULL);
}

/* How many bytes of `lines`, which hold an LF and are padded as input is, repeat the last stack. */
size_t fg_path_shared(const struct fg_path *path, const char *lines);

/* Moves to `stack`, whose first `shared` bytes are known to repeat the last one. */
bool fg_path_follow(struct fg_path *path, struct fg_profile *profile, struct fg_span stack,
                    size_t shared, fg_node *node, struct fg_error *error);

#endif
