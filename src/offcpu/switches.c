#include "fg/offcpu/switches.h"

#include "tab.h"

/* A thread can still switch just after its exit record. It is remembered for this long. */
#define AFTERLIFE FG_SECOND

static struct fg_tab *add_thread(struct fg_ledger *ledger, pid_t pid, pid_t tid, uint64_t time,
                                 enum fg_footing footing)
{
    struct fg_tab *thread = fg_map_pointer(&ledger->threads, (uint64_t)tid);
    if (thread)
        fg_tab_close(ledger, thread, time);
    else
        fg_map_put(&ledger->threads, (uint64_t)tid)->pointer = thread = FG_NEW(struct fg_tab);
    *thread = (struct fg_tab){pid, tid, footing, FG_BLOCKED, .began = time, .accounted = time};
    return thread;
}

/* NULL if the event is to be passed over. */
static struct fg_tab *thread_of(struct fg_ledger *ledger, const struct fg_event *event)
{
    if (ledger->is_resting || event->time < ledger->resumed || event->tid <= 0)
        return NULL;
    struct fg_tab *thread = fg_map_pointer(&ledger->threads, (uint64_t)event->tid);
    if (!thread)
        return add_thread(ledger, event->pid, event->tid, event->time, FG_TAB_UNKNOWN);
    return thread->footing == FG_TAB_GONE ? NULL : thread;
}

static void ignore(void *context, const struct fg_event *event)
{
    (void)context;
    (void)event;
}

void fg_ledger_deinit(struct fg_ledger *ledger)
{
    ledger->report = ignore;
    fg_ledger_end(ledger, 0);
    for (size_t index = 0; index < ledger->threads.entries.count; index++)
        free(ledger->threads.entries.items[index].pointer);
    fg_map_deinit(&ledger->threads);
}

void fg_ledger_adopt(struct fg_ledger *ledger, pid_t pid, pid_t tid, uint64_t time)
{
    add_thread(ledger, pid, tid, time, FG_TAB_UNKNOWN);
}

void fg_ledger_switch(struct fg_ledger *ledger, const struct fg_event *event,
                      enum fg_thread_state state)
{
    struct fg_tab *thread = thread_of(ledger, event);
    if (!thread)
        return;
    if (state != FG_RUNNING) {
        fg_tab_find_running(thread);
        thread->waits_in_stint = thread->stint == ledger->stint ? thread->waits_in_stint + 1 : 1;
        thread->stint = ledger->stint;
        ledger->busiest = FG_MAX(ledger->busiest, thread->waits_in_stint);
    }
    if ((state == FG_RUNNING) != (thread->state == FG_RUNNING))
        fg_tab_enter(ledger, thread, state, event->time);
}

void fg_ledger_leave(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct fg_tab *thread = thread_of(ledger, event);
    if (!thread)
        return;
    fg_tab_find_running(thread);
    if (thread->state != FG_RUNNING)
        return;
    fg_kept_stack_set(&thread->stack, &event->sample);
    thread->copying_began = event->time;
}

void fg_ledger_tick(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct fg_tab *thread = thread_of(ledger, event);
    if (!thread)
        return;
    /* The clock starts a moment before the switch is recorded. */
    if (thread->footing != FG_TAB_UNBORN)
        fg_tab_find_running(thread);
    fg_tab_tick(ledger, thread, event);
}

/* The stacks that are kept mean nothing in the new program, and the thread that executed it goes
 * on under the id of the main one. */
static void follow_exec(struct fg_ledger *ledger, const struct fg_event *event)
{
    bool is_followed = ledger->threads.entries.count == 0;
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct fg_tab *thread = ledger->threads.entries.items[index].pointer;
        if (thread->pid != event->pid)
            continue;
        is_followed |= thread->footing != FG_TAB_GONE && thread->footing != FG_TAB_UNBORN;
        fg_tab_close(ledger, thread, event->time);
    }
    if (is_followed)
        add_thread(ledger, event->pid, event->tid, FG_MAX(event->time, ledger->resumed),
                   FG_TAB_PRESUMED)
            ->state = FG_RUNNABLE;
}

void fg_ledger_follow(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct fg_tab *thread = fg_map_pointer(&ledger->threads, (uint64_t)event->tid);
    if (event->kind == FG_EVENT_EXEC) {
        follow_exec(ledger, event);
    } else if (event->kind == FG_EVENT_EXIT && thread) {
        if (thread->footing == FG_TAB_UNKNOWN || thread->footing == FG_TAB_PRESUMED)
            fg_tab_find_running(thread);
        fg_tab_close(ledger, thread, event->time);
    } else if (event->kind == FG_EVENT_FORK && (!thread || thread->footing == FG_TAB_GONE)) {
        /* Its first turn may be among the switches that are missing. */
        bool is_missed = (ledger->is_resting || event->time < ledger->resumed) &&
                         fg_map_find(&ledger->threads, (uint64_t)event->parent.tid);
        add_thread(ledger, event->pid, event->tid, FG_MAX(event->time, ledger->resumed),
                   is_missed ? FG_TAB_UNKNOWN : FG_TAB_UNBORN);
    }
}

