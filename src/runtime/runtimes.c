/* Keeps the instances of each process, passes their plans to the source, and calls them for each
 * sample. A process may have several, as when Python loads a JVM. A sample has room for the frames
 * of one walker, so the plan that is followed is that of the runtime which is on most stacks. */
#include "fg/runtime/runtimes.h"

#include "fg/base/strings.h"
#include "fg/language/walk.h"
#include "runtime.h"

/* A script that ran for a moment, as in a build, gets no advice. */
#define NOTABLE_SAMPLES 10

/* Of one process. */
#define MOST_INSTANCES 4

struct process {
    pid_t pid;
    struct fg_instance instances[MOST_INSTANCES];
    size_t instance_count;
    uint64_t stack_counts[MOST_INSTANCES]; /* of the samples that had frames in its file */
    size_t chosen;
    struct fg_language_plan plan; /* the one that the source has */
    uint64_t samples;
};

struct fg_runtimes {
    struct fg_target *target;
    struct fg_plans *plans;
    struct fg_runtime_options options;
    struct fg_map by_module; /* by its id: the runtime, or NULL */
    struct fg_map processes; /* by pid */
    size_t late_readers;
    uint64_t time;        /* of the latest event */
    struct fg_walk *walk; /* for a replay */

    struct fg_event sample;
    struct process *sampled; /* or NULL */

    struct fg_strings causes;   /* of missing frames */
    FG_ARRAY(pid_t) first_pids; /* by cause */
};

struct fg_runtimes *fg_runtimes_create(struct fg_target *target, struct fg_plans *plans,
                                       struct fg_runtime_options options)
{
    struct fg_runtimes *runtimes = FG_NEW(struct fg_runtimes);
    *runtimes = (struct fg_runtimes){target, plans, options};
    return runtimes;
}

static struct process *find_process(const struct fg_runtimes *runtimes, pid_t pid)
{
    return fg_map_pointer(&runtimes->processes, (uint64_t)pid);
}

static void count_late_reader(struct fg_runtimes *runtimes, const struct fg_instance *instance,
                              bool is_added)
{
    bool polls = instance->runtime->polls_waits && runtimes->options.mode != FG_MODE_CPU;
    if ((!instance->runtime->reads_late && !polls) || !runtimes->plans ||
        runtimes->options.author == FG_PLANNED_EARLY)
        return;
    runtimes->late_readers += is_added ? 1 : SIZE_MAX;
    fg_plans_set_urgent(runtimes->plans, runtimes->late_readers > 0);
}

static void set_plan(struct fg_runtimes *runtimes, pid_t pid, const struct fg_language_plan *plan)
{
    if (runtimes->plans)
        fg_plans_set(runtimes->plans,
                     (struct fg_plan_change){pid, runtimes->time, runtimes->options.author, plan});
}

static void close_instance(struct fg_runtimes *runtimes, struct fg_instance *instance)
{
    count_late_reader(runtimes, instance, false);
    if (instance->runtime->close)
        instance->runtime->close(instance);
}

static void remove_process(struct fg_runtimes *runtimes, pid_t pid, bool is_exit)
{
    struct process *process = find_process(runtimes, pid);
    if (!process)
        return;
    for (size_t index = 0; index < process->instance_count; index++)
        close_instance(runtimes, &process->instances[index]);
    /* Only the loop follows the threads, and so knows whether an exit is the process's end. */
    if (process->plan.language != FG_LANGUAGE_NONE &&
        !(is_exit && runtimes->options.author == FG_PLANNED_EARLY))
        set_plan(runtimes, pid, NULL);
    fg_map_remove(&runtimes->processes, (uint64_t)pid);
    runtimes->sampled = NULL;
    free(process);
}

void fg_runtimes_destroy(struct fg_runtimes *runtimes)
{
    while (runtimes->processes.entries.count > 0)
        remove_process(runtimes, (pid_t)FG_ARRAY_LAST(&runtimes->processes.entries).key, true);
    fg_map_deinit(&runtimes->processes);
    fg_map_deinit(&runtimes->by_module);
    fg_strings_deinit(&runtimes->causes);
    FG_ARRAY_FREE(&runtimes->first_pids);
    free(runtimes->walk);
    free(runtimes);
}

