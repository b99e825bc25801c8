#include "waiters.h"

#include "fg/base/map.h"

/* The finding that the wait belongs to, with no weight. One function, such as wait_event, often
 * does all of a program's waiting, so it is counted apart for each caller. A lock is the same lock
 * for all, and is not added to its owner's sleep. */
static struct fg_hotspot waiter_of(const struct fg_profile *profile,
                                   const struct fg_stack_wait *wait)
{
    bool is_held_up = wait->site.traits & (FG_NAMES_LOCK | FG_NAMES_DELAY);
    bool is_by_caller = (wait->site.traits & FG_NAMES_WAIT) && !is_held_up;
    return (struct fg_hotspot){FG_HOTSPOT_WAIT, fg_profile_name(profile, wait->site.owner),
                               .other =
                                   is_by_caller ? fg_profile_name(profile, wait->site.caller) : 0,
                               .is_held_up = is_held_up};
}

static uint64_t key_of(const struct fg_hotspot *waiter)
{
    return (uint64_t)waiter->name << 32 | (waiter->is_held_up ? UINT32_MAX : waiter->other);
}

static bool is_counted(const struct fg_stack_wait *wait, bool includes_idle)
{
    return includes_idle || wait->cause != FG_CAUSE_NO_WORK;
}

void fg_find_waiters(const struct fg_waits *waits, bool includes_idle, struct fg_hotspots *hotspots)
{
    const struct fg_profile *profile = waits->top->profile;
    struct fg_map indexes = {0}; /* by key, one more than the hotspot's index */
    struct fg_map widths = {0};  /* by hotspot and a path's last node, an index into `sums` */
    FG_ARRAY(fg_weight) sums = {0};
    for (size_t i = 0; i < waits->stacks.count; i++) {
        const struct fg_stack_wait *wait = &waits->stacks.items[i];
        if (!is_counted(wait, includes_idle))
            continue;
        struct fg_hotspot empty = waiter_of(profile, wait);
        struct fg_map_entry *index = fg_map_put(&indexes, key_of(&empty));
        if (index->number == 0) {
            FG_ARRAY_PUSH(hotspots, empty);
            index->number = hotspots->count;
        }
        struct fg_hotspot *waiter = &hotspots->items[index->number - 1];
        waiter->weight += wait->weight;
        waiter->runnable += wait->cause == FG_CAUSE_CPU ? wait->weight : 0;
        waiter->lock += wait->cause == FG_CAUSE_LOCK ? wait->weight : 0;
        waiter->delay += wait->cause <= FG_CAUSE_DELAY ? wait->weight : 0;

        fg_node last = FG_MAX(wait->site.owner, wait->site.call);
        struct fg_map_entry *width = fg_map_put(&widths, (uint64_t)index->number << 32 | last);
        if (width->number == 0)
            width->number = sums.count + 1;
        FG_ARRAY_EXTEND(&sums, width->number);
        fg_weight sum = sums.items[width->number - 1] += wait->weight;
        if (sum > waiter->widest) {
            waiter->widest = sum;
            waiter->node = wait->site.owner;
            waiter->call = wait->site.call;
            waiter->is_goroutine = fg_span_starts_with(
                fg_node_text(profile, fg_profile_parent(profile, wait->node)), "goroutine: ");
        }
    }
    fg_map_deinit(&indexes);
    fg_map_deinit(&widths);
    FG_ARRAY_FREE(&sums);
}

struct waker_stack {
    FG_ARRAY(fg_name) frames; /* outermost first, which is the thread's name */
    struct fg_call_site site; /* its ids are one more than indexes into `frames` */
};

/* A waker's stack is upside down in the tree, so its outermost frame is the leaf. */
static void read_waker(const struct fg_waits *waits, fg_node leaf, struct waker_stack *stack)
{
    const struct fg_top *top = waits->top;
    stack->frames.count = 0;
    stack->site = (struct fg_call_site){0};
    for (fg_node node = leaf; !fg_top_starts_waker(top, node);
         node = fg_profile_parent(top->profile, node)) {
        fg_name name = fg_profile_name(top->profile, node);
        FG_ARRAY_PUSH(&stack->frames, name);
        stack->site =
            fg_call_site_after(stack->site, (uint32_t)stack->frames.count, waits->classes[name]);
    }
}

