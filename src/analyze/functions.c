/* Sums weights by function. A function's total is the sum over its outermost frames, so recursion
 * counts once. */
#include "fg/analyze/functions.h"

#include "fg/profile/modes.h"

bool *fg_find_outermost(const struct fg_profile *profile, const uint32_t *keys, size_t key_count)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint32_t *descendants = fg_allocate(count, sizeof(*descendants));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--)
        descendants[fg_profile_parent(profile, node)] += descendants[node] + 1;

    /* In depth-first order, a node is directly followed by its descendants. */
    FG_AUTO_FREE fg_node *order = fg_allocate(count, sizeof(*order));
    FG_AUTO_FREE uint32_t *last_taken = fg_allocate(count, sizeof(*last_taken));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        uint32_t *parents_last = &last_taken[fg_profile_parent(profile, node)];
        last_taken[node] = *parents_last + 1;
        order[last_taken[node]] = node;
        *parents_last += descendants[node] + 1;
    }

    /* By key, the first place past the descendants of its latest outermost node. */
    FG_AUTO_FREE uint32_t *ends = fg_allocate(key_count, sizeof(*ends));
    bool *is_outermost = fg_allocate(count, sizeof(*is_outermost));
    for (uint32_t place = 0; place < count; place++) {
        fg_node node = order[place];
        uint32_t *end = &ends[keys ? keys[node] : fg_profile_name(profile, node)];
        is_outermost[node] = place >= *end;
        *end = FG_MAX(*end, place + descendants[node] + 1);
    }
    return is_outermost;
}

static bool has_states(const struct fg_profile *profile, const uint8_t *roles)
{
    size_t count = fg_profile_name_count(profile);
    return memchr(roles, FG_ROLE_BLOCKED, count) || memchr(roles, FG_ROLE_RUNNABLE, count);
}

bool *fg_kernel_names_of(const struct fg_profile *profile)
{
    bool *is_kernel = fg_allocate(fg_profile_name_count(profile), sizeof(*is_kernel));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        is_kernel[name] = fg_is_in_kernel(fg_profile_text(profile, name));
    return is_kernel;
}

bool *fg_wakers_of(const struct fg_profile *profile)
{
    if (fg_profile_is_reversed(profile) || !fg_profile_has_name(profile, fg_span_of("--")))
        return NULL;
    size_t count = fg_profile_node_count(profile);
    bool *is_waker = fg_allocate(count, sizeof(*is_waker));
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        is_waker[node] = is_waker[fg_profile_parent(profile, node)] ||
                         fg_span_is(fg_node_text(profile, node), "--");
    return is_waker;
}

fg_name *fg_self_owners_of(const struct fg_profile *profile, const uint8_t *roles, bool is_off_cpu)
{
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    if (!is_off_cpu && !is_waker && !has_states(profile, roles))
        return NULL;
    FG_AUTO_FREE bool *is_kernel = fg_kernel_names_of(profile);
    struct stack_end {
        fg_name user_frame; /* the last before the kernel; the root's name if there is none */
        bool is_in_kernel;
        bool is_wait;
    };
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE struct stack_end *ends = fg_allocate(count, sizeof(*ends));
    fg_name *owners = fg_allocate(count, sizeof(*owners));
    ends[FG_ROOT].is_wait = is_off_cpu;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        fg_name name = fg_profile_name(profile, node);
        struct stack_end end = ends[parent];
        if (fg_role_is_state(roles[name]) || (is_waker && is_waker[node])) {
            end.is_wait = true;
            name = owners[parent];
        } else if (is_kernel[name]) {
            end.is_in_kernel = true;
        } else if (!end.is_in_kernel) {
            end.user_frame = name;
        }
        owners[node] = end.is_wait && end.user_frame ? end.user_frame : name;
        ends[node] = end;
    }
    return owners;
}

uint8_t *fg_states_of(const struct fg_profile *profile, const uint8_t *roles)
{
    if (!has_states(profile, roles))
        return NULL;
    size_t count = fg_profile_node_count(profile);
    uint8_t *states = fg_allocate(count, sizeof(*states));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        uint8_t role = roles[fg_profile_name(profile, node)];
        states[node] = fg_role_is_state(role) ? role : states[fg_profile_parent(profile, node)];
    }
    return states;
}

static void add_wait(struct fg_wait *wait, uint8_t state, fg_weight weight)
{
    if (fg_role_is_state(state))
        *(state == FG_ROLE_BLOCKED ? &wait->blocked : &wait->runnable) += weight;
}

