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
 * - A fork that is under way while originals are opened may miss them, so its child gets its own.
 *
 * The kernel may swap the copies of two threads at a context switch. That does no harm, since
 * periods are counted for each copy and not for each thread. An original must stay with its thread,
 * which fg_event_set_open sees to. With --wall that is put off until a thread has exited.
 *
 * The weights are unbiased only if the number of threads that get a period does not depend on it,
 * and if a restart is not timed by a sample. Samples wake us, so both wait for a time that was
 * fixed beforehand. */
#include "families.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fg/base/clock.h"

/* Threads that start within this time may share a period. It is a little less than the time between
 * rounds in a burst of side-band records, so that it seldom needs a round of its own. */
#define DRAW_INTERVAL (1900 * FG_MICROSECOND)

/* The floor is such that the next threads to start miss about one part in this of the CPU time. */
#define FLOOR_DIVISOR 256

/* The same for a worker: a thread other than the main one that has started none so far. */
#define WORKER_FLOOR_DIVISOR 64

/* A process is still in the kernel after this long. The periods below it cost the most: in a
 * virtual machine, one sample can take 15 microseconds. */
#define PROCESS_FLOOR (25 * FG_MICROSECOND)

/* A period is replaced after one to two times LEAST_AGE nominal ones, or at once after
 * MOST_SAMPLES. */
#define LEAST_AGE 16
#define MOST_SAMPLES 64

/* Below the first, a period slows its thread by 15% or more; above the second, by under 3%. */
#define COSTLY_PERIOD (100 * FG_MICROSECOND)
#define CHEAP_PERIOD (500 * FG_MICROSECOND)

/* A child inherits events early in its fork, and is reported at the end. Most forks take less than
 * the first time, and nearly all less than the second. */
#define FORK_TIME (2 * FG_MILLISECOND)
#define LONG_FORK_TIME (100 * FG_MILLISECOND)

/* Threads that start together share a period, and so their errors. If this many are alive after
 * this long, as in a pool, each gets its own. */
#define POOL_SIZE 8
#define POOL_AGE (50 * FG_MILLISECOND)

/* Of one family in one round, since the rings are not read meanwhile. */
#define MOST_OPENED 128

#define NEVER UINT64_MAX

static struct fg_family *find_family(const struct fg_families *families, uint64_t number)
{
    return fg_map_pointer(&families->by_number, number);
}

static struct fg_family_member *find_thread(const struct fg_families *families, pid_t tid)
{
    return fg_map_pointer(&families->threads, (uint64_t)tid);
}

static void remove_thread(struct fg_families *families, pid_t tid)
{
    free(find_thread(families, tid));
    fg_map_remove(&families->threads, (uint64_t)tid);
}

static struct fg_family_member *add_thread(struct fg_families *families, pid_t pid, pid_t tid,
                                           uint64_t time)
{
    struct fg_family_member *thread = FG_NEW(struct fg_family_member);
    *thread = (struct fg_family_member){pid, time, .due = NEVER};
    fg_map_put(&families->threads, (uint64_t)tid)->pointer = thread;
    return thread;
}

static struct fg_original *original_on(struct fg_family *family, int cpu)
{
    for (size_t index = 0; index < family->originals.count; index++)
        if (family->originals.items[index].cpu == cpu)
            return &family->originals.items[index];
    return NULL;
}

static bool is_inherited(const struct fg_family *family)
{
    return !fg_family_is_wide(family) && family->opening.target != FG_PERF_ON_THREAD;
}

/* Brings one of the family's deadlines forward to `time`. */
static void schedule(struct fg_families *families, struct fg_family *family, uint64_t *due,
                     uint64_t time)
{
    *due = FG_MIN(*due, time);
    family->due = FG_MIN(family->due, time);
    families->due = FG_MIN(families->due, time);
}

static bool allows_swaps(const struct fg_families *families, const struct fg_family *family)
{
    return fg_event_set_allows_swaps(families->events, family->opening.target);
}

/* Under --wall. A switch between threads that have originals then takes several microseconds more
 * than one between copies, which the kernel swaps. */
static bool are_switches_frequent(const struct fg_families *families)
{
    return families->events->is_disabled[FG_PERF_DENSE_STACKS];
}

/* Events that also carry the side-band records must stay open. So should those that allow swaps,
 * while switches are frequent. */
static bool can_retire(const struct fg_families *families, const struct fg_family *family)
{
    const struct fg_event_set *events = families->events;
    if (allows_swaps(families, family) && are_switches_frequent(families))
        return false;
    size_t wanted = families->threads.entries.count * (events->cpu_count + 1);
    return !events->combines_side_band &&
           events->events.count + wanted + FG_SPARE_DESCRIPTORS < families->descriptor_limit;
}

