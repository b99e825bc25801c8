/* Each function that has not been inlined has a native frame, which the unwinder has found. A frame
 * of generated code is looked up by its address among the walker's records, and one of the
 * interpreter by its frame pointer. A frame with no record is left for the perf map to name.
 *
 * A source cannot always walk before the thread runs on, and a walk can miss an address. The
 * frames themselves are in the sample, and what they point to seldom changes; so the walk is then
 * made here, with stricter checks. */
#include "frames.h"

#include <stdio.h>

#include "../merge.h"
#include "fg/base/number.h"
#include "fg/language/walk.h"

#define MODULE "[v8]"
#define BUILTIN "Builtins_"

/* After the sample. */
#define LATEST_WALK (2 * FG_SECOND)

/* The builtins that only pass a call on, by the start of what follows that prefix. */
static const char *const dispatch_builtins[] = {
    "AdaptorWithBuiltinExitFrame",
    "BaselineLeaveFrame",
    "BaselineOutOfLinePrologue",
    "CEntry_",
    "Call_",
    "CallFunction_",
    "Construct_",
    "ConstructFunction",
    "InterpreterPushArgs",
    "JSBuiltinsConstructStub",
    "JSConstructEntry",
    "JSConstructStub",
    "JSEntry",
    "JSRunMicrotasksEntry",
    "RunMicrotasksTrampoline",
    NULL,
};

static const char *const dispatch_functions[] = {
    "v8::internal::(anonymous namespace)::Invoke",
    "v8::internal::Execution::",
    NULL,
};

struct replacement {
    const struct fg_instance *instance;
    struct fg_v8_namer *namer;
    const struct fg_event *event;
    const struct fg_stack_frames *natives;
    FG_ARRAY(struct fg_span) groups; /* the records of each */
    struct fg_map anchors;           /* an index in those */
    bool has_walked_late;
    struct fg_stack_frames frames;
};

/* A program that keeps making scripts gives a new function the very addresses of a dead one. So a
 * late walk must not name a function of a script that may be newer than the sample. Until some
 * script is known to be older, those that have a path are taken to be. */
static bool predates_sample(struct replacement *replacement, const struct fg_language_frame *frame)
{
    struct fg_v8_place place;
    if (frame->file.length != sizeof(place))
        return true;
    memcpy(&place, frame->file.bytes, sizeof(place));
    struct fg_map *all = &replacement->namer->newest_scripts;
    uint64_t tid = (uint64_t)replacement->event->tid;
    struct fg_map_entry *newest =
        replacement->has_walked_late ? fg_map_find(all, tid) : fg_map_put(all, tid);
    if (!newest)
        return place.path_start < frame->name.length;
    if (!replacement->has_walked_late)
        newest->number = FG_MAX(newest->number, place.script_id);
    return place.script_id <= newest->number;
}

static void index_groups(struct replacement *replacement, struct fg_span rest)
{
    const char *start = rest.bytes;
    bool is_sound = true;
    for (struct fg_language_frame frame; fg_next_language_frame(&rest, &frame);) {
        is_sound &= predates_sample(replacement, &frame);
        if (!(frame.flags & FG_FRAME_IS_ENTRY))
            continue;
        if (is_sound && !fg_map_find(&replacement->anchors, frame.anchor)) {
            fg_map_put(&replacement->anchors, frame.anchor)->number = replacement->groups.count;
            FG_ARRAY_PUSH(&replacement->groups, fg_span_between(start, rest.bytes));
        }
        start = rest.bytes;
        is_sound = true;
    }
}

/* It lies just below the return address, where the caller's part of the stack begins. */
static uint64_t frame_pointer_of(const struct fg_stack_frames *natives, size_t index)
{
    return index + 1 < natives->count ? natives->items[index + 1].sp - 2 * sizeof(uint64_t) : 0;
}

static bool is_generated(const struct fg_stack_frame *frame)
{
    return frame->sp != 0 && !frame->module && !frame->location->is_named;
}

static bool is_wasm(const struct replacement *replacement, size_t index)
{
    uint64_t fp = frame_pointer_of(replacement->natives, index);
    const struct fg_sample *sample = &replacement->event->sample;
    struct fg_stack_memory stack = {sample->stack, sample->registers.values[FG_SP],
                                    sample->stack_size};
    uint64_t marker;
    return fg_stack_read(&stack, fp - sizeof(marker), &marker) &&
           marker == 2 * (uint64_t)replacement->namer->layout.wasm_frame;
}

