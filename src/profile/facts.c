/* The facts of a profile, as a small list of keys and values. */
#include "fg/profile/facts.h"

void fg_facts_deinit(struct fg_facts *facts)
{
    for (size_t i = 0; i < facts->list.count; i++) {
        free(facts->list.items[i].key);
        free(facts->list.items[i].value);
    }
    FG_ARRAY_FREE(&facts->list);
}

static struct fg_fact *find(const struct fg_facts *facts, const char *key)
{
    for (size_t i = 0; i < facts->list.count; i++)
        if (strcmp(facts->list.items[i].key, key) == 0)
            return &facts->list.items[i];
    return NULL;
}

const char *fg_facts_get(const struct fg_facts *facts, const char *key)
{
    const struct fg_fact *fact = find(facts, key);
    return fact ? fact->value : NULL;
}

bool fg_facts_is(const struct fg_facts *facts, const char *key, const char *value)
{
    const char *found = fg_facts_get(facts, key);
    return found && strcmp(found, value) == 0;
}

bool fg_facts_get_number(const struct fg_facts *facts, const char *key, fg_weight *number)
{
    const char *value = fg_facts_get(facts, key);
    fg_weight parsed;
    if (!value || !fg_weight_parse(fg_span_of(value), &parsed) || parsed > FG_WEIGHT_LIMIT)
        return false;
    *number = parsed;
    return true;
}

double fg_facts_get_real(const struct fg_facts *facts, const char *key)
{
    fg_weight number;
    return fg_facts_get_number(facts, key, &number) ? fg_weight_to_double(number) : 0;
}

void fg_facts_set(struct fg_facts *facts, const char *key, struct fg_span value)
{
    char *copy = fg_format("%.*s", (int)value.length, value.length ? value.bytes : "");
    struct fg_fact *fact = find(facts, key);
    if (fact) {
        free(fact->value);
        fact->value = copy;
    } else {
        FG_ARRAY_PUSH(&facts->list, (struct fg_fact){fg_duplicate(key), copy});
    }
}

void fg_facts_set_number(struct fg_facts *facts, const char *key, fg_weight number)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_weight(&text, number);
    fg_facts_set(facts, key, fg_buffer_span(&text));
}

void fg_facts_remove(struct fg_facts *facts, const char *key)
{
    struct fg_fact *fact = find(facts, key);
    if (!fact)
        return;
    free(fact->key);
    free(fact->value);
    *fact = facts->list.items[--facts->list.count];
}

void fg_facts_copy(struct fg_facts *facts, const struct fg_facts *other)
{
    for (size_t i = 0; i < other->list.count; i++)
        fg_facts_set(facts, other->list.items[i].key, fg_span_of(other->list.items[i].value));
}