/* The clock of a CPU runs on from thread to thread, and so needs no first phase. */
static uint64_t wanted_floor(const struct fg_families *families, const struct fg_family *family)
{
    if (fg_family_is_wide(family) || allows_swaps(families, family) ||
        (is_inherited(family) && !can_retire(families, family)))
        return FG_STEADY;
    double divisor = family->is_worker ? WORKER_FLOOR_DIVISOR : FLOOR_DIVISOR;
    uint64_t floor = (uint64_t)(family->time_unforked / divisor) / FG_MAX(family->forks, 1);
    return family->starts_threads ? floor : FG_MAX(floor, PROCESS_FLOOR);
}

static struct fg_family *add_family(struct fg_families *families, struct fg_perf_opening opening)
{
    struct fg_family *family = FG_NEW(struct fg_family);
    *family = (struct fg_family){opening, .due = NEVER, .retirement = NEVER, .pool_check = NEVER};
    /* The events of a cgroup are opened again only after the last ones have been closed. */
    for (size_t index = 0; fg_family_is_wide(family) && index < families->by_number.entries.count;
         index++) {
        struct fg_family *old = families->by_number.entries.items[index].pointer;
        old->state = FG_FAMILY_CLOSED;
        schedule(families, old, &old->retirement, 0);
    }
    fg_map_put(&families->by_number, opening.number)->pointer = family;
    if (fg_family_is_wide(family))
        return family;
    struct fg_family_member *thread = find_thread(families, opening.id);
    if (!thread)
        thread = add_thread(families, fg_process_of(opening.id), opening.id, opening.time);
    const struct fg_family *old = find_family(families, thread->family);
    if (old && old->opening.id == opening.id) {
        family->time_unforked = old->time_unforked;
        family->forks = old->forks;
        family->starts_threads = old->starts_threads;
    }
    families->has_overlapped |= old != NULL;
    family->is_worker = opening.id != thread->pid && !thread->has_forked;
    if (!thread->has_forked)
        family->time_unforked = thread->cpu_time;
    thread->previous_family = thread->family;
    thread->family = opening.number;
    thread->since = opening.time;
    thread->opening_end = fg_now();
    thread->may_be_forking = opening.target != FG_PERF_ON_COMMAND;
    thread->due = NEVER;
    thread->is_refused = false;
    return family;
}

void fg_families_adopt(struct fg_families *families)
{
    const struct fg_event_set *events = families->events;
    size_t index = events->events.count;
    while (index > 0 && events->events.items[index - 1].opening.number > families->last_adopted)
        index--;
    for (; index < events->events.count; index++) {
        const struct fg_perf_descriptor *event = &events->events.items[index];
        families->last_adopted = event->opening.number;
        uint64_t id;
        if (event->role != FG_PERF_SAMPLES || ioctl(event->descriptor, PERF_EVENT_IOC_ID, &id) != 0)
            continue;
        struct fg_family *family = find_family(families, event->opening.number);
        if (!family)
            family = add_family(families, event->opening);
        fg_map_put(&families->by_id, id)->number = event->opening.number;
        struct fg_original original = fg_original_of(event->descriptor, event->cpu,
                                                     families->periods, erand48(families->random));
        fg_original_restart(&original, wanted_floor(families, family));
        FG_ARRAY_PUSH(&family->originals, original);
    }
}

static void destroy_family(struct fg_family *family)
{
    FG_ARRAY_FREE(&family->originals);
    free(family);
}

void fg_families_init(struct fg_families *families, struct fg_event_set *events)
{
    *families = (struct fg_families){events,
                                     {events->spec->period, events->spec->least_period},
                                     .descriptor_limit = (size_t)getdtablesize(),
                                     .due = NEVER};
    uint64_t seed = fg_hash_number(fg_now());
    memcpy(families->random, &seed, sizeof(families->random));
    fg_families_adopt(families);
}

void fg_families_deinit(struct fg_families *families)
{
    for (size_t index = 0; index < families->by_number.entries.count; index++)
        destroy_family(families->by_number.entries.items[index].pointer);
    for (size_t index = 0; index < families->threads.entries.count; index++)
        free(families->threads.entries.items[index].pointer);
    fg_map_deinit(&families->by_number);
    fg_map_deinit(&families->by_id);
    fg_map_deinit(&families->threads);
}

static uint64_t family_at(const struct fg_family_member *thread, uint64_t time)
{
    return time >= thread->since ? thread->family : thread->previous_family;
}

