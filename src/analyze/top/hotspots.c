#include "hotspots.h"

#include "fg/base/map.h"
#include "origins.h"

enum {
    /* Percentages of the running time. */
    NARROWEST_PLATEAU = 3,
    LEAST_SCATTERED_SELF = 2,
    LEAST_SCATTERED_TOTAL = 5,
    /* A function is scattered if it is this many times its widest frame. */
    SCATTER = 3,
    /* Percentages of the profile, and of the wrapper. */
    NARROWEST_WRAPPER = 20,
    PASSED_ON = 98,
    SHORTEST_WRAPPER = 2, /* in frames */
};

/* The arrays are by node. */
struct explainer {
    const struct fg_top *top;
    const struct fg_wait *waits; /* or NULL */
    fg_weight running;
    struct fg_hotspots *hotspots;
    size_t first_hotspot; /* of those that are found here */
    bool *is_in_kernel;
    fg_node *entries; /* the stack's first frame in the kernel, if a function called that */
    fg_weight *selves;
};

static bool reaches(fg_weight part, unsigned percent, fg_weight whole)
{
    return part * 100 >= whole * percent;
}

/* Whether the name stands for code, and is not a mark or a process's arguments. */
static bool is_code(const struct fg_top *top, fg_name name)
{
    return fg_role_is_code(top->roles[name]) && name != fg_profile_name(top->profile, FG_ROOT) &&
           !fg_is_arguments(fg_profile_text(top->profile, name));
}

static fg_weight running_through(const struct explainer *explainer, fg_node node)
{
    return fg_tree_total(explainer->top->tree, node, FG_AFTER) -
           (explainer->waits ? fg_wait_total(explainer->waits[node]) : 0);
}

static void add_hotspot(struct explainer *explainer, struct fg_hotspot hotspot)
{
    FG_ARRAY_PUSH(explainer->hotspots, hotspot);
}

static void find_kernel_entries(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    const struct fg_profile *profile = top->profile;
    FG_AUTO_FREE bool *is_kernel = fg_kernel_names_of(profile);
    size_t count = fg_profile_node_count(profile);
    fg_node *entries = explainer->entries = fg_allocate(count, sizeof(*entries));
    bool *is_inside = explainer->is_in_kernel = fg_allocate(count, sizeof(*is_inside));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        is_inside[node] = is_inside[parent] || is_kernel[fg_profile_name(profile, node)];
        if (is_inside[parent])
            entries[node] = entries[parent];
        else if (is_inside[node] && fg_profile_parent(profile, parent) != FG_ROOT &&
                 is_code(top, fg_profile_name(profile, parent)))
            entries[node] = node;
    }
}

/* By node, its running self weight, with late samples given back to the callers. The caller frees
 * the array. */
static fg_weight *selves_of(const struct explainer *explainer)
{
    const struct fg_profile *profile = explainer->top->profile;
    FG_AUTO_FREE bool *is_late = fg_allocate(fg_profile_name_count(profile), sizeof(*is_late));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        is_late[name] = fg_collects_late_samples(fg_profile_text(profile, name));
    size_t count = fg_profile_node_count(profile);
    fg_weight *selves = fg_allocate(count, sizeof(*selves));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        if (running_through(explainer, node) > 0)
            selves[node] += fg_profile_self(profile, node, FG_AFTER);
        fg_node parent = fg_profile_parent(profile, node);
        /* A program may have a function of its own named "schedule". */
        if (is_late[fg_profile_name(profile, node)] && explainer->is_in_kernel[node]) {
            selves[parent] += selves[node];
            selves[node] = 0;
        }
    }
    return selves;
}

/* The function with more than half of the time under the kernel's `entry`, or 0. */
static fg_name main_kernel_function(const struct explainer *explainer, fg_node entry)
{
    const struct fg_profile *profile = explainer->top->profile;
    FG_AUTO_FREE fg_weight *sums = fg_allocate(fg_profile_name_count(profile), sizeof(*sums));
    for (fg_node node = entry, count = (fg_node)fg_profile_node_count(profile); node < count;
         node++) {
        fg_name name = fg_profile_name(profile, node);
        sums[name] += explainer->entries[node] == entry ? explainer->selves[node] : 0;
        if (sums[name] * 2 > running_through(explainer, entry))
            return fg_is_common_frame(fg_profile_text(profile, name)) ? 0 : name;
    }
    return 0;
}

