#include "restart.h"

#include "attempt.h"
#include "fg/base/clock.h"
#include "timeout.h"

#define AIO_EVENT_SIZE 32
#define URING_GETEVENTS 1

static struct fg_timeout timeout_of(struct fg_stop *stop)
{
    return fg_timeout_of(stop->pid, stop->tid, stop, &stop->machine.syscall);
}

bool fg_restart_call(struct fg_stop *stop)
{
    struct fg_machine *machine = &stop->machine;
    enum fg_syscall_name name = machine->syscall.name;
    /* It has released the descriptor, whatever it returns. */
    if (name == FG_SYS_CLOSE)
        return false;
    /* A restarted connect would time out with another error. On tmpfs fallocate undoes its work, so
     * samples could keep it from ever ending. */
    bool is_needed =
        machine->result == -EINTR && (name == FG_SYS_CONNECT || name == FG_SYS_FALLOCATE);
    struct fg_attempt attempt = {stop, .wait_start = stop->request_time};
    struct fg_timeout timeout = {0};
    if (is_needed || fg_attempt_is_late(&attempt))
        timeout = timeout_of(stop);
    attempt.timeout = timeout.length;
    is_needed |= attempt.timeout > 0 && fg_attempt_is_late(&attempt);
    if (!is_needed || !fg_machine_is_after_call(stop->tid, machine)) {
        if (machine->result == -EINTR && !stop->has_own_signal)
            machine->result = -FG_RESTART_UNLESS_HANDLED;
        return false;
    }
    long result = 0;
    if (fg_attempt_call(&attempt, &machine->syscall, &result)) {
        machine->result = name == FG_SYS_CONNECT && result == -EALREADY ? -EINPROGRESS : result;
        return !attempt.has_timed_out;
    }
    if (attempt.has_timed_out)
        machine->result = timeout.result;
    return false;
}

static void wait_for_aio_events(struct fg_attempt *attempt)
{
    struct fg_machine *machine = &attempt->stop->machine;
    uint64_t start = attempt->wait_start;
    for (long got = 1; got > 0 && (uint64_t)machine->result < machine->syscall.arguments[1];) {
        struct fg_syscall rest = machine->syscall;
        rest.arguments[1] -= (uint64_t)machine->result;
        rest.arguments[2] -= (uint64_t)machine->result;
        rest.arguments[3] += (uint64_t)machine->result * AIO_EVENT_SIZE;
        attempt->wait_start = start;
        if (!fg_attempt_call(attempt, &rest, &got) || got < 0)
            return;
        machine->result += got;
        if (attempt->has_timed_out || attempt->stop->was_interrupted)
            return;
    }
}

/* Its result is the number of submissions, however the wait ended. That may have been by a timeout
 * request, with fewer completions than were asked for, so only the first is safe to wait for. */
static void wait_for_uring_event(struct fg_attempt *attempt)
{
    struct fg_syscall rest = attempt->stop->machine.syscall;
    rest.arguments[1] = 0;
    rest.arguments[2] = 1;
    long result = 0;
    fg_attempt_call(attempt, &rest, &result);
}

void fg_restart_event_wait(struct fg_stop *stop)
{
    const struct fg_machine *machine = &stop->machine;
    const uint64_t *arguments = machine->syscall.arguments;
    uint64_t result = (uint64_t)machine->result;
    bool is_aio = machine->syscall.name == FG_SYS_IO_GETEVENTS;
    bool may_be_early = is_aio ? result < arguments[1]
                               : result == (uint32_t)arguments[1] && (uint32_t)arguments[2] > 0 &&
                                     arguments[3] & URING_GETEVENTS;
    if (machine->result <= 0 || !may_be_early)
        return;
    struct fg_timeout timeout = timeout_of(stop);
    struct fg_attempt attempt = {stop, timeout.length, .wait_start = stop->request_time};
    /* A timeout that is given as zero asks for no wait. */
    if (is_aio && (timeout.length > 0 || arguments[4] == 0))
        wait_for_aio_events(&attempt);
    else if (!is_aio)
        wait_for_uring_event(&attempt);
}
