/* Some CPU time can have no sample: the start of each thread up to the floor of its period, part of
 * each context switch, the kernel's time if we may not sample that, and a process's exit after the
 * kernel has removed its events, which is when it frees the memory.
 *
 * A living process has a CPU clock, so its missing time is known, within the error of its samples.
 * One that has been reaped has only added its time to its parent's total for all children. What is
 * missing of those totals is mostly the cost of exits, and so is divided among the programs by how
 * often each has exited. That would be a guess if it were more than exits can cost, or if it held
 * all the kernel's time for several programs. Such time is left to the `unsampled` fact.
 *
 * The exit records of inherit_stat would give the time of each thread, but they too end before the
 * exit does, and the kernel writes them to the rings of other CPUs, which have no lock. */
#include "unsampled.h"

#include <math.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/strings.h"
#include "fg/offcpu/time_account.h"

#define INTERVAL (250 * FG_MILLISECOND)

/* With many processes, the interval is at least this many times as long as reading them took. */
#define INTERVAL_FACTOR 200

/* A difference of this many periods may be only the rounding of the samples. */
#define ROUNDING 2

/* An exit is taken to cost at most this, and this part of the process's sampled time. */
#define LONGEST_EXIT (2 * FG_MILLISECOND)
#define LARGEST_EXIT_SHARE 0.1

/* Amounts of time are in nanoseconds, and start with the recording. */
struct balance {
    int64_t used;    /* by the scheduler's account */
    int64_t covered; /* by samples, [unsampled] among them */
    int64_t settled; /* `used`, when [unsampled] was last reported */
};

struct process {
    struct balance balance;
    uint32_t name;
    int64_t time_before;   /* its CPU time when the recording began */
    int64_t children_time; /* as last read */
    bool has_children;
    bool has_exited; /* its main thread, or its events were removed as it gained privileges */
};

/* The processes of one name that have been reaped since the last report. */
struct program {
    uint64_t exits;
    pid_t last_pid;
    double owed; /* a fraction of a period */
};

struct fg_unsampled {
    const struct fg_event_set *events;
    int64_t period;
    struct fg_map processes; /* by pid */
    struct fg_strings names;
    FG_ARRAY(struct program) programs; /* by name */

    struct balance reaped;
    int64_t reaped_before; /* the part of the children's totals that precedes the recording */
    double exit_limit;     /* the most that the exits in `programs` can have cost */
    int64_t covered;       /* of all processes, with lost samples */
    int64_t used;          /* by all, at the highest reading */
    int64_t last_recorded; /* the same, at the last reading that was not in a pause */
    int64_t paused;        /* the part of that which was used in pauses */
    uint64_t next_time;
};

/* Negative if the process has been reaped. */
static int64_t cpu_time_of(pid_t pid)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return -1;
    uint64_t time = fg_clock_read(clock);
    return time > 0 || clock_getcpuclockid(pid, &clock) == 0 ? (int64_t)time : -1;
}

static struct process *find_process(const struct fg_unsampled *unsampled, pid_t pid)
{
    return fg_map_pointer(&unsampled->processes, (uint64_t)pid);
}

static struct process *add_process(struct fg_unsampled *unsampled, pid_t pid, uint32_t name)
{
    struct process *process = FG_NEW(struct process);
    process->name = name;
    fg_map_put(&unsampled->processes, (uint64_t)pid)->pointer = process;
    return process;
}

static uint32_t intern(struct fg_unsampled *unsampled, const char *name)
{
    return fg_strings_intern(&unsampled->names, fg_span_of(name));
}

struct fg_unsampled *fg_unsampled_create(const struct fg_event_set *events,
                                         const struct fg_ids *processes)
{
    struct fg_unsampled *unsampled = FG_NEW(struct fg_unsampled);
    *unsampled = (struct fg_unsampled){events, (int64_t)events->spec->period};
    for (size_t index = 0; index < processes->count; index++) {
        pid_t pid = processes->items[index];
        struct fg_task_stat stat;
        int64_t time = cpu_time_of(pid);
        if (pid == getpid() || find_process(unsampled, pid) || time < 0 ||
            !fg_task_stat_read(pid, pid, &stat))
            continue;
        struct process *process = add_process(unsampled, pid, intern(unsampled, stat.name));
        process->time_before = time;
        process->has_children = true;
        unsampled->reaped_before += (int64_t)stat.children_time;
    }
    return unsampled;
}