static struct fg_hotspot kernel_plateau(const struct explainer *explainer, fg_node entry)
{
    const struct fg_profile *profile = explainer->top->profile;
    fg_node caller = fg_profile_parent(profile, entry);
    return (struct fg_hotspot){
        FG_HOTSPOT_PLATEAU,
        fg_profile_name(profile, caller),
        running_through(explainer, entry),
        .node = caller,
        .other = main_kernel_function(explainer, entry),
        .place = fg_is_page_fault(fg_node_text(profile, entry)) ? FG_IN_PAGE_FAULTS : FG_IN_KERNEL};
}

static struct fg_hotspot *find_plateau(const struct explainer *explainer, fg_name name,
                                       enum fg_plateau_place place)
{
    struct fg_hotspot *items = explainer->hotspots->items;
    for (size_t i = explainer->first_hotspot; i < explainer->hotspots->count; i++)
        if (items[i].kind == FG_HOTSPOT_PLATEAU && items[i].name == name && items[i].place == place)
            return &items[i];
    return NULL;
}

/* A function's plateaus are one finding, or those of a pool's threads would be all the findings. */
static void add_plateau(struct explainer *explainer, struct fg_hotspot plateau)
{
    plateau.widest = plateau.weight;
    plateau.frame_count = 1;
    struct fg_hotspot *known = find_plateau(explainer, plateau.name, plateau.place);
    if (!known) {
        add_hotspot(explainer, plateau);
        return;
    }
    known->weight += plateau.weight;
    known->frame_count++;
    if (known->other != plateau.other)
        known->other = 0;
    if (plateau.weight > known->widest) {
        known->widest = plateau.weight;
        known->node = plateau.node;
    }
}

/* All the time of one call into the kernel is one plateau, of the function that made the call. */
static void find_plateaus(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    fg_weight widest = 0;
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node entry = explainer->entries[node];
        fg_name name = fg_profile_name(top->profile, node);
        if (entry != node && (entry != FG_ROOT || !is_code(top, name)))
            continue;
        fg_weight weight =
            entry == node ? running_through(explainer, node) : explainer->selves[node];
        widest = FG_MAX(widest, weight);
        if (!reaches(weight, NARROWEST_PLATEAU, explainer->running))
            continue;
        add_plateau(explainer, entry == node ? kernel_plateau(explainer, entry)
                                             : (struct fg_hotspot){FG_HOTSPOT_PLATEAU, name, weight,
                                                                   .node = node});
    }
    if (widest > 0 && !reaches(widest, NARROWEST_PLATEAU, explainer->running))
        add_hotspot(explainer, (struct fg_hotspot){FG_HOTSPOT_FLAT, .weight = widest});
}

/* How a function's running time is split among its frames. */
struct spread {
    fg_weight sum;
    fg_weight widest;
    fg_node widest_node;
    size_t frame_count;
};

struct function_spread {
    struct spread self;
    struct spread total;
};

static void add_frame(struct spread *spread, fg_node node, fg_weight weight)
{
    if (weight > spread->widest) {
        spread->widest = weight;
        spread->widest_node = node;
    }
    spread->sum += weight;
    spread->frame_count += weight > 0;
}

static bool is_distinctive(const struct explainer *explainer, fg_node node)
{
    struct fg_span text = fg_node_text(explainer->top->profile, node);
    return !fg_is_common_frame(text) &&
           !(explainer->is_in_kernel[node] && fg_collects_late_samples(text));
}

/* It includes the function's plateaus, and so takes their place. */
static void add_scattered_self(struct explainer *explainer, fg_name name, const struct spread *self)
{
    struct fg_hotspot scattered = {
        FG_HOTSPOT_SCATTERED_SELF,       name, self->sum, self->widest, self->widest_node,
        .frame_count = self->frame_count};
    struct fg_hotspot *plateau = find_plateau(explainer, name, FG_IN_FUNCTION);
    if (plateau)
        *plateau = scattered;
    else
        add_hotspot(explainer, scattered);
}