static bool is_same_plan(const struct fg_language_plan *a, const struct fg_language_plan *b)
{
    return a->language == b->language && memcmp(a->layout, b->layout, sizeof(a->layout)) == 0;
}

/* A change loses the frames of the samples that are under way, so it takes a clear lead. */
static void choose_instance(struct process *process)
{
    for (size_t index = 0; index < process->instance_count; index++)
        if (process->instances[index].plan.language != FG_LANGUAGE_NONE &&
            (process->instances[process->chosen].plan.language == FG_LANGUAGE_NONE ||
             process->stack_counts[index] > 2 * process->stack_counts[process->chosen]))
            process->chosen = index;
    for (size_t index = 0; index < process->instance_count; index++)
        process->instances[index].is_passed_over = index != process->chosen;
}

static void pass_on_plan(struct fg_runtimes *runtimes, struct process *process)
{
    choose_instance(process);
    const struct fg_language_plan *plan = &process->instances[process->chosen].plan;
    if (is_same_plan(plan, &process->plan))
        return;
    process->plan = *plan;
    process->plan.wants_lines = runtimes->options.symbols.wants_lines;
    process->plan.keeps_memory = runtimes->options.keeps_memory;
    process->plan.serial =
        fg_hash_span((struct fg_span){(const char *)plan->layout, sizeof(plan->layout)}) | 1;
    set_plan(runtimes, process->pid, plan->language == FG_LANGUAGE_NONE ? NULL : &process->plan);
}

/* Whether its library has been unloaded and loaded again, as Apache does with its modules. */
static bool is_moved(const struct fg_instance *instance, const struct fg_instance *model)
{
    return instance->module == model->module && instance->bias != model->bias;
}

static struct process *add_instance(struct fg_runtimes *runtimes, struct fg_instance model)
{
    struct fg_map_entry *entry = fg_map_put(&runtimes->processes, (uint64_t)model.pid);
    if (!entry->pointer)
        entry->pointer = FG_NEW(struct process);
    struct process *process = entry->pointer;
    process->pid = model.pid;
    size_t index = 0;
    while (index < process->instance_count && process->instances[index].runtime != model.runtime)
        index++;
    if (index == MOST_INSTANCES)
        return process;
    struct fg_instance *instance = &process->instances[index];
    if (index == process->instance_count)
        process->instance_count++;
    else if (is_moved(instance, &model))
        close_instance(runtimes, instance);
    else
        return process;
    *instance = (struct fg_instance){model.runtime, &runtimes->options, runtimes->target,
                                     model.pid,     model.module,       model.bias};
    count_late_reader(runtimes, instance, true);
    if (instance->runtime->open)
        instance->runtime->open(instance);
    return process;
}

static void apply_map(struct fg_runtimes *runtimes, const struct fg_event *event)
{
    const struct fg_mapping *mapping =
        fg_process_mapping(fg_target_process(runtimes->target, event->pid), event->map.start);
    if (!mapping || !mapping->module)
        return;
    struct fg_map_entry *known = fg_map_find(&runtimes->by_module, fg_module_id(mapping->module));
    if (!known) {
        known = fg_map_put(&runtimes->by_module, fg_module_id(mapping->module));
        known->pointer = (void *)fg_runtime_in(runtimes->target, mapping->module);
    }
    if (!known->pointer)
        return;
    struct fg_instance model = {known->pointer, .pid = event->pid, mapping->module, mapping->bias};
    pass_on_plan(runtimes, add_instance(runtimes, model));
}

static void apply_fork(struct fg_runtimes *runtimes, const struct fg_event *event)
{
    remove_process(runtimes, event->pid, false);
    const struct process *parent = find_process(runtimes, event->parent.pid);
    for (size_t index = 0; parent && index < parent->instance_count; index++) {
        struct fg_instance model = parent->instances[index];
        model.pid = event->pid;
        pass_on_plan(runtimes, add_instance(runtimes, model));
    }
}

