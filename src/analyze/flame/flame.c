/* A frame is a set of the profile's nodes, and is expanded by sorting what comes next by name. On
 * the way to the callers the members are sorted in place, so that a child's are a part of its
 * parent's, and the memory does not grow with the depth. */
#include "fg/analyze/flame.h"

#include "fg/base/arena.h"
#include "fg/base/number.h"

struct sort_key {
    fg_weight weight;
    uint32_t rank;
    uint32_t position;
};

struct fg_flame_storage {
    struct fg_arena arena;
    uint32_t *groups; /* by name: one more than its position in `children`; 0 between expansions */
    FG_ARRAY(struct fg_flame_member) members;
    FG_ARRAY(uint32_t) positions; /* by member: that of its child in `children` */
    FG_ARRAY(struct fg_flame_frame) children;
    FG_ARRAY(struct sort_key) keys;
};

static void add_member(const struct fg_flame *flame, struct fg_flame_frame *frame, fg_node origin)
{
    const struct fg_call_index *index = flame->index;
    bool is_leaf = flame->shape.kind == FG_FLAME_INVERTED;
    for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++)
        frame->weights[side] += is_leaf ? fg_profile_self(index->profile, origin, side)
                                        : fg_tree_total(index->tree, origin, side);
    frame->member_count++;
    if (!index->waits)
        return;
    if (!is_leaf)
        fg_wait_add(&frame->wait, index->waits[origin]);
    else if (fg_role_is_state(index->states[origin]))
        *(index->states[origin] == FG_ROLE_BLOCKED ? &frame->wait.blocked
                                                   : &frame->wait.runnable) +=
            fg_profile_self(index->profile, origin, FG_AFTER);
}

static struct fg_flame_member *keep_members(struct fg_flame_storage *storage)
{
    size_t size = storage->members.count * sizeof(*storage->members.items);
    return size ? memcpy(fg_arena_allocate(&storage->arena, size), storage->members.items, size)
                : NULL;
}

static void find_leaves(struct fg_flame *flame)
{
    const struct fg_profile *profile = flame->index->profile;
    for (fg_node node = FG_ROOT; node < fg_profile_node_count(profile); node++)
        if (fg_profile_self(profile, node, FG_AFTER) || fg_profile_self(profile, node, FG_BEFORE))
            FG_ARRAY_PUSH(&flame->storage->members, (struct fg_flame_member){node, node});
}

static void find_function(struct fg_flame *flame, struct fg_span text)
{
    const struct fg_call_index *index = flame->index;
    const struct fg_profile *profile = index->profile;
    fg_name name = 0;
    while (name < fg_profile_name_count(profile) &&
           !fg_span_equals(fg_profile_text(profile, name), text))
        name++;
    if (name == fg_profile_name_count(profile))
        return;
    flame->root.name = name;
    flame->root.is_waker = flame->shape.is_of_wakers;
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_within = fg_allocate(count, sizeof(*is_within));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        is_within[node] = is_within[parent];
        if (is_within[node] || fg_profile_name(profile, node) != name ||
            fg_call_index_is_waker(index, node) != flame->shape.is_of_wakers)
            continue;
        is_within[node] = true;
        FG_ARRAY_PUSH(&flame->storage->members, (struct fg_flame_member){node, parent});
    }
}

struct fg_flame *fg_flame_create(struct fg_call_index *index, struct fg_flame_shape shape)
{
    struct fg_flame *flame = FG_NEW(struct fg_flame);
    struct fg_flame_storage *storage = FG_NEW(struct fg_flame_storage);
    *flame = (struct fg_flame){index, shape, .storage = storage};
    flame->shape.function = fg_span_of("");
    if (shape.order == FG_FLAME_BY_TIME && !fg_flame_has_time(index, shape))
        flame->shape.order =
            shape.kind == FG_FLAME_INVERTED ? FG_FLAME_BY_WEIGHT : FG_FLAME_BY_NAME;
    storage->groups = fg_allocate(fg_profile_name_count(index->profile), sizeof(*storage->groups));

    if (shape.kind == FG_FLAME_INVERTED)
        find_leaves(flame);
    else if (shape.kind == FG_FLAME_FUNCTION)
        find_function(flame, shape.function);
    else
        FG_ARRAY_PUSH(&storage->members, (struct fg_flame_member){FG_ROOT});
    for (size_t i = 0; i < storage->members.count; i++)
        add_member(flame, &flame->root, storage->members.items[i].origin);
    flame->root.members = keep_members(storage);
    flame->root.leads_to_callers = shape.kind == FG_FLAME_INVERTED;
    if (shape.kind == FG_FLAME_FUNCTION) {
        flame->callers = flame->root;
        flame->callers.members = keep_members(storage);
        flame->callers.leads_to_callers = true;
    }
    return flame;
}