static void list_unnamed(const struct replacement *replacement, struct fg_v8_known_frame *known)
{
    const struct fg_stack_frames *natives = replacement->natives;
    size_t count = 0;
    for (size_t index = 0; index < natives->count && count < FG_V8_MOST_KNOWN_FRAMES; index++) {
        const struct fg_stack_frame *frame = &natives->items[index];
        if (is_generated(frame) && !fg_map_find(&replacement->anchors, frame->location->address) &&
            !is_wasm(replacement, index) && !is_wasm(replacement, index + 1))
            known[count++] = (struct fg_v8_known_frame){frame->location->address,
                                                        frame_pointer_of(natives, index)};
    }
}

static size_t read_late(void *target, pid_t tid, uint64_t address, void *bytes, size_t size)
{
    return fg_target_read_memory(target, tid, address, bytes, size);
}

/* Once for a sample at most. False if it is not made. */
static bool walk_late(struct replacement *replacement)
{
    const struct fg_instance *instance = replacement->instance;
    const struct fg_event *event = replacement->event;
    struct fg_v8_namer *namer = replacement->namer;
    if (replacement->has_walked_late || event->is_unverified)
        return false;
    replacement->has_walked_late = true;
    if (fg_target_now(instance->target) > event->time - event->sample.delay + LATEST_WALK)
        return false;
    if (!namer->late_walk)
        namer->late_walk = fg_allocate(1, fg_walk_size());
    struct fg_language_plan plan = {FG_LANGUAGE_V8, namer->layout.generation,
                                    instance->options->symbols.wants_lines};
    struct fg_v8_layout layout = namer->layout;
    list_unnamed(replacement, layout.known_frames);
    memcpy(plan.layout, &layout, sizeof(layout));
    struct fg_walked_thread thread = {
        .late_reader = read_late,
        .context = instance->target,
        .pid = event->pid,
        .tid = event->tid,
        .registers = &event->sample.registers,
        .stack = {(const char *)event->sample.stack, event->sample.stack_size},
    };
    index_groups(replacement, fg_walk_thread(namer->late_walk, &plan, &thread));
    return true;
}

/* A perf map may have a better name for a frame that is not `is_named`. */
static void add_label(struct replacement *replacement, struct fg_span label, uint64_t address,
                      bool is_named)
{
    FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(label));
    struct fg_location *location =
        fg_location_create(address, MODULE, &(struct fg_function){.name = name}, 1);
    location->is_named = is_named;
    FG_ARRAY_PUSH(&replacement->frames, {location});
}

static struct fg_v8_line find_line(struct replacement *replacement, const struct fg_v8_place *place,
                                   uint32_t position, struct fg_v8_line counted)
{
    if (counted.line != 0 || position == FG_V8_NO_POSITION)
        return counted;
    const struct fg_v8_script *script =
        fg_v8_find_script(&replacement->namer->scripts, replacement->event, place);
    return script ? fg_v8_line_of(script, place, position) : counted;
}

static void add_function(struct replacement *replacement, struct fg_language_frame frame)
{
    struct fg_v8_place place;
    memcpy(&place, frame.file.bytes, sizeof(place));
    frame.file = fg_span_drop(frame.name, FG_MIN(place.path_start, frame.name.length));
    struct fg_v8_line start = find_line(replacement, &place, place.start, place.start_line);
    char name[FG_LONGEST_FRAME_TEXT];
    if (start.line != 0 || start.column != 0) {
        int length = snprintf(name, sizeof(name), "%.*s:%d:%d", FG_SPAN_ARGUMENTS(frame.name),
                              start.line, start.column);
        frame.name = (struct fg_span){name, FG_MIN((size_t)length, sizeof(name) - 1)};
    }
    int32_t line = 0;
    if (replacement->instance->options->symbols.wants_lines)
        line = find_line(replacement, &place, place.position, place.position_line).line;
    frame.line = (uint32_t)FG_MAX(line, 0);
    FG_ARRAY_PUSH(&replacement->frames,
                  fg_language_stack_frame(replacement->instance, MODULE, &frame));
}

static struct fg_span find_group(const struct replacement *replacement, uint64_t anchor)
{
    const struct fg_map_entry *entry = fg_map_find(&replacement->anchors, anchor);
    bool is_found = entry && entry->number < replacement->groups.count;
    return is_found ? replacement->groups.items[entry->number] : fg_span_of("");
}

static bool is_stub(const struct replacement *replacement, uint64_t address)
{
    struct fg_span rest = find_group(replacement, address);
    struct fg_language_frame frame;
    return fg_next_language_frame(&rest, &frame) && frame.flags & FG_V8_IS_STUB;
}