void fg_unsampled_destroy(struct fg_unsampled *unsampled)
{
    if (!unsampled)
        return;
    for (size_t index = 0; index < unsampled->processes.entries.count; index++)
        free(unsampled->processes.entries.items[index].pointer);
    fg_map_deinit(&unsampled->processes);
    fg_strings_deinit(&unsampled->names);
    FG_ARRAY_FREE(&unsampled->programs);
    free(unsampled);
}

static void reap(struct fg_unsampled *unsampled, pid_t pid, struct process *process)
{
    FG_ARRAY_EXTEND(&unsampled->programs, (size_t)process->name + 1);
    unsampled->programs.items[process->name].exits++;
    unsampled->programs.items[process->name].last_pid = pid;
    unsampled->exit_limit += LONGEST_EXIT + LARGEST_EXIT_SHARE * (double)process->balance.covered;
    unsampled->reaped.covered += process->balance.covered;
    unsampled->reaped_before += process->time_before;
    fg_map_remove(&unsampled->processes, (uint64_t)pid);
    free(process);
}

void fg_unsampled_take(struct fg_unsampled *unsampled, const struct fg_event *event)
{
    struct process *process = find_process(unsampled, event->pid);
    uint64_t weight = unsampled->events->spec->weight;
    if (event->kind == FG_EVENT_LOST) {
        unsampled->covered += (int64_t)(event->lost / weight) * unsampled->period;
    } else if (event->kind == FG_EVENT_SAMPLE) {
        unsampled->covered += unsampled->period;
        (process ? &process->balance : &unsampled->reaped)->covered += unsampled->period;
    } else if (event->kind == FG_EVENT_FORK && event->pid != event->parent.pid) {
        struct process *parent = find_process(unsampled, event->parent.pid);
        /* One that was forked during the attach is known already, and has not exited. */
        if (!parent || (process && !process->has_exited))
            return;
        parent->has_children = true;
        if (process)
            reap(unsampled, event->pid, process);
        add_process(unsampled, event->pid, parent->name);
    } else if (process && event->tid == event->pid) {
        if (event->kind == FG_EVENT_EXEC || event->kind == FG_EVENT_NAME)
            process->name = intern(unsampled, event->name);
        process->has_exited = event->kind == FG_EVENT_EXIT;
    }
}

/* The totals of children are read first, and count only if their process is alive afterwards. So a
 * process that is reaped meanwhile is missed for now, and never counted twice. */
static void read_times(struct fg_unsampled *unsampled)
{
    struct fg_map *processes = &unsampled->processes;
    for (size_t index = 0; index < processes->entries.count; index++) {
        pid_t pid = (pid_t)processes->entries.items[index].key;
        struct process *process = processes->entries.items[index].pointer;
        struct fg_task_stat stat;
        if ((!process->has_children && !process->has_exited) || cpu_time_of(pid) < 0 ||
            !fg_task_stat_read(pid, pid, &stat))
            continue;
        process->children_time = (int64_t)stat.children_time;
        if (process->has_exited)
            process->name = intern(unsampled, stat.name);
    }
    int64_t living = 0;
    int64_t children = 0;
    for (size_t index = processes->entries.count; index-- > 0;) {
        pid_t pid = (pid_t)processes->entries.items[index].key;
        struct process *process = processes->entries.items[index].pointer;
        int64_t time = cpu_time_of(pid);
        if (time < 0) {
            reap(unsampled, pid, process);
            continue;
        }
        process->balance.used = time - process->time_before;
        living += process->balance.used;
        children += process->children_time;
    }
    unsampled->reaped.used = children - unsampled->reaped_before;
    unsampled->used = FG_MAX(unsampled->used, living + unsampled->reaped.used);
}

/* In periods, or 0 if chance can explain it. Lost samples belong to no known process, so the whole
 * tree must be missing as much. */
static int64_t missing_periods(const struct fg_unsampled *unsampled, const struct balance *balance,
                               bool is_exact)
{
    int64_t missing =
        FG_MIN(balance->used - balance->covered, unsampled->used - unsampled->covered);
    double expected = (double)(balance->used - balance->settled) / (double)unsampled->period;
    double error = ROUNDING + (is_exact ? 0 : sqrt(fmax(expected, 0)));
    return (double)missing > error * (double)unsampled->period ? missing / unsampled->period : 0;
}

static void cover(struct fg_unsampled *unsampled, struct balance *balance, int64_t periods)
{
    balance->covered += periods * unsampled->period;
    balance->settled = balance->used;
    unsampled->covered += periods * unsampled->period;
}

/* Each period is a sample of its own, so that all samples keep the same weight. If the main thread
 * has exited, it is brought back for as long as that takes, to give the samples its name. */
