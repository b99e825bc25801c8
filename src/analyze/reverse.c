#include "fg/analyze/reverse.h"

#include "fg/profile/amend.h"

/* The totals are those of a profile that exists, so they cannot pass the limit. */
static void add_reversed(struct fg_profile *reversed, const struct fg_profile *profile,
                         struct fg_run run)
{
    if (run.weights[FG_AFTER] == 0 && run.weights[FG_BEFORE] == 0)
        return;
    fg_node end = FG_ROOT;
    for (fg_node node = run.node; node != FG_ROOT; node = fg_profile_parent(profile, node))
        end = fg_profile_child(reversed, end, fg_profile_name(profile, node));
    struct fg_error error;
    fg_profile_add_self(reversed, end, FG_AFTER, run.weights[FG_AFTER], &error);
    fg_profile_add_self(reversed, end, FG_BEFORE, run.weights[FG_BEFORE], &error);
}

struct fg_profile *fg_profile_reverse(const struct fg_profile *profile)
{
    struct fg_profile *reversed = fg_profile_create_like(profile);
    for (size_t index = 0; index < fg_profile_stack_count(profile); index++)
        add_reversed(reversed, profile, fg_profile_stack(profile, index));
    fg_profile_note_reversal(reversed);
    return reversed;
}
