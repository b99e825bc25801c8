/* The two lists are in the same order, so merging them is a matter of finding each run's native
 * frame, its host. An anchor gives that exactly. Otherwise runs and evaluators are paired from the
 * root, because the innermost evaluator has no frame while it starts and ends; or from the leaf, if
 * a list lacks its root.
 *
 * Where the native stack was cut short, the language's outer frames are still known. They are kept,
 * above a [truncated] that stands for the native frames which may lie between. */
#include "merge.h"

#define NO_HOST SIZE_MAX
#define NOTABLE_PASSED_OVER 32

struct run {
    size_t end; /* the index after its last frame */
    uint64_t anchor;
    size_t host;
};

struct evaluator {
    uint64_t index; /* of its native frame */
};

struct merge {
    struct fg_instance *instance;
    const struct fg_merge_rules *rules;
    struct fg_stack *stack;
    bool is_whole; /* the language's list */
    FG_ARRAY(struct fg_language_frame) frames;
    FG_ARRAY(struct run) runs;
    FG_ARRAY(enum fg_role) roles; /* by native frame */
    FG_ARRAY(struct evaluator) evaluators;
    struct fg_stack_frames merged;
    size_t added_count;    /* of `frames` */
    bool ends_in_language; /* the last of `merged` is one of those */
};

struct fg_stack_frame fg_language_stack_frame(const struct fg_instance *instance,
                                              const char *module,
                                              const struct fg_language_frame *frame)
{
    char name[FG_LONGEST_FRAME_TEXT + 1];
    char file[FG_LONGEST_FRAME_TEXT + 1];
    struct fg_function function = {.name = name};
    *(char *)mempcpy(name, frame->name.bytes, FG_MIN(frame->name.length, sizeof(name) - 1)) = '\0';
    if (instance->options->symbols.wants_lines && frame->line > 0 && frame->file.length > 0) {
        struct fg_span base = fg_span_base_name(frame->file);
        *(char *)mempcpy(file, base.bytes, FG_MIN(base.length, sizeof(file) - 1)) = '\0';
        function.file = file;
        function.line = frame->line;
    }
    return (struct fg_stack_frame){fg_location_create(0, module, &function, 1)};
}

static void read_runs(struct merge *merge, struct fg_span records)
{
    size_t start = 0;
    for (struct fg_language_frame frame; fg_next_language_frame(&records, &frame);) {
        if (frame.name.length > 0)
            FG_ARRAY_PUSH(&merge->frames, frame);
        if (frame.flags & FG_FRAME_IS_ENTRY) {
            FG_ARRAY_PUSH(&merge->runs, {merge->frames.count, frame.anchor, NO_HOST});
            start = merge->frames.count;
        }
    }
    if (start < merge->frames.count)
        FG_ARRAY_PUSH(&merge->runs, {merge->frames.count, 0, NO_HOST});
}

static void find_roles(struct merge *merge)
{
    const struct fg_stack_frames *natives = &merge->stack->frames;
    FG_ARRAY_EXTEND(&merge->roles, natives->count);
    for (size_t index = 0; index < natives->count; index++) {
        if (natives->items[index].sp != 0)
            merge->roles.items[index] =
                merge->rules->role_of(merge->instance, &natives->items[index]);
        if (merge->roles.items[index] == FG_ROLE_EVALUATOR)
            FG_ARRAY_PUSH(&merge->evaluators, {index});
    }
}

/* The native frame, from `first` on, whose part of the stack holds `anchor`. */
static size_t host_of_anchor(const struct fg_stack_frames *natives, size_t first, uint64_t anchor)
{
    for (size_t index = first; index + 1 < natives->count; index++)
        if (natives->items[index].sp != 0 && natives->items[index].sp <= anchor &&
            anchor < natives->items[index + 1].sp)
            return index;
    return NO_HOST;
}

/* The evaluator, from `first` on, of a run that has `outer_count` runs outside it. Where there are
 * too few, the innermost gets several runs. */
static size_t host_by_counting(const struct merge *merge, size_t first, size_t outer_count)
{
    bool has_roots = merge->is_whole && merge->stack->stop == FG_UNWIND_COMPLETE;
    size_t count = merge->evaluators.count;
    size_t place = first == 0 ? 0 : FG_ARRAY_RANK(&merge->evaluators, index, first - 1);
    if (has_roots && place + outer_count < count)
        place = count - 1 - outer_count;
    else if (has_roots && first > 0)
        return first - 1;
    return place < count ? merge->evaluators.items[place].index : NO_HOST;
}

/* An anchor that no frame holds lies beyond a native stack that was cut short. */
static void find_hosts(struct merge *merge)
{
    size_t first = 0;
    for (size_t index = 0; index < merge->runs.count; index++) {
        struct run *run = &merge->runs.items[index];
        if (run->anchor != 0)
            run->host = host_of_anchor(&merge->stack->frames, first, run->anchor);
        if (run->host == NO_HOST && (run->anchor == 0 || merge->stack->stop == FG_UNWIND_COMPLETE))
            run->host = host_by_counting(merge, first, merge->runs.count - 1 - index);
        if (run->host == NO_HOST)
            return;
        merge->roles.items[run->host] = FG_ROLE_EVALUATOR;
        first = run->host + 1;
    }
}

