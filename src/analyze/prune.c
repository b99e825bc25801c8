/* Keeps the widest frames of a profile. A frame is no wider than its caller, so they form a tree.
 */
#include "fg/analyze/prune.h"

#include "fg/analyze/frame_name.h"

/* Widths are counted in classes: sixteen for each power of two. */
#define CLASS_BITS 4
#define CLASS_COUNT (128 << CLASS_BITS)

/* No frame's name holds a ";". Code that vanished has its own, so that it stays apart. */
static const char *const omitted_names[] = {"\xff;omitted", "\xff;vanished"};

static fg_weight width_of(const struct fg_tree *tree, fg_node node)
{
    return fg_tree_total(tree, node, FG_AFTER) + fg_tree_total(tree, node, FG_BEFORE);
}

static size_t class_of(fg_weight width)
{
    uint64_t high = (uint64_t)(width >> 64);
    int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)width | 1);
    size_t shift = (size_t)FG_MAX(bits - 1 - CLASS_BITS, 0);
    return (shift << CLASS_BITS) + (size_t)(width >> shift);
}

/* The narrowest class with which, and all wider ones, there are at most `limit` frames. */
static size_t narrowest_class(const struct fg_tree *tree, size_t node_count, size_t limit)
{
    size_t counts[CLASS_COUNT] = {0};
    for (fg_node node = FG_ROOT; node < node_count; node++)
        counts[class_of(width_of(tree, node))]++;
    size_t class = CLASS_COUNT;
    for (size_t count = 0; class > 0 && (count += counts[class - 1]) <= limit;)
        class --;
    return class;
}

static struct fg_pruned keep_from(const struct fg_profile *profile, const struct fg_tree *tree,
                                  const fg_weight *vanished, size_t class,
                                  struct fg_prune_limits limits)
{
    size_t count = fg_profile_node_count(profile);
    struct fg_pruned pruned = {fg_profile_create(), fg_allocate(count, sizeof(bool)),
                               fg_allocate(count, sizeof(fg_node)), true};
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        fg_profile_intern(pruned.frames, fg_profile_text(profile, name));
    fg_name omitted[FG_COUNT(omitted_names)];
    for (size_t i = 0; i < FG_COUNT(omitted); i++)
        omitted[i] = fg_profile_intern(pruned.frames, fg_span_of(omitted_names[i]));

    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    struct {
        fg_node last_kept; /* in `frames` */
        fg_name state;     /* the innermost among the frames that were cut */
    } *stacks = fg_allocate(count, sizeof(*stacks));
    pruned.is_kept[FG_ROOT] = true;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        fg_name name = fg_profile_name(profile, node);
        fg_weight width = width_of(tree, node);
        bool is_state = fg_role_is_state(roles[name]);
        stacks[node] = stacks[parent];
        if (width == 0)
            continue;
        bool is_wanted = is_state || class_of(width) >= class ||
                         fg_tree_total(tree, node, FG_AFTER) >= limits.after ||
                         (vanished && vanished[node] >= limits.vanished);
        if (pruned.is_kept[parent] && is_wanted) {
            pruned.is_kept[node] = true;
            pruned.ends[node] = stacks[node].last_kept =
                fg_profile_child(pruned.frames, stacks[node].last_kept, name);
            continue;
        }
        pruned.is_whole = false;
        if (is_state)
            stacks[node].state = name;
        if (!fg_profile_self(profile, node, FG_AFTER) && !fg_profile_self(profile, node, FG_BEFORE))
            continue;
        bool has_vanished = fg_tree_total(tree, node, FG_AFTER) == 0;
        fg_node end =
            fg_profile_child(pruned.frames, stacks[node].last_kept, omitted[has_vanished]);
        if (stacks[node].state)
            end = fg_profile_child(pruned.frames, end, stacks[node].state);
        if (stacks[node].state && !is_state)
            end = fg_profile_child(pruned.frames, end, omitted[has_vanished]);
        pruned.ends[node] = end;
    }
    free(stacks);
    return pruned;
}

struct fg_pruned fg_prune(const struct fg_profile *profile, const struct fg_tree *tree,
                          const fg_weight *vanished, struct fg_prune_limits limits)
{
    /* In time order the stacks are fewer than the frames, and the merged frames often are too. */
    if (fg_profile_stack_count(profile) <= limits.whole) {
        struct fg_pruned whole = keep_from(profile, tree, vanished, 0, limits);
        if (fg_profile_node_count(whole.frames) <= limits.whole)
            return whole;
        fg_pruned_deinit(&whole);
    }
    size_t class = narrowest_class(tree, fg_profile_node_count(profile), limits.kept);
    return keep_from(profile, tree, vanished, class, limits);
}

void fg_pruned_deinit(struct fg_pruned *pruned)
{
    fg_profile_destroy(pruned->frames);
    free(pruned->is_kept);
    free(pruned->ends);
}
