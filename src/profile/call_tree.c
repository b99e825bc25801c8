/* The call tree: an array of nodes, in which a child is found by its parent and name. In time order
 * a frame merges only with the newest child of its parent, so one name can have many siblings. */
#include "fg/base/pages.h"
#include "storage.h"
#include "window_index.h"

static void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){0};
    FG_ARRAY_EXTEND(&tree->nodes, 1);
}

static void call_tree_deinit(struct call_tree *tree)
{
    FG_ARRAY_FREE(&tree->nodes);
    FG_ARRAY_FREE(&tree->self_before);
    FG_ARRAY_FREE(&tree->runs);
    FG_ARRAY_FREE(&tree->last_stack);
    fg_table_deinit(&tree->later_children);
}

struct fg_profile *fg_profile_create(void)
{
    struct fg_profile *profile = FG_NEW(struct fg_profile);
    call_tree_init(&profile->tree);
    profile->tree.nodes.items[FG_ROOT].name = fg_profile_intern(profile, fg_span_of(""));
    return profile;
}

struct fg_profile *fg_profile_create_like(const struct fg_profile *model)
{
    struct fg_profile *profile = fg_profile_create();
    for (fg_name name = 0; name < fg_profile_name_count(model); name++)
        fg_profile_intern(profile, fg_profile_text(model, name));
    fg_facts_copy(&profile->facts, &model->facts);
    profile->is_differential = model->is_differential;
    profile->is_time_ordered = model->is_time_ordered;
    return profile;
}

void fg_profile_destroy(struct fg_profile *profile)
{
    if (!profile)
        return;
    fg_strings_deinit(&profile->names);
    call_tree_deinit(&profile->tree);
    fg_facts_deinit(&profile->facts);
    fg_facts_deinit(&profile->assumed);
    free(profile->unit_origin);
    fg_window_index_destroy(profile->windows);
    free(profile);
}

void fg_profile_forget_facts(struct fg_profile *profile)
{
    fg_facts_deinit(&profile->facts);
    free(profile->unit_origin);
    profile->unit_origin = NULL;
    profile->described[FG_AFTER] = profile->described[FG_BEFORE] = 0;
    profile->has_parts = false;
}

void fg_profile_clear(struct fg_profile *profile)
{
    call_tree_deinit(&profile->tree);
    fg_profile_forget_facts(profile);
    fg_window_index_destroy(profile->windows);
    *profile = (struct fg_profile){.names = profile->names, .assumed = profile->assumed};
    call_tree_init(&profile->tree);
}

fg_name fg_profile_intern(struct fg_profile *profile, struct fg_span text)
{
    return fg_strings_intern(&profile->names, text);
}

bool fg_profile_has_name(const struct fg_profile *profile, struct fg_span text)
{
    fg_name name;
    return fg_strings_find(&profile->names, text, &name);
}

/* Makes a node that follows `sibling` in its parent's list, or heads it if that is FG_ROOT. */
static fg_node add_node(struct call_tree *tree, fg_node parent, fg_name name, fg_node sibling)
{
    if (tree->nodes.count >= UINT32_MAX - 1)
        fg_out_of_memory();
    if (tree->nodes.count == tree->nodes.capacity) {
        FG_ARRAY_RESERVE(&tree->nodes, tree->nodes.count + 1);
        fg_prefer_huge_pages(tree->nodes.items, tree->nodes.capacity * sizeof(struct call_node));
    }
    struct call_node *nodes = tree->nodes.items;
    fg_node *link = sibling == FG_ROOT ? &nodes[parent].first_child : &nodes[sibling].next_sibling;
    fg_node node = (fg_node)tree->nodes.count++;
    nodes[node] = (struct call_node){.parent = parent, .name = name, .next_sibling = *link};
    *link = node;
    return node;
}

