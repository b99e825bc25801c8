#include "transfer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "fg/os/remote.h"
#include "timeout.h"

/* The kernel reads a terminal in pieces of this size, and waits only for the first. */
#define TERMINAL_PIECE_SIZE 64

#define NO_FILE FG_CALL_ARGUMENT_COUNT
#define SPLICE_FLAGS_ARGUMENT 5

bool fg_transfer_waits(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    if (transfer->flags & MSG_DONTWAIT || !fg_file_is_blocking(&transfer->file))
        return false;
    if (transfer->file.kind == FG_FILE_SOCKET)
        transfer->attempt.timeout =
            fg_timeout_of(stop->pid, stop->tid, stop, &transfer->call).length;
    return true;
}

static uint64_t goal_of_receiving(struct fg_transfer *transfer, uint64_t length)
{
    struct fg_file *file = &transfer->file;
    if (transfer->flags & (MSG_OOB | MSG_ERRQUEUE) || !fg_transfer_waits(transfer))
        return 0;
    uint64_t least =
        transfer->flags & MSG_WAITALL ? length : (uint64_t)fg_socket_option(file, SO_RCVLOWAT);
    if (least <= 1)
        return 0;
    transfer->socket = fg_socket_kind(file);
    if (transfer->socket == FG_SOCKET_MESSAGES || fg_socket_is_at_mark(file))
        return 0;
    /* A Unix socket lets a peek wait only for its first byte. */
    if (transfer->flags & MSG_PEEK && transfer->socket == FG_SOCKET_UNIX_STREAM)
        return 0;
    transfer->attempt.is_cumulative = true;
    /* poll would wait for a whole low-water mark more. */
    if (transfer->socket == FG_SOCKET_NETWORK_STREAM && fg_socket_option(file, SO_RCVLOWAT) <= 1)
        transfer->events = POLLIN;
    transfer->is_repeated = transfer->flags & MSG_PEEK && fg_socket_option(file, SO_PEEK_OFF) <= 0;
    return FG_MIN(least, length);
}

/* Only a fatal signal ends the read of a regular file, and a pipe gives what it has. */
static uint64_t goal_of_reading(struct fg_transfer *transfer, uint64_t length)
{
    enum fg_file_kind kind = transfer->file.kind;
    if (kind == FG_FILE_SOCKET)
        return goal_of_receiving(transfer, length);
    if (kind != FG_FILE_TERMINAL || !fg_transfer_waits(transfer))
        return kind == FG_FILE_GENERATOR ? length : 0;
    struct fg_terminal_mode mode = fg_terminal_mode(&transfer->file);
    /* The timer between two bytes would not run before the first byte of a further call. */
    transfer->attempt.timeout = mode.timeout;
    transfer->attempt.is_timed_by_us = true;
    return FG_MIN(FG_MIN(mode.minimum, TERMINAL_PIECE_SIZE), length);
}

/* Returns whether it is a network stream. */
static bool note_output(struct fg_transfer *transfer)
{
    if (transfer->file.kind == FG_FILE_SOCKET &&
        fg_socket_kind(&transfer->file) == FG_SOCKET_NETWORK_STREAM)
        transfer->events = POLLOUT;
    return transfer->events != 0;
}

/* Pipes and sockets look for a signal only when they wait, but a terminal after each piece. Only a
 * fatal one ends a write to a regular file. */
static uint64_t goal_of_writing(struct fg_transfer *transfer, uint64_t length)
{
    enum fg_file_kind kind = transfer->file.kind;
    if (kind == FG_FILE_OTHER || kind == FG_FILE_REGULAR)
        return 0;
    transfer->never_waits = !fg_transfer_waits(transfer);
    /* A socket raises SIGPIPE only in a call that has sent nothing, but a pipe in any. */
    transfer->hides_signal = kind == FG_FILE_SOCKET;
    transfer->attempt.is_cumulative = transfer->is_output_full = note_output(transfer);
    return transfer->never_waits && (kind == FG_FILE_PIPE || kind == FG_FILE_SOCKET) ? 0 : length;
}

