/* Go's frames are native ones, which the unwinder and the symbolizer know from Go's own table. This
 * adds what they cannot see in one thread's stack.
 *
 * With --wall and --off-cpu, a Go program's time is that of its goroutines. While one has a thread,
 * as it runs or is in a system call or in C, the thread's samples have its time. While it has none,
 * goroutines.c counts it, and it is written as a sample of thread 0. The waits of threads that have
 * no goroutine, and of the runtime's own goroutines, are left out. So nothing is counted twice.
 *
 * The walker, which lets a stack go through morestack and cgo, makes perf interrupt each sample. So
 * a process has a plan only while its samples show a need for one, and for its first few if it has
 * C code of its own. */
#include <stdio.h>

#include "fg/base/number.h"
#include "goroutines.h"
#include "stack_switch.h"

/* Goroutines are read at one random instant in each period. */
#define PERIOD (20 * FG_MILLISECOND)

/* A progress event often follows a switch of one of the threads, which is no random instant. So a
 * poll waits for the instant if no other may come before it, unless the loop has fallen behind. */
#define LONGEST_WAIT (11 * FG_MILLISECOND)
#define LONGEST_LAG (5 * FG_MILLISECOND)

#define NOTABLE_UNREAD 100

#define FLUSH_INTERVAL (100 * FG_MILLISECOND) /* for waits that have ended */

/* A process that has ended cannot be read either. Its exit event comes within this time. */
#define EXIT_NOTICE (200 * FG_MILLISECOND)

/* Each sample takes 1 from a process's need for the walker, and each that has a use for it adds
 * USE. So it is run from the second use in 200 samples, and until there has been none for long. */
#define USE 200
#define MOST_NEED 4000

struct go {
    struct fg_go_layout layout;
    bool has_sought_layout;
    bool has_layout;
    struct fg_go_code_cache code;
    struct fg_go_stacks stacks;
    uint64_t need;

    struct fg_goroutines goroutines;
    char name[64]; /* of the main thread, which may end before the others */
    pid_t monitor; /* the thread that runs sysmon, and never a goroutine; or 0 */
    bool has_read;
    bool is_unreadable;    /* and not because it has ended */
    uint64_t failure_time; /* since which every read has failed; or 0 */
    uint64_t next_instant;
    uint64_t next_flush;
    const struct fg_go_wait *wait; /* whose sample is being taken */
};

struct flush {
    struct fg_instance *instance;
    uint64_t time;
    fg_sample_taker *take;
    void *context;
};

static bool find_layout(struct fg_instance *instance)
{
    struct go *go = instance->state;
    if (!go->has_sought_layout)
        go->has_layout =
            fg_go_find_layout(instance->target, instance->module, instance->bias, &go->layout);
    go->has_sought_layout = true;
    return go->has_layout;
}

static void update_plan(struct fg_instance *instance)
{
    struct go *go = instance->state;
    if (go->need == 0) {
        instance->plan.language = FG_LANGUAGE_NONE;
    } else if (go->need > USE && find_layout(instance)) {
        instance->plan.language = FG_LANGUAGE_GO;
        memcpy(instance->plan.layout, &go->layout, sizeof(go->layout));
    }
}

static void open_go(struct fg_instance *instance)
{
    struct go *go = instance->state = FG_NEW(struct go);
    /* Goroutines have a cache of their own, since a replay may unwind them and not the threads. */
    go->code = (struct fg_go_code_cache){instance->target, instance->pid};
    go->goroutines.reader = (struct fg_goroutine_reader){instance, &go->layout, go->code};
    /* Otherwise its first samples in C, until the loop has seen one, would be truncated. */
    if (fg_go_has_own_c(instance->target, instance->module))
        go->need = 2 * USE;
    update_plan(instance);
}

static void close_go(struct fg_instance *instance)
{
    struct go *go = instance->state;
    fg_goroutines_deinit(&go->goroutines);
    fg_go_stacks_deinit(&go->stacks);
    fg_go_code_cache_deinit(&go->code);
    free(go);
}

static void begin_sample(struct fg_instance *instance, struct fg_event *event)
{
    struct go *go = instance->state;
    fg_go_stacks_begin(&go->stacks, &event->sample);
}

/* The stack of a wait's sample is the list of its addresses, after the first. */
static enum fg_step step_wait(const struct fg_go_wait *wait, struct fg_unwind_cursor *cursor)
{
    uint64_t *values = cursor->registers.values;
    if (!fg_stack_read(&cursor->stack, values[FG_SP], &values[FG_PC])) {
        cursor->stop = wait->is_whole ? FG_UNWIND_COMPLETE : FG_UNWIND_OTHER_STACK;
        return FG_STEP_STOPPED;
    }
    values[FG_SP] += FG_WORD;
    return FG_STEP_MADE;
}

