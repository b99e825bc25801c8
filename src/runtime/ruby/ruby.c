/* CRuby. Its walker (src/language/ruby) reads the frames at the sample; here they are given their
 * places among the native ones. */
#include "hosts.h"
#include "layout.h"
#include "yjit.h"

/* The most that lies between the stack pointer and the memory that alloca has just returned. */
#define ALLOCA_SLACK 64

/* What the latest walk of a thread found, for the samples in which none was made. */
struct thread {
    uint64_t vm_stack;
    char name[]; /* empty if Ruby has none for it */
};

struct state {
    struct fg_ruby_hosts hosts;
    const struct fg_stack_frame *natives; /* of the sample that is being merged */
    struct fg_map threads;                /* by tid */
    const struct thread *sampled;         /* or NULL */
    char *problem;
};

static bool recognises(struct fg_target *target, struct fg_module *module)
{
    return fg_ruby_version_of(target, module).major != 0;
}

static void open_ruby(struct fg_instance *instance)
{
    struct state *state = instance->state = FG_NEW(struct state);
    struct fg_ruby_version version = fg_ruby_version_of(instance->target, instance->module);
    const struct fg_ruby_offsets *offsets = fg_ruby_offsets_of(version);
    if (!offsets) {
        instance->problem = state->problem =
            fg_format("Ruby %u.%u has only native frames; those of 3.0 to 3.4 and 4.0 can be read",
                      version.major, version.minor);
        return;
    }
    struct fg_ruby_layout layout = {
        .offsets = *offsets,
        .wants_thread_start = instance->options->keeps_interpreter_frames,
    };
    fg_ruby_find_addresses(instance, &layout);
    instance->plan.language = FG_LANGUAGE_RUBY;
    memcpy(instance->plan.layout, &layout, sizeof(layout));
    if (layout.symbols == 0)
        instance->problem = "Ruby's table of symbols was not found, so its methods in C have no "
                            "names; install its debug symbols";
}

static void close_ruby(struct fg_instance *instance)
{
    struct state *state = instance->state;
    fg_ruby_hosts_deinit(&state->hosts);
    for (size_t index = 0; index < state->threads.entries.count; index++)
        free(state->threads.entries.items[index].pointer);
    fg_map_deinit(&state->threads);
    free(state->problem);
    free(state);
}

static void forget_thread(struct state *state, pid_t tid)
{
    free(fg_map_pointer(&state->threads, (uint64_t)tid));
    fg_map_remove(&state->threads, (uint64_t)tid);
    state->sampled = NULL;
}

static void apply(struct fg_instance *instance, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_EXIT)
        forget_thread(instance->state, event->tid);
}

static void begin_sample(struct fg_instance *instance, struct fg_event *event)
{
    struct state *state = instance->state;
    struct fg_span records = fg_language_records(event);
    struct fg_language_frame record;
    if (fg_walk_end_of(records, FG_LANGUAGE_RUBY) != FG_WALK_NOT_MADE &&
        fg_next_language_frame(&records, &record) && (record.flags & FG_RUBY_IS_THREAD)) {
        forget_thread(state, event->tid);
        struct thread *thread = fg_allocate(1, sizeof(*thread) + record.file.length + 1);
        thread->vm_stack = record.anchor;
        memcpy(thread->name, record.file.bytes, record.file.length);
        fg_map_put(&state->threads, (uint64_t)event->tid)->pointer = thread;
    }
    state->sampled = fg_map_pointer(&state->threads, (uint64_t)event->tid);
}

/* Up to Ruby 3.2, the function that starts a thread has the VM stack in its own frame. It counts as
 * the root, since a megabyte would have to be copied in each sample to reach the C library's. */
static bool is_at_thread_start(const struct fg_instance *instance,
                               const struct fg_unwind_cursor *cursor)
{
    const struct state *state = instance->state;
    return state->sampled && !instance->options->keeps_interpreter_frames &&
           state->sampled->vm_stack - cursor->registers.values[FG_SP] < ALLOCA_SLACK;
}

static enum fg_step step(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    if (!frame.module)
        return fg_ruby_step_yjit(instance->module, cursor);
    if (frame.module != instance->module || !is_at_thread_start(instance, cursor))
        return FG_STEP_DECLINED;
    fg_cursor_stop(cursor, FG_UNWIND_COMPLETE);
    return FG_STEP_STOPPED;
}

static enum fg_role role_of(struct fg_instance *instance, const struct fg_stack_frame *frame)
{
    const struct state *state = instance->state;
    return state->hosts.roles.items[frame - state->natives];
}

static void name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack)
{
    static const struct fg_merge_rules rules = {
        .module = "[ruby]",
        .forbidden = "Ruby's frames are missing, because its memory may not be read; "
                     "run as its user or as root, or let fg-record start it",
        .role_of = role_of,
    };
    if (instance->plan.language == FG_LANGUAGE_NONE)
        return;
    struct state *state = instance->state;
    fg_ruby_find_hosts(&state->hosts, instance, fg_language_records(event), stack);
    state->natives = stack->frames.items;
    struct fg_span records = fg_buffer_span(&state->hosts.records);
    struct fg_event placed = *event;
    placed.sample.language = records.bytes;
    placed.sample.language_size = records.length;
    fg_merge_frames(instance, &rules, &placed, stack);
}

static const char *thread_name(struct fg_instance *instance, const struct fg_event *event)
{
    const struct state *state = instance->state;
    const struct thread *thread = fg_map_pointer(&state->threads, (uint64_t)event->tid);
    return thread && thread->name[0] ? thread->name : NULL;
}

const struct fg_runtime fg_ruby_runtime = {
    .name = "ruby",
    .recognises = recognises,
    .open = open_ruby,
    .close = close_ruby,
    .apply = apply,
    .begin_sample = begin_sample,
    .step = step,
    .name_frames = name_frames,
    .thread_name = thread_name,
};
