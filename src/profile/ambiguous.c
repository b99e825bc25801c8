/* Holds lines that end in two numbers until the reader knows whether the file is a differential.
 * Equal lines are added up, so memory grows with the distinct stacks. */
#include "ambiguous.h"

#include "line.h"
#include "storage.h"

void fg_ambiguous_deinit(struct fg_ambiguous_lines *ambiguous)
{
    FG_ARRAY_FREE(&ambiguous->lines);
    fg_strings_deinit(&ambiguous->tails);
    fg_map_deinit(&ambiguous->indexes);
    *ambiguous = (struct fg_ambiguous_lines){0};
}

bool fg_ambiguous_hold(struct fg_ambiguous_lines *ambiguous, struct fg_profile *profile,
                       struct fg_stack_cache *cache, struct fg_span stack, size_t shared,
                       struct fg_ambiguous_line line, struct fg_error *error)
{
    /* In time order no node may be made ahead of its turn, so the whole stack waits. */
    const char *last = profile->is_time_ordered ? NULL : fg_span_find_last(stack, ';');
    line.parent = FG_ROOT;
    if (last && last > stack.bytes) {
        struct fg_span callers = fg_span_between(stack.bytes, last);
        if (!fg_stack_cache_follow(cache, profile, callers, shared, &line.parent, error) ||
            !fg_check_depth(fg_stack_cache_depth(cache) + 1, error))
            return false;
        stack = fg_span_drop(stack, callers.length + 1);
    }
    line.tail = fg_strings_intern(&ambiguous->tails, stack);

    if (!profile->is_time_ordered) {
        struct fg_map_entry *entry =
            fg_map_put(&ambiguous->indexes, (uint64_t)line.parent << 32 | line.tail);
        if (entry->number > 0) {
            struct fg_ambiguous_line *held = &ambiguous->lines.items[entry->number - 1];
            for (int side = 0; side < FG_SIDE_COUNT; side++)
                held->weights[side] =
                    FG_MIN(held->weights[side] + line.weights[side], FG_WEIGHT_LIMIT + 1);
            held->number = line.number;
            return true;
        }
        entry->number = ambiguous->lines.count + 1;
    }
    FG_ARRAY_PUSH(&ambiguous->lines, line);
    return true;
}

static bool resolve_line(struct fg_ambiguous_line line, struct fg_span tail,
                         struct fg_profile *profile, const struct fg_stack_cache *cache,
                         bool is_differential, struct fg_error *error)
{
    fg_weight first;
    if (!is_differential)
        line.weights[FG_BEFORE] = 0;
    else if (!fg_line_take_weight(&tail, &first))
        tail.length = 0; /* blanks and the weight: the last frame has no name */
    if (line.weights[FG_BEFORE] == 0 && line.weights[FG_AFTER] == 0)
        return true;

    fg_node node = line.parent != FG_ROOT ? line.parent : fg_stack_cache_base(cache, profile);
    bool has_frame = tail.length > 0 || line.parent != FG_ROOT;
    for (size_t depth = cache->label ? 2 : 1; has_frame; depth++) {
        if (!fg_check_depth(depth, error))
            return false;
        size_t length = tail.length;
        struct fg_span name = fg_span_split(&tail, ';');
        node = fg_profile_child(profile, node, fg_profile_intern(profile, name));
        has_frame = name.length < length;
    }
    return fg_profile_add_self(profile, node, FG_BEFORE, line.weights[FG_BEFORE], error) &&
           fg_profile_add_self(profile, node, FG_AFTER, line.weights[FG_AFTER], error);
}

bool fg_ambiguous_resolve(struct fg_ambiguous_lines *ambiguous, struct fg_profile *profile,
                          const struct fg_stack_cache *cache, bool is_differential,
                          uint64_t *number, struct fg_error *error)
{
    for (size_t i = 0; i < ambiguous->lines.count; i++) {
        struct fg_ambiguous_line line = ambiguous->lines.items[i];
        struct fg_span tail = fg_strings_get(&ambiguous->tails, line.tail);
        if (!resolve_line(line, tail, profile, cache, is_differential, error)) {
            *number = line.number;
            return false;
        }
    }
    fg_ambiguous_deinit(ambiguous);
    return true;
}
