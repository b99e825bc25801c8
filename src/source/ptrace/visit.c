#include "visit.h"

#include <signal.h>
#include <stdio.h>

#include "fg/arch/syscall_names.h"
#include "fg/os/remote.h"
#include "fg/tasks/poller.h"
#include "restart.h"
#include "stopped_chain.h"

/* From our timer's expiry, when we may take a target's CPU, to the start of the round. */
#define WAKING_TIME (30 * FG_MICROSECOND)

/* How many stops are by ambush after one that met the end of a system call. */
#define AMBUSH_COUNT 64

/* Of the time for which a main thread is then left alone, to that for which it was held. */
#define FREE_TIME_RATIO 4

struct fg_visit_note *fg_visit_note_of(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    if (!thread->source_data) {
        struct fg_visit_note *note = FG_NEW(struct fg_visit_note);
        note->account = fg_account_open(&sampler->pace);
        thread->source_data = note;
    }
    return thread->source_data;
}

struct fg_usage fg_visit_usage_of(const struct fg_polled_thread *thread)
{
    return (struct fg_usage){thread->read_time, thread->cpu_time, thread->runqueue_time};
}

/* Whether the thread was asleep, or woken and still without a CPU, when the round began. Its stack
 * then shows where it waited, and not where it used its time. */
static bool was_waiting(const struct fg_visit *visit, const struct fg_polled_thread *thread,
                        struct fg_visit_note *note)
{
    enum fg_stop_site call = visit->stop.site;
    if (call == FG_SITE_USER_CODE || thread->schedstat.turns == visit->before.turns)
        return false;
    if (call == FG_SITE_INTERRUPTED || call == FG_SITE_WAIT_EXIT)
        return true;
    /* It may have lost its CPU to us. */
    uint64_t waited = thread->schedstat.waiting - visit->before.waiting;
    if (visit->had_run && waited <= visit->time - visit->round_time + WAKING_TIME)
        return false;
    /* One that never sleeps was preempted, which happens in proportion to CPU time. */
    uint64_t known_sleeps = note->known_sleeps;
    struct fg_switch_counts switches = {0};
    fg_task_read_switches(&thread->files, &switches);
    note->known_sleeps = switches.sleeps;
    return note->known_sleeps > known_sleeps;
}

/* NULL if it is no longer watched. */
static struct fg_polled_thread *thread_of(const struct fg_visit *visit)
{
    return visit->sampler->has_ended ? NULL : fg_poller_thread(&visit->sampler->census, visit->tid);
}

/* The same, with its schedule read now, and with the stops so far noted. */
static struct fg_polled_thread *read_thread(struct fg_visit *visit)
{
    struct fg_polled_thread *thread = thread_of(visit);
    if (!thread || visit->stop.tid != visit->tid ||
        !fg_poller_read_schedstat(&visit->sampler->census, thread))
        return NULL;
    struct fg_visit_note *note = fg_visit_note_of(visit->sampler, thread);
    note->known_sleeps += visit->stop.count - visit->counted_stops;
    fg_spells_excuse(&note->spells, visit->stop.count - visit->counted_stops);
    visit->counted_stops = visit->stop.count;
    note->stop_turn = thread->schedstat.turns;
    if (visit->stop.count == 1)
        note->intervals[note->stop_count++ % FG_INTERVAL_COUNT] =
            thread->cpu_time - note->stop_used;
    note->stop_used = thread->cpu_time;
    return thread;
}

/* Sets the weight, and the stack's size if there is a sample to take. */
static void settle(struct fg_visit *visit, struct fg_polled_thread *thread, struct fg_usage usage,
                   bool was_running)
{
    struct fg_sampler *sampler = visit->sampler;
    const struct fg_tracee *tracee = &visit->stop.tracee;
    struct fg_visit_note *note = thread->source_data;
    visit->weight = fg_account_settle(&note->account, &sampler->pace, usage, was_running);
    /* The vigil weighs it, to the microsecond. */
    if (sampler->vigil)
        visit->weight = was_running;
    if (visit->weight == 0)
        return;
    if ((visit->stop.site == FG_SITE_EXEC || !fg_poller_has_mapped(thread, &tracee->registers)) &&
        fg_poller_read_stat(&sampler->census, thread))
        fg_poller_synthesize_maps(&sampler->census, thread, visit->time);
    visit->stack_size =
        fg_poller_stack_size(thread, tracee->registers.values[FG_SP], tracee->thread_pointer);
}

