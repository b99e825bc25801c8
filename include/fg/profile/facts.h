/* What is known about a profile: the keys of its facts line, as fg-folded(5) defines them. */
#ifndef FG_PROFILE_FACTS_H
#define FG_PROFILE_FACTS_H

#include "fg/profile/weight.h"

struct fg_fact {
    char *key;       /* owns the value too */
    char *value;     /* decoded */
    size_t position; /* as fg_key_position gives it */
};

/* Zeroed is empty: nothing is known. */
struct fg_facts {
    FG_ARRAY(struct fg_fact) list;
};

void fg_facts_deinit(struct fg_facts *facts);

/* Most keys differ in their first two bytes, which saves a call. */
static inline bool fg_is_same_key(const char *a, const char *b)
{
    return a[0] == b[0] && (a[0] == '\0' || (a[1] == b[1] && strcmp(a, b) == 0));
}

/* NULL if the key is absent. The value lasts until the key is next set. */
const char *fg_facts_get(const struct fg_facts *facts, const char *key);

/* False if the key is absent or its value is not a number. */
bool fg_facts_get_number(const struct fg_facts *facts, const char *key, fg_weight *number);

/* The nearest double; 0 if the key is absent or its value is not a number. */
double fg_facts_get_real(const struct fg_facts *facts, const char *key);

void fg_facts_set(struct fg_facts *facts, const char *key, struct fg_span value);
void fg_facts_set_number(struct fg_facts *facts, const char *key, fg_weight number);
void fg_facts_remove(struct fg_facts *facts, const char *key);

/* In a differential, a key with this prefix describes the side before, and the bare key the side
 * after. */
#define FG_BEFORE_PREFIX "before."

/* Whether the key is present with exactly this value. */
bool fg_facts_is(const struct fg_facts *facts, const char *key, const char *value);

/* Sets in `facts` every key of `other`. */
void fg_facts_copy(struct fg_facts *facts, const struct fg_facts *other);

/* Makes `facts` describe its own profile and that of `other` together. Fails, changing nothing, if
 * they measure different things; the message gives the value in `other` and then that in `facts`.
 */
bool fg_facts_merge(struct fg_facts *facts, const struct fg_facts *other, struct fg_error *error);

/* A facts line holds fewer keys than this, which keeps their linear search fast. */
#define FG_FACT_LIMIT 256

/* The sort key of the facts line: known keys, the same keys for the side before, then all others.
 */
size_t fg_key_position(const char *key);

/* Makes the facts of one side (`prefix` is "" or FG_BEFORE_PREFIX) true of stacks that add up to
 * `total`. If that is less than they stated, `of` keeps the original, and counters are scaled or
 * dropped; if more, counters are dropped. */
void fg_facts_set_total(struct fg_facts *facts, const char *prefix, fg_weight total);

#define FG_AUTO_FACTS FG_CLEANUP(fg_facts_deinit)

#endif
