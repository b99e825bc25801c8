/* Keeps the processes that generate code, from the events. */
#include "fg/symbol/jit.h"

#include "advice.h"
#include "fg/base/clock.h"
#include "fg/base/map.h"

/* At the end: how long the JVMs have to answer, and how often we look. */
#define LAST_PATIENCE (3 * FG_SECOND)
#define LAST_POLL_INTERVAL (2 * FG_MILLISECOND)

/* Progress events can come in floods. */
#define STEP_INTERVAL (10 * FG_MILLISECOND)

struct fg_jit {
    struct fg_map processes;                  /* by pid */
    FG_ARRAY(struct fg_jit_process *) former; /* ended, and kept until their samples are named */
    struct fg_advice advice;
    uint64_t start;
    uint64_t next_step;
};

struct fg_jit *fg_jit_create(void)
{
    struct fg_jit *jit = FG_NEW(struct fg_jit);
    jit->start = fg_now();
    return jit;
}

void fg_jit_destroy(struct fg_jit *jit)
{
    if (!jit)
        return;
    /* A request that was dropped half way would leave files behind. */
    fg_jit_finish(jit);
    for (size_t index = 0; index < jit->former.count; index++)
        fg_jit_release(jit->former.items[index]);
    fg_map_deinit(&jit->processes);
    FG_ARRAY_FREE(&jit->former);
    fg_advice_deinit(&jit->advice);
    free(jit);
}

struct fg_jit_process *fg_jit_find(const struct fg_jit *jit, pid_t pid)
{
    return fg_map_pointer(&jit->processes, (uint64_t)pid);
}

static void retire(struct fg_jit *jit, pid_t pid)
{
    struct fg_jit_process *process = fg_jit_find(jit, pid);
    if (!process)
        return;
    fg_jit_process_end(process);
    fg_map_remove(&jit->processes, (uint64_t)pid);
    FG_ARRAY_PUSH(&jit->former, process);
}

/* As the kernel names memory that is in no file. */
static bool is_anonymous(const struct fg_map_event *map)
{
    static const char *const prefixes[] = {"//anon",    "[anon",          "[heap",
                                           "/dev/zero", "/anon_hugepage", "/memfd:"};
    for (size_t index = 0; index < FG_COUNT(prefixes); index++)
        if (fg_span_starts_with(fg_span_of(map->path), prefixes[index]))
            return true;
    return map->path[0] == '\0';
}

/* The process is opened at the first sign, while it and its container are most likely there. */
static void apply_map(struct fg_jit *jit, const struct fg_event *event)
{
    enum fg_runtime runtime = fg_runtime_of(event->map.path);
    if (runtime == FG_RUNTIME_OTHER && !is_anonymous(&event->map))
        return;
    struct fg_map_entry *entry = fg_map_put(&jit->processes, (uint64_t)event->pid);
    if (!entry->pointer)
        entry->pointer = fg_jit_process_create(event, jit->start, NULL);
    if (runtime != FG_RUNTIME_OTHER)
        fg_jit_process_set_runtime(entry->pointer, runtime);
}

static void apply_fork(struct fg_jit *jit, const struct fg_event *event)
{
    if (event->pid == event->parent.pid)
        return;
    retire(jit, event->pid);
    struct fg_jit_process *parent = fg_jit_find(jit, event->parent.pid);
    if (parent)
        fg_map_put(&jit->processes, (uint64_t)event->pid)->pointer =
            fg_jit_process_create(event, event->time, parent);
}

static void apply_exec(struct fg_jit *jit, const struct fg_event *event)
{
    retire(jit, event->pid);
}

static void apply_sample(struct fg_jit *jit, const struct fg_event *event)
{
    struct fg_jit_process *process = fg_jit_find(jit, event->pid);
    if (process)
        process->samples++;
}

static void apply_progress(struct fg_jit *jit, const struct fg_event *event)
{
    if (fg_now() < jit->next_step)
        return;
    for (size_t index = jit->processes.entries.count; index-- > 0;) {
        struct fg_jit_process *process = jit->processes.entries.items[index].pointer;
        fg_jit_process_step(process, false);
        if (process->end_time && process->end_time < event->time)
            retire(jit, process->target.pid);
    }
    for (size_t index = jit->former.count; index-- > 0;) {
        struct fg_jit_process *process = jit->former.items[index];
        if (process->references > 1)
            continue;
        fg_advice_consider(&jit->advice, process);
        fg_jit_release(process);
        jit->former.items[index] = jit->former.items[--jit->former.count];
    }
    jit->next_step = fg_now() + STEP_INTERVAL;
}

void fg_jit_apply(struct fg_jit *jit, const struct fg_event *event)
{
    static void (*const actions[])(struct fg_jit *, const struct fg_event *) = {
        [FG_EVENT_SAMPLE] = apply_sample,     [FG_EVENT_MAP] = apply_map,
        [FG_EVENT_FORK] = apply_fork,         [FG_EVENT_EXEC] = apply_exec,
        [FG_EVENT_PROGRESS] = apply_progress,
    };
    if (event->kind < FG_COUNT(actions) && actions[event->kind])
        actions[event->kind](jit, event);
}

void fg_jit_finish(struct fg_jit *jit)
{
    for (uint64_t deadline = fg_now() + LAST_PATIENCE; fg_now() < deadline;) {
        bool is_waiting = false;
        for (size_t index = 0; index < jit->processes.entries.count; index++)
            is_waiting |= fg_jit_process_step(jit->processes.entries.items[index].pointer, true);
        if (!is_waiting)
            break;
        nanosleep(&(struct timespec){.tv_nsec = LAST_POLL_INTERVAL}, NULL);
    }
    while (jit->processes.entries.count > 0)
        retire(jit, (pid_t)FG_ARRAY_LAST(&jit->processes.entries).key);
}

void fg_jit_advise(struct fg_jit *jit, const struct fg_log *log)
{
    for (size_t index = 0; index < jit->former.count; index++)
        fg_advice_consider(&jit->advice, jit->former.items[index]);
    fg_advice_print(&jit->advice, log);
}
