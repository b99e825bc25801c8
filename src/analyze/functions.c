/* Sums weights by function in one depth-first pass. A function's total is the growth of the running
 * sum between entering its outermost frame and leaving it, so recursion counts once. */
#include "fg/analyze/functions.h"

#include "fg/profile/modes.h"

/* The weight of the stacks visited so far. */
struct running_sums {
    fg_weight all;
    struct fg_wait wait;
};

struct path_frame {
    fg_node node;
    fg_name name;
    fg_name function; /* the innermost frame that is not a state */
    uint8_t state;    /* a role */
};

struct function_counter {
    const struct fg_profile *profile;
    enum fg_side side;
    const uint8_t *roles;
    uint32_t *entries; /* by name: how many times it is on the path */
    struct fg_function_weight *functions;
    struct running_sums sums;
    FG_ARRAY(struct path_frame) path;
    const fg_name *owners; /* by node, or NULL */
};

fg_node *fg_order_depth_first(const struct fg_profile *profile)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint32_t *places = fg_allocate(count, sizeof(*places));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--)
        places[fg_profile_parent(profile, node)] += places[node] + 1;

    /* A node's entry turns from its number of descendants into the next free place among them. */
    fg_node *order = fg_allocate(count, sizeof(*order));
    places[FG_ROOT] = 1;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        uint32_t *next = &places[fg_profile_parent(profile, node)];
        uint32_t place = *next;
        *next += places[node] + 1;
        places[node] = place + 1;
        order[place] = node;
    }
    return order;
}

static void add_wait(struct fg_wait *wait, uint8_t state, fg_weight weight)
{
    if (fg_role_is_state(state))
        *(state == FG_ROLE_BLOCKED ? &wait->blocked : &wait->runnable) += weight;
}

static void enter(struct function_counter *counter, fg_node node)
{
    fg_name name = fg_profile_name(counter->profile, node);
    struct path_frame level =
        counter->path.count > 0 ? FG_ARRAY_LAST(&counter->path) : (struct path_frame){0};
    level.node = node;
    level.name = name;
    if (fg_role_is_state(counter->roles[name])) {
        level.state = counter->roles[name];
    } else {
        level.function = name;
        if (counter->entries[name]++ == 0) {
            /* These wrap below zero until the function is left. */
            counter->functions[name].total -= counter->sums.all;
            counter->functions[name].total_wait.blocked -= counter->sums.wait.blocked;
            counter->functions[name].total_wait.runnable -= counter->sums.wait.runnable;
        }
    }
    FG_ARRAY_PUSH(&counter->path, level);

    fg_weight self = fg_profile_self(counter->profile, node, counter->side);
    if (self == 0)
        return;
    fg_name owner = counter->owners ? counter->owners[node] : level.function;
    counter->functions[level.function].innermost += self;
    counter->functions[owner].self += self;
    add_wait(&counter->functions[owner].self_wait, level.state, self);
    counter->sums.all += self;
    add_wait(&counter->sums.wait, level.state, self);
}

static void leave(struct function_counter *counter)
{
    fg_name name = counter->path.items[--counter->path.count].name;
    if (fg_role_is_state(counter->roles[name]) || --counter->entries[name] > 0)
        return;
    counter->functions[name].total += counter->sums.all;
    counter->functions[name].total_wait.blocked += counter->sums.wait.blocked;
    counter->functions[name].total_wait.runnable += counter->sums.wait.runnable;
}

static bool has_states(const struct fg_profile *profile, const uint8_t *roles)
{
    size_t count = fg_profile_name_count(profile);
    return memchr(roles, FG_ROLE_BLOCKED, count) || memchr(roles, FG_ROLE_RUNNABLE, count);
}

fg_name *fg_self_owners_of(const struct fg_profile *profile, const uint8_t *roles, bool is_off_cpu)
{
    if (!is_off_cpu && !has_states(profile, roles))
        return NULL;
    FG_AUTO_FREE bool *is_kernel = fg_allocate(fg_profile_name_count(profile), sizeof(*is_kernel));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        struct fg_span text = fg_profile_text(profile, name);
        is_kernel[name] = fg_take_annotation(&text) == 'k' || fg_is_kernel_entry(text);
    }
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
        if (fg_role_is_state(roles[name])) {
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

struct fg_function_weight *fg_functions_of(const struct fg_profile *profile, enum fg_side side)
{
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    FG_AUTO_FREE uint32_t *entries = fg_allocate(name_count, sizeof(*entries));
    FG_AUTO_FREE fg_node *order = fg_order_depth_first(profile);
    struct function_counter counter = {profile, side, roles, entries,
                                       fg_allocate(name_count, sizeof(*counter.functions))};
    FG_AUTO_FREE fg_name *owners =
        fg_profile_is_reversed(profile)
            ? NULL
            : fg_self_owners_of(profile, roles, fg_is_off_cpu(fg_profile_facts(profile)));
    counter.owners = owners;
    enter(&counter, FG_ROOT);
    for (size_t place = 1, count = fg_profile_node_count(profile); place < count; place++) {
        fg_node parent = fg_profile_parent(profile, order[place]);
        while (FG_ARRAY_LAST(&counter.path).node != parent)
            leave(&counter);
        enter(&counter, order[place]);
    }
    while (counter.path.count > 0)
        leave(&counter);
    FG_ARRAY_FREE(&counter.path);
    return counter.functions;
}

struct fg_wait *fg_waits_of(const struct fg_profile *profile)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    if (!has_states(profile, roles))
        return NULL;

    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint8_t *states = fg_allocate(count, sizeof(*states));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        uint8_t role = roles[fg_profile_name(profile, node)];
        states[node] = fg_role_is_state(role) ? role : states[fg_profile_parent(profile, node)];
    }

    struct fg_wait *waits = fg_allocate(count, sizeof(*waits));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        struct fg_wait *wait = &waits[node];
        if (fg_role_is_state(states[node]))
            add_wait(wait, states[node], fg_profile_self(profile, node, FG_AFTER));
        waits[fg_profile_parent(profile, node)].blocked += wait->blocked;
        waits[fg_profile_parent(profile, node)].runnable += wait->runnable;
    }
    return waits;
}