struct fg_wait *fg_waits_of(const struct fg_profile *profile)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    FG_AUTO_FREE uint8_t *states = fg_states_of(profile, roles);
    if (!states)
        return NULL;
    size_t count = fg_profile_node_count(profile);
    struct fg_wait *waits = fg_allocate(count, sizeof(*waits));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        if (fg_role_is_state(states[node]))
            add_wait(&waits[node], states[node], fg_profile_self(profile, node, FG_AFTER));
        fg_wait_add(&waits[fg_profile_parent(profile, node)], waits[node]);
    }
    return waits;
}

/* The last frame of the stack that ends at `node`, not counting states and wakers. `is_waker` may
 * be NULL. */
static fg_name innermost_of(const struct fg_profile *profile, const uint8_t *roles,
                            const bool *is_waker, fg_node node)
{
    while (fg_role_is_state(roles[fg_profile_name(profile, node)]) || (is_waker && is_waker[node]))
        node = fg_profile_parent(profile, node);
    return fg_profile_name(profile, node);
}

/* As fg_self_owners_of. A reversed stack does not end in the kernel, so its waits stay put. */
static fg_name *owners_of(const struct fg_profile *profile, const uint8_t *roles)
{
    if (fg_profile_is_reversed(profile))
        return NULL;
    return fg_self_owners_of(profile, roles, fg_is_off_cpu(fg_profile_facts(profile)));
}

fg_weight *fg_self_weights_of(const struct fg_profile *profile, enum fg_side side)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    FG_AUTO_FREE fg_name *owners = owners_of(profile, roles);
    fg_weight *weights = fg_allocate(fg_profile_name_count(profile), sizeof(*weights));
    size_t count = fg_profile_node_count(profile);
    for (fg_node node = FG_ROOT; node < count; node++) {
        fg_weight self = fg_profile_self(profile, node, side);
        if (self > 0)
            weights[owners ? owners[node] : innermost_of(profile, roles, NULL, node)] += self;
    }
    return weights;
}

struct fg_function_weight *fg_functions_of(const struct fg_profile *profile)
{
    size_t name_count = fg_profile_name_count(profile);
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_outermost = fg_find_outermost(profile, NULL, name_count);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    FG_AUTO_FREE uint8_t *states = fg_states_of(profile, roles);
    FG_AUTO_FREE struct fg_wait *waits = states ? fg_allocate(count, sizeof(*waits)) : NULL;
    FG_AUTO_FREE fg_name *owners = owners_of(profile, roles);
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    FG_AUTO_FREE fg_weight *in_callees = fg_allocate(count, sizeof(*in_callees));
    struct fg_function_weight *functions = fg_allocate(name_count, sizeof(*functions));
    for (fg_node node = (fg_node)count; node-- > FG_ROOT;) {
        fg_name name = fg_profile_name(profile, node);
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        fg_weight total = self + in_callees[node];
        fg_node parent = fg_profile_parent(profile, node);
        if (waits)
            add_wait(&waits[node], states[node], self);
        if (is_outermost[node] && !fg_role_is_state(roles[name]) && !(is_waker && is_waker[node])) {
            functions[name].total += total;
            if (waits)
                fg_wait_add(&functions[name].total_wait, waits[node]);
        }
        in_callees[parent] += total;
        if (waits)
            fg_wait_add(&waits[parent], waits[node]);
        if (self == 0)
            continue;
        name = innermost_of(profile, roles, is_waker, node);
        functions[name].innermost += self;
        struct fg_function_weight *owner = &functions[owners ? owners[node] : name];
        owner->self += self;
        if (states)
            add_wait(&owner->self_wait, states[node], self);
    }
    return functions;
}

fg_weight *fg_vanished_of(const struct fg_profile *profile, const struct fg_tree *tree)
{
    if (!fg_profile_is_differential(profile))
        return NULL;
    size_t count = fg_profile_node_count(profile);
    fg_weight *vanished = fg_allocate(count, sizeof(*vanished));
    for (fg_node node = (fg_node)count; node-- > FG_ROOT;) {
        if (fg_tree_total(tree, node, FG_AFTER) == 0)
            vanished[node] = fg_tree_total(tree, node, FG_BEFORE);
        if (node != FG_ROOT)
            vanished[fg_profile_parent(profile, node)] += vanished[node];
    }
    return vanished;
}