static fg_node merged_child(struct call_tree *tree, fg_node parent, fg_name name)
{
    const struct call_node *nodes = tree->nodes.items;
    fg_node first = nodes[parent].first_child;
    if (first == FG_ROOT)
        return add_node(tree, parent, name, FG_ROOT);

    /* The first child and the hash slot are both likely cache misses, so overlap them. */
    uint32_t hash = fg_hash_number((uint64_t)parent << 32 | name);
    if (first != parent + 1)
        fg_table_prefetch(&tree->later_children, hash);
    if (nodes[first].name == name)
        return first;

    struct fg_probe probe = fg_table_probe(&tree->later_children, hash);
    for (fg_node node; fg_probe_next(&probe, &node);)
        if (nodes[node].parent == parent && nodes[node].name == name)
            return node;
    fg_table_insert(&tree->later_children, hash, tree->nodes.count);
    return add_node(tree, parent, name, first);
}

static fg_node timed_child(struct call_tree *tree, fg_node parent, fg_name name)
{
    /* Ids rise with time, so the newest child is still running unless the last stack ended at an
     * older node, which can only be the parent itself. */
    fg_node newest = tree->nodes.items[parent].first_child;
    if (newest != FG_ROOT && tree->nodes.items[newest].name == name &&
        (tree->runs.count == 0 || FG_ARRAY_LAST(&tree->runs).node >= newest))
        return newest;
    return add_node(tree, parent, name, FG_ROOT);
}

fg_node fg_profile_child(struct fg_profile *profile, fg_node parent, fg_name name)
{
    return profile->is_time_ordered ? timed_child(&profile->tree, parent, name)
                                    : merged_child(&profile->tree, parent, name);
}

static fg_node merged_stack(struct call_tree *tree, const fg_name *frames, size_t depth)
{
    FG_ARRAY_RESERVE(&tree->last_stack, depth);
    struct looked_up_frame *last = tree->last_stack.items;
    size_t known = FG_MIN(depth, tree->last_stack.count);
    size_t level = 0;
    while (level < known && last[level].name == frames[level])
        level++;
    fg_node node = level > 0 ? last[level - 1].node : FG_ROOT;
    for (; level < depth; level++) {
        node = merged_child(tree, node, frames[level]);
        last[level] = (struct looked_up_frame){frames[level], node};
    }
    tree->last_stack.count = depth;
    return node;
}

fg_node fg_profile_place(struct fg_profile *profile, const fg_name *frames, size_t depth)
{
    if (!profile->is_time_ordered)
        return merged_stack(&profile->tree, frames, depth);
    fg_node node = FG_ROOT;
    for (size_t level = 0; level < depth; level++)
        node = timed_child(&profile->tree, node, frames[level]);
    return node;
}

bool fg_check_depth(size_t depth, struct fg_error *error)
{
    if (depth > FG_DEPTH_LIMIT)
        return fg_fail(error, "a stack is deeper than the limit of 100,000 frames");
    return true;
}

static bool check_room(const struct fg_profile *profile, enum fg_side side, fg_weight weight,
                       struct fg_error *error)
{
    if (weight > FG_WEIGHT_LIMIT - profile->tree.totals[side])
        return fg_fail(error, "the total passes the limit of 2^64-1; use a coarser unit");
    return true;
}

static void add_self(struct fg_profile *profile, fg_node node, enum fg_side side, fg_weight weight)
{
    struct call_tree *tree = &profile->tree;
    if (weight == 0)
        return;
    tree->totals[side] += weight;
    if (side == FG_AFTER) {
        add_packed_weight(&tree->nodes.items[node].self, weight);
    } else {
        profile->is_differential = true;
        FG_ARRAY_EXTEND(&tree->self_before, (size_t)node + 1);
        add_packed_weight(&tree->self_before.items[node], weight);
    }
    if (!profile->is_time_ordered)
        return;
    if (tree->runs.count == 0 || FG_ARRAY_LAST(&tree->runs).node != node)
        FG_ARRAY_PUSH(&tree->runs, (struct fg_run){.node = node});
    FG_ARRAY_LAST(&tree->runs).weights[side] += weight;
}

bool fg_profile_add_self(struct fg_profile *profile, fg_node node, enum fg_side side,
                         fg_weight weight, struct fg_error *error)
{
    if (!check_room(profile, side, weight, error))
        return false;
    add_self(profile, node, side, weight);
    return true;
}