static void count_fork(struct fg_families *families, struct fg_family *family, bool is_thread)
{
    bool is_same_round = family->fork_round == families->round;
    family->forks = is_same_round ? family->forks + 1 : 1;
    family->starts_threads = is_thread || (is_same_round && family->starts_threads);
    family->fork_round = families->round;
    family->time_unforked = 0;
    family->is_worker = false;
    uint64_t floor = fg_period_floor(families->periods, wanted_floor(families, family));
    for (size_t index = 0; index < family->originals.count; index++) {
        struct fg_original *original = &family->originals.items[index];
        original->forks++;
        if (original->floor > floor)
            schedule(families, family, &original->due, family->next_draw);
    }
}

/* A fork that began before the parent got its originals has copied some or none of them. But it has
 * copied the events that they replace. */
static uint64_t family_of_child(const struct fg_families *families,
                                const struct fg_family_member *parent, uint64_t time)
{
    const struct fg_family *old = find_family(families, parent->previous_family);
    if (parent->may_be_forking && old && old->state == FG_FAMILY_RETIRING)
        return parent->previous_family;
    return family_at(parent, time);
}

static void follow_fork(struct fg_families *families, const struct fg_event *event)
{
    struct fg_family_member *parent = find_thread(families, event->parent.tid);
    struct fg_family *family = parent ? find_family(families, parent->family) : NULL;
    if (!parent || (family && !is_inherited(family)))
        return;
    parent->has_forked = true;
    if (family)
        count_fork(families, family, event->pid == event->parent.pid);
    /* A thread is in one fork at a time, and inherits the events that it has when that begins.
     * Needless originals do harm only if the events that they repeat can never be closed. */
    if (family && !can_retire(families, family))
        parent->may_be_forking &= event->time < parent->opening_end + LONG_FORK_TIME;
    bool is_doubtful = parent->may_be_forking || parent->due != NEVER;
    uint64_t inherited = family_of_child(families, parent, event->time);
    parent->may_be_forking &= event->time < parent->opening_end;
    if (find_thread(families, event->tid))
        return;
    struct fg_family_member *child = add_thread(families, event->pid, event->tid, event->time);
    child->family = inherited;
    family = find_family(families, inherited);
    if (family)
        schedule(families, family, &family->pool_check, event->time + POOL_AGE);
    if (!family || family->state != FG_FAMILY_ACTIVE || is_doubtful)
        child->due = event->time;
    families->due = FG_MIN(families->due, child->due);
}

/* A thread that executes a program takes the id of the main one, which has exited by then. */
static void follow_exec(struct fg_families *families, pid_t pid)
{
    for (size_t index = 0; !find_thread(families, pid) && index < families->threads.entries.count;
         index++) {
        struct fg_map_entry entry = families->threads.entries.items[index];
        struct fg_family_member *thread = entry.pointer;
        if (thread->pid != pid)
            continue;
        struct fg_family *family = find_family(families, thread->family);
        if (family && family->opening.id == (pid_t)entry.key)
            family->opening.id = pid;
        fg_map_remove(&families->threads, entry.key);
        fg_map_put(&families->threads, (uint64_t)pid)->pointer = thread;
    }
}

/* Once its thread has exited, an original takes no new period. With swaps, that may be any. */
static void follow_exit(struct fg_families *families, pid_t tid)
{
    const struct fg_family_member *thread = find_thread(families, tid);
    struct fg_family *family = thread ? find_family(families, thread->family) : NULL;
    if (family && (family->opening.id == tid || allows_swaps(families, family)) &&
        can_retire(families, family))
        schedule(families, family, &family->retirement, 0);
    remove_thread(families, tid);
}

void fg_families_follow(struct fg_families *families, const struct fg_event *event, int cpu)
{
    if (event->kind == FG_EVENT_FORK)
        follow_fork(families, event);
    else if (event->kind == FG_EVENT_EXEC)
        follow_exec(families, event->pid);
    else if (event->kind != FG_EVENT_EXIT)
        return;
    fg_families_adopt(families);
    /* Only the periods of the CPUs on which brief threads run are worth drawing again. */
    const struct fg_family_member *thread = find_thread(families, event->tid);
    struct fg_family *family = thread ? find_family(families, thread->family) : NULL;
    struct fg_original *original = family ? original_on(family, cpu) : NULL;
    if (original && original->floor != FG_STEADY && family->opening.id != event->tid)
        schedule(families, family, &original->due, family->next_draw);
    if (event->kind == FG_EVENT_EXIT)
        follow_exit(families, event->tid);
}

