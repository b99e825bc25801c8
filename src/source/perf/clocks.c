/* Gives each thread random periods (see period.c), within what the kernel lets us change.
 *
 * The events that we open on a thread, one for each CPU, are "originals". Its descendants inherit
 * copies, and together they are a "family". PERF_EVENT_IOC_PERIOD restarts an original with a new
 * period, and a copy keeps for life the period that the original had at the fork. So:
 *
 * - While threads are being started, the originals get a new period every few milliseconds. That
 *   gives each new thread a random first phase. The floor of those periods follows the CPU time
 *   since the last fork, so that a program that starts nothing soon pays nothing for them.
 * - An original that has run for some periods gets a new one, so that none stays in step with a
 *   cycle of the program.
 * - A copy that has run for as long, or has taken many samples, can be ended only by closing the
 *   original. So its family is retired: each living member gets originals of its own, and then the
 *   old ones are closed. Meanwhile a thread has two events, and the samples of only one count.
 *
 * The kernel may swap the copies of two threads at a context switch. That does no harm, since
 * periods are counted for each copy and not for each thread. An original must stay with its thread,
 * which fg_event_set_open sees to. With --wall that is put off until a thread has exited.
 *
 * The weights are unbiased only if the number of threads that get a period does not depend on it,
 * and if a restart is not timed by a sample. Samples wake us, so both wait for a time that was
 * fixed beforehand. */
#include "clocks.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "original.h"

/* Threads that start within this time may share a period. It is a little less than the time between
 * rounds in a burst of side-band records, so that it seldom needs a round of its own. */
#define DRAW_INTERVAL (1900 * FG_MICROSECOND)

/* The floor is such that the next threads to start miss about one part in this of the CPU time. */
#define FLOOR_DIVISOR 256

/* A process is still in the kernel after this long. The periods below it cost the most: in a
 * virtual machine, one sample can take 15 microseconds. */
#define PROCESS_FLOOR (25 * FG_MICROSECOND)

/* A period is replaced after one to two times this many nominal ones, or at once after as many
 * samples as follow. */
#define LEAST_AGE 16
#define MOST_SAMPLES 128

/* A shorter one slows its thread by several percent. */
#define COSTLY_PERIOD (100 * FG_MICROSECOND)

/* For a thread that may have been forked just too early to inherit events to show that it has. */
#define PROOF_TIME (20 * FG_MILLISECOND)

/* Threads that start together share a period, and so their errors. If this many are alive after
 * this long, as in a pool, each gets its own. */
#define POOL_SIZE 8
#define POOL_AGE (50 * FG_MILLISECOND)

/* Of one family in one round, since the rings are not read meanwhile. */
#define MOST_OPENED 128

#define NEVER UINT64_MAX

enum family_state {
    ACTIVE,
    RETIRING,
    CLOSED,
};

struct family {
    struct fg_perf_opening opening;
    FG_ARRAY(struct fg_original) originals;
    enum family_state state;
    uint64_t due; /* for any work */
    uint64_t retirement;
    uint64_t pool_check;
    bool has_costly_copy;
    uint64_t next_draw;   /* the earliest on account of a fork or an exit */
    double time_unforked; /* the CPU time since the last fork */
    uint64_t forks;       /* in the last round that had any */
    uint64_t fork_round;
    bool starts_threads; /* in that round */
};

/* Families are named by the numbers of their openings. 0 is none. */
struct thread {
    pid_t pid;
    uint64_t start;
    uint64_t family; /* whose samples count, from `since` on */
    uint64_t since;
    uint64_t previous_family;
    bool may_be_forking; /* since before it got its originals */
    uint64_t due;        /* for originals, unless a sample shows that it has copies */
    bool is_refused;     /* originals */
};

struct fg_clocks {
    struct fg_event_set *events;
    struct fg_periods periods;
    unsigned short random[3];
    size_t descriptor_limit;
    struct fg_map families; /* by number */
    struct fg_map by_id;    /* the number of the family, by the id of an original */
    struct fg_map threads;  /* by tid */
    struct fg_series_table table;
    uint64_t last_adopted;
    uint64_t round;
    uint64_t due; /* for any work */
    bool has_gap;
    bool has_overlapped;
};

static struct family *find_family(const struct fg_clocks *clocks, uint64_t number)
{
    return fg_map_pointer(&clocks->families, number);
}

