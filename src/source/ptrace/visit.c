#include "visit.h"

#include "../stopped_chain.h"
#include "../watch/herald.h"
#include "access.h"

/* From our timer's expiry, when we may take a target's CPU, to the start of the round. */
#define WAKING_TIME (30 * FG_MICROSECOND)

/* How many stops are by ambush after one that met the end of a system call. */
#define AMBUSH_COUNT 64

struct fg_visit_note *fg_visit_note_of(struct fg_sampler *sampler, struct fg_watched_thread *thread)
{
    if (!thread->note) {
        struct fg_visit_note *note = FG_NEW(struct fg_visit_note);
        note->account = fg_account_open(&sampler->pace);
        thread->note = note;
    }
    return thread->note;
}

struct fg_usage fg_visit_usage_of(const struct fg_watched_thread *thread)
{
    return (struct fg_usage){thread->read_time, thread->used, thread->waited};
}

/* Whether the thread was asleep, or woken and still without a CPU, when the round began. Its stack
 * then shows where it waited, and not where it used its time. */
static bool was_waiting(const struct fg_visit *visit, const struct fg_watched_thread *thread,
                        struct fg_visit_note *note)
{
    enum fg_call call = visit->stop.machine.call;
    if (call == FG_CALL_NONE || thread->schedule.turns == visit->before.turns)
        return false;
    if (call == FG_CALL_SUSPENDED || call == FG_CALL_WAIT)
        return true;
    /* It may have lost its CPU to us. */
    uint64_t waited = thread->schedule.waiting - visit->before.waiting;
    if (visit->had_run && waited <= visit->time - visit->round_time + WAKING_TIME)
        return false;
    /* One that never sleeps was preempted, which happens in proportion to CPU time. */
    uint64_t known_sleeps = note->known_sleeps;
    struct fg_switches switches = {0};
    fg_gauge_switches(&thread->gauge, &switches);
    note->known_sleeps = switches.sleeps;
    return note->known_sleeps > known_sleeps;
}

static void note_stop(struct fg_visit_note *note, const struct fg_watched_thread *thread,
                      const struct fg_stop *stop)
{
    if (stop->machine.call == FG_CALL_FINISHED || stop->machine.call == FG_CALL_WAIT)
        note->ambushes_left = AMBUSH_COUNT;
    else if (note->ambushes_left > 0)
        note->ambushes_left--;
    note->known_sleeps += stop->count;
    fg_spells_excuse(&note->spells, stop->count);
    note->stop_turn = thread->schedule.turns;
}

/* Sets the weight and the stack's size, while the thread is stopped. */
static void weigh(struct fg_sampler *sampler, struct fg_visit *visit)
{
    struct fg_census *census = &sampler->census;
    struct fg_watched_thread *thread = fg_census_thread(census, visit->tid);
    if (!thread || visit->stop.tid != visit->tid || !fg_census_read_schedule(census, thread))
        return;
    const struct fg_machine *machine = &visit->stop.machine;
    struct fg_visit_note *note = fg_visit_note_of(sampler, thread);
    note_stop(note, thread, &visit->stop);
    /* In a system call, it may have slept before it stopped. */
    uint64_t queued = thread->schedule.waiting - visit->before.waiting;
    if (machine->call == FG_CALL_NONE && visit->request_time + queued < visit->time)
        visit->held = visit->time - visit->request_time - queued;
    bool was_running = !was_waiting(visit, thread, note);
    visit->weight =
        fg_account_settle(&note->account, &sampler->pace, fg_visit_usage_of(thread), was_running);
    /* The vigil weighs it, to the microsecond. */
    if (sampler->vigil)
        visit->weight = was_running;
    if (visit->weight == 0)
        return;
    if ((machine->call == FG_CALL_EXEC || !fg_herald_knows(thread, &machine->registers)) &&
        fg_census_read_condition(census, thread))
        fg_herald_survey(census, thread, visit->time);
    visit->stack_size =
        fg_herald_stack_size(thread, machine->registers.values[FG_SP], machine->thread_pointer);
}

static void warn_of_lost_privileges(const struct fg_sampler *sampler, pid_t pid)
{
    FG_AUTO_FREE char *program = fg_format("/proc/%d/exe", pid);
    /* Only a process that did not get them lets us see its program. */
    if (fg_access_is_privileged(program))
        fg_log(sampler->sampling->log,
               "process %d was sampled just as it executed a setuid program, which therefore runs "
               "without its privileges; run as root to avoid that",
               pid);
}

/* False if the calling thread must end, to let go of the target. */
static bool copy_thread(struct fg_sampler *sampler, struct fg_visit *visit, struct fg_buffer *stack)
{
    if (!fg_stop_await(&visit->stop))
        return false;
    visit->time = fg_now();
    pthread_mutex_lock(&sampler->lock);
    weigh(sampler, visit);
    pthread_mutex_unlock(&sampler->lock);
    if (visit->stack_size > 0) {
        fg_stop_copy_stack(&visit->stop, visit->stack_size, stack);
        visit->chain =
            fg_stopped_chain(fg_read_remote, visit->stop.tid, &visit->stop.machine.registers,
                             visit->stop.machine.thread_pointer, stack, visit->returns);
    }
    if (visit->stop.machine.call == FG_CALL_EXEC)
        warn_of_lost_privileges(sampler, visit->pid);
    visit->held += fg_now() - visit->time;
    return fg_stop_release(&visit->stop);
}

/* Whether the stop may have met a system call only because it was late. Even an ambush is,
 * where the thread lost its CPU in a call to the scheduler and not to our timer. */
static bool is_doubtful(const struct fg_visit *visit)
{
    const struct fg_machine *machine = &visit->stop.machine;
    return machine->call == FG_CALL_FINISHED &&
           (!visit->is_ambushed || machine->has_called_scheduler);
}

static void end_visit(struct fg_sampler *sampler, const struct fg_visit *visit,
                      const struct fg_buffer *stack)
{
    if (visit->stop.is_cut_short && sampler->short_transfers++ == 0)
        fg_log(sampler->sampling->log,
               "a sample may have cut short a transfer by process %d, as a signal can; a program "
               "that does not check the count loses data, so use the perf source for such a one",
               visit->pid);
    struct fg_watched_thread *thread = fg_census_thread(&sampler->census, visit->tid);
    if (!thread)
        return;
    thread->is_being_stopped = false;
    struct fg_sample sample = {
        .weight = visit->weight,
        .state = FG_RUNNING,
        .registers = visit->stop.machine.registers,
        .is_foreign = visit->stop.machine.is_foreign,
        .stack = (const unsigned char *)stack->items,
        .stack_size = stack->count,
        .chain = visit->chain,
    };
    if (sampler->vigil && visit->time > 0)
        fg_vigil_excuse(thread, visit->held);
    if (sample.weight == 0)
        return;
    sampler->sample_count++;
    sampler->doubtful_calls += is_doubtful(visit);
    fg_herald_refresh(&sampler->census, thread, visit->time);
    if (sampler->vigil)
        fg_vigil_take_running(sampler->vigil, thread, visit->time, &sample);
    else
        fg_herald_sample(&sampler->census, thread, visit->time, &sample);
}

bool fg_visit_complete(struct fg_sampler *sampler, struct fg_visit *visit)
{
    FG_AUTO_BUFFER struct fg_buffer stack = {0};
    bool is_released = copy_thread(sampler, visit, &stack);
    pthread_mutex_lock(&sampler->lock);
    end_visit(sampler, visit, &stack);
    pthread_mutex_unlock(&sampler->lock);
    return is_released;
}