void fg_families_note_gap(struct fg_families *families)
{
    families->has_gap = true;
    families->due = 0;
}

static bool is_old(const struct fg_families *families, const struct fg_series *series)
{
    return series->samples * series->period >= LEAST_AGE * families->periods.nominal;
}

/* `due` is for the end of the series, which comes after up to `periods` nominal ones. The delay is
 * in wall time at the pace so far, so that it ends at a random point of a period even for a thread
 * that mostly sleeps. */
static void end_series_soon(struct fg_families *families, struct fg_family *family,
                            const struct fg_series *series, double periods, uint64_t *due)
{
    double pace =
        (double)(series->time - series->start) / (double)(series->samples * series->period);
    double delay = erand48(families->random) * periods * (double)families->periods.nominal * pace;
    if (*due == NEVER)
        schedule(families, family, due, fg_now() + (uint64_t)delay);
}

static void limit_series(struct fg_families *families, struct fg_family *family,
                         const struct fg_series *series, uint64_t *due)
{
    if (is_old(families, series))
        end_series_soon(families, family, series, LEAST_AGE, due);
    else if (series->samples >= MOST_SAMPLES)
        schedule(families, family, due, 0);
}

/* Whether a steady period would now do, in place of a shorter one. */
static bool has_needless_period(const struct fg_families *families, struct fg_sampler sampler)
{
    return sampler.family->is_worker &&
           2 * sampler.original->series.period < families->periods.nominal &&
           fg_period_floor(families->periods, wanted_floor(families, sampler.family)) == FG_STEADY;
}

bool fg_families_find(const struct fg_families *families, uint64_t event_id, int cpu, pid_t tid,
                      struct fg_sampler *sampler)
{
    const struct fg_map_entry *known = fg_map_find(&families->by_id, event_id);
    struct fg_family *family = known ? find_family(families, known->number) : NULL;
    *sampler = (struct fg_sampler){family, family ? original_on(family, cpu) : NULL,
                                   find_thread(families, tid)};
    return sampler->original != NULL;
}

bool fg_sampler_owns_thread(struct fg_sampler sampler, uint64_t time)
{
    return !sampler.thread || family_at(sampler.thread, time) == sampler.family->opening.number;
}

void fg_families_limit_series(struct fg_families *families, struct fg_sampler sampler,
                              const struct fg_series *series, bool is_copy)
{
    struct fg_family *family = sampler.family;
    family->has_costly_copy |= is_copy && series->period < COSTLY_PERIOD &&
                               series->samples >= MOST_SAMPLES &&
                               !fg_period_is_steady(families->periods, series->period);
    bool is_cheaper_as_copy = are_switches_frequent(families) && series->period >= CHEAP_PERIOD;
    if (is_copy &&
        ((can_retire(families, family) && !is_cheaper_as_copy) || family->has_costly_copy))
        limit_series(families, family, series, &family->retirement);
    else if (series == &sampler.original->series && has_needless_period(families, sampler))
        end_series_soon(families, family, series, 2, &sampler.original->due);
    else if (series == &sampler.original->series)
        limit_series(families, family, series, &sampler.original->due);
}

/* Makes up from /proc for the forks and exits that were lost. */
static void find_threads(struct fg_families *families, uint64_t time)
{
    struct fg_map pids = {0};
    for (size_t index = families->threads.entries.count; index-- > 0;) {
        struct fg_map_entry entry = families->threads.entries.items[index];
        const struct fg_family_member *thread = entry.pointer;
        const struct fg_family *family = find_family(families, thread->family);
        if (kill((pid_t)entry.key, 0) != 0 && errno == ESRCH)
            follow_exit(families, (pid_t)entry.key);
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
            if (!find_thread(families, threads.items[place]))
                add_thread(families, pid, threads.items[place], time)->due = time;
    }
    FG_ARRAY_FREE(&threads);
    FG_ARRAY_FREE(&processes);
    fg_map_deinit(&pids);
}

/* A thread that has gone is left for its exit record to remove, so that its last samples count. */
static void open_originals(struct fg_families *families, pid_t tid, struct fg_family_member *thread)
{
    struct fg_error error = {0};
    thread->due = NEVER;
    if (fg_event_set_open(families->events, FG_PERF_ON_SAMPLED_TREE, tid, &error))
        fg_families_adopt(families);
    else
        thread->is_refused = true;
}

/* It takes two rounds or more, since a member may have been forking when it got its originals. A
 * member that we may no longer attach to keeps the family open, unless that costs too much. */