void fg_flame_destroy(struct fg_flame *flame)
{
    if (!flame)
        return;
    struct fg_flame_storage *storage = flame->storage;
    fg_arena_deinit(&storage->arena);
    free(storage->groups);
    FG_ARRAY_FREE(&storage->members);
    FG_ARRAY_FREE(&storage->positions);
    FG_ARRAY_FREE(&storage->children);
    FG_ARRAY_FREE(&storage->keys);
    free(storage);
    free(flame);
}

/* Lists the members of the frame's children, each with its child's node as `next`. Returns where
 * they are to be kept. */
static struct fg_flame_member *list_members(struct fg_flame *flame, struct fg_flame_frame *frame)
{
    const struct fg_call_index *index = flame->index;
    struct fg_flame_storage *storage = flame->storage;
    storage->members.count = 0;
    size_t ended = 0;
    for (size_t i = 0; i < frame->member_count; i++) {
        struct fg_flame_member member = frame->members[i];
        if (frame->leads_to_callers && member.next == FG_ROOT)
            frame->members[ended++] = member;
        else if (frame->leads_to_callers)
            FG_ARRAY_PUSH(&storage->members, member);
        else
            for (fg_node node = index->first_callees[member.origin]; node != FG_ROOT;
                 node = index->next_siblings[node])
                FG_ARRAY_PUSH(&storage->members, (struct fg_flame_member){node, node});
    }
    if (storage->members.count == 0)
        return NULL;
    return frame->leads_to_callers ? frame->members + ended : keep_members(storage);
}

static void group_members(struct fg_flame *flame, struct fg_flame_frame *frame)
{
    const struct fg_call_index *index = flame->index;
    struct fg_flame_storage *storage = flame->storage;
    bool is_above = frame == &flame->callers || frame->row < 0;
    struct fg_flame_frame blank = {.parent = frame == &flame->callers ? &flame->root : frame,
                                   .row = frame->row + (is_above ? -1 : 1),
                                   .leads_to_callers = frame->leads_to_callers,
                                   .is_waker = true};
    storage->children.count = storage->positions.count = 0;
    for (size_t i = 0; i < storage->members.count; i++) {
        struct fg_flame_member member = storage->members.items[i];
        blank.name = fg_profile_name(index->profile, member.next);
        uint32_t *group = &storage->groups[blank.name];
        if (*group == 0 || flame->shape.order == FG_FLAME_BY_TIME) {
            FG_ARRAY_PUSH(&storage->children, blank);
            *group = (uint32_t)storage->children.count;
        }
        struct fg_flame_frame *child = &storage->children.items[*group - 1];
        add_member(flame, child, member.origin);
        child->is_waker &= fg_call_index_is_waker(index, member.next);
        FG_ARRAY_PUSH(&storage->positions, *group - 1);
    }
}

static void place_members(struct fg_flame *flame, struct fg_flame_member *room)
{
    struct fg_flame_storage *storage = flame->storage;
    for (size_t i = 0; i < storage->children.count; i++) {
        struct fg_flame_frame *child = &storage->children.items[i];
        storage->groups[child->name] = 0;
        child->members = room;
        room += child->member_count;
        child->member_count = 0;
    }
    for (size_t i = 0; i < storage->members.count; i++) {
        struct fg_flame_frame *child = &storage->children.items[storage->positions.items[i]];
        struct fg_flame_member member = storage->members.items[i];
        member.next = fg_profile_parent(flame->index->profile, member.next);
        child->members[child->member_count++] = member;
    }
}

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left;
    const struct sort_key *b = right;
    return a->weight != b->weight ? FG_COMPARE(b->weight, a->weight) : FG_COMPARE(a->rank, b->rank);
}

static void keep_children(struct fg_flame *flame, struct fg_flame_frame *frame)
{
    struct fg_flame_storage *storage = flame->storage;
    enum fg_flame_order order = flame->shape.order;
    storage->keys.count = 0;
    for (uint32_t i = 0; i < storage->children.count; i++) {
        const struct fg_flame_frame *child = &storage->children.items[i];
        fg_weight weight = fg_flame_weight(flame, child);
        if (weight > 0)
            FG_ARRAY_PUSH(&storage->keys,
                          (struct sort_key){order == FG_FLAME_BY_WEIGHT ? weight : 0,
                                            fg_tree_rank(flame->index->tree, child->name), i});
    }
    if (order != FG_FLAME_BY_TIME)
        FG_ARRAY_SORT(&storage->keys, compare_keys);
    frame->child_count = (uint32_t)storage->keys.count;
    if (frame->child_count > 0)
        frame->children = fg_arena_allocate(&storage->arena, frame->child_count * sizeof(*frame));
    for (size_t i = 0; i < frame->child_count; i++)
        frame->children[i] = storage->children.items[storage->keys.items[i].position];
}