/* Whether the stop may have met a system call only because it was late. Even an ambush is,
 * where the thread lost its CPU in a call to the scheduler and not to our timer. */
static bool is_doubtful(const struct fg_visit *visit)
{
    const struct fg_tracee *tracee = &visit->stop.tracee;
    return visit->stop.site == FG_SITE_SYSCALL_EXIT &&
           (!visit->is_ambushed || tracee->syscall.name == FG_SYS_SCHEDULER);
}

static void weigh_stop(struct fg_visit *visit)
{
    struct fg_polled_thread *thread = read_thread(visit);
    if (!thread)
        return;
    const struct fg_tracee *tracee = &visit->stop.tracee;
    struct fg_visit_note *note = thread->source_data;
    if (visit->stop.site == FG_SITE_SYSCALL_EXIT || visit->stop.site == FG_SITE_WAIT_EXIT)
        note->ambushes_left = AMBUSH_COUNT;
    else if (note->ambushes_left > 0)
        note->ambushes_left--;
    note->timed_wait.is_32_bit = tracee->is_foreign;
    /* In a system call, it may have slept before it stopped. */
    uint64_t queued = thread->schedstat.waiting - visit->before.waiting;
    if (visit->stop.site == FG_SITE_USER_CODE && visit->request_time + queued < visit->time)
        visit->held = visit->time - visit->request_time - queued;
    settle(visit, thread, fg_visit_usage_of(thread), !was_waiting(visit, thread, note));
    if (visit->weight > 0) {
        visit->sampler->sample_count++;
        visit->sampler->doubtful_calls += is_doubtful(visit);
    }
}

/* While its call is being completed, the thread is known to be there, and cannot be stopped. So
 * that the call is neither favoured nor slighted, stops are imagined at intervals like its latest:
 * those within the call give it their weight, and the first beyond it is when the next is due. */
static void weigh_repair(struct fg_visit *visit)
{
    struct fg_polled_thread *thread = read_thread(visit);
    if (!thread || !visit->stop.has_changed_registers)
        return;
    struct fg_poll_timing *pace = &visit->sampler->pace;
    struct fg_visit_note *note = thread->source_data;
    struct fg_usage usage = fg_visit_usage_of(thread);
    usage.used = note->account.exact.used;
    uint64_t next = usage.used;
    for (size_t known = FG_MAX(FG_MIN(note->stop_count, FG_INTERVAL_COUNT), 1);
         next <= thread->cpu_time;) {
        usage.used = next;
        next += FG_MAX(note->intervals[nrand48(pace->random) % known], pace->period / 2);
    }
    note->rest_end = thread->read_time + (next - thread->cpu_time);
    if (usage.used > note->account.exact.used)
        settle(visit, thread, usage, true);
}

static void copy_thread(struct fg_visit *visit)
{
    const struct fg_stop *stop = &visit->stop;
    if (visit->weight == 0)
        return;
    struct fg_sample *sample = &visit->sample;
    *sample = (struct fg_sample){.state = FG_RUNNING,
                                 .registers = stop->tracee.registers,
                                 .is_foreign = stop->tracee.is_foreign};
    if (visit->stack_size == 0)
        return;
    FG_ARRAY_RESERVE(&visit->stack, visit->stack_size);
    ssize_t copied = fg_read_remote(stop->tid, sample->registers.values[FG_SP], visit->stack.items,
                                    visit->stack_size);
    visit->stack.count = copied > 0 ? (size_t)copied : 0;
    sample->stack = (const unsigned char *)visit->stack.items;
    sample->stack_size = visit->stack.count;
    sample->chain = fg_stopped_chain(fg_read_remote, stop->tid, &sample->registers,
                                     stop->tracee.thread_pointer, &visit->stack, visit->returns);
}

/* Reports the sample that was last copied, unless it has been. */
static void report(struct fg_visit *visit)
{
    struct fg_sampler *sampler = visit->sampler;
    struct fg_polled_thread *thread = thread_of(visit);
    visit->sample.weight = visit->weight;
    if (thread && sampler->vigil)
        fg_offcpu_poller_discount_stop(thread, visit->held);
    visit->weight = visit->held = 0;
    if (!thread || visit->sample.weight == 0)
        return;
    fg_poller_refresh_maps(&sampler->census, thread, visit->time);
    if (sampler->vigil)
        fg_offcpu_poller_take_running(sampler->vigil, thread, visit->time, &visit->sample);
    else
        fg_poller_push_sample(&sampler->census, thread, visit->time, &visit->sample);
}