static void retire(struct fg_families *families, struct fg_family *family, uint64_t time)
{
    bool is_done = family->state == FG_FAMILY_RETIRING;
    bool is_needed = false;
    uint64_t forks_end = 0;
    size_t opened = 0;
    family->state = FG_FAMILY_RETIRING;
    for (size_t index = 0; index < families->threads.entries.count; index++) {
        struct fg_map_entry entry = families->threads.entries.items[index];
        struct fg_family_member *thread = entry.pointer;
        if (thread->previous_family == family->opening.number && thread->may_be_forking)
            forks_end = FG_MAX(forks_end, thread->opening_end + FORK_TIME);
        if (thread->family != family->opening.number)
            continue;
        is_needed |= thread->is_refused;
        is_done &= thread->is_refused;
        if (!thread->is_refused && opened < MOST_OPENED) {
            open_originals(families, (pid_t)entry.key, thread);
            opened += family->originals.count;
        }
    }
    if (is_done && is_needed && !family->has_costly_copy) {
        family->retirement = fg_now() + FG_SECOND;
    } else if (is_done && time < forks_end) {
        family->retirement = forks_end;
    } else if (is_done) {
        fg_event_set_close_samples(families->events, family->opening.number);
        family->state = FG_FAMILY_CLOSED;
    }
}

static void check_for_pool(struct fg_families *families, struct fg_family *family, uint64_t time)
{
    size_t members = 0;
    size_t old_members = 0;
    for (size_t index = 0; index < families->threads.entries.count; index++) {
        const struct fg_family_member *thread = families->threads.entries.items[index].pointer;
        members += thread->family == family->opening.number;
        old_members += thread->family == family->opening.number && thread->start + POOL_AGE <= time;
    }
    family->pool_check = members > old_members ? time + POOL_AGE : NEVER;
    if (old_members >= POOL_SIZE && can_retire(families, family) &&
        !are_switches_frequent(families))
        family->retirement = 0;
}

static void remove_family(struct fg_families *families, struct fg_family *family)
{
    for (size_t index = families->by_id.entries.count; index-- > 0;)
        if (families->by_id.entries.items[index].number == family->opening.number)
            fg_map_remove(&families->by_id, families->by_id.entries.items[index].key);
    fg_map_remove(&families->by_number, family->opening.number);
    destroy_family(family);
}

static void draw(struct fg_families *families, struct fg_family *family,
                 struct fg_original *original, uint64_t time)
{
    uint64_t floor = wanted_floor(families, family);
    bool is_for_forks = original->floor == fg_period_floor(families->periods, floor) &&
                        !is_old(families, &original->series) &&
                        original->series.samples < MOST_SAMPLES;
    if (!is_for_forks || !fg_original_stays_on_offer(original, erand48(families->random)))
        fg_original_restart(original, floor);
    original->due = NEVER;
    family->next_draw = time + DRAW_INTERVAL;
}

static void tend_family(struct fg_families *families, struct fg_family *family, uint64_t time)
{
    /* Its last samples have been read in this round. */
    if (family->state == FG_FAMILY_CLOSED) {
        remove_family(families, family);
        return;
    }
    if (family->pool_check <= time)
        check_for_pool(families, family, time);
    if (family->retirement <= time)
        retire(families, family, time);
    family->due = FG_MIN(family->retirement, family->pool_check);
    /* A cgroup that has been removed leaves the set empty. */
    bool is_open = family->state != FG_FAMILY_CLOSED && families->events->events.count > 0;
    for (size_t index = 0; is_open && index < family->originals.count; index++) {
        struct fg_original *original = &family->originals.items[index];
        if (original->due <= time)
            draw(families, family, original, time);
        family->due = FG_MIN(family->due, original->due);
    }
    families->due = FG_MIN(families->due, family->due);
}

void fg_families_end_round(struct fg_families *families, uint64_t time)
{
    families->round++;
    fg_families_adopt(families);
    if (families->due > time)
        return;
    if (families->has_gap)
        find_threads(families, time);
    families->has_gap = false;
    families->due = NEVER;
    for (size_t index = 0; index < families->threads.entries.count; index++) {
        struct fg_map_entry entry = families->threads.entries.items[index];
        struct fg_family_member *thread = entry.pointer;
        if (thread->due <= time)
            open_originals(families, (pid_t)entry.key, thread);
        families->due = FG_MIN(families->due, thread->due);
    }
    for (size_t index = families->by_number.entries.count; index-- > 0;) {
        struct fg_family *family = families->by_number.entries.items[index].pointer;
        if (family->due <= time)
            tend_family(families, family, time);
        else
            families->due = FG_MIN(families->due, family->due);
    }
}