fg_weight fg_profile_take_self(struct fg_profile *profile, fg_node node)
{
    struct packed_weight *self = &profile->tree.nodes.items[node].self;
    fg_weight weight = unpack_weight(*self);
    *self = (struct packed_weight){0};
    profile->tree.totals[FG_AFTER] -= weight;
    return weight;
}

bool fg_profile_add(struct fg_profile *profile, const fg_name *frames, size_t depth,
                    enum fg_side side, fg_weight weight, struct fg_error *error)
{
    if (!fg_check_depth(depth, error) || !check_room(profile, side, weight, error))
        return false;
    profile->is_differential |= side == FG_BEFORE;
    if (weight > 0)
        add_self(profile, fg_profile_place(profile, frames, depth), side, weight);
    return true;
}

static fg_weight self_weight(const struct call_tree *tree, fg_node node, enum fg_side side)
{
    if (side == FG_AFTER)
        return unpack_weight(tree->nodes.items[node].self);
    return node < tree->self_before.count ? unpack_weight(tree->self_before.items[node]) : 0;
}

/* `names` gives the profile's id for each of the tree's, or is NULL if they are the same. */
static void merge_tree(struct fg_profile *profile, const struct call_tree *tree,
                       const fg_name *names)
{
    FG_AUTO_FREE fg_node *merged = fg_allocate(tree->nodes.count, sizeof(*merged));
    for (fg_node node = FG_ROOT; node < tree->nodes.count; node++) {
        const struct call_node *old = &tree->nodes.items[node];
        if (node != FG_ROOT)
            merged[node] = merged_child(&profile->tree, merged[old->parent],
                                        names ? names[old->name] : old->name);
        add_self(profile, merged[node], FG_AFTER, self_weight(tree, node, FG_AFTER));
        add_self(profile, merged[node], FG_BEFORE, self_weight(tree, node, FG_BEFORE));
    }
}

bool fg_profile_absorb(struct fg_profile *profile, const struct fg_profile *other,
                       struct fg_error *error)
{
    for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++)
        if (!check_room(profile, side, other->tree.totals[side], error))
            return false;
    size_t count = fg_profile_name_count(other);
    FG_AUTO_FREE fg_name *names = fg_allocate(count, sizeof(*names));
    fg_strings_intern_all(&profile->names, other->names.spans.items, count, names);
    merge_tree(profile, &other->tree, names);
    return true;
}

void fg_profile_forget_time_order(struct fg_profile *profile)
{
    struct call_tree timed = profile->tree;
    call_tree_init(&profile->tree);
    profile->is_time_ordered = false;
    merge_tree(profile, &timed, NULL);
    call_tree_deinit(&timed);
}

void fg_profile_forget_names(struct fg_profile *profile)
{
    struct fg_profile old = {.names = profile->names, .tree = profile->tree};
    profile->names = (struct fg_strings){0};
    call_tree_init(&profile->tree);
    FG_AUTO_FREE fg_name *names = fg_allocate(fg_profile_name_count(&old), sizeof(*names));
    for (fg_node node = FG_ROOT; node < old.tree.nodes.count; node++)
        names[fg_profile_name(&old, node)] = fg_profile_intern(profile, fg_node_text(&old, node));
    merge_tree(profile, &old.tree, names);
    call_tree_deinit(&old.tree);
    fg_strings_deinit(&old.names);
}

void fg_profile_arrange(struct fg_profile *profile, const struct fg_run *runs, size_t count)
{
    struct fg_profile merged = {.tree = profile->tree};
    call_tree_init(&profile->tree);
    profile->is_time_ordered = true;
    fg_facts_set(&profile->facts, "order", fg_span_of("time"));

    FG_ARRAY(fg_name) frames = {0};
    for (size_t i = 0; i < count; i++) {
        size_t depth = fg_profile_depth(&merged, runs[i].node);
        FG_ARRAY_RESERVE(&frames, depth);
        fg_profile_frames(&merged, runs[i].node, frames.items, depth);
        add_self(profile, fg_profile_place(profile, frames.items, depth), FG_AFTER,
                 runs[i].weights[FG_AFTER]);
    }
    FG_ARRAY_FREE(&frames);
    call_tree_deinit(&merged.tree);
}