/* A pipe takes what fits, in one step. For any other output there are many, with a look for a
 * signal before each. */
static uint64_t goal_of_copying(struct fg_transfer *transfer, uint64_t length)
{
    if (transfer->file.kind == FG_FILE_PIPE)
        return 0;
    transfer->never_waits = !fg_transfer_waits(transfer);
    transfer->hides_signal = true;
    note_output(transfer);
    return length;
}

/* Once it has moved something, it waits for its output but no longer for its pipe. */
static uint64_t goal_of_splicing(struct fg_transfer *transfer, uint64_t length)
{
    struct fg_stop *stop = transfer->stop;
    FG_AUTO_FILE struct fg_file input =
        fg_file_of(stop->pid, stop->tid, stop, transfer->call.arguments[0]);
    uint64_t goal = input.kind == FG_FILE_GENERATOR ? length : goal_of_copying(transfer, length);
    transfer->call.arguments[SPLICE_FLAGS_ARGUMENT] |= SPLICE_F_NONBLOCK;
    transfer->never_waits = true;
    return goal;
}

static uint64_t goal_of_filling(struct fg_transfer *transfer, uint64_t length)
{
    transfer->never_waits = transfer->call.name == FG_SYS_GETDENTS;
    return length;
}

/* tee and vmsplice are missing since they look for a signal only before they move anything. */
static const struct fg_transfer_rule rules[FG_SYS_COUNT] = {
    [FG_SYS_READ] = {goal_of_reading, FG_LAYOUT_BUFFER, 2},
    [FG_SYS_READV] = {goal_of_reading, FG_LAYOUT_VECTOR, 2},
    [FG_SYS_WRITE] = {goal_of_writing, FG_LAYOUT_BUFFER, 2},
    [FG_SYS_WRITEV] = {goal_of_writing, FG_LAYOUT_VECTOR, 2},
    [FG_SYS_RECV] = {goal_of_receiving, FG_LAYOUT_BUFFER, 2, 3},
    [FG_SYS_RECVMSG] = {goal_of_receiving, FG_LAYOUT_MESSAGE, 1, 2},
    [FG_SYS_RECVMMSG] = {goal_of_receiving, FG_LAYOUT_MESSAGES, 2, 3},
    [FG_SYS_SEND] = {goal_of_writing, FG_LAYOUT_BUFFER, 2, 3},
    [FG_SYS_SENDMSG] = {goal_of_writing, FG_LAYOUT_MESSAGE, 1, 2},
    [FG_SYS_SENDMMSG] = {goal_of_writing, FG_LAYOUT_MESSAGES, 2, 3},
    [FG_SYS_SENDFILE] = {goal_of_copying, FG_LAYOUT_LENGTH, 3},
    [FG_SYS_COPY_FILE_RANGE] = {goal_of_copying, FG_LAYOUT_LENGTH, 4, .file_argument = 2},
    [FG_SYS_SPLICE] = {goal_of_splicing, FG_LAYOUT_LENGTH, 4, .file_argument = 2},
    [FG_SYS_GETRANDOM] = {goal_of_filling, FG_LAYOUT_BUFFER, 1, .file_argument = NO_FILE},
    [FG_SYS_GETDENTS] = {goal_of_filling, FG_LAYOUT_BUFFER, 2, .file_argument = NO_FILE},
};

bool fg_is_transfer_on(const struct fg_syscall *call, int descriptor)
{
    const struct fg_transfer_rule *rule = &rules[call->name];
    return rule->find_goal && rule->file_argument != NO_FILE &&
           (int)call->arguments[rule->file_argument] == descriptor;
}