static struct fg_go_code code_of(const struct fg_instance *instance, struct fg_frame frame)
{
    struct go *go = instance->state;
    return frame.module == instance->module
               ? fg_go_code_at(&go->code, frame.address + instance->bias)
               : (struct fg_go_code){0};
}

static enum fg_step step(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    struct go *go = instance->state;
    return go->wait ? step_wait(go->wait, cursor)
                    : fg_go_stacks_step(&go->stacks, cursor, code_of(instance, frame));
}

static enum fg_go_role role_at(const struct fg_instance *instance, const struct fg_stack *stack,
                               size_t index)
{
    const struct fg_stack_frame *frame = &stack->frames.items[index];
    return code_of(instance, (struct fg_frame){frame->location->address, frame->module}).role;
}

static struct fg_stack_frame bare_frame(const char *name, const char *module)
{
    return (struct fg_stack_frame){fg_location_create(0, module, &(struct fg_function){name}, 1)};
}

static void name_wait(struct fg_instance *instance, struct fg_stack *stack)
{
    struct go *go = instance->state;
    stack->is_goroutine = true;
    /* The C frames of a callback are on the stack of a thread, which was not read. In their place
     * the runtime has put a frame that never ran there. */
    for (size_t index = stack->frames.count; index-- > 1;)
        if (role_at(instance, stack, index - 1) == FG_GO_CALLBACK)
            stack->frames.items[index] = bare_frame("[unknown]", "[unknown]");

    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_buffer_add_text(&name, "goroutine: ");
    fg_add_wait_reason(&go->goroutines.reader, go->wait->reason, &name);
    FG_ARRAY_EXTEND(&stack->frames, stack->frames.count + 1);
    memmove(stack->frames.items + 1, stack->frames.items,
            (stack->frames.count - 1) * FG_ITEM_SIZE(&stack->frames));
    stack->frames.items[0] = bare_frame(fg_buffer_text(&name), "[go]");
}

static void weigh_need(struct fg_instance *instance, const struct fg_event *event,
                       const struct fg_stack *stack)
{
    struct go *go = instance->state;
    enum fg_go_role last = stack->stop == FG_UNWIND_OTHER_STACK && stack->frames.count > 0
                               ? role_at(instance, stack, stack->frames.count - 1)
                               : FG_GO_NOT_GO;
    bool is_cgo = last == FG_GO_CALL_TO_C || last == FG_GO_CALLBACK;
    bool is_cut = is_cgo || last == FG_GO_MORESTACK || last == FG_GO_SYSTEMSTACK;
    go->need -= go->need > 0;
    /* One sample of a wait may stand for a long time, and C that is seen once is seen again. */
    if (is_cgo || (is_cut && event->sample.state == FG_BLOCKED))
        go->need += USE;
    if (is_cut || go->stacks.has_switched)
        go->need = FG_MIN(go->need + USE, MOST_NEED);
    update_plan(instance);
}

static bool shows_goroutines(struct fg_instance *instance)
{
    struct go *go = instance->state;
    if (instance->options->mode == FG_MODE_CPU)
        return false;
    if (instance->options->has_tids)
        instance->problem = "parked goroutines are on no thread, so -t leaves them out; use -p";
    else if (!find_layout(instance))
        instance->problem = "parked goroutines are missing: this Go runtime is 32-bit, or of a "
                            "version that is not known";
    return go->has_layout && !instance->options->has_tids;
}

/* sysmon's naps are often too brief to get a stack, so its thread is remembered. */
static bool has_no_goroutine(struct fg_instance *instance, const struct fg_event *event,
                             const struct fg_stack *stack)
{
    struct go *go = instance->state;
    for (size_t index = 0; go->monitor == 0 && index < stack->frames.count; index++)
        if (role_at(instance, stack, index) == FG_GO_MONITOR)
            go->monitor = event->tid;
    return go->stacks.is_in_scheduler || event->tid == go->monitor;
}

static void name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack)
{
    struct go *go = instance->state;
    if (go->wait) {
        name_wait(instance, stack);
        return;
    }
    weigh_need(instance, event, stack);
    /* Idle threads are left out only where goroutines take their place. */
    bool is_missed = go->is_unreadable || (go->failure_time != 0 && !go->has_read);
    if (shows_goroutines(instance) && !is_missed && !instance->options->keeps_interpreter_frames)
        stack->is_idle =
            has_no_goroutine(instance, event, stack) && event->sample.state != FG_RUNNING;
}