struct fg_profile *fg_profile_reverse(const struct fg_profile *profile)
{
    struct fg_profile *reversed = fg_profile_create_like(profile);
    FG_AUTO_FREE fg_node *ends =
        profile->windows ? fg_allocate(profile->tree.nodes.count, sizeof(*ends)) : NULL;
    for (size_t index = 0; index < fg_profile_stack_count(profile); index++) {
        struct fg_run run = fg_profile_stack(profile, index);
        if (run.weights[FG_AFTER] == 0 && run.weights[FG_BEFORE] == 0)
            continue;
        fg_node end = FG_ROOT;
        for (fg_node node = run.node; node != FG_ROOT; node = fg_profile_parent(profile, node))
            end = fg_profile_child(reversed, end, fg_profile_name(profile, node));
        add_self(reversed, end, FG_AFTER, run.weights[FG_AFTER]);
        add_self(reversed, end, FG_BEFORE, run.weights[FG_BEFORE]);
        if (ends)
            ends[run.node] = end;
    }
    if (ends)
        reversed->windows = fg_window_index_copy(profile->windows, ends);
    fg_profile_note_reversal(reversed);
    return reversed;
}

void fg_profile_keep_time_order(struct fg_profile *profile)
{
    profile->is_time_ordered = true;
    profile->must_keep_time_order = true;
}

bool fg_profile_is_time_ordered(const struct fg_profile *profile)
{
    return profile->is_time_ordered;
}

void fg_profile_make_differential(struct fg_profile *profile)
{
    profile->is_differential = true;
}

bool fg_profile_is_differential(const struct fg_profile *profile)
{
    return profile->is_differential;
}

fg_weight fg_profile_total(const struct fg_profile *profile, enum fg_side side)
{
    return profile->tree.totals[side];
}

const struct fg_facts *fg_profile_facts(const struct fg_profile *profile)
{
    return &profile->facts;
}

size_t fg_profile_name_count(const struct fg_profile *profile)
{
    return fg_strings_count(&profile->names);
}

struct fg_span fg_profile_text(const struct fg_profile *profile, fg_name name)
{
    return fg_strings_get(&profile->names, name);
}

size_t fg_profile_node_count(const struct fg_profile *profile)
{
    return profile->tree.nodes.count;
}

fg_node fg_profile_parent(const struct fg_profile *profile, fg_node node)
{
    return profile->tree.nodes.items[node].parent;
}

fg_name fg_profile_name(const struct fg_profile *profile, fg_node node)
{
    return profile->tree.nodes.items[node].name;
}

struct fg_span fg_node_text(const struct fg_profile *profile, fg_node node)
{
    return fg_profile_text(profile, fg_profile_name(profile, node));
}

size_t fg_profile_depth(const struct fg_profile *profile, fg_node node)
{
    size_t depth = 0;
    for (; node != FG_ROOT; node = fg_profile_parent(profile, node))
        depth++;
    return depth;
}

void fg_profile_frames(const struct fg_profile *profile, fg_node node, fg_name *frames,
                       size_t depth)
{
    for (; depth > 0; node = fg_profile_parent(profile, node))
        frames[--depth] = fg_profile_name(profile, node);
}

fg_weight fg_profile_self(const struct fg_profile *profile, fg_node node, enum fg_side side)
{
    return self_weight(&profile->tree, node, side);
}

const struct fg_run *fg_profile_runs(const struct fg_profile *profile, size_t *count)
{
    *count = profile->tree.runs.count;
    return profile->tree.runs.items;
}

size_t fg_profile_stack_count(const struct fg_profile *profile)
{
    return profile->is_time_ordered ? profile->tree.runs.count : profile->tree.nodes.count;
}

struct fg_run fg_profile_stack(const struct fg_profile *profile, size_t index)
{
    const struct call_tree *tree = &profile->tree;
    if (profile->is_time_ordered)
        return tree->runs.items[index];
    fg_node node = (fg_node)index;
    return (struct fg_run){{self_weight(tree, node, FG_AFTER), self_weight(tree, node, FG_BEFORE)},
                           node};
}
