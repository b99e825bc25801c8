/* Keeps windows and adds them up. A lone profile, which may be huge, is never copied. */
#include "fg/analyze/window_store.h"

/* With their shares of the hash tables, and for a profile its facts and empty tables. */
#define NODE_SIZE 40
#define NAME_SIZE 40
#define PROFILE_SIZE 8192

size_t fg_profile_footprint(const struct fg_profile *profile)
{
    size_t size = PROFILE_SIZE + fg_profile_node_count(profile) * NODE_SIZE;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        size += NAME_SIZE + fg_profile_text(profile, name).length;
    return size;
}

static void clear(struct fg_window_range *range)
{
    fg_profile_destroy(range->profile);
    *range = (struct fg_window_range){0};
}

void fg_window_store_deinit(struct fg_window_store *store)
{
    for (size_t i = 0; i < store->recent.count; i++)
        clear(&store->recent.items[i]);
    FG_ARRAY_FREE(&store->recent);
    clear(&store->sum);
    clear(&store->backlog);
}

/* check_fit has accepted the windows, so nothing here fails. */
static void add_range(struct fg_window_range *sum, struct fg_window_range range)
{
    if (!sum->profile)
        *sum = (struct fg_window_range){fg_profile_create(), range.first};
    size_t old_nodes = fg_profile_node_count(sum->profile);
    fg_name old_names = (fg_name)fg_profile_name_count(sum->profile);
    struct fg_error unused;
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(range.profile));
    fg_facts_remove(&facts, "order");
    fg_profile_absorb(sum->profile, range.profile, &unused);
    fg_profile_end_part(sum->profile, &facts, "", NULL, &unused);
    sum->last = range.last;
    sum->footprint += (fg_profile_node_count(sum->profile) - old_nodes) * NODE_SIZE;
    for (fg_name name = old_names; name < fg_profile_name_count(sum->profile); name++)
        sum->footprint += NAME_SIZE + fg_profile_text(sum->profile, name).length;
}

static bool check_fit(const struct fg_window_store *store, const struct fg_profile *window,
                      struct fg_error *error)
{
    const struct fg_profile *earlier[] = {store->sum.profile ? store->sum.profile
                                                             : store->recent.items[0].profile,
                                          store->backlog.profile};
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(earlier[0]));
    fg_weight total = fg_profile_total(earlier[0], FG_AFTER) + fg_profile_total(window, FG_AFTER);
    if (earlier[1]) {
        total += fg_profile_total(earlier[1], FG_AFTER);
        fg_facts_merge(&facts, fg_profile_facts(earlier[1]), error);
    }
    if (total > FG_WEIGHT_LIMIT)
        return fg_fail(error, "the total passes the limit of 2^64-1; use a coarser unit");
    return fg_facts_merge(&facts, fg_profile_facts(window), error);
}

static void drop_oldest(struct fg_window_store *store)
{
    size_t kept = 0;
    size_t next = 0;
    struct fg_window_range *items = store->recent.items;
    /* A quarter goes at once, so that the others are not moved for every window. */
    for (; next + 1 < store->recent.count && store->recent_footprint > store->recent_limit / 4 * 3;
         next++) {
        if (store->is_paused && items[next].first == store->paused_window) {
            items[kept++] = items[next];
        } else {
            store->recent_footprint -= items[next].footprint;
            clear(&items[next]);
        }
    }
    memmove(items + kept, items + next, (store->recent.count - next) * sizeof(*items));
    store->recent.count -= next - kept;
}

bool fg_window_store_add(struct fg_window_store *store, struct fg_profile *window, bool is_live,
                         struct fg_error *error)
{
    if (store->count > 0 && !check_fit(store, window, error)) {
        fg_profile_destroy(window);
        return fg_fail_at(error, "cannot add a later profile to the first");
    }
    store->count++;
    struct fg_window_range range = {window, store->count, store->count,
                                    fg_profile_footprint(window)};
    if (store->count == 2)
        add_range(&store->sum, store->recent.items[0]);
    if (store->count >= 2) {
        struct fg_window_range *sum = store->is_paused ? &store->backlog : &store->sum;
        if (is_live && sum->footprint > store->sum_limit)
            clear(sum);
        add_range(sum, range);
    }
    FG_ARRAY_PUSH(&store->recent, range);
    store->recent_footprint += range.footprint;
    if (store->recent_footprint > store->recent_limit)
        drop_oldest(store);
    return true;
}

static size_t position_of_shown(const struct fg_window_store *store)
{
    return (store->is_paused ? FG_ARRAY_RANK(&store->recent, first, store->paused_window)
                             : store->recent.count) -
           1;
}

struct fg_window_range fg_window_store_shown(const struct fg_window_store *store)
{
    /* Paused at the first window, the sum is a copy of it, and the original must still be given. */
    if (store->shows_sum && store->sum.last > 1)
        return store->sum;
    return store->recent.items[position_of_shown(store)];
}

void fg_window_store_pause(struct fg_window_store *store, bool is_paused)
{
    if (is_paused && !store->is_paused)
        store->paused_window = store->count;
    store->is_paused = is_paused;
    if (is_paused || !store->backlog.profile)
        return;
    if (store->backlog.first != store->sum.last + 1)
        clear(&store->sum);
    add_range(&store->sum, store->backlog);
    clear(&store->backlog);
}

bool fg_window_store_step(struct fg_window_store *store, bool is_forwards)
{
    size_t position = position_of_shown(store);
    if (!store->shows_sum) {
        if (is_forwards ? position + 1 == store->recent.count : position == 0)
            return false;
        position = is_forwards ? position + 1 : position - 1;
    }
    store->shows_sum = false;
    store->is_paused = true;
    store->paused_window = store->recent.items[position].first;
    return true;
}
