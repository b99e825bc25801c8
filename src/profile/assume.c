/* Facts that the user supplies for input that lacks them. */
#include "model.h"

void fg_profile_assume(struct fg_profile *profile, const char *key, const char *value)
{
    fg_facts_set(&profile->assumed, key, fg_span_of(value));
}

bool fg_profile_complete_facts(const struct fg_profile *profile, struct fg_facts *part,
                               const char *origin, struct fg_error *error)
{
    const struct fg_facts *assumed = &profile->assumed;
    for (size_t i = 0; i < assumed->list.count; i++) {
        struct fg_fact fact = assumed->list.items[i];
        const char *stated = fg_facts_get(part, fact.key);
        if (stated && strcmp(stated, fact.value) != 0)
            return fg_fail(error,
                           "%s: it has %s=%s, which --%s=%s contradicts; that option is for input "
                           "that does not say",
                           origin, fact.key, stated, fact.key, fact.value);
    }
    fg_facts_copy(part, assumed);
    return true;
}