static void add_frames_up_to(struct merge *merge, size_t end)
{
    merge->ends_in_language |= merge->added_count < end;
    while (merge->added_count < end)
        FG_ARRAY_PUSH(&merge->merged,
                      fg_language_stack_frame(merge->instance, merge->rules->module,
                                              &merge->frames.items[merge->added_count++]));
}

/* What a stripped interpreter has just outside the language's frames is dispatch too. */
static bool is_hidden(const struct merge *merge, size_t index)
{
    enum fg_role role = merge->roles.items[index];
    bool is_unnamed = !merge->stack->frames.items[index].location->is_named;
    bool is_between = merge->added_count > 0 && (merge->added_count < merge->frames.count ||
                                                 (is_unnamed && merge->ends_in_language));
    return !merge->instance->options->keeps_interpreter_frames &&
           (role >= FG_ROLE_DISPATCH || (role == FG_ROLE_INTERNAL && is_between));
}

static void add_gap(struct merge *merge)
{
    FG_ARRAY_PUSH(&merge->merged, {fg_gap_create()});
}

/* Returns the index of the first native frame that was not reached. */
static size_t interleave(struct merge *merge)
{
    const struct fg_stack_frames *natives = &merge->stack->frames;
    size_t next_run = 0;
    for (size_t index = 0; index < natives->count; index++) {
        while (next_run < merge->runs.count && merge->runs.items[next_run].host == index)
            add_frames_up_to(merge, merge->runs.items[next_run++].end);
        /* Frames that were not read may lie anywhere from here on. */
        if (!merge->is_whole && next_run == merge->runs.count &&
            merge->roles.items[index] == FG_ROLE_EVALUATOR)
            return index;
        if (is_hidden(merge, index)) {
            fg_stack_frame_release(&natives->items[index]);
        } else {
            FG_ARRAY_PUSH(&merge->merged, natives->items[index]);
            merge->ends_in_language = false;
        }
    }
    return natives->count;
}

static void merge_lists(struct merge *merge)
{
    struct fg_stack *stack = merge->stack;
    find_hosts(merge);
    size_t reached = interleave(merge);
    if (reached < stack->frames.count)
        stack->stop = FG_UNWIND_NO_LANGUAGE_FRAMES;
    for (size_t index = reached; index < stack->frames.count; index++)
        fg_stack_frame_release(&stack->frames.items[index]);
    if (merge->added_count < merge->frames.count && stack->stop != FG_UNWIND_COMPLETE) {
        add_gap(merge);
        add_frames_up_to(merge, merge->frames.count);
    }
    FG_ARRAY_FREE(&stack->frames);
    stack->frames = merge->merged;
}

/* The first samples of a process may come before the right runtime is chosen. */
static void note_passed_over(const struct merge *merge)
{
    struct fg_instance *instance = merge->instance;
    if (merge->evaluators.count > 0 && ++instance->passed_over_count == NOTABLE_PASSED_OVER)
        instance->problem = "it runs more than one language, and only the frames of the one that "
                            "runs most are shown";
}

void fg_merge_frames(struct fg_instance *instance, const struct fg_merge_rules *rules,
                     const struct fg_event *event, struct fg_stack *stack)
{
    if (instance->plan.language == FG_LANGUAGE_NONE || stack->is_kernel_only)
        return;
    struct fg_span records = fg_language_records(event);
    enum fg_walk_end end = fg_walk_end_of(records, instance->plan.language);
    if (end == FG_WALK_FORBIDDEN)
        instance->problem = rules->forbidden;
    else if (end != FG_WALK_NOT_MADE)
        instance->reads_memory = true;
    if (end == FG_WALK_FORBIDDEN ||
        (end == FG_WALK_NOT_MADE && instance->problem == rules->forbidden))
        return;
    struct merge merge = {instance, rules, stack, .is_whole = end == FG_WALK_WHOLE};
    if (end != FG_WALK_NOT_MADE)
        read_runs(&merge, records);
    find_roles(&merge);
    /* Only the innermost evaluator can be without a frame. */
    merge.is_whole &= merge.runs.count > 0 || merge.evaluators.count <= 1;
    if (end == FG_WALK_NOT_MADE && instance->is_passed_over)
        note_passed_over(&merge);
    else if (merge.frames.count > 0 || (merge.evaluators.count > 0 && !merge.is_whole))
        merge_lists(&merge);
    FG_ARRAY_FREE(&merge.frames);
    FG_ARRAY_FREE(&merge.runs);
    FG_ARRAY_FREE(&merge.roles);
    FG_ARRAY_FREE(&merge.evaluators);
}