static struct thread *find_thread(const struct fg_clocks *clocks, pid_t tid)
{
    return fg_map_pointer(&clocks->threads, (uint64_t)tid);
}

static void remove_thread(struct fg_clocks *clocks, pid_t tid)
{
    free(find_thread(clocks, tid));
    fg_map_remove(&clocks->threads, (uint64_t)tid);
}

static struct thread *add_thread(struct fg_clocks *clocks, pid_t pid, pid_t tid, uint64_t time)
{
    struct thread *thread = FG_NEW(struct thread);
    *thread = (struct thread){pid, time, .due = NEVER};
    fg_map_put(&clocks->threads, (uint64_t)tid)->pointer = thread;
    return thread;
}

static struct fg_original *original_on(struct family *family, int cpu)
{
    for (size_t index = 0; index < family->originals.count; index++)
        if (family->originals.items[index].cpu == cpu)
            return &family->originals.items[index];
    return NULL;
}

static bool is_wide(const struct family *family)
{
    return family->opening.target == FG_PERF_ON_CGROUP ||
           family->opening.target == FG_PERF_ON_SYSTEM;
}

static bool is_inherited(const struct family *family)
{
    return !is_wide(family) && family->opening.target != FG_PERF_ON_THREAD;
}

/* Brings one of the family's deadlines forward to `time`. */
static void schedule(struct fg_clocks *clocks, struct family *family, uint64_t *due, uint64_t time)
{
    *due = FG_MIN(*due, time);
    family->due = FG_MIN(family->due, time);
    clocks->due = FG_MIN(clocks->due, time);
}

static bool allows_swaps(const struct fg_clocks *clocks, const struct family *family)
{
    return fg_event_set_allows_swaps(clocks->events, family->opening.target);
}

/* Events that also carry the side-band records must stay open. So should those that allow swaps,
 * while switches are so frequent that their stacks are thinned. */
static bool can_retire(const struct fg_clocks *clocks, const struct family *family)
{
    const struct fg_event_set *events = clocks->events;
    if (allows_swaps(clocks, family) && events->is_disabled[FG_PERF_DENSE_STACKS])
        return false;
    size_t wanted = clocks->threads.entries.count * (events->cpu_count + 1);
    return !events->combines_side_band &&
           events->events.count + wanted + FG_SPARE_DESCRIPTORS < clocks->descriptor_limit;
}

/* The clock of a CPU runs on from thread to thread, and so needs no first phase. */
static uint64_t wanted_floor(const struct fg_clocks *clocks, const struct family *family)
{
    if (is_wide(family) || allows_swaps(clocks, family) ||
        (is_inherited(family) && !can_retire(clocks, family)))
        return FG_STEADY;
    uint64_t floor = (uint64_t)(family->time_unforked / FLOOR_DIVISOR) / FG_MAX(family->forks, 1);
    return family->starts_threads ? floor : FG_MAX(floor, PROCESS_FLOOR);
}

static struct family *add_family(struct fg_clocks *clocks, struct fg_perf_opening opening)
{
    struct family *family = FG_NEW(struct family);
    *family = (struct family){opening, .due = NEVER, .retirement = NEVER, .pool_check = NEVER};
    /* The events of a cgroup are opened again only after the last ones have been closed. */
    for (size_t index = 0; is_wide(family) && index < clocks->families.entries.count; index++) {
        struct family *old = clocks->families.entries.items[index].pointer;
        old->state = CLOSED;
        schedule(clocks, old, &old->retirement, 0);
    }
    fg_map_put(&clocks->families, opening.number)->pointer = family;
    if (is_wide(family))
        return family;
    struct thread *thread = find_thread(clocks, opening.id);
    if (!thread)
        thread = add_thread(clocks, fg_process_of(opening.id), opening.id, opening.time);
    const struct family *old = find_family(clocks, thread->family);
    if (old && old->opening.id == opening.id) {
        family->time_unforked = old->time_unforked;
        family->forks = old->forks;
        family->starts_threads = old->starts_threads;
    }
    clocks->has_overlapped |= old != NULL;
    *thread = (struct thread){
        thread->pid,  thread->start,  opening.number,
        opening.time, thread->family, .may_be_forking = opening.target != FG_PERF_ON_COMMAND,
        .due = NEVER};
    return family;
}

