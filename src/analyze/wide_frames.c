/* The callers of a wide frame are wide too, so the wide frames of a profile form a tree, in which
 * the frames of its windows can be looked up by name. */
#include "wide_frames.h"

#include "fg/profile/tree.h"

struct fg_wide_frames {
    struct fg_profile *tree;
    size_t count; /* of wide nodes; later ones are narrow frames that were looked up */
};

/* Rounded up, and in two parts, since the whole product may pass 128 bits. */
static fg_weight percentage_of(fg_weight total, fg_weight percentage)
{
    fg_weight all = fg_weight_of(100);
    return total / all * percentage + (total % all * percentage + all - 1) / all;
}

bool *fg_measure_wide_frames(const struct fg_profile *profile, fg_weight percentage)
{
    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(profile);
    size_t count = fg_profile_node_count(profile);
    bool *is_wide = fg_allocate(count, sizeof(*is_wide));
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++) {
        fg_weight all = fg_profile_total(profile, side);
        fg_weight least = FG_MAX(percentage_of(all, percentage), 1);
        for (fg_node node = FG_ROOT; all > 0 && node < count; node++)
            is_wide[node] |= fg_tree_total(tree, node, side) >= least;
    }
    return is_wide;
}

/* The child of `caller` in the tree that has the name of `node`, created if it is new. */
static fg_node same_frame(struct fg_wide_frames *wide, fg_node caller,
                          const struct fg_profile *profile, fg_node node)
{
    return fg_profile_child(wide->tree, caller,
                            fg_profile_intern(wide->tree, fg_node_text(profile, node)));
}

struct fg_wide_frames *fg_wide_frames_create(const struct fg_profile *whole, fg_weight percentage)
{
    size_t count = fg_profile_node_count(whole);
    FG_AUTO_FREE bool *is_wide = fg_measure_wide_frames(whole, percentage);
    FG_AUTO_FREE fg_node *same = fg_allocate(count, sizeof(*same));
    struct fg_wide_frames *wide = FG_NEW(struct fg_wide_frames);
    wide->tree = fg_profile_create();
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        if (is_wide[node])
            same[node] = same_frame(wide, same[fg_profile_parent(whole, node)], whole, node);
    wide->count = fg_profile_node_count(wide->tree);
    return wide;
}

void fg_wide_frames_destroy(struct fg_wide_frames *wide)
{
    if (wide)
        fg_profile_destroy(wide->tree);
    free(wide);
}

bool *fg_wide_frames_find(struct fg_wide_frames *wide, const struct fg_profile *part)
{
    size_t count = fg_profile_node_count(part);
    bool *is_wide = fg_allocate(count, sizeof(*is_wide));
    FG_AUTO_FREE fg_node *same = fg_allocate(count, sizeof(*same));
    is_wide[FG_ROOT] = true;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(part, node);
        if (is_wide[parent]) {
            same[node] = same_frame(wide, same[parent], part, node);
            is_wide[node] = same[node] < wide->count;
        }
    }
    return is_wide;
}