static const char *thread_name(struct fg_instance *instance, const struct fg_event *event)
{
    const struct go *go = instance->state;
    (void)event;
    return go->wait ? go->name : NULL;
}

static void take_wait(void *context, const struct fg_go_wait *wait, uint64_t microseconds)
{
    const struct flush *flush = context;
    struct go *go = flush->instance->state;
    struct fg_event event = {FG_EVENT_SAMPLE, flush->time, flush->instance->pid};
    event.sample = (struct fg_sample){
        .weight = microseconds,
        .state = wait->reason >= FG_GO_RUNNABLE ? FG_RUNNABLE : FG_BLOCKED,
        .stack = (const unsigned char *)(wait->addresses + 1),
        .stack_size = (wait->count - 1) * sizeof(*wait->addresses),
    };
    fg_register_set(&event.sample.registers, FG_PC, wait->addresses[0]);
    fg_register_set(&event.sample.registers, FG_SP, 0);
    go->wait = wait;
    flush->take(flush->context, &event);
    go->wait = NULL;
}

/* The instants are the same for all processes, so that one wait serves them all. */
static uint64_t instant_after(uint64_t time)
{
    for (uint64_t period = time / PERIOD; period <= time / PERIOD + 1; period++) {
        uint64_t instant = period * PERIOD + fg_go_mix(fg_go_mix(0, period), 0) % PERIOD;
        if (instant > time)
            return instant;
    }
    return time;
}

static void read_goroutines(struct fg_instance *instance, uint64_t progress, bool is_last)
{
    struct go *go = instance->state;
    uint64_t now = fg_target_now(instance->target);
    if (!is_last && now < go->next_instant) {
        if (go->next_instant - now > LONGEST_WAIT || now - progress > LONGEST_LAG)
            return;
        fg_target_wait(instance->target, go->next_instant - now);
        now = go->next_instant;
    }
    /* Time is charged by when the goroutines are read, even if the loop is behind. */
    bool is_read = fg_goroutines_visit(&go->goroutines, is_last ? progress : now, is_last);
    go->next_instant = instant_after(fg_target_now(instance->target));
    go->has_read |= is_read;
    go->failure_time = is_read ? 0 : go->failure_time ?: now;
    go->is_unreadable = !is_read && progress > go->failure_time + EXIT_NOTICE;
    if (go->is_unreadable)
        instance->problem = "parked goroutines are missing, since its memory may not be read; run "
                            "fg-record as root, or see kernel.yama.ptrace_scope";
}

static void apply(struct fg_instance *instance, const struct fg_event *event)
{
    struct go *go = instance->state;
    if (go->goroutines.time == 0)
        go->goroutines.time = event->time;
}

static void poll(struct fg_instance *instance, const struct fg_event *progress, bool is_last,
                 fg_sample_taker *take, void *context)
{
    struct go *go = instance->state;
    if (instance->options->mode == FG_MODE_CPU)
        return;
    apply(instance, progress);
    const char *name = fg_target_thread_name(instance->target, instance->pid, instance->pid);
    if (name[0] != '\0')
        snprintf(go->name, sizeof(go->name), "%s", name);
    /* Go always starts a second thread. A child with one is about to exec, and shares or has copied
     * the goroutines of its parent. */
    const struct fg_process *process = fg_target_process(instance->target, instance->pid);
    if (process->threads.entries.count > 1 && !process->is_unverified && shows_goroutines(instance))
        read_goroutines(instance, progress->time, is_last);
    if (is_last && !go->is_unreadable)
        fg_goroutines_finish(&go->goroutines, progress->time);
    /* A few may have been started just before the end. */
    if (is_last && go->goroutines.unread > go->goroutines.slots.count / 100 + NOTABLE_UNREAD)
        instance->problem = "it ended before all its goroutines were read, so some are missing";

    bool is_all = is_last || progress->has_all_waits;
    if (!is_all && progress->time < go->next_flush)
        return;
    go->next_flush = progress->time + FLUSH_INTERVAL;
    struct flush flush = {instance, progress->time, take, context};
    fg_go_waits_flush(&go->goroutines.waits, is_all, take_wait, &flush);
}

static void resume(struct fg_instance *instance, uint64_t time)
{
    struct go *go = instance->state;
    fg_goroutines_restart(&go->goroutines, time);
}

const struct fg_runtime fg_go_runtime = {
    .name = "go",
    .recognises = fg_go_is_runtime,
    .open = open_go,
    .close = close_go,
    .apply = apply,
    .begin_sample = begin_sample,
    .step = step,
    .name_frames = name_frames,
    .thread_name = thread_name,
    .poll = poll,
    .polls_waits = true,
    .resume = resume,
};