void fg_flame_expand(struct fg_flame *flame, struct fg_flame_frame *frame)
{
    if (frame->is_expanded)
        return;
    frame->is_expanded = true;
    struct fg_flame_member *room = list_members(flame, frame);
    if (!room)
        return;
    group_members(flame, frame);
    place_members(flame, room);
    keep_children(flame, frame);
}

bool fg_flame_holds(const struct fg_flame_frame *outer, const struct fg_flame_frame *inner)
{
    while (abs(inner->row) > abs(outer->row))
        inner = inner->parent;
    return inner == outer;
}

bool fg_flame_self(const struct fg_flame *flame, const struct fg_flame_frame *frame,
                   fg_weight self[FG_SIDE_COUNT])
{
    const struct fg_call_index *index = flame->index;
    if (frame->leads_to_callers || frame->is_waker || fg_role_is_state(index->roles[frame->name]))
        return false;
    for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++) {
        self[side] = 0;
        for (size_t i = 0; i < frame->member_count; i++) {
            fg_node origin = frame->members[i].origin;
            self[side] += fg_profile_self(index->profile, origin, side);
            for (fg_node node = index->first_callees[origin]; node != FG_ROOT;
                 node = index->next_siblings[node])
                if (fg_role_is_state(index->roles[fg_profile_name(index->profile, node)]) ||
                    fg_call_index_is_waker(index, node))
                    self[side] += fg_tree_total(index->tree, node, side);
        }
    }
    return true;
}

fg_weight fg_flame_delay(const struct fg_flame *flame, const struct fg_flame_frame *frame)
{
    const fg_weight *starts = flame->index->starts;
    return starts[frame->members[0].origin] - starts[frame->parent->members[0].origin];
}

/* A path is "^" for a function's callers or else "v", and then a step for each frame: its name, a
 * line end, how many earlier siblings have that name, and a semicolon. */
void fg_flame_set_path(struct fg_buffer *path, struct fg_flame *flame,
                       const struct fg_flame_frame *frame)
{
    path->count = 0;
    if (frame->parent)
        fg_buffer_add_byte(path, frame->row < 0 ? '^' : 'v');
    FG_ARRAY(const struct fg_flame_frame *) steps = {0};
    for (; frame->parent; frame = frame->parent)
        FG_ARRAY_PUSH(&steps, frame);
    while (steps.count > 0) {
        frame = steps.items[--steps.count];
        size_t namesakes = 0;
        for (const struct fg_flame_frame *sibling = fg_flame_owner(flame, frame)->children;
             flame->shape.order == FG_FLAME_BY_TIME && sibling < frame; sibling++)
            namesakes += sibling->name == frame->name;
        fg_buffer_add(path, fg_profile_text(flame->index->profile, frame->name));
        fg_buffer_printf(path, "\n%zu;", namesakes);
    }
    FG_ARRAY_FREE(&steps);
}

static struct fg_flame_frame *take_step(struct fg_flame *flame, struct fg_flame_frame *owner,
                                        struct fg_span step)
{
    struct fg_span name = fg_span_split(&step, '\n');
    uint64_t namesakes = 0;
    fg_parse_decimal(step, &namesakes);
    fg_flame_expand(flame, owner);
    struct fg_flame_frame *found = NULL;
    for (size_t i = 0; i < owner->child_count; i++) {
        if (!fg_span_equals(fg_profile_text(flame->index->profile, owner->children[i].name), name))
            continue;
        found = &owner->children[i];
        if (namesakes-- == 0)
            break;
    }
    return found;
}

bool fg_flame_follow(struct fg_flame *flame, struct fg_span path, struct fg_flame_frame **frame)
{
    *frame = &flame->root;
    struct fg_flame_frame *owner = fg_span_starts_with(path, "^") ? &flame->callers : *frame;
    for (path = fg_span_drop(path, path.length > 0); path.length > 0; *frame = owner) {
        owner = take_step(flame, owner, fg_span_split(&path, ';'));
        if (!owner)
            return false;
    }
    return true;
}
