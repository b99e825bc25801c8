/* A balanced tree of the disjoint ranges that are current, with a list by age so that the oldest
 * can be dropped. Each piece of code keeps the ranges that it replaced, so a search for an earlier
 * time goes back from the current code, one replacement at a time. */
#include "code_table.h"

#include <search.h>

/* The tree's node, and the allocator's share of that, the range and the code. */
#define OVERHEAD 64

#define HISTORY_DIVISOR 4

/* The ranges in the tree are disjoint, so calling overlapping ones equal is a consistent order. */
static int compare_ranges(const void *left, const void *right)
{
    const struct fg_code_range *a = left;
    const struct fg_code_range *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

/* Code that is in several pieces is counted for each. */
static size_t size_of(const struct fg_code *code)
{
    return sizeof(struct fg_current_code) + sizeof(*code) + code->entry.name.length + OVERHEAD;
}

static struct fg_code *retain(struct fg_code *code)
{
    code->references++;
    return code;
}

/* The history holds a reference for as long as the code has anything more to free. */
static void release(struct fg_code *code)
{
    if (--code->references == 0)
        free(code);
}

static struct fg_current_code *find_overlap(const struct fg_code_table *table, uint64_t start,
                                            uint64_t end)
{
    struct fg_code_range key = {start, end};
    struct fg_current_code **node = start < end ? tfind(&key, &table->tree, compare_ranges) : NULL;
    return node ? *node : NULL;
}

static void insert(struct fg_code_table *table, uint64_t start, uint64_t end, struct fg_code *code)
{
    struct fg_current_code *current = FG_NEW(struct fg_current_code);
    current->range = (struct fg_code_range){start, end, retain(code)};
    if (!tsearch(current, &table->tree, compare_ranges))
        fg_out_of_memory();
    TAILQ_INSERT_TAIL(&table->by_age, current, by_age);
    table->size += size_of(code);
}

static void destroy_current(void *node)
{
    struct fg_current_code *current = node;
    release(current->range.code);
    free(current);
}

static void drop(struct fg_code_table *table, struct fg_current_code *current)
{
    tdelete(current, &table->tree, compare_ranges);
    TAILQ_REMOVE(&table->by_age, current, by_age);
    table->size -= size_of(current->range.code);
    destroy_current(current);
}

/* Moves the part of `current` that `code` covers into the history. */
static void replace(struct fg_code_table *table, struct fg_current_code *current,
                    struct fg_code *code)
{
    struct fg_code_range old = current->range;
    uint64_t start = code->entry.start;
    uint64_t end = code->entry.end;
    struct fg_code_range part = {FG_MAX(old.start, start), FG_MIN(old.end, end), retain(old.code)};
    /* Most code replaces one range or two, and an array's first allocation is larger. */
    if (code->replaced.count == 0) {
        code->replaced.items = fg_allocate(2, sizeof(part));
        code->replaced.capacity = 2;
    }
    FG_ARRAY_PUSH(&code->replaced, part);
    table->history_size += size_of(old.code);
    if (old.start < start) {
        current->range.end = start;
        if (old.end > end)
            insert(table, end, old.end, old.code);
    } else if (old.end > end) {
        current->range.start = end;
    } else {
        drop(table, current);
    }
}

static void forget_oldest(struct fg_code_table *table)
{
    struct fg_code *code = STAILQ_FIRST(&table->history);
    STAILQ_REMOVE_HEAD(&table->history, in_history);
    for (size_t index = 0; index < code->replaced.count; index++) {
        table->history_size -= size_of(code->replaced.items[index].code);
        release(code->replaced.items[index].code);
    }
    FG_ARRAY_FREE(&code->replaced);
    code->has_forgotten = true;
    release(code);
}

void fg_code_table_init(struct fg_code_table *table, size_t size_limit)
{
    *table = (struct fg_code_table){.size_limit = size_limit};
    TAILQ_INIT(&table->by_age);
    STAILQ_INIT(&table->history);
}

void fg_code_table_deinit(struct fg_code_table *table)
{
    while (!STAILQ_EMPTY(&table->history))
        forget_oldest(table);
    tdestroy(table->tree, destroy_current);
}

bool fg_code_table_has(const struct fg_code_table *table, const struct fg_code_entry *entry)
{
    const struct fg_current_code *current = find_overlap(table, entry->start, entry->end);
    if (!current || current->range.start != entry->start || current->range.end != entry->end)
        return false;
    const struct fg_code_entry *own = &current->range.code->entry;
    return own->start == entry->start && own->lines == entry->lines &&
           fg_span_equals(own->name, entry->name);
}

static void keep_within_limits(struct fg_code_table *table)
{
    while (table->history_size > table->size_limit / HISTORY_DIVISOR)
        forget_oldest(table);
    struct fg_current_code *oldest = TAILQ_FIRST(&table->by_age);
    while (oldest && table->size > table->size_limit) {
        struct fg_current_code *next = TAILQ_NEXT(oldest, by_age);
        drop(table, oldest);
        table->has_overflowed = true;
        oldest = next;
    }
}

void fg_code_table_add(struct fg_code_table *table, struct fg_code_entry entry)
{
    if (fg_code_table_has(table, &entry))
        return;
    struct fg_code *code = fg_allocate(1, sizeof(*code) + entry.name.length + 1);
    code->entry = entry;
    code->entry.name.bytes = memcpy(code->text, entry.name.bytes, entry.name.length);
    for (struct fg_current_code *old; (old = find_overlap(table, entry.start, entry.end));)
        replace(table, old, code);
    insert(table, entry.start, entry.end, code);
    if (code->replaced.count > 0) {
        FG_ARRAY_SORT(&code->replaced, compare_ranges);
        retain(code);
        STAILQ_INSERT_TAIL(&table->history, code, in_history);
    }
    keep_within_limits(table);
}

static struct fg_code *current_at(const struct fg_code_table *table, uint64_t address)
{
    const struct fg_current_code *current = find_overlap(table, address, address + 1);
    return current ? current->range.code : NULL;
}

struct fg_code_entry *fg_code_table_newest(const struct fg_code_table *table, uint64_t address)
{
    struct fg_code *code = current_at(table, address);
    return code ? &code->entry : NULL;
}

static const struct fg_code *replaced_at(const struct fg_code *code, uint64_t address)
{
    size_t rank = FG_ARRAY_RANK(&code->replaced, start, address);
    return rank > 0 && address < code->replaced.items[rank - 1].end
               ? code->replaced.items[rank - 1].code
               : NULL;
}

/* However late an entry is, its code came after the entry that it replaces. */
static uint64_t earliest_arrival(const struct fg_code *code, const struct fg_code *older,
                                 uint64_t lateness)
{
    uint64_t listed = code->entry.arrival.earliest;
    if (!older)
        return listed;
    return FG_MAX(listed - FG_MIN(lateness, listed), FG_MIN(older->entry.arrival.earliest, listed));
}

struct fg_code_match fg_code_table_find(const struct fg_code_table *table, uint64_t address,
                                        uint64_t time, uint64_t lateness)
{
    static const struct fg_code_match ambiguous = {FG_CODE_AMBIGUOUS};
    struct fg_code_match match = {FG_CODE_UNLISTED};
    for (const struct fg_code *code = current_at(table, address), *older; code; code = older) {
        const struct fg_code_entry *entry = &code->entry;
        older = replaced_at(code, address);
        bool has_arrived = time >= entry->arrival.latest;
        if (has_arrived && entry->name.length == 0 && match.entry)
            break;
        if (has_arrived || time >= earliest_arrival(code, older, lateness)) {
            if (entry->name.length == 0 ||
                (match.entry && !fg_span_equals(match.entry->name, entry->name)))
                return ambiguous;
            match = (struct fg_code_match){FG_CODE_FOUND, entry};
        }
        if (has_arrived)
            break;
        if (code->has_forgotten)
            return ambiguous;
        if (!older && !match.entry && entry->name.length > 0)
            match = (struct fg_code_match){FG_CODE_LISTED_LATER, entry};
    }
    return match;
}