static void resume(const struct fg_runtimes *runtimes, uint64_t time)
{
    for (size_t place = 0; place < runtimes->processes.entries.count; place++) {
        struct process *process = runtimes->processes.entries.items[place].pointer;
        for (size_t index = 0; index < process->instance_count; index++)
            if (process->instances[index].runtime->resume)
                process->instances[index].runtime->resume(&process->instances[index], time);
    }
}

void fg_runtimes_apply(struct fg_runtimes *runtimes, const struct fg_event *event)
{
    runtimes->time = event->time;
    if (event->kind == FG_EVENT_PROGRESS && runtimes->plans &&
        runtimes->options.author == FG_PLANNED_IN_ORDER)
        fg_plans_advance(runtimes->plans, event->time);
    if (event->kind == FG_EVENT_PAUSE && !event->is_paused)
        resume(runtimes, event->time);
    if (event->kind == FG_EVENT_SAMPLE || event->kind == FG_EVENT_PROGRESS ||
        event->kind == FG_EVENT_PAUSE)
        return;
    if (event->kind == FG_EVENT_FORK && event->pid != event->parent.pid) {
        apply_fork(runtimes, event);
        return;
    }
    if (event->kind == FG_EVENT_EXEC)
        remove_process(runtimes, event->pid, false);
    struct process *process = find_process(runtimes, event->pid);
    for (size_t index = 0; process && index < process->instance_count; index++)
        if (process->instances[index].runtime->apply)
            process->instances[index].runtime->apply(&process->instances[index], event);
    if (process)
        pass_on_plan(runtimes, process);
    if (event->kind == FG_EVENT_MAP)
        apply_map(runtimes, event);
    else if (event->kind == FG_EVENT_EXIT && process &&
             !fg_target_has_process(runtimes->target, event->pid))
        remove_process(runtimes, event->pid, true);
}

/* A replay makes each walk again, so that it tests the walkers too. */
static void repeat_walk(struct fg_runtimes *runtimes, struct fg_event *event)
{
    struct fg_sample *sample = &event->sample;
    if (!runtimes->walk)
        runtimes->walk = fg_allocate(1, fg_walk_size());
    struct fg_walked_thread thread = {
        .pid = event->pid,
        .tid = event->tid,
        .registers = &sample->registers,
        .stack = {(const char *)sample->stack, sample->stack_size},
    };
    struct fg_span records =
        fg_walk_again(runtimes->walk, &runtimes->sampled->plan, thread, fg_language_records(event));
    sample->language = records.bytes;
    sample->language_size = records.length;
}

const struct fg_event *fg_runtimes_begin_sample(struct fg_runtimes *runtimes,
                                                const struct fg_event *event)
{
    struct process *process = runtimes->sampled = find_process(runtimes, event->pid);
    if (!process)
        return event;
    runtimes->sample = *event;
    process->samples++;
    if (!runtimes->plans && event->sample.language_size > 0)
        repeat_walk(runtimes, &runtimes->sample);
    for (size_t index = 0; index < process->instance_count; index++) {
        struct fg_instance *instance = &process->instances[index];
        if (instance->runtime->begin_sample)
            instance->runtime->begin_sample(instance, &runtimes->sample);
    }
    pass_on_plan(runtimes, process);
    return &runtimes->sample;
}

static enum fg_step step(void *context, struct fg_unwind_cursor *cursor, struct fg_frame frame)
{
    struct process *process = context;
    enum fg_step result = FG_STEP_DECLINED;
    for (size_t index = 0; result == FG_STEP_DECLINED && index < process->instance_count; index++)
        if (process->instances[index].runtime->step)
            result =
                process->instances[index].runtime->step(&process->instances[index], cursor, frame);
    return result;
}

struct fg_stepper fg_runtimes_stepper(struct fg_runtimes *runtimes)
{
    return (struct fg_stepper){runtimes->sampled ? step : NULL, runtimes->sampled};
}

static void note_problem(struct fg_runtimes *runtimes, const struct fg_instance *instance)
{
    if (fg_strings_intern(&runtimes->causes, fg_span_of(instance->problem)) ==
        runtimes->first_pids.count)
        FG_ARRAY_PUSH(&runtimes->first_pids, instance->pid);
}

