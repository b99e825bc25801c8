#include "fg/tasks/roster.h"

#include "fg/base/number.h"
#include "fg/tasks/synthesize.h"

/* Freeing a large address space takes some tenths of a second. */
#define EXIT_PERIOD FG_SECOND

/* The main thread, and those that have been heard from, until each exits. */
static struct fg_map *threads_of(const struct fg_roster *roster, pid_t pid)
{
    return fg_map_pointer(&roster->known, (uint64_t)pid);
}

static void forget(struct fg_roster *roster, pid_t pid)
{
    struct fg_map *threads = threads_of(roster, pid);
    if (!threads)
        return;
    fg_map_deinit(threads);
    free(threads);
    fg_map_remove(&roster->known, (uint64_t)pid);
}

static void enrol(struct fg_roster *roster, pid_t pid)
{
    forget(roster, pid);
    struct fg_map *threads = FG_NEW(struct fg_map);
    fg_map_put(threads, (uint64_t)pid);
    fg_map_put(&roster->known, (uint64_t)pid)->pointer = threads;
}

void fg_roster_deinit(struct fg_roster *roster)
{
    while (roster->known.entries.count > 0)
        forget(roster, (pid_t)FG_ARRAY_LAST(&roster->known.entries).key);
    fg_map_deinit(&roster->known);
    for (size_t index = 0; index < FG_COUNT(roster->exits); index++)
        fg_map_deinit(&roster->exits[index]);
}

/* Events made here have the time 0, which the queue raises to that of the event before. */
void fg_roster_introduce(struct fg_roster *roster, pid_t pid, struct fg_queue *queue)
{
    if (pid < 0 || threads_of(roster, pid))
        return;
    enrol(roster, pid);
    /* The kernel gives this id to all that our pid namespace has no id for. */
    if (pid == 0) {
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_NAME, .name = "[other-namespace]"});
        return;
    }
    /* A kernel thread has a name and no mappings; a process that has gone has neither. */
    struct fg_maps_snapshot survey = {0};
    fg_synthesize_process(&survey, pid, 0, queue);
    fg_maps_snapshot_deinit(&survey);
}

static void push_exit(struct fg_roster *roster, pid_t pid, pid_t tid, struct fg_queue *queue)
{
    /* A process may outlive its main thread. To describe it again would discard the names and
     * mappings that its waiting samples need, for what /proc has by now. */
    struct fg_map *threads = threads_of(roster, pid);
    if (threads) {
        fg_map_remove(threads, (uint64_t)tid);
        if (threads->entries.count == 0)
            forget(roster, pid);
    }
    fg_queue_push(queue, &(struct fg_event){FG_EVENT_EXIT, 0, pid, tid});
}

static void release_exit(struct fg_roster *roster, pid_t tid, struct fg_queue *queue)
{
    for (size_t index = 0; index < FG_COUNT(roster->exits); index++) {
        const struct fg_map_entry *held = fg_map_find(&roster->exits[index], (uint64_t)tid);
        if (held) {
            push_exit(roster, (pid_t)held->number, tid, queue);
            fg_map_remove(&roster->exits[index], (uint64_t)tid);
        }
    }
}

static void take_exit(struct fg_roster *roster, const struct fg_event *event,
                      struct fg_queue *queue)
{
    if (roster->holds_exits)
        fg_map_put(&roster->exits[0], (uint64_t)event->tid)->number = (uint64_t)event->pid;
    else
        push_exit(roster, event->pid, event->tid, queue);
}

void fg_roster_pass(struct fg_roster *roster, const struct fg_event *event, struct fg_queue *queue)
{
    /* Processes that share the id 0 cannot share mappings. */
    if (event->kind != FG_EVENT_SAMPLE && event->pid <= 0)
        return;
    if (event->kind == FG_EVENT_EXIT) {
        take_exit(roster, event, queue);
        return;
    }
    if (event->kind == FG_EVENT_FORK)
        fg_roster_introduce(roster, event->parent.pid, queue);
    if (event->kind == FG_EVENT_FORK || event->kind == FG_EVENT_EXEC) {
        release_exit(roster, event->tid, queue);
        if (event->tid == event->pid)
            enrol(roster, event->pid);
    }
    fg_roster_introduce(roster, event->pid, queue);
    if (event->pid > 0 && event->tid > 0)
        fg_map_put(threads_of(roster, event->pid), (uint64_t)event->tid);
    fg_queue_push(queue, event);
}

static void end_period(struct fg_roster *roster, struct fg_queue *queue)
{
    struct fg_map *older = &roster->exits[1];
    for (size_t index = 0; index < older->entries.count; index++) {
        struct fg_map_entry held = older->entries.items[index];
        push_exit(roster, (pid_t)held.number, (pid_t)held.key, queue);
    }
    fg_map_deinit(older);
    *older = roster->exits[0];
    roster->exits[0] = (struct fg_map){0};
}

void fg_roster_advance(struct fg_roster *roster, uint64_t now, struct fg_queue *queue)
{
    if (now < roster->period_end)
        return;
    end_period(roster, queue);
    if (now == UINT64_MAX)
        end_period(roster, queue);
    else
        roster->period_end = now + EXIT_PERIOD;
}
