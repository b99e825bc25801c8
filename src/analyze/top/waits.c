#include "waits.h"

#include "fg/profile/modes.h"

static enum fg_wait_cause cause_of(struct fg_call_site site, enum fg_role role)
{
    if (role == FG_ROLE_RUNNABLE)
        return FG_CAUSE_CPU;
    if (site.traits & FG_NAMES_LOCK)
        return FG_CAUSE_LOCK;
    if (site.traits & FG_NAMES_DELAY)
        return FG_CAUSE_DELAY;
    if (site.traits & (FG_NAMES_IDLE | FG_NAMES_LOOP))
        return FG_CAUSE_NO_WORK;
    return site.transfer_reach > 0 ? FG_CAUSE_TRANSFER : FG_CAUSE_EVENT;
}

void fg_waits_init(struct fg_waits *waits, const struct fg_top *top)
{
    const struct fg_profile *profile = top->profile;
    size_t name_count = fg_profile_name_count(profile);
    *waits = (struct fg_waits){top, fg_allocate(name_count, sizeof(*waits->classes))};
    for (fg_name name = 0; name < name_count; name++)
        waits->classes[name] = fg_classify_frame(fg_profile_text(profile, name));
    bool is_off_cpu = fg_is_off_cpu(fg_profile_facts(profile));
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    FG_AUTO_FREE struct fg_call_site *sites = fg_allocate(count, sizeof(*sites));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        fg_name name = fg_profile_name(profile, node);
        fg_weight weight = 0;
        if (is_waker && is_waker[node]) {
            /* Other profilers put no state before a waker. */
            if (is_waker[parent] || fg_top_is_state(top, parent))
                continue;
            sites[node] = sites[parent];
            weight = fg_tree_total(top->tree, node, FG_AFTER);
        } else if (fg_top_is_state(top, node)) {
            sites[node] = sites[parent];
            weight = fg_tree_total(top->tree, node, FG_AFTER);
        } else {
            sites[node] = fg_call_site_after(sites[parent], node, waits->classes[name]);
            weight = is_off_cpu ? fg_profile_self(profile, node, FG_AFTER) : 0;
        }
        if (weight > 0 && sites[node].owner != FG_ROOT)
            FG_ARRAY_PUSH(&waits->stacks,
                          (struct fg_stack_wait){weight, node, sites[node],
                                                 cause_of(sites[node], top->roles[name])});
    }
}

void fg_waits_deinit(struct fg_waits *waits)
{
    free(waits->classes);
    FG_ARRAY_FREE(&waits->stacks);
}