/* The stacks of one thread's name, or of one process's arguments, that end in the same function of
 * the program's. */
struct waker_group {
    fg_weight weight;
    fg_node widest;
};

static struct fg_waker describe_waker(const struct fg_waits *waits, struct waker_group group,
                                      struct waker_stack *stack)
{
    read_waker(waits, group.widest, stack);
    size_t owner = stack->site.owner - 1;
    size_t call = stack->site.call > 0 ? stack->site.call - 1 : 0;
    /* A kernel thread or an interrupt has no function of the program's. */
    if (owner == 0) {
        call = 0;
        owner = stack->frames.count - 1;
        while (owner > 0 && (waits->classes[stack->frames.items[owner]].traits & FG_NAMES_WAIT))
            owner--;
    }
    return (struct fg_waker){
        group.weight, fg_short_path_of(waits->top->profile, stack->frames.items, owner, call)};
}

struct fg_waker fg_find_waker(const struct fg_waits *waits, bool includes_idle,
                              const struct fg_hotspot *waiter)
{
    const struct fg_profile *profile = waits->top->profile;
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    if (!is_waker)
        return (struct fg_waker){0};
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_waiters = fg_allocate(count, sizeof(*is_waiters));
    for (size_t i = 0; i < waits->stacks.count; i++) {
        const struct fg_stack_wait *wait = &waits->stacks.items[i];
        struct fg_hotspot own = waiter_of(profile, wait);
        is_waiters[wait->node] = is_counted(wait, includes_idle) && key_of(&own) == key_of(waiter);
    }

    struct fg_map indexes = {0};
    FG_ARRAY(struct waker_group) groups = {0};
    struct waker_stack stack = {0};
    struct waker_group best = {0};
    fg_weight unended = 0;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        if (!is_waker[node])
            continue;
        fg_node parent = fg_profile_parent(profile, node);
        if (is_waker[parent] || fg_top_is_state(waits->top, parent))
            is_waiters[node] = is_waiters[parent];
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        if (!is_waiters[node] || self == 0 || fg_top_starts_waker(waits->top, node))
            continue;
        read_waker(waits, node, &stack);
        const fg_name *frames = stack.frames.items;
        struct fg_span thread = fg_profile_text(profile, frames[0]);
        if (fg_span_is(thread, "[not-woken]"))
            unended += self;
        if (fg_span_is(thread, "[not-woken]") || fg_span_is(thread, "[unknown-waker]"))
            continue;
        /* A wait for a lock that a timer ends is only begun again. */
        if (fg_span_is(thread, "[interrupt]") && waiter->lock * 2 > waiter->weight)
            continue;
        bool has_arguments =
            stack.frames.count > 1 && waits->classes[frames[1]].origin == FG_ORIGIN_ARGUMENTS;
        fg_name process = frames[has_arguments];
        struct fg_map_entry *index =
            fg_map_put(&indexes, (uint64_t)process << 32 | frames[stack.site.owner - 1]);
        if (index->number == 0)
            index->number = groups.count + 1;
        FG_ARRAY_EXTEND(&groups, index->number);
        struct waker_group *group = &groups.items[index->number - 1];
        group->weight += self;
        if (group->widest == FG_ROOT || self > fg_profile_self(profile, group->widest, FG_AFTER))
            group->widest = node;
        if (group->weight > best.weight)
            best = *group;
    }
    struct fg_waker waker =
        best.weight > 0 ? describe_waker(waits, best, &stack) : (struct fg_waker){0};
    waker.unended = unended;
    fg_map_deinit(&indexes);
    FG_ARRAY_FREE(&groups);
    FG_ARRAY_FREE(&stack.frames);
    return waker;
}
