#include "fg/analyze/waits.h"

struct fg_wait *fg_waits_of(const struct fg_profile *profile)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    size_t name_count = fg_profile_name_count(profile);
    if (!memchr(roles, FG_ROLE_BLOCKED, name_count) && !memchr(roles, FG_ROLE_RUNNABLE, name_count))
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
            *(states[node] == FG_ROLE_BLOCKED ? &wait->blocked : &wait->runnable) +=
                fg_profile_self(profile, node, FG_AFTER);
        waits[fg_profile_parent(profile, node)].blocked += wait->blocked;
        waits[fg_profile_parent(profile, node)].runnable += wait->runnable;
    }
    return waits;
}
