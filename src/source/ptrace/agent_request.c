/* The agent's timers fire on the kernel's tick, so they misjudge a thread that keeps step with it,
 * and may never see it at all. A thread can keep step if it sleeps or reads the clock, or if it
 * competes for a CPU, which the scheduler hands over on the tick. Those that do, and new ones, are
 * stopped at random instants as under the ptrace source. The others are left to their timers, which
 * cost less.
 *
 * The tracer copies nothing. It queues the agent's signal, which the thread takes as it is
 * released. That is done only if the thread is in no system call that the signal could end. */
#include "agent_request.h"

#include <elf.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/agent/handshake.h"
#include "fg/base/file.h"

/* After this many periods in which it has done none of those, a thread is left to its timer. */
#define STEADY_PERIODS 128

/* A thread competes if, between two rounds, it has waited for a CPU for this long and for half as
 * long as it has run. Our own preemptions take less. */
#define NOTABLE_WAIT FG_MILLISECOND

/* In shorter runs, stops from another CPU favour system calls more than the tick is likely to
 * favour anything. */
#define SHORTEST_REMOTE_RUN (200 * FG_MICROSECOND)

#define AVERAGE_SPAN 4

/* More than this is not the cost of sampling: the thread keeps the agent's signal blocked. */
#define MOST_CARRIED 4

/* More than any kernel's vDSO, whose functions nearly all read the clock. */
#define VDSO_BYTES ((uint64_t)16 << 10)

/* The agent makes a thread's timer once its handler and signal stack are ready, and exec deletes
 * it. The clock -2 is the thread's CPU time. */
static bool has_agent_timer(pid_t pid, pid_t tid)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/timers", pid);
    FG_AUTO_FREE char *rows = fg_format("\nnotify: signal/tid.%d\nClockID: -2\n", tid);
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file(path, &file);
    struct fg_span text = fg_buffer_span(&file);
    for (const char *found; (found = fg_span_find(text, rows));) {
        struct fg_span before = fg_span_between(text.bytes, found);
        const char *row = fg_span_find_last(before, ' ');
        if (row && strtol(row, NULL, 10) == FG_AGENT_SIGNAL)
            return true;
        text = fg_span_drop(text, before.length + 1);
    }
    return false;
}

static bool is_in_vdso(pid_t pid, pid_t tid, uint64_t address)
{
    FG_AUTO_BUFFER struct fg_buffer auxv = {0};
    fg_proc_read(pid, tid, "auxv", &auxv);
    for (size_t offset = 0; offset + sizeof(Elf64_auxv_t) <= auxv.count;
         offset += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, auxv.items + offset, sizeof(entry));
        if (entry.a_type == AT_SYSINFO_EHDR)
            return address - entry.a_un.a_val < VDSO_BYTES;
    }
    return false;
}

static void end_steadiness(struct fg_agent_thread *state, const struct fg_polled_thread *thread)
{
    state->steady_since = thread->cpu_time;
    state->is_left_alone = false;
}

void fg_agent_thread_observe(struct fg_agent_thread *state, const struct fg_polled_thread *thread,
                             uint64_t used)
{
    if (thread->runqueue_time > state->runqueue_time + FG_MAX(used / 2, NOTABLE_WAIT))
        end_steadiness(state, thread);
    state->runqueue_time = thread->runqueue_time;
    struct fg_switch_counts switches;
    if (thread->is_being_stopped || !fg_task_read_switches(&thread->files, &switches) ||
        switches.sleeps <= state->sleeps)
        return;
    uint64_t length = (thread->cpu_time - state->sleep_time) / (switches.sleeps - state->sleeps);
    state->run_length = (state->run_length * (AVERAGE_SPAN - 1) + length) / AVERAGE_SPAN;
    state->sleeps = switches.sleeps;
    state->sleep_time = thread->cpu_time;
    end_steadiness(state, thread);
}

void fg_agent_thread_note_stop(struct fg_agent_thread *state, const struct fg_polled_thread *thread,
                               const struct fg_stop *stop)
{
    state->reads_clock = state->reads_clock || is_in_vdso(thread->files.pid, thread->files.tid,
                                                          stop->tracee.registers.values[FG_PC]);
}

bool fg_agent_thread_needs_requests(struct fg_agent_thread *state,
                                    const struct fg_polled_thread *thread, uint64_t period,
                                    bool is_remote)
{
    state->is_steady = thread->cpu_time - state->steady_since > STEADY_PERIODS * period &&
                       (is_remote || !state->reads_clock);
    if (state->is_left_alone || (is_remote && state->run_length < SHORTEST_REMOTE_RUN))
        return false;
    if (state->image != thread->stat.exec_fingerprint &&
        has_agent_timer(thread->files.pid, thread->files.tid))
        state->image = thread->stat.exec_fingerprint;
    return state->image != 0 && state->image == thread->stat.exec_fingerprint;
}

void fg_agent_request_sample(struct fg_agent_request *request, const struct fg_stop *stop)
{
    uint64_t weight = request->weight;
    request->weight = 0;
    bool is_in_call = stop->site != FG_SITE_USER_CODE && fg_is_interruption(stop->tracee.result);
    if (stop->is_gone || stop->has_own_signal || stop->site == FG_SITE_EXEC || is_in_call ||
        !has_agent_timer(stop->pid, stop->tid))
        return;
    /* It is in the agent's handler, unless the C library has blocked all signals for a clone. */
    if (fg_stop_blocks_signal(stop, FG_AGENT_SIGNAL)) {
        request->carried += stop->tracee.syscall.name == FG_SYS_CLONE ? 0 : weight;
        return;
    }
    siginfo_t signal = {.si_signo = FG_AGENT_SIGNAL, .si_code = SI_QUEUE};
    signal.si_errno = request->is_last ? FG_AGENT_LAST_REQUEST : FG_AGENT_REQUEST;
    signal.si_int = (int)FG_MIN(weight + request->carried, INT32_MAX);
    request->carried = 0;
    request->was_sent =
        syscall(SYS_rt_tgsigqueueinfo, stop->pid, stop->tid, FG_AGENT_SIGNAL, &signal) == 0;
}

struct fg_agent_request fg_agent_request_begin(const struct fg_agent_thread *state)
{
    return (struct fg_agent_request){.carried = state->carried, .is_last = state->is_steady};
}

void fg_agent_request_end(const struct fg_agent_request *request, struct fg_agent_thread *state,
                          uint64_t weight_in_stop)
{
    state->carried = FG_MIN(request->carried + weight_in_stop, MOST_CARRIED);
    state->is_left_alone = request->is_last && request->was_sent;
}