/* False if there is none. */
static bool add_group(struct replacement *replacement, uint64_t anchor)
{
    struct fg_span rest = find_group(replacement, anchor);
    size_t count = replacement->frames.count;
    for (struct fg_language_frame frame; fg_next_language_frame(&rest, &frame);) {
        if (frame.name.length == 0)
            FG_ARRAY_PUSH(&replacement->frames,
                          {fg_location_create(0, MODULE, &(struct fg_function){"[unknown]"}, 1)});
        else if (frame.file.length == sizeof(struct fg_v8_place))
            add_function(replacement, frame);
        else
            add_label(replacement, frame.name, anchor, !(frame.flags & FG_V8_IS_VAGUE));
    }
    return replacement->frames.count > count;
}

static struct fg_span name_of(const struct fg_stack_frame *frame)
{
    return fg_span_of(frame->location->functions[frame->location->function_count - 1].name);
}

static bool add_generated(struct replacement *replacement, uint64_t address, uint64_t fp)
{
    /* --interpreted-frames-native-stack gives each function a copy of the interpreter. */
    return (is_stub(replacement, address) && add_group(replacement, fp)) ||
           add_group(replacement, address);
}

static bool replace_generated(struct replacement *replacement, size_t index)
{
    uint64_t address = replacement->natives->items[index].location->address;
    uint64_t fp = frame_pointer_of(replacement->natives, index);
    if (add_generated(replacement, address, fp))
        return true;
    /* A function has not marked its frame at first, and a wrapper marks it otherwise. */
    if (!is_wasm(replacement, index) && !is_wasm(replacement, index + 1))
        return walk_late(replacement) && add_generated(replacement, address, fp);
    add_label(replacement, fg_span_of("[wasm]"), address, false);
    return true;
}

/* The frame of a function in C++ may hold the remains of an interpreted one. */
static bool may_interpret(const struct fg_stack_frame *frame)
{
    return !frame->location->is_named || fg_span_starts_with(name_of(frame), BUILTIN);
}

static bool is_dispatch(const struct fg_stack_frame *frame, bool is_leaf)
{
    struct fg_span name = name_of(frame);
    if (!fg_span_skip(&name, BUILTIN))
        return fg_span_matches_any(name, fg_span_starts_with, dispatch_functions);
    /* Further out, the interpreter stands for a function that could not be read. */
    return fg_span_ends_with(name, "Handler") ||
           fg_span_matches_any(name, fg_span_starts_with, dispatch_builtins) ||
           (is_leaf && fg_span_starts_with(name, "InterpreterEntry"));
}

/* Adds what stands for a native frame, and says whether that is to be kept too. */
static bool replace_frame(struct replacement *replacement, size_t index)
{
    const struct fg_stack_frames *natives = replacement->natives;
    const struct fg_stack_frame *frame = &natives->items[index];
    if (is_generated(frame))
        return !replace_generated(replacement, index);
    if (frame->module != replacement->instance->module)
        return true;
    bool is_interpreter =
        may_interpret(frame) && add_group(replacement, frame_pointer_of(natives, index));
    return replacement->instance->options->keeps_interpreter_frames ||
           !(is_interpreter || is_dispatch(frame, index == 0 || natives->items[index - 1].sp == 0));
}

void fg_v8_replace_frames(const struct fg_instance *instance, struct fg_v8_namer *namer,
                          const struct fg_event *event, struct fg_stack *stack)
{
    struct replacement replacement = {instance, namer, event, &stack->frames};
    if (fg_walk_end_of(fg_language_records(event), FG_LANGUAGE_V8) != FG_WALK_NOT_MADE)
        index_groups(&replacement, fg_language_records(event));
    else if (event->sample.stack_size > 0)
        walk_late(&replacement);
    struct fg_stack_frames dropped = {0};
    for (size_t index = 0; index < stack->frames.count; index++) {
        if (replace_frame(&replacement, index))
            FG_ARRAY_PUSH(&replacement.frames, stack->frames.items[index]);
        else
            FG_ARRAY_PUSH(&dropped, stack->frames.items[index]);
    }
    for (size_t index = 0; index < dropped.count; index++)
        fg_stack_frame_release(&dropped.items[index]);
    FG_ARRAY_FREE(&dropped);
    FG_ARRAY_FREE(&stack->frames);
    stack->frames = replacement.frames;
    FG_ARRAY_FREE(&replacement.groups);
    fg_map_deinit(&replacement.anchors);
}