static void sample_repair(struct fg_visit *visit)
{
    pthread_mutex_lock(&visit->sampler->lock);
    report(visit);
    visit->time = fg_now();
    weigh_repair(visit);
    pthread_mutex_unlock(&visit->sampler->lock);
    copy_thread(visit);
}

static void end_if_overdue(const struct fg_visit *visit)
{
    int number = fg_stop_delayed_fatal_signal(&visit->stop);
    if (number == 0)
        return;
    const struct fg_launch *launch = visit->sampler->sampling->launch;
    if (launch && fg_launch_pid(launch) == visit->pid)
        fg_launch_note_fatal_signal(launch, number);
    kill(visit->pid, SIGKILL);
}

static void name_repaired_call(const struct fg_visit *visit)
{
    const struct fg_tracee *tracee = &visit->stop.tracee;
    struct fg_polled_thread *thread = thread_of(visit);
    const char *name = fg_call_name((uint64_t)tracee->syscall.number);
    if (!thread || !name || tracee->syscall.word_size != sizeof(long))
        return;
    snprintf(thread->interrupted_call, sizeof(thread->interrupted_call), "sys_%s", name);
    thread->is_in_injected_call = true;
}

static void take_tick(void *context)
{
    struct fg_visit *visit = context;
    struct fg_sampler *sampler = visit->sampler;
    if (visit->time == 0)
        end_if_overdue(visit);
    else if (visit->stop.has_changed_registers)
        sample_repair(visit);
    pthread_mutex_lock(&sampler->lock);
    report(visit);
    name_repaired_call(visit);
    fg_leak_checks_note_slow(&sampler->leak_checks, visit->tid);
    /* The inspector would interrupt the call itself. */
    visit->stop.is_cancelled |= visit->stop.has_changed_registers &&
                                fg_leak_check_is_waiting(&sampler->leak_checks, visit->pid);
    pthread_mutex_unlock(&sampler->lock);
}

bool fg_visit_begin(struct fg_visit *visit)
{
    visit->stop = (struct fg_stop){visit->pid, visit->tid, take_tick, visit};
    visit->request_time = fg_now();
    return fg_stop_request(&visit->stop);
}

static void sample_and_repair(struct fg_visit *visit)
{
    struct fg_stop *stop = &visit->stop;
    visit->time = fg_now();
    pthread_mutex_lock(&visit->sampler->lock);
    weigh_stop(visit);
    pthread_mutex_unlock(&visit->sampler->lock);
    copy_thread(visit);
    visit->held += fg_now() - visit->time;
    if (!stop->has_executed)
        fg_restart_syscall(stop);
    else if (!fg_restart_exec(stop))
        fg_log(visit->sampler->sampling->log,
               "process %d was sampled just as it executed a program, which could not be executed "
               "again; if that is setuid, it runs without its privileges",
               visit->pid);
    if (stop->count > 1 && !stop->is_gone)
        sample_repair(visit);
}

/* A main thread that is stopped for the sake of others must still have most of its time. */
static void await_other_threads(struct fg_visit *visit)
{
    struct fg_sampler *sampler = visit->sampler;
    pthread_mutex_lock(&sampler->lock);
    fg_leak_checks_await_others(&sampler->leak_checks, visit->tid, &sampler->lock);
    struct fg_polled_thread *thread = thread_of(visit);
    uint64_t now = fg_now();
    if (thread)
        fg_visit_note_of(sampler, thread)->free_until = now + FREE_TIME_RATIO * (now - visit->time);
    pthread_mutex_unlock(&sampler->lock);
}

bool fg_visit_complete(struct fg_visit *visit)
{
    struct fg_sampler *sampler = visit->sampler;
    if (fg_stop_await(&visit->stop)) {
        sample_and_repair(visit);
        if (visit->may_await_others)
            await_other_threads(visit);
    }
    bool is_released = fg_stop_release(&visit->stop);
    pthread_mutex_lock(&sampler->lock);
    fg_leak_checks_leave(&sampler->leak_checks, visit->pid, visit->tid);
    report(visit);
    struct fg_polled_thread *thread = thread_of(visit);
    if (thread)
        thread->is_being_stopped = thread->is_in_injected_call = false;
    pthread_mutex_unlock(&sampler->lock);
    fg_buffer_deinit(&visit->stack);
    return is_released;
}
