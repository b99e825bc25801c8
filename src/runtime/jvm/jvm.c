/* HotSpot. Its frames are all on the native stack, so they are in the sample's copy. What they
 * point to, code and methods, is read from the JVM's memory a moment later. Where that is not
 * possible, the JVM is asked for a perf map, and needs frame pointers for whole stacks. */
#include "frames.h"
#include "threads.h"

/* A library that is not ready is tried again after this time, and twice as long each time. */
#define FIRST_RETRY FG_MILLISECOND
#define LAST_RETRY FG_SECOND

struct state {
    enum fg_jvm_state progress;
    bool was_readable;
    uint64_t next_try;
    uint64_t retry_gap;

    struct fg_jvm jvm;
    uint64_t java_heap;
    struct fg_jvm_epoch epoch;
    struct fg_jvm_methods methods;
    struct fg_jvm_code code;
    struct fg_jvm_frames frames;
    struct fg_jvm_threads threads;
};

static bool recognises(struct fg_target *target, struct fg_module *module)
{
    return fg_target_find_symbol(target, module, "gHotSpotVMStructs", FG_EXPORTED_SYMBOLS)
               .address != 0;
}

static void open_jvm(struct fg_instance *instance)
{
    struct state *state = instance->state = FG_NEW(struct state);
    state->retry_gap = FIRST_RETRY;
    state->jvm.instance = instance;
    state->methods = (struct fg_jvm_methods){&state->jvm, &state->epoch};
    state->code.methods = &state->methods;
    state->frames.code = &state->code;
    state->threads = (struct fg_jvm_threads){&state->jvm, &state->epoch};
}

static void close_jvm(struct fg_instance *instance)
{
    struct state *state = instance->state;
    fg_jvm_threads_deinit(&state->threads);
    fg_jvm_stubs_deinit(&state->frames.stubs);
    FG_ARRAY_FREE(&state->frames.walked);
    FG_ARRAY_FREE(&state->frames.functions);
    FG_ARRAY_FREE(&state->frames.spare);
    FG_ARRAY_FREE(&state->frames.frozen);
    fg_jvm_code_clear(&state->code);
    fg_jvm_methods_clear(&state->methods);
    free(state);
}

static void apply(struct fg_instance *instance, const struct fg_event *event)
{
    fg_jvm_threads_apply(&((struct state *)instance->state)->threads, event);
}

/* False also if the library is stripped. */
static bool is_option_on(const struct fg_jvm *jvm, const char *name)
{
    const struct fg_instance *instance = jvm->instance;
    struct fg_named_symbol symbol =
        fg_target_find_symbol(instance->target, instance->module, name, FG_ALL_SYMBOLS);
    return symbol.address != 0 && fg_jvm_number(jvm, instance->bias + symbol.address, 1) != 0;
}

static void start_reading(struct state *state)
{
    struct fg_instance *instance = state->jvm.instance;
    uint64_t now = fg_target_now(instance->target);
    if (state->progress == FG_JVM_UNKNOWN_VERSION || now < state->next_try)
        return;
    state->next_try = now + state->retry_gap;
    /* Once its tables have been read, a try is cheap. */
    if (!fg_jvm_has(&state->jvm, FG_JVM_MAJOR_VERSION))
        state->retry_gap = FG_MIN(2 * state->retry_gap, LAST_RETRY);
    state->progress = fg_jvm_read_structs(&state->jvm);
    if (state->progress == FG_JVM_READY && !fg_jvm_read_code_heaps(&state->code))
        state->progress = FG_JVM_STARTING;
    if (state->progress == FG_JVM_READY) {
        state->frames.call_stub_return = fg_jvm_get(&state->jvm, 0, FG_JVM_CALL_STUB_RETURN);
        state->frames.has_all_sites = is_option_on(&state->jvm, "DebugNonSafepoints");
    }

    state->was_readable |= state->progress != FG_JVM_UNREADABLE;
    if (state->progress == FG_JVM_UNKNOWN_VERSION)
        instance->problem = "only the JVMs of Java 11 to 25 are read from memory, so its names "
                            "must come from a perf map";
    else if (!state->was_readable)
        instance->problem = "the JVM's memory could not be read, so its names must come from a "
                            "perf map; it had already exited, or this user may not trace it";
    else
        instance->problem = NULL;
    instance->reads_memory = !instance->problem;
}

static void begin_sample(struct fg_instance *instance, struct fg_event *event)
{
    struct state *state = instance->state;
    struct fg_jvm *jvm = &state->jvm;
    jvm->pid = fg_event_verified_pid(event);
    jvm->tid = event->is_unverified ? 0 : event->tid;
    state->frames.walked.count = 0;
    if (state->progress != FG_JVM_READY)
        start_reading(state);
    if (state->progress != FG_JVM_READY)
        return;
    if (state->code.size + state->methods.size > FG_JVM_CACHE_LIMIT) {
        fg_jvm_code_clear(&state->code);
        fg_jvm_methods_clear(&state->methods);
    }
    if (state->java_heap == 0)
        state->java_heap = fg_jvm_get(jvm, 0, FG_JVM_JAVA_HEAP);
    uint64_t now = fg_target_now(instance->target);
    /* The counts stay as they were once the JVM has exited. */
    struct fg_jvm_collections collections;
    if (!fg_jvm_read(jvm, state->java_heap + fg_jvm_offset(jvm, FG_JVM_COLLECTIONS), &collections,
                     sizeof(collections)))
        collections = state->epoch.collections;
    fg_jvm_epoch_advance(&state->epoch, event->time - event->sample.delay, now, collections);
    fg_jvm_read_frozen_frames(&state->frames, fg_language_records(event));
}

static enum fg_step step(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    struct state *state = instance->state;
    return state->progress == FG_JVM_READY ? fg_jvm_step(&state->frames, cursor, frame)
                                           : FG_STEP_DECLINED;
}

static void name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack)
{
    (void)event;
    fg_jvm_name_frames(&((struct state *)instance->state)->frames, stack);
}

static const char *thread_name(struct fg_instance *instance, const struct fg_event *event)
{
    struct state *state = instance->state;
    if (state->progress != FG_JVM_READY)
        return NULL;
    const char *name = fg_jvm_thread_name(&state->threads, event, state->frames.walked.count > 0);
    /* The name has shown how objects refer to each other. */
    fg_jvm_plan_for_virtual_threads(&state->frames, &state->threads.objects);
    return name;
}

static bool keeps_frame_pointers(struct fg_span options)
{
    return fg_span_find(options, "+PreserveFramePointer") &&
           !fg_span_find(options, "-PreserveFramePointer");
}

static const char *hint(struct fg_span options, bool has_map)
{
    (void)has_map;
    if (options.length == 0 || keeps_frame_pointers(options))
        return NULL;
    return "for whole Java stacks, start the JVM with -XX:+PreserveFramePointer";
}

const struct fg_runtime fg_jvm_runtime = {
    .name = "Java",
    .recognises = recognises,
    .open = open_jvm,
    .close = close_jvm,
    .apply = apply,
    .begin_sample = begin_sample,
    .step = step,
    .name_frames = name_frames,
    .thread_name = thread_name,
    .reads_late = true,
    .files = (const char *const[]){"libjvm.so", NULL},
    .option_variables =
        (const char *const[]){"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", NULL},
    .is_asked_for_map = true,
    .keeps_frame_pointers = keeps_frame_pointers,
    .hint = hint,
};