/* Takes over the events that have been opened since the last call. */
static void adopt_events(struct fg_clocks *clocks)
{
    const struct fg_event_set *events = clocks->events;
    size_t index = events->events.count;
    while (index > 0 && events->events.items[index - 1].opening.number > clocks->last_adopted)
        index--;
    for (; index < events->events.count; index++) {
        const struct fg_perf_descriptor *event = &events->events.items[index];
        clocks->last_adopted = event->opening.number;
        uint64_t id;
        if (event->role != FG_PERF_SAMPLES || ioctl(event->descriptor, PERF_EVENT_IOC_ID, &id) != 0)
            continue;
        struct family *family = find_family(clocks, event->opening.number);
        if (!family)
            family = add_family(clocks, event->opening);
        fg_map_put(&clocks->by_id, id)->number = event->opening.number;
        struct fg_original original =
            fg_original_of(event->descriptor, event->cpu, clocks->periods, erand48(clocks->random));
        fg_original_restart(&original, wanted_floor(clocks, family));
        FG_ARRAY_PUSH(&family->originals, original);
    }
}

struct fg_clocks *fg_clocks_create(struct fg_event_set *events)
{
    struct fg_clocks *clocks = FG_NEW(struct fg_clocks);
    *clocks = (struct fg_clocks){events,
                                 {events->spec->period, events->spec->least_period},
                                 .descriptor_limit = (size_t)getdtablesize(),
                                 .due = NEVER};
    clocks->table.nominal = events->spec->period;
    uint64_t seed = fg_hash_number(fg_now());
    memcpy(clocks->random, &seed, sizeof(clocks->random));
    adopt_events(clocks);
    return clocks;
}

static void destroy_family(struct family *family)
{
    FG_ARRAY_FREE(&family->originals);
    free(family);
}

void fg_clocks_destroy(struct fg_clocks *clocks)
{
    if (!clocks)
        return;
    for (size_t index = 0; index < clocks->families.entries.count; index++)
        destroy_family(clocks->families.entries.items[index].pointer);
    for (size_t index = 0; index < clocks->threads.entries.count; index++)
        free(clocks->threads.entries.items[index].pointer);
    fg_map_deinit(&clocks->families);
    fg_map_deinit(&clocks->by_id);
    fg_map_deinit(&clocks->threads);
    fg_series_table_deinit(&clocks->table);
    free(clocks);
}

static uint64_t family_at(const struct thread *thread, uint64_t time)
{
    return time >= thread->since ? thread->family : thread->previous_family;
}

static void count_fork(struct fg_clocks *clocks, struct family *family, bool is_thread)
{
    bool is_same_round = family->fork_round == clocks->round;
    family->forks = is_same_round ? family->forks + 1 : 1;
    family->starts_threads = is_thread || (is_same_round && family->starts_threads);
    family->fork_round = clocks->round;
    family->time_unforked = 0;
    uint64_t floor = fg_period_floor(clocks->periods, wanted_floor(clocks, family));
    for (size_t index = 0; index < family->originals.count; index++) {
        struct fg_original *original = &family->originals.items[index];
        original->forks++;
        if (original->floor > floor)
            schedule(clocks, family, &original->due, family->next_draw);
    }
}

static void follow_fork(struct fg_clocks *clocks, const struct fg_event *event)
{
    struct thread *parent = find_thread(clocks, event->parent.tid);
    struct family *family = parent ? find_family(clocks, parent->family) : NULL;
    if (!parent || (family && !is_inherited(family)))
        return;
    if (family)
        count_fork(clocks, family, event->pid == event->parent.pid);
    /* A thread is in one fork at a time, and inherits the events that it has when that begins. */
    bool is_doubtful = parent->may_be_forking || parent->due != NEVER;
    parent->may_be_forking &= event->time < parent->since;
    if (find_thread(clocks, event->tid))
        return;
    struct thread *child = add_thread(clocks, event->pid, event->tid, event->time);
    child->family = family_at(parent, event->time);
    family = find_family(clocks, child->family);
    if (family)
        schedule(clocks, family, &family->pool_check, event->time + POOL_AGE);
    if (!family || family->state != ACTIVE)
        child->due = event->time;
    else if (is_doubtful)
        child->due = event->time + PROOF_TIME;
    clocks->due = FG_MIN(clocks->due, child->due);
}

