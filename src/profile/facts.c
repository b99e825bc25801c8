/* The facts of a profile, as a small list of keys and values. An hour of short windows has 180,000
 * such lists, so these functions are hot. */
#include "fg/profile/facts.h"

void fg_facts_deinit(struct fg_facts *facts)
{
    for (size_t i = 0; i < facts->list.count; i++)
        free(facts->list.items[i].key);
    FG_ARRAY_FREE(&facts->list);
}

static struct fg_fact *find(const struct fg_facts *facts, const char *key)
{
    for (size_t i = 0; i < facts->list.count; i++)
        if (fg_is_same_key(facts->list.items[i].key, key))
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

static struct fg_fact make_fact(const char *key, struct fg_span value, size_t position)
{
    size_t key_size = strlen(key) + 1;
    char *text = fg_reallocate(NULL, key_size + value.length + 1, 1);
    memcpy(text, key, key_size);
    if (value.length > 0)
        memcpy(text + key_size, value.bytes, value.length);
    text[key_size + value.length] = '\0';
    return (struct fg_fact){text, text + key_size, position};
}

void fg_facts_set(struct fg_facts *facts, const char *key, struct fg_span value)
{
    struct fg_fact *fact = find(facts, key);
    if (!fact) {
        FG_ARRAY_PUSH(&facts->list, make_fact(key, value, fg_key_position(key)));
        return;
    }
    struct fg_fact replacement = make_fact(key, value, fact->position);
    free(fact->key);
    *fact = replacement;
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
    *fact = facts->list.items[--facts->list.count];
}

void fg_facts_copy(struct fg_facts *facts, const struct fg_facts *other)
{
    bool is_empty = facts->list.count == 0;
    if (other->list.count > 0)
        FG_ARRAY_RESERVE(&facts->list, other->list.count);
    for (size_t i = 0; i < other->list.count; i++) {
        const struct fg_fact *fact = &other->list.items[i];
        if (is_empty)
            FG_ARRAY_PUSH(&facts->list,
                          make_fact(fact->key, fg_span_of(fact->value), fact->position));
        else
            fg_facts_set(facts, fact->key, fg_span_of(fact->value));
    }
}
