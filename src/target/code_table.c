/* A balanced tree of disjoint address ranges, with a list by age so that the oldest can be dropped.
 */
#include "code_table.h"

#include <search.h>

#include "fg/base/memory.h"

/* The tree's node, and the allocator's share of both. */
#define OVERHEAD 48

/* The ranges in the tree are disjoint, so calling overlapping ones equal is a consistent order. */
static int compare_code(const void *left, const void *right)
{
    const struct fg_code_range *a = left;
    const struct fg_code_range *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static size_t size_of(const struct fg_code_range *code)
{
    return sizeof(*code) + strlen(code->name) + OVERHEAD;
}

static struct fg_code_range *find_overlap(const struct fg_code_table *table, uint64_t start,
                                          uint64_t end)
{
    struct fg_code_range key = {.start = start, .end = end};
    struct fg_code_range **node = tfind(&key, &table->tree, compare_code);
    return node ? *node : NULL;
}

static struct fg_code_range *insert(struct fg_code_table *table, uint64_t start, uint64_t end,
                                    struct fg_span name)
{
    struct fg_code_range *code = fg_allocate(1, sizeof(*code) + name.length + 1);
    code->start = start;
    code->end = end;
    code->entry = start;
    memcpy(code->name, name.bytes, name.length);
    if (!tsearch(code, &table->tree, compare_code))
        fg_out_of_memory();
    TAILQ_INSERT_TAIL(&table->by_age, code, by_age);
    table->size += size_of(code);
    return code;
}

static void drop(struct fg_code_table *table, struct fg_code_range *code)
{
    tdelete(code, &table->tree, compare_code);
    TAILQ_REMOVE(&table->by_age, code, by_age);
    table->size -= size_of(code);
    free(code);
}

static void cut_out(struct fg_code_table *table, struct fg_code_range *old, uint64_t start,
                    uint64_t end)
{
    uint64_t old_end = old->end;
    if (old->start < start) {
        old->end = start;
        if (old_end > end)
            insert(table, end, old_end, fg_span_of(old->name))->entry = old->entry;
    } else if (old_end > end) {
        old->start = end;
    } else {
        drop(table, old);
    }
}

void fg_code_table_init(struct fg_code_table *table, size_t size_limit)
{
    *table = (struct fg_code_table){.size_limit = size_limit};
    TAILQ_INIT(&table->by_age);
}

void fg_code_table_deinit(struct fg_code_table *table)
{
    tdestroy(table->tree, free);
}

void fg_code_table_add(struct fg_code_table *table, uint64_t start, uint64_t end,
                       struct fg_span name)
{
    for (struct fg_code_range *old; (old = find_overlap(table, start, end));)
        cut_out(table, old, start, end);
    insert(table, start, end, name);

    struct fg_code_range *oldest = TAILQ_FIRST(&table->by_age);
    while (oldest && table->size > table->size_limit) {
        struct fg_code_range *next = TAILQ_NEXT(oldest, by_age);
        drop(table, oldest);
        table->has_overflowed = true;
        oldest = next;
    }
}

const struct fg_code_range *fg_code_table_find(const struct fg_code_table *table, uint64_t address)
{
    return address < UINT64_MAX ? find_overlap(table, address, address + 1) : NULL;
}