/* A thread that executes a program takes the id of the main one, which has exited by then. */
static void follow_exec(struct fg_clocks *clocks, pid_t pid)
{
    for (size_t index = 0; !find_thread(clocks, pid) && index < clocks->threads.entries.count;
         index++) {
        struct fg_map_entry entry = clocks->threads.entries.items[index];
        struct thread *thread = entry.pointer;
        if (thread->pid != pid)
            continue;
        struct family *family = find_family(clocks, thread->family);
        if (family && family->opening.id == (pid_t)entry.key)
            family->opening.id = pid;
        fg_map_remove(&clocks->threads, entry.key);
        fg_map_put(&clocks->threads, (uint64_t)pid)->pointer = thread;
    }
}

/* Once its thread has exited, an original takes no new period. With swaps, that may be any. */
static void follow_exit(struct fg_clocks *clocks, pid_t tid)
{
    const struct thread *thread = find_thread(clocks, tid);
    struct family *family = thread ? find_family(clocks, thread->family) : NULL;
    if (family && (family->opening.id == tid || allows_swaps(clocks, family)) &&
        can_retire(clocks, family))
        schedule(clocks, family, &family->retirement, 0);
    remove_thread(clocks, tid);
}

void fg_clocks_follow(struct fg_clocks *clocks, const struct fg_event *event, int cpu)
{
    if (event->kind == FG_EVENT_FORK)
        follow_fork(clocks, event);
    else if (event->kind == FG_EVENT_EXEC)
        follow_exec(clocks, event->pid);
    else if (event->kind != FG_EVENT_EXIT)
        return;
    adopt_events(clocks);
    /* Only the periods of the CPUs on which brief threads run are worth drawing again. */
    const struct thread *thread = find_thread(clocks, event->tid);
    struct family *family = thread ? find_family(clocks, thread->family) : NULL;
    struct fg_original *original = family ? original_on(family, cpu) : NULL;
    if (original && original->floor != FG_STEADY && family->opening.id != event->tid)
        schedule(clocks, family, &original->due, family->next_draw);
    if (event->kind == FG_EVENT_EXIT)
        follow_exit(clocks, event->tid);
}

void fg_clocks_note_gap(struct fg_clocks *clocks)
{
    clocks->has_gap = true;
    clocks->due = 0;
}

/* Whether these are the events whose samples count for the thread. */
static bool is_owner(struct fg_clocks *clocks, const struct family *family,
                     const struct fg_event *event)
{
    struct thread *thread = find_thread(clocks, event->tid);
    if (!thread)
        return true;
    if (family_at(thread, event->time) != family->opening.number) {
        clocks->has_overlapped = true;
        return false;
    }
    if (family->state == ACTIVE)
        thread->due = NEVER;
    return true;
}

/* A period that ends in the idle task, or in code that we may not sample, leaves no record. With a
 * steady period that hardly matters, and it would look the same as a sleep. */
static bool has_gaps(const struct fg_clocks *clocks, const struct family *family,
                     const struct fg_series *series)
{
    return family->opening.target == FG_PERF_ON_SYSTEM ||
           (!fg_event_set_sees_all(clocks->events) &&
            !fg_period_is_steady(clocks->periods, series->period));
}

static bool is_old(const struct fg_clocks *clocks, const struct fg_series *series)
{
    return series->samples * series->period >= LEAST_AGE * clocks->periods.nominal;
}

/* `due` is for the end of the series. */
static void limit_series(struct fg_clocks *clocks, struct family *family,
                         const struct fg_series *series, uint64_t *due)
{
    if (!is_old(clocks, series) && series->samples >= MOST_SAMPLES) {
        schedule(clocks, family, due, 0);
    } else if (is_old(clocks, series) && *due == NEVER) {
        /* In proportion to the wall time so far, so that it is a random part of a period of CPU
         * time even for a thread that mostly sleeps. */
        double delay = erand48(clocks->random) * (double)(series->time - series->start);
        schedule(clocks, family, due, fg_now() + (uint64_t)delay);
    }
}

