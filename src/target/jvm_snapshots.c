/* Compares each snapshot with the one before. Code that is in both was there all the time between.
 * Where one method has taken another's place, neither name holds between the two snapshots. Code
 * that is in only one of them names the samples at its address, unless a third method may have come
 * and gone there unseen. That is so when the JVM frees methods, and has lately freed one that lived
 * to be in just one snapshot. */
#include "jvm_snapshots.h"

#include "fg/base/number.h"

/* A JVM counts as reusing addresses for this long after it was seen to. */
#define REUSE_PERIOD (2 * FG_SECOND)

/* It counts as having short-lived methods for this long after one was freed. */
#define BRIEF_PERIOD (10 * FG_SECOND)

/* A method that is older than this is not short-lived. */
#define BRIEF_LIFE FG_SECOND

void fg_jvm_snapshots_init(struct fg_jvm_snapshots *snapshots, size_t size_limit)
{
    *snapshots = (struct fg_jvm_snapshots){0};
    fg_code_table_init(&snapshots->code, size_limit);
}

void fg_jvm_snapshots_deinit(struct fg_jvm_snapshots *snapshots)
{
    fg_code_table_deinit(&snapshots->code);
    fg_map_deinit(&snapshots->running);
}

/* A method is listed as "int Main.parse(java.lang.String)". The rest are stubs, which stay, and
 * the compilers' buffers, which come and go but never run. */
static bool is_method(const struct fg_code_entry *entry)
{
    const char *opening = fg_span_find(entry->name, "(");
    return opening && opening > entry->name.bytes && opening[-1] != ' ';
}

/* Code that has gone. */
struct freed_range {
    uint64_t start;
    uint64_t end;
    bool is_method;
};

struct freed {
    FG_ARRAY(struct freed_range) ranges;
    bool has_method;
};

static void note_freed_method(struct fg_jvm_snapshots *snapshots, const struct fg_code_entry *old,
                              const struct fg_code_entry *successor, uint64_t time)
{
    if (old->arrival.latest >= snapshots->last.latest)
        snapshots->brief_until = time + BRIEF_PERIOD;
    if (successor && is_method(successor))
        snapshots->reuse_until = time + REUSE_PERIOD;
}

static void find_freed(struct fg_jvm_snapshots *snapshots, const struct fg_code_table *listed,
                       uint64_t time, bool is_whole, struct freed *freed)
{
    for (const struct fg_current_code *current = TAILQ_FIRST(&snapshots->code.by_age); current;
         current = TAILQ_NEXT(current, by_age)) {
        struct fg_code_range range = current->range;
        const struct fg_code_entry *old = &range.code->entry;
        if (old->name.length == 0 || fg_code_table_has(listed, old))
            continue;
        const struct fg_code_entry *successor = fg_code_table_newest(listed, range.start);
        if (!successor && !is_whole)
            continue;
        FG_ARRAY_PUSH(&freed->ranges, {range.start, range.end, is_method(old)});
        freed->has_method |= is_method(old);
        if (is_method(old))
            note_freed_method(snapshots, old, successor, time);
    }
}

static void add_gone(struct fg_jvm_snapshots *snapshots, uint64_t start, uint64_t end,
                     uint64_t time)
{
    fg_code_table_add(&snapshots->code,
                      (struct fg_code_entry){start, end, fg_span_of(""), {time, time}});
}

void fg_jvm_snapshots_add(struct fg_jvm_snapshots *snapshots, const struct fg_code_table *listed,
                          struct fg_time_bounds taken, bool is_whole)
{
    struct freed freed = {0};
    find_freed(snapshots, listed, taken.latest, is_whole, &freed);
    /* The methods that come and go unseen may be the only ones that were freed this time. */
    bool is_freeing = freed.has_method || taken.earliest < snapshots->reuse_until;
    bool may_have_missed = is_freeing && taken.latest < snapshots->brief_until;
    uint64_t before = snapshots->last.earliest;
    for (size_t index = 0; index < freed.ranges.count; index++) {
        struct freed_range range = freed.ranges.items[index];
        add_gone(snapshots, range.start, range.end,
                 range.is_method && !may_have_missed ? taken.earliest : before);
    }
    FG_ARRAY_FREE(&freed.ranges);

    for (const struct fg_current_code *current = TAILQ_FIRST(&listed->by_age); current;
         current = TAILQ_NEXT(current, by_age)) {
        struct fg_code_range range = current->range;
        struct fg_time_bounds arrival = {may_have_missed ? taken.latest : before, taken.latest};
        fg_code_table_add(
            &snapshots->code,
            (struct fg_code_entry){range.start, range.end, range.code->entry.name, arrival});
    }
    if (!is_whole)
        return;
    /* A JVM that freed methods just after the first snapshot may have done so just before it too,
     * so the samples from before it cannot be named. */
    if (snapshots->count == 1 && freed.has_method)
        snapshots->doubt_end = snapshots->last.latest;
    fg_map_deinit(&snapshots->running);
    snapshots->running = (struct fg_map){0};
    snapshots->count++;
    snapshots->last = taken;
    snapshots->has_just_freed = freed.has_method;
}

uint64_t fg_jvm_snapshots_final_time(const struct fg_jvm_snapshots *snapshots)
{
    return snapshots->count > 1 ? snapshots->last.earliest : 0;
}

/* A JVM that exits gives no snapshot after its last samples. If it was reusing addresses, a method
 * may have been replaced by then, unless it was still running and is not of the brief kind. */
static bool may_have_gone(const struct fg_jvm_snapshots *snapshots,
                          const struct fg_code_entry *method)
{
    uint64_t last = snapshots->last.latest;
    bool is_brief = last < snapshots->brief_until && last < method->arrival.latest + BRIEF_LIFE;
    return last < snapshots->reuse_until &&
           (is_brief || !fg_map_find(&snapshots->running, method->start));
}

struct fg_code_match fg_jvm_snapshots_find(struct fg_jvm_snapshots *snapshots, uint64_t address,
                                           uint64_t time)
{
    static const struct fg_code_match ambiguous = {FG_CODE_AMBIGUOUS};
    struct fg_code_match match = fg_code_table_find(&snapshots->code, address, time, 0);
    /* What was there came and went between two snapshots. */
    if (match.verdict == FG_CODE_LISTED_LATER)
        return ambiguous;
    if (!match.entry || !is_method(match.entry))
        return match;
    if (time > snapshots->last.earliest)
        return may_have_gone(snapshots, match.entry) ? ambiguous : match;
    if (match.entry == fg_code_table_newest(&snapshots->code, address))
        fg_map_put(&snapshots->running, match.entry->start);
    return time < snapshots->doubt_end ? ambiguous : match;
}
