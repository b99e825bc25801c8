/* For each kind of call and of file, says how many bytes the kernel would have moved had there been
 * no stop, and whether a further call is safe. It also keeps the side effects of a further call, a
 * signal or a socket's pending error, from differing from those of the one original call. */
#include "short_io.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "fg/os/remote.h"

/* The kernel reads a terminal in pieces of this size, and waits only for the first. */
#define TERMINAL_PIECE_SIZE 64

#define NO_FILE FG_CALL_ARGUMENT_COUNT
#define SPLICE_FLAGS_ARGUMENT 5

bool fg_transfer_is_blocking(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    if (transfer->flags & MSG_DONTWAIT || !fg_remote_file_is_blocking(&transfer->file))
        return false;
    if (transfer->file.kind == FG_FILE_SOCKET)
        transfer->retry.timeout = fg_timeout_of(stop->pid, stop->tid, stop, &transfer->call).length;
    return true;
}

static uint64_t full_receive(struct fg_transfer *transfer, uint64_t length)
{
    struct fg_remote_file *file = &transfer->file;
    if (transfer->flags & (MSG_OOB | MSG_ERRQUEUE) || !fg_transfer_is_blocking(transfer))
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
    transfer->retry.is_cumulative = true;
    /* With a low-water mark, poll would wait for that many more bytes. */
    if (transfer->socket == FG_SOCKET_NETWORK_STREAM && fg_socket_option(file, SO_RCVLOWAT) <= 1)
        transfer->events = POLLIN;
    transfer->is_repeated = transfer->flags & MSG_PEEK && fg_socket_option(file, SO_PEEK_OFF) <= 0;
    return FG_MIN(least, length);
}

/* Only a fatal signal ends the read of a regular file, and a pipe returns what it has. */
static uint64_t full_read(struct fg_transfer *transfer, uint64_t length)
{
    enum fg_remote_file_kind kind = transfer->file.kind;
    if (kind == FG_FILE_SOCKET)
        return full_receive(transfer, length);
    if (kind != FG_FILE_TERMINAL || !fg_transfer_is_blocking(transfer))
        return kind == FG_FILE_ENDLESS ? length : 0;
    struct fg_terminal_mode mode = fg_terminal_mode(&transfer->file);
    /* VTIME runs between two bytes, so it would not run before a further call's first byte. */
    transfer->retry.timeout = mode.timeout;
    transfer->retry.is_timed_by_tracer = true;
    return FG_MIN(FG_MIN(mode.minimum, TERMINAL_PIECE_SIZE), length);
}

/* Returns whether the output is a network stream, which must be polled. */
static bool poll_if_network(struct fg_transfer *transfer)
{
    if (transfer->file.kind == FG_FILE_SOCKET &&
        fg_socket_kind(&transfer->file) == FG_SOCKET_NETWORK_STREAM)
        transfer->events = POLLOUT;
    return transfer->events != 0;
}

/* Pipes and sockets check for a signal only when they block, but a terminal checks after each
 * piece. Only a fatal signal ends a write to a regular file. */
static uint64_t full_write(struct fg_transfer *transfer, uint64_t length)
{
    enum fg_remote_file_kind kind = transfer->file.kind;
    if (kind == FG_FILE_OTHER || kind == FG_FILE_REGULAR)
        return 0;
    transfer->never_waits = !fg_transfer_is_blocking(transfer);
    /* A socket raises SIGPIPE only in a call that has sent nothing, but a pipe in any. */
    transfer->discards_signal = kind == FG_FILE_SOCKET;
    transfer->retry.is_cumulative = transfer->is_output_full = poll_if_network(transfer);
    return transfer->never_waits && (kind == FG_FILE_PIPE || kind == FG_FILE_SOCKET) ? 0 : length;
}

/* A pipe takes what fits, in one step. Any other output takes many steps, with a check for a signal
 * before each. */
static uint64_t full_copy(struct fg_transfer *transfer, uint64_t length)
{
    if (transfer->file.kind == FG_FILE_PIPE)
        return 0;
    transfer->never_waits = !fg_transfer_is_blocking(transfer);
    transfer->discards_signal = true;
    poll_if_network(transfer);
    return length;
}