void fg_ledger_skip(struct fg_ledger *ledger, uint64_t from, uint64_t to)
{
    uint64_t lost = 0;
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct fg_tab *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing == FG_TAB_GONE || thread->footing == FG_TAB_UNBORN)
            continue;
        if (thread->footing == FG_TAB_KNOWN || thread->stack.sample)
            fg_tab_enter(ledger, thread, FG_BLOCKED, from);
        lost += fg_tab_advance(thread, to);
        fg_tab_lose_sight(thread);
    }
    ledger->resumed = to;
    ledger->report(ledger->context,
                   &(struct fg_event){.kind = FG_EVENT_LOST, .lost = lost / FG_MICROSECOND});
}

uint64_t fg_ledger_end_stint(struct fg_ledger *ledger)
{
    uint64_t busiest = ledger->busiest;
    ledger->busiest = 0;
    ledger->stint++;
    return busiest;
}

static bool is_starved(const struct fg_ledger *ledger, const struct fg_tab *thread,
                       fg_ledger_look *look)
{
    struct fg_sighting sighting = {0};
    return thread->cpu_time > 0 && look(ledger->context, thread->pid, thread->tid, &sighting) &&
           sighting.cpu_time == thread->cpu_time;
}

void fg_ledger_rest(struct fg_ledger *ledger, uint64_t time, fg_ledger_look *look)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct fg_tab *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing == FG_TAB_GONE || thread->footing == FG_TAB_UNBORN)
            continue;
        thread->seen = 0;
        if (thread->footing == FG_TAB_PRESUMED && thread->state == FG_RUNNABLE &&
            !is_starved(ledger, thread, look))
            fg_tab_find_running(thread);
        if (thread->footing != FG_TAB_UNKNOWN)
            fg_tab_enter(ledger, thread, FG_RUNNING, time);
        fg_tab_lose_sight(thread);
    }
    ledger->is_resting = true;
}

void fg_ledger_resume(struct fg_ledger *ledger, uint64_t rested, uint64_t time, uint64_t stint)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct fg_tab *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing == FG_TAB_GONE || thread->footing == FG_TAB_UNBORN)
            continue;
        thread->unseen += fg_tab_advance(thread, time);
        fg_tab_lose_sight(thread);
    }
    ledger->is_resting = false;
    ledger->resumed = time;
    ledger->repayment = (double)(time - rested) / (double)stint;
}

static bool needs_look(const struct fg_tab *thread, uint64_t before)
{
    return thread->footing == FG_TAB_UNKNOWN ||
           (thread->footing == FG_TAB_KNOWN && thread->state == FG_BLOCKED &&
            !thread->stack.sample && thread->seen == 0 && thread->began <= before);
}

void fg_ledger_inspect(struct fg_ledger *ledger, uint64_t before, fg_ledger_look *look)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct fg_tab *thread = ledger->threads.entries.items[index].pointer;
        struct fg_sighting sighting = {0};
        if (ledger->is_resting || !needs_look(thread, before))
            continue;
        if (!look(ledger->context, thread->pid, thread->tid, &sighting))
            return;
        thread->seen = sighting.time;
        if (sighting.stack)
            fg_kept_stack_set(&thread->stack, sighting.stack);
        if (thread->footing == FG_TAB_UNKNOWN) {
            thread->footing = sighting.is_gone ? FG_TAB_UNBORN : FG_TAB_PRESUMED;
            thread->cpu_time = sighting.cpu_time;
            thread->state = sighting.is_blocked ? FG_BLOCKED : FG_RUNNABLE;
        }
    }
}

void fg_ledger_settle(struct fg_ledger *ledger, uint64_t time)
{
    for (size_t index = ledger->threads.entries.count; index-- > 0;) {
        struct fg_tab *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing != FG_TAB_GONE) {
            fg_tab_settle(ledger, thread, time);
        } else if (time > thread->began + AFTERLIFE) {
            fg_map_remove(&ledger->threads, (uint64_t)thread->tid);
            free(thread);
        }
    }
}

void fg_ledger_end(struct fg_ledger *ledger, uint64_t time)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++)
        fg_tab_close(ledger, ledger->threads.entries.items[index].pointer, time);
}