static void count_stack(struct process *process, const struct fg_stack *stack)
{
    for (size_t index = 0; index < process->instance_count; index++) {
        size_t place = 0;
        while (place < stack->frames.count &&
               stack->frames.items[place].module != process->instances[index].module)
            place++;
        process->stack_counts[index] += place < stack->frames.count;
    }
}

void fg_runtimes_name_frames(struct fg_runtimes *runtimes, struct fg_stack *stack)
{
    struct process *process = runtimes->sampled;
    if (process && process->instance_count > 1)
        count_stack(process, stack);
    /* A runtime that was loaded later is called by the earlier ones, and so lies further in. */
    for (size_t index = process ? process->instance_count : 0; index-- > 0;) {
        struct fg_instance *instance = &process->instances[index];
        if (instance->runtime->name_frames)
            instance->runtime->name_frames(instance, &runtimes->sample, stack);
        /* One sample of a wait can stand for a whole recording. */
        if (instance->problem &&
            (process->samples >= NOTABLE_SAMPLES || runtimes->options.mode != FG_MODE_CPU))
            note_problem(runtimes, instance);
    }
}

const char *fg_runtimes_thread_name(struct fg_runtimes *runtimes)
{
    struct process *process = runtimes->sampled;
    const char *name = NULL;
    for (size_t index = 0; process && !name && index < process->instance_count; index++)
        if (process->instances[index].runtime->thread_name)
            name = process->instances[index].runtime->thread_name(&process->instances[index],
                                                                  &runtimes->sample);
    return name;
}

bool fg_runtimes_read_memory(const struct fg_runtimes *runtimes)
{
    const struct process *process = runtimes->sampled;
    for (size_t index = 0; process && index < process->instance_count; index++)
        if (process->instances[index].reads_memory)
            return true;
    return false;
}

static void poll_process(struct fg_runtimes *runtimes, struct process *process,
                         const struct fg_event *progress, bool is_last, fg_sample_taker *take,
                         void *context)
{
    for (size_t index = 0; index < process->instance_count; index++) {
        struct fg_instance *instance = &process->instances[index];
        if (!instance->runtime->poll)
            continue;
        const char *before = instance->problem;
        instance->runtime->poll(instance, progress, is_last, take, context);
        /* No stack may follow, least of all if the process can no longer be read. */
        if (instance->problem && instance->problem != before &&
            runtimes->options.mode != FG_MODE_CPU)
            note_problem(runtimes, instance);
        pass_on_plan(runtimes, process);
    }
}

void fg_runtimes_poll(struct fg_runtimes *runtimes, const struct fg_event *progress, bool is_last,
                      fg_sample_taker *take, void *context)
{
    for (size_t place = 0; place < runtimes->processes.entries.count; place++)
        poll_process(runtimes, runtimes->processes.entries.items[place].pointer, progress, is_last,
                     take, context);
}

void fg_runtimes_poll_ending(struct fg_runtimes *runtimes, const struct fg_event *event,
                             fg_sample_taker *take, void *context)
{
    bool may_end = event->kind == FG_EVENT_EXIT || event->kind == FG_EVENT_EXEC;
    struct process *process = may_end ? find_process(runtimes, event->pid) : NULL;
    if (!process)
        return;
    const struct fg_process *tasks = fg_target_process(runtimes->target, event->pid);
    if (event->kind == FG_EVENT_EXEC ||
        (tasks->threads.entries.count == 1 && fg_process_thread(tasks, event->tid)))
        poll_process(runtimes, process, &(struct fg_event){FG_EVENT_PROGRESS, event->time}, true,
                     take, context);
}

void fg_runtimes_advise(const struct fg_runtimes *runtimes, const struct fg_log *log)
{
    for (uint32_t cause = 0; cause < runtimes->first_pids.count; cause++)
        fg_log(log, "process %d: %s", runtimes->first_pids.items[cause],
               fg_strings_get(&runtimes->causes, cause).bytes);
}
