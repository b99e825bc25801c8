/* Runs a second set of runtimes on a thread of its own, with a target of its own. They get only the
 * mappings of files that have a runtime's name, and the forks, execs and exits of those processes.
 * A runtime in a file of another name waits for the record loop. */
#include "fg/runtime/planner.h"

#include <signal.h>

#include "fg/base/interpreter.h"
#include "fg/event/mapped_file.h"
#include "fg/event/queue.h"
#include "fg/os/thread.h"
#include "fg/runtime/runtimes.h"

#define QUEUE_BYTES ((size_t)4 << 20)

struct fg_planner {
    struct fg_plans *plans;
    struct fg_runtime_options options;
    struct fg_map processes; /* the pids whose events are passed on */
    struct fg_queue *queue;  /* NULL until the thread is needed */
    pthread_t thread;
    bool has_thread;
};

struct fg_planner *fg_planner_create(struct fg_plans *plans, struct fg_runtime_options options)
{
    struct fg_planner *planner = FG_NEW(struct fg_planner);
    *planner = (struct fg_planner){plans, options};
    return planner;
}

void fg_planner_destroy(struct fg_planner *planner)
{
    if (!planner)
        return;
    if (planner->queue)
        fg_queue_end(planner->queue, 0);
    if (planner->has_thread)
        pthread_join(planner->thread, NULL);
    if (planner->queue)
        fg_queue_destroy(planner->queue);
    fg_map_deinit(&planner->processes);
    free(planner);
}

static void *run_planner(void *context)
{
    struct fg_planner *planner = context;
    pthread_setname_np(pthread_self(), "fg-planner");
    struct fg_target *target = fg_target_create(NULL, NULL);
    /* The target handles it, for a file that is cut short. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    struct fg_runtimes *runtimes = fg_runtimes_create(target, planner->plans, planner->options);
    for (const struct fg_event *event; (event = fg_queue_pop(planner->queue));) {
        fg_target_apply(target, event);
        fg_runtimes_apply(runtimes, event);
    }
    fg_runtimes_destroy(runtimes);
    fg_target_destroy(target);
    return NULL;
}

static bool brings_runtime(const struct fg_planner *planner, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_MAP) {
        const struct fg_interpreter *interpreter =
            fg_interpreter_of(fg_mapped_file_path(&event->map));
        return interpreter && interpreter->is_read_at_sample;
    }
    return event->kind == FG_EVENT_FORK && event->pid != event->parent.pid &&
           fg_map_find(&planner->processes, (uint64_t)event->parent.pid);
}

static bool is_wanted(struct fg_planner *planner, const struct fg_event *event)
{
    uint64_t pid = (uint64_t)event->pid;
    if (brings_runtime(planner, event)) {
        fg_map_put(&planner->processes, pid);
        return true;
    }
    bool is_end = (event->kind == FG_EVENT_FORK && event->pid != event->parent.pid) ||
                  event->kind == FG_EVENT_EXEC ||
                  (event->kind == FG_EVENT_EXIT && event->tid == event->pid);
    if (!is_end || !fg_map_find(&planner->processes, pid))
        return false;
    fg_map_remove(&planner->processes, pid);
    return true;
}

void fg_planner_take(void *context, const struct fg_event *event)
{
    struct fg_planner *planner = context;
    if (!is_wanted(planner, event))
        return;
    if (!planner->queue) {
        struct fg_error error;
        planner->queue = fg_queue_create_relay(QUEUE_BYTES);
        planner->has_thread = fg_thread_start(run_planner, planner, &planner->thread, &error);
    }
    struct fg_event copy = *event;
    if (copy.kind == FG_EVENT_MAP)
        copy.map.pin = NULL;
    fg_queue_push(planner->queue, &copy);
    fg_queue_publish(planner->queue, event->time);
}