static void find_scattered(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    const struct fg_profile *profile = top->profile;
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE struct function_spread *spreads = fg_allocate(name_count, sizeof(*spreads));
    for (fg_node node = FG_ROOT + 1, count = (fg_node)fg_profile_node_count(profile); node < count;
         node++) {
        struct function_spread *own = &spreads[fg_profile_name(profile, node)];
        add_frame(&own->self, node, explainer->selves[node]);
        add_frame(&own->total, node, running_through(explainer, node));
    }
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(profile);
    fg_weight running = explainer->running;
    for (fg_name name = 0; name < name_count; name++) {
        /* A name such as [unknown] stands for many functions. */
        bool is_one =
            top->roles[name] == FG_ROLE_FUNCTION || fg_span_find(fg_top_text(top, name), "@0x");
        if (!is_one || !is_code(top, name))
            continue;
        const struct function_spread *own = &spreads[name];
        fg_weight self = own->self.sum;
        fg_weight total = functions[name].total - fg_wait_total(functions[name].total_wait);
        if (!reaches(FG_MAX(self, total), LEAST_SCATTERED_SELF, running) ||
            !is_distinctive(explainer, own->total.widest_node))
            continue;
        if (reaches(self, LEAST_SCATTERED_SELF, running) && self > SCATTER * own->self.widest)
            add_scattered_self(explainer, name, &own->self);
        else if (reaches(total, LEAST_SCATTERED_TOTAL, running) &&
                 total > SCATTER * own->total.widest &&
                 !reaches(own->total.widest, LEAST_SCATTERED_TOTAL, running))
            add_hotspot(explainer, (struct fg_hotspot){FG_HOTSPOT_SCATTERED_TOTAL, name, total,
                                                       own->total.widest, own->total.widest_node,
                                                       .frame_count = own->total.frame_count});
    }
}

/* Whether `node` is wide, and it and its caller are different functions. */
static bool may_be_wrapped(const struct explainer *explainer, fg_node node)
{
    const struct fg_top *top = explainer->top;
    const struct fg_profile *profile = top->profile;
    if (!reaches(running_through(explainer, node), NARROWEST_WRAPPER, top->total))
        return false;
    fg_node parent = fg_profile_parent(profile, node);
    if (explainer->is_in_kernel[node] || !is_distinctive(explainer, parent))
        return false;
    /* A recording's outermost frames are the names of its threads. */
    if (fg_profile_parent(profile, parent) == FG_ROOT &&
        fg_facts_get(fg_profile_facts(profile), "event"))
        return false;
    fg_name name = fg_profile_name(profile, node);
    fg_name caller = fg_profile_name(profile, parent);
    return name != caller && is_code(top, name) && is_code(top, caller);
}

/* Whether `node` is a thread's first function of its own, such as main. */
static bool starts_thread(const struct explainer *explainer, fg_node node)
{
    const struct fg_profile *profile = explainer->top->profile;
    fg_node caller = fg_profile_parent(profile, node);
    return caller == FG_ROOT || !is_code(explainer->top, fg_profile_name(profile, caller)) ||
           !is_distinctive(explainer, caller) ||
           (fg_profile_parent(profile, caller) == FG_ROOT &&
            fg_facts_get(fg_profile_facts(profile), "event"));
}

/* A wrapper is a chain of frames that each pass nearly all of the first one's weight to the next.
 */
static void find_wrappers(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    struct fg_map firsts = {0}; /* each chain's first frame, by the callee after its last */
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        if (!may_be_wrapped(explainer, node))
            continue;
        fg_node parent = fg_profile_parent(top->profile, node);
        const struct fg_map_entry *chain = fg_map_find(&firsts, parent);
        fg_node first = chain ? (fg_node)chain->number : parent;
        if (!reaches(fg_tree_total(top->tree, node, FG_AFTER), PASSED_ON,
                     fg_tree_total(top->tree, first, FG_AFTER)))
            continue;
        if (chain)
            fg_map_remove(&firsts, parent);
        fg_map_put(&firsts, node)->number = first;
    }
    for (size_t i = 0; i < firsts.entries.count; i++) {
        fg_node callee = (fg_node)firsts.entries.items[i].key;
        fg_node first = (fg_node)firsts.entries.items[i].number;
        size_t frame_count =
            fg_profile_depth(top->profile, callee) - fg_profile_depth(top->profile, first);
        if (frame_count >= SHORTEST_WRAPPER && !starts_thread(explainer, first))
            add_hotspot(explainer, (struct fg_hotspot){
                                       FG_HOTSPOT_WRAPPER, fg_profile_name(top->profile, first),
                                       fg_tree_total(top->tree, first, FG_AFTER),
                                       fg_tree_total(top->tree, callee, FG_AFTER), .node = callee,
                                       .other = fg_profile_name(top->profile, callee),
                                       .frame_count = frame_count});
    }
    fg_map_deinit(&firsts);
}

void fg_find_hotspots(const struct fg_top *top, const struct fg_wait *waits, fg_weight running,
                      struct fg_hotspots *hotspots)
{
    struct explainer explainer = {top, waits, running, hotspots, hotspots->count};
    find_kernel_entries(&explainer);
    explainer.selves = selves_of(&explainer);
    find_plateaus(&explainer);
    find_scattered(&explainer);
    find_wrappers(&explainer);
    free(explainer.is_in_kernel);
    free(explainer.entries);
    free(explainer.selves);
}