bool fg_clocks_admit(struct fg_clocks *clocks, const struct fg_event *event, int cpu,
                     struct fg_perf_origin origin)
{
    adopt_events(clocks);
    const struct fg_map_entry *known = fg_map_find(&clocks->by_id, origin.id);
    struct family *family = known ? find_family(clocks, known->number) : NULL;
    struct fg_original *original = family ? original_on(family, cpu) : NULL;
    /* It was opened and closed again by an attach that ran out of descriptors. */
    if (!original)
        return false;
    bool is_copy = origin.stream_id != origin.id;
    const struct thread *thread = find_thread(clocks, event->tid);
    struct fg_series *series =
        is_copy ? fg_series_of_copy(&clocks->table, origin, thread ? thread->start : event->time)
                : fg_original_series(original, event->time);
    fg_series_advance(series, event, origin.count, has_gaps(clocks, family, series));
    family->has_costly_copy |= is_copy && series->period < COSTLY_PERIOD &&
                               series->samples >= MOST_SAMPLES &&
                               !fg_period_is_steady(clocks->periods, series->period);
    if (is_copy && (can_retire(clocks, family) || family->has_costly_copy))
        limit_series(clocks, family, series, &family->retirement);
    else if (series == &original->series)
        limit_series(clocks, family, series, &original->due);

    if (!is_owner(clocks, family, event))
        return false;
    double weight = fg_period_weight(clocks->periods, series->period, series->index, !is_copy);
    family->time_unforked += weight * (double)clocks->periods.nominal;
    return fg_series_table_keeps(&clocks->table, series, cpu, weight, erand48(clocks->random));
}

uint64_t fg_clocks_thin_lost(struct fg_clocks *clocks, int cpu, uint64_t count)
{
    return fg_series_table_thin_lost(&clocks->table, cpu, count);
}

/* Makes up from /proc for the forks and exits that were lost. */
static void find_threads(struct fg_clocks *clocks, uint64_t time)
{
    struct fg_map pids = {0};
    for (size_t index = clocks->threads.entries.count; index-- > 0;) {
        struct fg_map_entry entry = clocks->threads.entries.items[index];
        const struct thread *thread = entry.pointer;
        const struct family *family = find_family(clocks, thread->family);
        if (kill((pid_t)entry.key, 0) != 0 && errno == ESRCH)
            follow_exit(clocks, (pid_t)entry.key);
        else if (family && is_inherited(family))
            fg_map_put(&pids, (uint64_t)thread->pid);
    }
    struct fg_ids processes = {0};
    struct fg_ids threads = {0};
    for (size_t index = 0; index < pids.entries.count; index++)
        FG_ARRAY_PUSH(&processes, (pid_t)pids.entries.items[index].key);
    fg_add_descendants(&processes);
    for (size_t index = 0; index < processes.count; index++) {
        pid_t pid = processes.items[index];
        if (pid == getpid() || !fg_list_threads(pid, &threads))
            continue;
        for (size_t place = 0; place < threads.count; place++)
            if (!find_thread(clocks, threads.items[place]))
                add_thread(clocks, pid, threads.items[place], time)->due = time;
    }
    FG_ARRAY_FREE(&threads);
    FG_ARRAY_FREE(&processes);
    fg_map_deinit(&pids);
}

/* A thread that has gone is left for its exit record to remove, so that its last samples count. */
static void open_originals(struct fg_clocks *clocks, pid_t tid, struct thread *thread)
{
    struct fg_error error = {0};
    thread->due = NEVER;
    if (fg_event_set_open(clocks->events, FG_PERF_ON_SAMPLED_TREE, tid, &error))
        adopt_events(clocks);
    else
        thread->is_refused = true;
}

/* It takes two rounds or more, since a member may have forked just before it got its originals. A
 * member that we may no longer attach to keeps the family open, unless that costs too much. */
static void retire(struct fg_clocks *clocks, struct family *family)
{
    bool is_done = family->state == RETIRING;
    bool is_needed = false;
    size_t opened = 0;
    family->state = RETIRING;
    for (size_t index = 0; index < clocks->threads.entries.count; index++) {
        struct fg_map_entry entry = clocks->threads.entries.items[index];
        struct thread *thread = entry.pointer;
        if (thread->family != family->opening.number)
            continue;
        is_needed |= thread->is_refused;
        is_done &= thread->is_refused;
        if (!thread->is_refused && opened < MOST_OPENED) {
            open_originals(clocks, (pid_t)entry.key, thread);
            opened += family->originals.count;
        }
    }
    if (is_done && is_needed && !family->has_costly_copy) {
        family->retirement = fg_now() + FG_SECOND;
    } else if (is_done) {
        fg_event_set_close_samples(clocks->events, family->opening.number);
        family->state = CLOSED;
    }
}