bool fg_transfer_init(struct fg_transfer *transfer, struct fg_stop *stop)
{
    const struct fg_syscall *call = &stop->machine.syscall;
    const struct fg_transfer_rule *rule = &rules[call->name];
    if (!rule->find_goal || stop->machine.result <= 0)
        return false;
    if ((rule->layout == FG_LAYOUT_BUFFER || rule->layout == FG_LAYOUT_LENGTH) &&
        (uint64_t)stop->machine.result >= call->arguments[rule->length_argument])
        return false;
    *transfer = (struct fg_transfer){stop, rule, *call, .file.copy = -1, .attempt.stop = stop};
    if (rule->file_argument != NO_FILE)
        transfer->file =
            fg_file_of(stop->pid, stop->tid, stop, call->arguments[rule->file_argument]);
    if (rule->flags_argument) {
        /* The connection is made, and the program expects one notice of completion for a call. */
        transfer->call.arguments[rule->flags_argument] &= ~(uint64_t)(MSG_FASTOPEN | MSG_ZEROCOPY);
        transfer->flags = transfer->call.arguments[rule->flags_argument];
    }
    /* The peer's address has been given or taken. */
    if (rule->flags_argument && rule->layout == FG_LAYOUT_BUFFER)
        transfer->call.arguments[4] = transfer->call.arguments[5] = 0;
    return true;
}

void fg_transfer_deinit(struct fg_transfer *transfer)
{
    fg_file_deinit(&transfer->file);
}

/* False if the thread's own signal or the timeout came first. */
static bool poll_in_thread(struct fg_transfer *transfer, struct pollfd *watch, bool waits)
{
    struct fg_stop *stop = transfer->stop;
    struct fg_syscall call = fg_syscall_like(&transfer->call, FG_SYS_POLL);
    uint64_t place = fg_stop_scratch(stop) + FG_SCRATCH_SIZE - sizeof(*watch);
    call.arguments[0] = place;
    call.arguments[1] = 1;
    call.arguments[2] = waits ? UINT32_MAX : 0;
    long result = 0;
    transfer->attempt.is_timed_by_us = true;
    bool has_returned = fg_write_remote(stop->tid, place, watch, sizeof(*watch)) &&
                        fg_attempt_call(&transfer->attempt, &call, &result);
    transfer->attempt.is_timed_by_us = false;
    return has_returned && fg_read_remote(stop->tid, place, watch, sizeof(*watch)) > 0;
}

/* A network stream gives its error to the first call that moves nothing, and that must be one of
 * the program's own. So where the call is certain to wait, the thread waits in poll, which leaves
 * the error there. */
static bool is_free_of_error(struct fg_transfer *transfer)
{
    struct fg_file *file = &transfer->file;
    bool waits = transfer->events == POLLIN || transfer->is_output_full;
    struct pollfd watch = {file->number, transfer->events,
                           fg_socket_events(file, transfer->events)};
    if (watch.revents == 0 && (waits || file->copy < 0) && fg_stop_may_add_calls(transfer->stop) &&
        !poll_in_thread(transfer, &watch, waits))
        return false;
    /* POLLERR alone tells of a notice, such as a timestamp. A receive still gets what came before.
     */
    return !(watch.revents & POLLERR && watch.revents & POLLHUP) ||
           (transfer->events == POLLIN && fg_socket_unread(file) > 0);
}

/* The call held its file, but each further one goes by the number, which another thread may have
 * given to another file. */
uint64_t fg_transfer_attempt(struct fg_transfer *transfer, const struct fg_syscall *call)
{
    if ((transfer->events != 0 && !is_free_of_error(transfer)) ||
        (transfer->rule->file_argument != NO_FILE && !fg_file_is_unchanged(&transfer->file)))
        return 0;
    return fg_attempt_transfer(&transfer->attempt, call, transfer->hides_signal);
}

/* A network stream keeps its error for a call that has moved nothing, and recvmmsg puts one back.
 */
int fg_transfer_taken_error(struct fg_transfer *transfer)
{
    static const int kept[] = {ECONNRESET,   ECONNREFUSED, ECONNABORTED, ETIMEDOUT,
                               EHOSTUNREACH, EHOSTDOWN,    ENETUNREACH};
    for (size_t index = 0; index < FG_COUNT(kept); index++)
        if (transfer->attempt.error == kept[index] && transfer->file.kind == FG_FILE_SOCKET &&
            (transfer->call.name == FG_SYS_RECVMMSG ||
             fg_socket_kind(&transfer->file) == FG_SOCKET_NETWORK_STREAM))
            return kept[index];
    return 0;
}
