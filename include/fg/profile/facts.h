/* What is known about a profile: the keys of its facts line, as fg-folded(5) defines them. */
#ifndef FG_PROFILE_FACTS_H
#define FG_PROFILE_FACTS_H

#include "fg/profile/weight.h"

struct fg_fact {
    char *key;
    char *value; /* decoded */
};

/* Zeroed is empty: nothing is known. */
struct fg_facts {
    FG_ARRAY(struct fg_fact) list;
};

void fg_facts_deinit(struct fg_facts *facts);

/* NULL if the key is absent. The value lasts until the key is next set. */
const char *fg_facts_get(const struct fg_facts *facts, const char *key);

/* False if the key is absent or its value is not a number. */
bool fg_facts_get_number(const struct fg_facts *facts, const char *key, fg_weight *number);

void fg_facts_set(struct fg_facts *facts, const char *key, struct fg_span value);
void fg_facts_set_number(struct fg_facts *facts, const char *key, fg_weight number);
void fg_facts_remove(struct fg_facts *facts, const char *key);

#endif
