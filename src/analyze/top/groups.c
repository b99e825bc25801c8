/* Adds up the frames of each module, source file, thread or process. */
#include "fg/analyze/groups.h"

#include "internal.h"

/* The first id among the names. */
#define UNKNOWN_GROUP 0

void fg_groups_deinit(struct fg_groups *groups)
{
    fg_strings_deinit(&groups->names);
    FG_ARRAY_FREE(&groups->table.rows);
}

static struct fg_span group_of(const struct fg_top *top, fg_name name)
{
    struct fg_span text = fg_profile_text(top->profile, name);
    if (fg_role_is_mark(top->roles[name]))
        return text;
    if (fg_is_arguments(text))
        return fg_span_of("");
    if (top->options->grouping == FG_TOP_PER_MODULE)
        return fg_module_of(text);
    FG_AUTO_BUFFER struct fg_buffer function = {0};
    return fg_source_of(text, &function).file;
}

/* Whether the profile was made without modules or files. Unnamed frames and scripts show their
 * module in any profile, which proves nothing, and a thread's name never has either. */
static bool lacks_groups(const struct fg_top *top, const uint32_t *keys)
{
    bool has_function_without = false;
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_name name = fg_profile_name(top->profile, node);
        struct fg_span text = fg_profile_text(top->profile, name);
        if (top->roles[name] != FG_ROLE_FUNCTION || fg_is_arguments(text))
            continue;
        if (keys[name] == UNKNOWN_GROUP)
            has_function_without |= fg_profile_parent(top->profile, node) != FG_ROOT ||
                                    fg_profile_self(top->profile, node, FG_AFTER) > 0;
        else if (top->options->grouping == FG_TOP_PER_FILE || fg_take_module(&text).length > 0)
            return false;
    }
    return has_function_without;
}

static struct fg_function_weight *sum_frames(const struct fg_top *top, struct fg_groups *groups,
                                             struct fg_error *error)
{
    size_t name_count = fg_profile_name_count(top->profile);
    FG_AUTO_FREE uint32_t *keys = fg_allocate(name_count, sizeof(*keys));
    fg_strings_intern(&groups->names, fg_span_of("[unknown]"));
    for (fg_name name = 0; name < name_count; name++) {
        struct fg_span group = group_of(top, name);
        keys[name] = group.length > 0 ? fg_strings_intern(&groups->names, group) : UNKNOWN_GROUP;
    }
    if (lacks_groups(top, keys)) {
        fg_error_set(error, 0, "%s",
                     top->options->grouping == FG_TOP_PER_MODULE
                         ? "--by module: the frames have no modules; fold the samples again with "
                           "fg-fold --modules"
                         : "--by file: the frames have no source files; " FG_HOW_TO_GET_LINES);
        return NULL;
    }
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(top->profile);
    struct fg_function_weight *weights =
        fg_top_sum_by(top, functions, keys, fg_strings_count(&groups->names));
    /* A thread's name is among these frames, so their total would always be the whole. */
    weights[UNKNOWN_GROUP].total = groups->unknown = weights[UNKNOWN_GROUP].self;
    weights[UNKNOWN_GROUP].total_wait = weights[UNKNOWN_GROUP].self_wait;
    return weights;
}

/* All of a stack is its thread's own. */
static struct fg_function_weight *sum_threads(const struct fg_top *top, struct fg_groups *groups)
{
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(top->profile);
    FG_ARRAY(struct fg_function_weight) weights = {0};
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT; node < count; node++) {
        if (fg_profile_parent(top->profile, node) != FG_ROOT)
            continue;
        fg_name name = fg_profile_name(top->profile, fg_top_is_state(top, node) ? FG_ROOT : node);
        uint32_t id = fg_strings_intern(&groups->names, fg_top_text(top, name));
        FG_ARRAY_EXTEND(&weights, (size_t)id + 1);
        struct fg_function_weight *thread = &weights.items[id];
        thread->total += node == FG_ROOT ? fg_profile_self(top->profile, node, FG_AFTER)
                                         : fg_tree_total(top->tree, node, FG_AFTER);
        if (waits && node != FG_ROOT)
            fg_wait_add(&thread->total_wait, waits[node]);
        thread->self = thread->total;
        thread->self_wait = thread->total_wait;
    }
    return weights.items;
}

/* All of a stack is the own weight of the arguments that it holds. */
static struct fg_function_weight *sum_processes(const struct fg_top *top, struct fg_groups *groups,
                                                struct fg_error *error)
{
    const struct fg_profile *profile = top->profile;
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint32_t *ids = fg_allocate(count, sizeof(*ids));
    bool has_arguments = false;
    fg_strings_intern(&groups->names, fg_span_of("[args unknown]"));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        struct fg_span text = fg_node_text(profile, node);
        has_arguments |= fg_is_arguments(text);
        ids[node] = fg_is_arguments(text) ? fg_strings_intern(&groups->names, text)
                                          : ids[fg_profile_parent(profile, node)];
    }
    if (!has_arguments && top->total > 0) {
        fg_error_set(error, 0,
                     "--by process: the stacks have no arguments; record with fg-record --args, or "
                     "for process ids use fg-fold --pid and --by thread");
        return NULL;
    }
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(profile);
    struct fg_function_weight *weights =
        fg_allocate(fg_strings_count(&groups->names), sizeof(*weights));
    for (fg_node node = FG_ROOT; node < count; node++) {
        struct fg_function_weight *process = &weights[ids[node]];
        process->self = process->total += fg_profile_self(profile, node, FG_AFTER);
        if (waits && fg_top_is_state(top, node))
            fg_wait_add(&process->total_wait, waits[node]);
        process->self_wait = process->total_wait;
    }
    return weights;
}

bool fg_top_groups(const struct fg_top *top, struct fg_groups *groups, struct fg_error *error)
{
    FG_AUTO_FREE struct fg_function_weight *weights = NULL;
    if (top->options->grouping == FG_TOP_PER_THREAD)
        weights = sum_threads(top, groups);
    else if (top->options->grouping == FG_TOP_PER_PROCESS)
        weights = sum_processes(top, groups, error);
    else
        weights = sum_frames(top, groups, error);
    if (!weights)
        return false;
    groups->table =
        fg_top_select(top, weights, groups->names.spans.items, fg_strings_count(&groups->names));
    return true;
}