/* Once splice has moved something, it waits for its output but no longer for its input pipe. */
static uint64_t full_splice(struct fg_transfer *transfer, uint64_t length)
{
    struct fg_stop *stop = transfer->stop;
    FG_AUTO_REMOTE_FILE struct fg_remote_file input =
        fg_remote_file_of(stop->pid, stop->tid, stop, transfer->call.arguments[0]);
    uint64_t full_count = input.kind == FG_FILE_ENDLESS ? length : full_copy(transfer, length);
    transfer->call.arguments[SPLICE_FLAGS_ARGUMENT] |= SPLICE_F_NONBLOCK;
    transfer->never_waits = true;
    return full_count;
}

static uint64_t full_buffer(struct fg_transfer *transfer, uint64_t length)
{
    transfer->never_waits = transfer->call.name == FG_SYS_GETDENTS;
    return length;
}

/* tee and vmsplice are left out, since they check for a signal only before they move anything. */
static const struct fg_transfer_rule rules[FG_SYS_COUNT] = {
    [FG_SYS_READ] = {full_read, FG_TRANSFER_BUFFER, 2},
    [FG_SYS_READV] = {full_read, FG_TRANSFER_IOVECS, 2},
    [FG_SYS_WRITE] = {full_write, FG_TRANSFER_BUFFER, 2},
    [FG_SYS_WRITEV] = {full_write, FG_TRANSFER_IOVECS, 2},
    [FG_SYS_RECV] = {full_receive, FG_TRANSFER_BUFFER, 2, 3},
    [FG_SYS_RECVMSG] = {full_receive, FG_TRANSFER_MSGHDR, 1, 2},
    [FG_SYS_RECVMMSG] = {full_receive, FG_TRANSFER_MMSGHDRS, 2, 3},
    [FG_SYS_SEND] = {full_write, FG_TRANSFER_BUFFER, 2, 3},
    [FG_SYS_SENDMSG] = {full_write, FG_TRANSFER_MSGHDR, 1, 2},
    [FG_SYS_SENDMMSG] = {full_write, FG_TRANSFER_MMSGHDRS, 2, 3},
    [FG_SYS_SENDFILE] = {full_copy, FG_TRANSFER_LENGTH, 3},
    [FG_SYS_COPY_FILE_RANGE] = {full_copy, FG_TRANSFER_LENGTH, 4, .file_argument = 2},
    [FG_SYS_SPLICE] = {full_splice, FG_TRANSFER_LENGTH, 4, .file_argument = 2},
    [FG_SYS_GETRANDOM] = {full_buffer, FG_TRANSFER_BUFFER, 1, .file_argument = NO_FILE},
    [FG_SYS_GETDENTS] = {full_buffer, FG_TRANSFER_BUFFER, 2, .file_argument = NO_FILE},
};

bool fg_is_transfer_on(const struct fg_syscall *call, int descriptor)
{
    const struct fg_transfer_rule *rule = &rules[call->name];
    return rule->full_count && rule->file_argument != NO_FILE &&
           (int)call->arguments[rule->file_argument] == descriptor;
}

bool fg_transfer_init(struct fg_transfer *transfer, struct fg_stop *stop)
{
    const struct fg_syscall *call = &stop->tracee.syscall;
    const struct fg_transfer_rule *rule = &rules[call->name];
    if (!rule->full_count || stop->tracee.result <= 0)
        return false;
    if ((rule->layout == FG_TRANSFER_BUFFER || rule->layout == FG_TRANSFER_LENGTH) &&
        (uint64_t)stop->tracee.result >= call->arguments[rule->length_argument])
        return false;
    *transfer = (struct fg_transfer){stop, rule, *call, .file.copy = -1, .retry.stop = stop};
    if (rule->file_argument != NO_FILE)
        transfer->file =
            fg_remote_file_of(stop->pid, stop->tid, stop, call->arguments[rule->file_argument]);
    if (rule->flags_argument) {
        /* The connection is already made, and the program expects one zero-copy notification per
         * call. */
        transfer->call.arguments[rule->flags_argument] &= ~(uint64_t)(MSG_FASTOPEN | MSG_ZEROCOPY);
        transfer->flags = transfer->call.arguments[rule->flags_argument];
    }
    /* The first call has already passed the peer's address. */
    if (rule->flags_argument && rule->layout == FG_TRANSFER_BUFFER)
        transfer->call.arguments[4] = transfer->call.arguments[5] = 0;
    return true;
}