static void push_samples(const struct fg_unsampled *unsampled, struct fg_event model,
                         const char *name, int64_t periods, struct fg_queue *queue)
{
    struct fg_event event = model;
    event.kind = FG_EVENT_NAME;
    event.name = name;
    if (name)
        fg_queue_push(queue, &event);
    event.kind = FG_EVENT_SAMPLE;
    event.sample = (struct fg_sample){unsampled->events->spec->weight, .wait = FG_UNSAMPLED};
    for (int64_t index = 0; index < periods; index++)
        fg_queue_push(queue, &event);
    model.kind = FG_EVENT_EXIT;
    if (name)
        fg_queue_push(queue, &model);
}

static void report_living(struct fg_unsampled *unsampled, uint64_t time, struct fg_queue *queue)
{
    for (size_t index = 0; index < unsampled->processes.entries.count; index++) {
        pid_t pid = (pid_t)unsampled->processes.entries.items[index].key;
        struct process *process = unsampled->processes.entries.items[index].pointer;
        int64_t periods = missing_periods(unsampled, &process->balance, false);
        if (periods == 0)
            continue;
        const char *name = fg_strings_get(&unsampled->names, process->name).bytes;
        push_samples(unsampled, (struct fg_event){.time = time, pid, pid},
                     process->has_exited ? name : NULL, periods, queue);
        cover(unsampled, &process->balance, periods);
    }
}

static void report_reaped(struct fg_unsampled *unsampled, uint64_t time, bool is_last,
                          struct fg_queue *queue)
{
    double periods = (double)missing_periods(unsampled, &unsampled->reaped, is_last);
    uint64_t exits = 0;
    size_t names = 0;
    for (size_t name = 0; name < unsampled->programs.count; name++) {
        exits += unsampled->programs.items[name].exits;
        names += unsampled->programs.items[name].exits > 0;
    }
    if (periods == 0 || exits == 0)
        return;
    double known = unsampled->events->sees_kernel || names == 1
                       ? fmin(periods, unsampled->exit_limit / (double)unsampled->period)
                       : 0;
    for (size_t name = 0; name < unsampled->programs.count; name++) {
        struct program *program = &unsampled->programs.items[name];
        program->owed += known * (double)program->exits / (double)exits;
        program->exits = 0;
        pid_t pid = program->last_pid;
        int64_t whole = (int64_t)program->owed;
        if (whole == 0 || find_process(unsampled, pid))
            continue;
        push_samples(unsampled, (struct fg_event){.time = time, pid, pid, .is_unverified = true},
                     fg_strings_get(&unsampled->names, (uint32_t)name).bytes, whole, queue);
        program->owed -= (double)whole;
    }
    /* What was not known is not given to later exits either. */
    cover(unsampled, &unsampled->reaped, (int64_t)periods);
    unsampled->exit_limit = 0;
}

void fg_unsampled_end_round(struct fg_unsampled *unsampled, uint64_t time, bool is_last,
                            struct fg_queue *queue)
{
    if (time < unsampled->next_time && !is_last)
        return;
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    read_times(unsampled);
    uint64_t cost = fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    unsampled->next_time = time + FG_MAX(INTERVAL, INTERVAL_FACTOR * cost);
    if (unsampled->events->is_paused && !is_last)
        return;
    unsampled->last_recorded = unsampled->used;
    /* With :u or :k, the user has asked for only a part of the time. */
    const struct fg_event_spec *spec = unsampled->events->spec;
    if (spec->excludes_kernel || spec->excludes_user)
        return;
    /* A loss is reported only with the ring's next record, and would be counted twice. */
    for (size_t index = 0; !is_last && index < unsampled->events->cpu_count; index++)
        if (fg_ring_may_hide_loss(&unsampled->events->buffers.items[index].ring))
            return;
    report_living(unsampled, time, queue);
    report_reaped(unsampled, time, is_last, queue);
}

void fg_unsampled_resume(struct fg_unsampled *unsampled)
{
    read_times(unsampled);
    for (size_t index = 0; index < unsampled->processes.entries.count; index++) {
        struct process *process = unsampled->processes.entries.items[index].pointer;
        process->balance.covered = process->balance.settled = process->balance.used;
    }
    unsampled->reaped.covered = unsampled->reaped.settled = unsampled->reaped.used;
    unsampled->covered = unsampled->used;
    unsampled->paused += unsampled->used - unsampled->last_recorded;
    unsampled->last_recorded = unsampled->used;
    unsampled->programs.count = 0;
    unsampled->exit_limit = 0;
}

uint64_t fg_unsampled_cpu_time(const struct fg_unsampled *unsampled)
{
    return (uint64_t)(unsampled->last_recorded - unsampled->paused);
}
