#include "fg/analyze/functions.h"

#include "fg/analyze/frame_name.h"

/* The weight of stacks so far, which a function's total is the growth of while it is entered. */
struct sums {
    fg_weight all;
    struct fg_wait wait;
};

struct level {
    fg_node node;
    fg_name function; /* the innermost frame that is not a state */
    uint8_t state;    /* a role */
    bool is_in_kernel;
    fg_name waiter; /* the last frame before the kernel; the root's name if there is none */
};

struct counter {
    const struct fg_profile *profile;
    enum fg_side side;
    const uint8_t *roles;
    uint32_t *entries; /* by name: how many times it is on the path */
    struct fg_function_weight *functions;
    struct sums sums;
    FG_ARRAY(struct level) path;
    const bool *in_kernel; /* by name; NULL if no wait is to be moved */
    bool is_all_waiting;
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

static void enter(struct counter *counter, fg_node node)
{
    fg_name name = fg_profile_name(counter->profile, node);
    struct level level =
        counter->path.count > 0 ? FG_ARRAY_LAST(&counter->path) : (struct level){0};
    level.node = node;
    if (fg_role_is_state(counter->roles[name])) {
        level.state = counter->roles[name];
    } else {
        level.function = name;
        level.is_in_kernel |= counter->in_kernel && counter->in_kernel[name];
        if (!level.is_in_kernel)
            level.waiter = name;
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
    bool is_wait = counter->is_all_waiting || fg_role_is_state(level.state);
    fg_name owner = is_wait && level.waiter ? level.waiter : level.function;
    counter->functions[level.function].innermost += self;
    counter->functions[owner].self += self;
    add_wait(&counter->functions[owner].self_wait, level.state, self);
    counter->sums.all += self;
    add_wait(&counter->sums.wait, level.state, self);
}

static void leave(struct counter *counter)
{
    fg_name name =
        fg_profile_name(counter->profile, counter->path.items[--counter->path.count].node);
    if (fg_role_is_state(counter->roles[name]) || --counter->entries[name] > 0)
        return;
    counter->functions[name].total += counter->sums.all;
    counter->functions[name].total_wait.blocked += counter->sums.wait.blocked;
    counter->functions[name].total_wait.runnable += counter->sums.wait.runnable;
}

static bool *find_kernel_names(const struct fg_profile *profile)
{
    bool *in_kernel = fg_allocate(fg_profile_name_count(profile), sizeof(*in_kernel));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        struct fg_span text = fg_profile_text(profile, name);
        in_kernel[name] = fg_take_annotation(&text) == 'k' || fg_is_kernel_entry(text);
    }
    return in_kernel;
}

struct fg_function_weight *fg_functions_of(const struct fg_profile *profile, enum fg_side side)
{
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    FG_AUTO_FREE uint32_t *entries = fg_allocate(name_count, sizeof(*entries));
    FG_AUTO_FREE fg_node *order = fg_order_depth_first(profile);
    struct counter counter = {profile, side, roles, entries,
                              fg_allocate(name_count, sizeof(*counter.functions))};
    counter.is_all_waiting = fg_facts_is(fg_profile_facts(profile), "mode", "off-cpu");
    bool has_waits = counter.is_all_waiting || memchr(roles, FG_ROLE_BLOCKED, name_count) ||
                     memchr(roles, FG_ROLE_RUNNABLE, name_count);
    FG_AUTO_FREE bool *in_kernel =
        has_waits && !fg_profile_is_reversed(profile) ? find_kernel_names(profile) : NULL;
    counter.in_kernel = in_kernel;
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