static void check_for_pool(struct fg_clocks *clocks, struct family *family, uint64_t time)
{
    size_t members = 0;
    size_t old_members = 0;
    for (size_t index = 0; index < clocks->threads.entries.count; index++) {
        const struct thread *thread = clocks->threads.entries.items[index].pointer;
        members += thread->family == family->opening.number;
        old_members += thread->family == family->opening.number && thread->start + POOL_AGE <= time;
    }
    family->pool_check = members > old_members ? time + POOL_AGE : NEVER;
    if (old_members >= POOL_SIZE && can_retire(clocks, family))
        family->retirement = 0;
}

static void remove_family(struct fg_clocks *clocks, struct family *family)
{
    for (size_t index = clocks->by_id.entries.count; index-- > 0;)
        if (clocks->by_id.entries.items[index].number == family->opening.number)
            fg_map_remove(&clocks->by_id, clocks->by_id.entries.items[index].key);
    fg_map_remove(&clocks->families, family->opening.number);
    destroy_family(family);
}

static void draw(struct fg_clocks *clocks, struct family *family, struct fg_original *original,
                 uint64_t time)
{
    uint64_t floor = wanted_floor(clocks, family);
    bool is_for_forks = original->floor == fg_period_floor(clocks->periods, floor) &&
                        !is_old(clocks, &original->series) &&
                        original->series.samples < MOST_SAMPLES;
    if (!is_for_forks || !fg_original_stays_on_offer(original, erand48(clocks->random)))
        fg_original_restart(original, floor);
    original->due = NEVER;
    family->next_draw = time + DRAW_INTERVAL;
}

static void tend_family(struct fg_clocks *clocks, struct family *family, uint64_t time)
{
    /* Its last samples have been read in this round. */
    if (family->state == CLOSED) {
        remove_family(clocks, family);
        return;
    }
    if (family->pool_check <= time)
        check_for_pool(clocks, family, time);
    if (family->retirement <= time)
        retire(clocks, family);
    family->due = FG_MIN(family->retirement, family->pool_check);
    /* A cgroup that has been removed leaves the set empty. */
    bool is_open = family->state != CLOSED && clocks->events->events.count > 0;
    for (size_t index = 0; is_open && index < family->originals.count; index++) {
        struct fg_original *original = &family->originals.items[index];
        if (original->due <= time)
            draw(clocks, family, original, time);
        family->due = FG_MIN(family->due, original->due);
    }
    clocks->due = FG_MIN(clocks->due, family->due);
}

void fg_clocks_end_round(struct fg_clocks *clocks, uint64_t time)
{
    clocks->round++;
    adopt_events(clocks);
    fg_series_table_sweep(&clocks->table, &clocks->threads, time);
    if (clocks->due > time)
        return;
    if (clocks->has_gap)
        find_threads(clocks, time);
    clocks->has_gap = false;
    clocks->due = NEVER;
    for (size_t index = 0; index < clocks->threads.entries.count; index++) {
        struct fg_map_entry entry = clocks->threads.entries.items[index];
        struct thread *thread = entry.pointer;
        if (thread->due <= time)
            open_originals(clocks, (pid_t)entry.key, thread);
        clocks->due = FG_MIN(clocks->due, thread->due);
    }
    for (size_t index = clocks->families.entries.count; index-- > 0;) {
        struct family *family = clocks->families.entries.items[index].pointer;
        if (family->due <= time)
            tend_family(clocks, family, time);
        else
            clocks->due = FG_MIN(clocks->due, family->due);
    }
}

int fg_clocks_timeout(const struct fg_clocks *clocks, int longest)
{
    uint64_t now = fg_now();
    if (clocks->due <= now)
        return 0;
    return (int)FG_MIN((clocks->due - now - 1) / FG_MILLISECOND + 1, (uint64_t)longest);
}

bool fg_clocks_have_overlapped(const struct fg_clocks *clocks)
{
    return clocks->has_overlapped;
}
