/* How each fact changes when profiles are added up or filtered. Every rule is associative and
 * commutative, so that files can be merged in any grouping. */
#include <math.h>

#include "fg/base/number.h"
#include "fg/profile/modes.h"

enum merge_rule {
    RULE_MIXED,        /* values that disagree become "mixed" */
    RULE_SAME,         /* values that disagree are an error */
    RULE_RATE,         /* the same, but only when weights are counts of samples */
    RULE_SUM,          /* unknown unless both are known */
    RULE_OPTIONAL_SUM, /* a sum, to which an absent value adds nothing */
    RULE_ALL_OR_NONE,  /* an error unless both have the same value */
    RULE_ORIGINAL,     /* a sum, with the total standing in for an absent value */
    RULE_EARLIEST,
    RULE_EITHER, /* the greater flag */
    RULE_BOTH,   /* kept only if both have the same value */
    RULE_DROP,   /* true of one profile only */
};

static const struct {
    const char *name;
    enum merge_rule rule;
} keys[] = {
    {"diff", RULE_BOTH},
    {"mode", RULE_SAME},
    {"event", RULE_SAME},
    {"unit", RULE_SAME},
    {"total", RULE_SUM},
    {"of", RULE_ORIGINAL},
    {"samples", RULE_SUM},
    {"rate", RULE_RATE},
    {"duration", RULE_SUM},
    {"cpus", RULE_MIXED},
    {"lost", RULE_SUM},
    {"unsampled", RULE_SUM},
    {"stitched", RULE_SUM},
    {"start", RULE_EARLIEST},
    {"window", RULE_DROP},
    {"elapsed", RULE_DROP},
    {"ticks", RULE_DROP},
    {"backend", RULE_MIXED},
    {"command", RULE_MIXED},
    {"order", RULE_BOTH},
    {"partial", RULE_EITHER},
    {"missing", RULE_OPTIONAL_SUM},
    {"shortened", RULE_OPTIONAL_SUM},
    {"reversed", RULE_ALL_OR_NONE},
};

static const char *prefix_of(const char *key)
{
    return strncmp(key, FG_BEFORE_PREFIX, strlen(FG_BEFORE_PREFIX)) == 0 ? FG_BEFORE_PREFIX : "";
}

size_t fg_key_position(const char *key)
{
    size_t skipped = strlen(prefix_of(key));
    for (size_t i = 0; i < FG_COUNT(keys); i++)
        if (fg_is_same_key(key + skipped, keys[i].name))
            return skipped ? FG_COUNT(keys) + i : i;
    return 2 * FG_COUNT(keys);
}

static enum merge_rule rule_at(size_t position)
{
    return position < 2 * FG_COUNT(keys) ? keys[position % FG_COUNT(keys)].rule : RULE_MIXED;
}

static bool get_addend(const struct fg_facts *facts, const char *key, enum merge_rule rule,
                       fg_weight *number)
{
    if (fg_facts_get_number(facts, key, number))
        return true;
    *number = 0;
    if (rule != RULE_ORIGINAL)
        return rule == RULE_OPTIONAL_SUM;
    return fg_facts_get_number(facts, *prefix_of(key) ? FG_BEFORE_PREFIX "total" : "total", number);
}

/* A date that cannot be read comes after all that can. */
static const char *earliest(const char *a, const char *b)
{
    uint64_t first;
    uint64_t second;
    if (!fg_parse_utc(fg_span_of(a), &first))
        first = UINT64_MAX;
    if (!fg_parse_utc(fg_span_of(b), &second))
        second = UINT64_MAX;
    if (first == second)
        return strcmp(a, b) < 0 ? a : b;
    return first < second ? a : b;
}