/* False if the thread's own signal or the timeout came first. */
static bool poll_in_thread(struct fg_transfer *transfer, struct pollfd *watch, bool waits)
{
    struct fg_stop *stop = transfer->stop;
    struct fg_syscall call = fg_syscall_in_abi(&transfer->call, FG_SYS_POLL);
    uint64_t place = fg_stop_scratch(stop) + FG_SCRATCH_SIZE - sizeof(*watch);
    call.arguments[0] = place;
    call.arguments[1] = 1;
    call.arguments[2] = waits ? UINT32_MAX : 0;
    long result = 0;
    transfer->retry.is_timed_by_tracer = true;
    bool has_returned = fg_write_remote(stop->tid, place, watch, sizeof(*watch)) &&
                        fg_retry_call(&transfer->retry, &call, &result);
    transfer->retry.is_timed_by_tracer = false;
    return has_returned && fg_read_remote(stop->tid, place, watch, sizeof(*watch)) > 0;
}

/* A network stream reports its error to the first call that moves nothing, and that must be one of
 * the program's own. So where the call is certain to block, the thread waits in poll, which leaves
 * the error in the socket. */
static bool is_free_of_error(struct fg_transfer *transfer)
{
    struct fg_remote_file *file = &transfer->file;
    bool waits = transfer->events == POLLIN || transfer->is_output_full;
    struct pollfd watch = {file->number, transfer->events,
                           fg_socket_events(file, transfer->events)};
    if (watch.revents == 0 && (waits || file->copy < 0) && fg_stop_may_add_calls(transfer->stop) &&
        !poll_in_thread(transfer, &watch, waits))
        return false;
    /* POLLERR alone means a message on the error queue, such as a timestamp. After a reset, a
     * receive still gets the data that came before it. */
    return !(watch.revents & POLLERR && watch.revents & POLLHUP) ||
           (transfer->events == POLLIN && fg_socket_unread(file) > 0);
}

/* The original call held a reference to its file. A further call goes by the descriptor's number,
 * which another thread may have reused. */
uint64_t fg_transfer_call(struct fg_transfer *transfer, const struct fg_syscall *call)
{
    if ((transfer->events != 0 && !is_free_of_error(transfer)) ||
        (transfer->rule->file_argument != NO_FILE && !fg_remote_file_is_unchanged(&transfer->file)))
        return 0;
    if (transfer->discards_signal && !transfer->has_read_pending)
        transfer->pending = fg_stop_pending_signals(transfer->stop);
    transfer->has_read_pending |= transfer->discards_signal;
    long result = 0;
    if (!fg_retry_call(&transfer->retry, call, &result))
        return 0;
    if (result >= 0)
        return (uint64_t)result;
    transfer->error = (int)-result;
    int raised = result == -EPIPE ? SIGPIPE : SIGXFSZ;
    if (transfer->discards_signal && (result == -EPIPE || result == -EFBIG) &&
        !(transfer->pending & fg_signal_bit(raised)))
        fg_stop_discard_signal(transfer->stop, raised);
    return 0;
}

/* The error, if the original call would have left it in the socket; or 0. A network stream reports
 * its error only to a call that has moved nothing, and recvmmsg stores its error back. */
static int taken_error(struct fg_transfer *transfer)
{
    static const int kept[] = {ECONNRESET,   ECONNREFUSED, ECONNABORTED, ETIMEDOUT,
                               EHOSTUNREACH, EHOSTDOWN,    ENETUNREACH};
    for (size_t index = 0; index < FG_COUNT(kept); index++)
        if (transfer->error == kept[index] && transfer->file.kind == FG_FILE_SOCKET &&
            (transfer->call.name == FG_SYS_RECVMMSG ||
             fg_socket_kind(&transfer->file) == FG_SOCKET_NETWORK_STREAM))
            return kept[index];
    return 0;
}

struct fg_socket_error fg_transfer_finish(struct fg_transfer *transfer)
{
    struct fg_socket_error taken = {taken_error(transfer), transfer->file.number};
    fg_remote_file_deinit(&transfer->file);
    return taken;
}
