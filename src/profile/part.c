/* The facts of a profile. When a file or recording (a part) ends, its facts are checked against its
 * stacks and merged with those of the earlier parts. */
#include "storage.h"

static const struct {
    const char *prefix;
    const char *total_key;
} sides[FG_SIDE_COUNT] = {
    [FG_AFTER] = {"", "total"},
    [FG_BEFORE] = {FG_BEFORE_PREFIX, FG_BEFORE_PREFIX "total"},
};

static void add_to_counter(struct fg_facts *facts, enum fg_side side, const char *name,
                           fg_weight weight, fg_weight limit)
{
    FG_AUTO_FREE char *key = fg_format("%s%s", sides[side].prefix, name);
    fg_weight earlier = 0;
    fg_facts_get_number(facts, key, &earlier);
    if (weight > 0)
        fg_facts_set_number(facts, key, FG_MIN(earlier + weight, limit));
}

static void check_total(struct fg_facts *facts, enum fg_side side, fg_weight found,
                        const char *origin, const struct fg_log *log)
{
    fg_weight stated;
    if (fg_facts_get_number(facts, sides[side].total_key, &stated) && stated != found) {
        FG_AUTO_BUFFER struct fg_buffer sum = {0};
        fg_add_weight(&sum, found);
        fg_log(log, "%s: the weights add up to %s, but the facts line has %s=%s; %s", origin,
               fg_buffer_text(&sum), sides[side].total_key,
               fg_facts_get(facts, sides[side].total_key),
               found < stated ? "taking it as part of a profile, filtered or cut short"
                              : "stacks were added or edited, so its counters are left out");
        /* `of` alone would look like the work of a filter, which drops only what it was told to. */
        if (found < stated)
            add_to_counter(facts, side, "missing", stated - found, FG_WEIGHT_LIMIT);
        if (found > stated) { /* the extra stacks may be from any time */
            fg_facts_remove(facts, "window");
            fg_facts_remove(facts, "elapsed");
            fg_facts_remove(facts, "ticks");
        }
    }
    fg_facts_set_total(facts, sides[side].prefix, found);
}

/* Time order survives only if every part has it. */
static void merge_order(struct fg_profile *profile, const struct fg_facts *part, const char *origin,
                        const struct fg_log *log)
{
    if (!profile->must_keep_time_order &&
        profile->is_time_ordered != fg_facts_is(part, "order", "time")) {
        fg_log(log, "%s: only some of the input is in time order, so equal stacks are merged",
               origin);
        if (profile->is_time_ordered)
            fg_profile_forget_time_order(profile);
    }
    if (profile->is_time_ordered)
        fg_facts_set(&profile->facts, "order", fg_span_of("time"));
    else
        fg_facts_remove(&profile->facts, "order");
}

static bool merge_part(struct fg_profile *profile, const struct fg_facts *part, const char *origin,
                       const struct fg_log *log, struct fg_error *error)
{
    bool has_unit = fg_facts_get(part, "unit") != NULL;
    bool had_unit = fg_facts_get(&profile->facts, "unit") != NULL;
    if (!profile->has_parts) {
        fg_facts_copy(&profile->facts, part);
    } else if (!fg_facts_merge(&profile->facts, part, error)) {
        if (strcmp(origin, profile->unit_origin) == 0)
            return fg_fail_at(error, "%s: cannot add a later profile in it to the first", origin);
        return fg_fail_at(error, "cannot add %s to %s", origin, profile->unit_origin);
    } else if (has_unit != had_unit) {
        fg_log(log, "%s does not give its unit; assuming unit=%s, as in %s",
               has_unit ? profile->unit_origin : origin, fg_facts_get(&profile->facts, "unit"),
               has_unit ? origin : profile->unit_origin);
    }
    if (!profile->has_parts || (has_unit && !had_unit)) {
        free(profile->unit_origin);
        profile->unit_origin = fg_duplicate(origin);
    }
    profile->has_parts = true;
    return true;
}

bool fg_profile_end_part(struct fg_profile *profile, const struct fg_facts *facts,
                         const char *origin, const struct fg_log *log, struct fg_error *error)
{
    fg_weight after = profile->tree.totals[FG_AFTER] - profile->described[FG_AFTER];
    fg_weight before = profile->tree.totals[FG_BEFORE] - profile->described[FG_BEFORE];
    if (after == 0 && before == 0 && facts->list.count == 0)
        return true;

    FG_AUTO_FACTS struct fg_facts part = {0};
    fg_facts_copy(&part, facts);
    fg_facts_remove(&part, "v");
    check_total(&part, FG_AFTER, after, origin, log);
    if (profile->is_differential)
        check_total(&part, FG_BEFORE, before, origin, log);
    if (!merge_part(profile, &part, origin, log, error))
        return false;
    merge_order(profile, &part, origin, log);
    memcpy(profile->described, profile->tree.totals, sizeof(profile->described));
    return true;
}

void fg_profile_restate_totals(struct fg_profile *profile)
{
    fg_facts_set_total(&profile->facts, "", profile->tree.totals[FG_AFTER]);
    if (profile->is_differential)
        fg_facts_set_total(&profile->facts, FG_BEFORE_PREFIX, profile->tree.totals[FG_BEFORE]);
}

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

bool fg_profile_is_reversed(const struct fg_profile *profile)
{
    return fg_facts_is(&profile->facts, "reversed", "1");
}

void fg_profile_note_reversal(struct fg_profile *profile)
{
    if (fg_profile_is_reversed(profile))
        fg_facts_remove(&profile->facts, "reversed");
    else
        fg_facts_set(&profile->facts, "reversed", fg_span_of("1"));
}

void fg_profile_note_shortening(struct fg_profile *profile, const fg_weight weights[FG_SIDE_COUNT])
{
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
        add_to_counter(&profile->facts, side, "shortened", weights[side],
                       profile->tree.totals[side]);
}