static bool merge_key(const struct fg_facts *facts, const struct fg_facts *other,
                      const struct fg_fact *fact, struct fg_facts *merged, struct fg_error *error)
{
    const char *key = fact->key;
    enum merge_rule rule = rule_at(fact->position);
    if (rule == RULE_DROP)
        return true;
    const char *a = fg_facts_get(facts, key);
    const char *b = fg_facts_get(other, key);
    fg_weight first = 0;
    fg_weight second = 0;
    bool is_sum = rule == RULE_SUM || rule == RULE_OPTIONAL_SUM || rule == RULE_ORIGINAL;
    bool are_numbers = (is_sum || rule == RULE_RATE) && get_addend(facts, key, rule, &first) &&
                       get_addend(other, key, rule, &second);
    const char *value = NULL;

    if (is_sum) {
        if (are_numbers && first + second <= FG_WEIGHT_LIMIT)
            fg_facts_set_number(merged, key, first + second);
    } else if (a && b && strcmp(a, b) == 0) {
        value = a;
    } else if (rule == RULE_BOTH) {
        return true;
    } else if (rule == RULE_ALL_OR_NONE) {
        return fg_fail(error, "only one of them is %s; keep such profiles apart", key);
    } else if (!a || !b) {
        value = a ? a : b;
    } else if (rule == RULE_EARLIEST) {
        value = earliest(a, b);
    } else if (rule == RULE_EITHER || (rule == RULE_RATE && are_numbers && first == second)) {
        value = strcmp(a, b) > 0 ? a : b;
    } else if (rule == RULE_SAME ||
               (rule == RULE_RATE && (fg_counts_samples(facts) || fg_counts_samples(other)))) {
        return fg_fail(error, "%s=%s differs from %s=%s; keep such profiles apart", key, b, key, a);
    } else {
        value = "mixed";
    }
    if (value)
        fg_facts_set(merged, key, fg_span_of(value));
    return true;
}

bool fg_facts_merge(struct fg_facts *facts, const struct fg_facts *other, struct fg_error *error)
{
    FG_AUTO_FACTS struct fg_facts merged = {0};
    FG_ARRAY_RESERVE(&merged.list, facts->list.count);
    for (size_t i = 0; i < facts->list.count; i++)
        if (!merge_key(facts, other, &facts->list.items[i], &merged, error))
            return false;
    for (size_t i = 0; i < other->list.count; i++) {
        const struct fg_fact *fact = &other->list.items[i];
        if (!fg_facts_get(facts, fact->key) && !merge_key(facts, other, fact, &merged, error))
            return false;
    }
    if (merged.list.count >= FG_FACT_LIMIT)
        return fg_fail(error, "together the facts pass the limit of %d keys", FG_FACT_LIMIT);
    fg_facts_deinit(facts);
    *facts = merged;
    merged = (struct fg_facts){0};
    return true;
}

/* Keeps the counter's share of the total, rounded up so that a loss never turns into none. */
static void scale_counter(struct fg_facts *facts, const char *prefix, const char *name,
                          fg_weight stated, fg_weight total)
{
    FG_AUTO_FREE char *key = fg_format("%s%s", prefix, name);
    fg_weight counter;
    if (total > stated || !fg_facts_get_number(facts, key, &counter)) {
        fg_facts_remove(facts, key);
        return;
    }
    double scaled = ceil(fg_weight_to_double(counter) * (double)total / (double)stated);
    fg_facts_set_number(facts, key, FG_MIN(counter, (fg_weight)scaled * FG_WEIGHT_ONE));
}

void fg_facts_set_total(struct fg_facts *facts, const char *prefix, fg_weight total)
{
    FG_AUTO_FREE char *total_key = fg_format("%stotal", prefix);
    fg_weight stated = total;
    fg_facts_get_number(facts, total_key, &stated);
    fg_facts_set_number(facts, total_key, total);
    if (stated == total)
        return;

    FG_AUTO_FREE char *of_key = fg_format("%sof", prefix);
    fg_weight number;
    if (total > stated)
        fg_facts_remove(facts, of_key);
    else if (!fg_facts_get_number(facts, of_key, &number))
        fg_facts_set_number(facts, of_key, stated);

    /* Statistics depend on this count, so keep it only if it is exact: each sample weighs 1. */
    FG_AUTO_FREE char *samples_key = fg_format("%ssamples", prefix);
    if (total < stated && fg_facts_get_number(facts, samples_key, &number) && number == stated)
        fg_facts_set_number(facts, samples_key, total);
    else
        fg_facts_remove(facts, samples_key);

    scale_counter(facts, prefix, "lost", stated, total);
    scale_counter(facts, prefix, "unsampled", stated, total);
    scale_counter(facts, prefix, "stitched", stated, total);
}
