#include "undecided.h"

#include "line.h"
#include "model.h"

void fg_undecided_deinit(struct fg_undecided *undecided)
{
    FG_ARRAY_FREE(&undecided->lines);
    fg_strings_deinit(&undecided->tails);
    fg_map_deinit(&undecided->indexes);
    *undecided = (struct fg_undecided){0};
}

bool fg_undecided_hold(struct fg_undecided *undecided, struct fg_profile *profile,
                       struct fg_path *path, struct fg_span stack, size_t shared,
                       struct fg_undecided_line line, struct fg_error *error)
{
    /* In time order no node may be made ahead of its turn, so the whole stack waits. */
    const char *last = profile->is_time_ordered ? NULL : fg_span_find_last(stack, ';');
    line.parent = FG_ROOT;
    if (last && last > stack.bytes) {
        struct fg_span callers = fg_span_between(stack.bytes, last);
        if (!fg_path_follow(path, profile, callers, shared, &line.parent, error) ||
            !fg_check_depth(fg_path_depth(path) + 1, error))
            return false;
        stack = fg_span_drop(stack, callers.length + 1);
    }
    line.tail = fg_strings_intern(&undecided->tails, stack);

    if (!profile->is_time_ordered) {
        struct fg_map_entry *entry =
            fg_map_put(&undecided->indexes, (uint64_t)line.parent << 32 | line.tail);
        if (entry->number > 0) {
            struct fg_undecided_line *held = &undecided->lines.items[entry->number - 1];
            for (int side = 0; side < FG_SIDE_COUNT; side++)
                held->weights[side] =
                    FG_MIN(held->weights[side] + line.weights[side], FG_WEIGHT_LIMIT + 1);
            held->number = line.number;
            return true;
        }
        entry->number = undecided->lines.count + 1;
    }
    FG_ARRAY_PUSH(&undecided->lines, line);
    return true;
}

static bool release_line(struct fg_undecided_line line, struct fg_span tail,
                         struct fg_profile *profile, const struct fg_path *path,
                         bool is_differential, struct fg_error *error)
{
    fg_weight first;
    if (!is_differential)
        line.weights[FG_BEFORE] = 0;
    else if (!fg_line_take_weight(&tail, &first))
        tail.length = 0; /* blanks and the weight: the last frame has no name */
    if (line.weights[FG_BEFORE] == 0 && line.weights[FG_AFTER] == 0)
        return true;

    fg_node node = line.parent != FG_ROOT ? line.parent : fg_path_base(path, profile);
    bool has_frame = tail.length > 0 || line.parent != FG_ROOT;
    for (size_t depth = path->label ? 2 : 1; has_frame; depth++) {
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

bool fg_undecided_release(struct fg_undecided *undecided, struct fg_profile *profile,
                          const struct fg_path *path, bool is_differential, uint64_t *number,
                          struct fg_error *error)
{
    for (size_t i = 0; i < undecided->lines.count; i++) {
        struct fg_undecided_line line = undecided->lines.items[i];
        struct fg_span tail = fg_strings_get(&undecided->tails, line.tail);
        if (!release_line(line, tail, profile, path, is_differential, error)) {
            *number = line.number;
            return false;
        }
    }
    fg_undecided_deinit(undecided);
    return true;
}
