#include "transfer.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "fg/base/clock.h"
#include "timeout.h"

/* The kernel's MAX_RW_COUNT: no call moves more. */
#define MOST_BYTES UINT64_C(0x7ffff000)

/* The kernel reads a terminal in pieces of this size, and waits only for the first. */
#define TERMINAL_PIECE_SIZE 64

#define NO_FILE FG_CALL_ARGUMENT_COUNT
#define SPLICE_FLAGS_ARGUMENT 5

/* How the bytes are given. `length_argument` is the last of those named. */
enum layout {
    BUFFER,   /* an address and a length */
    VECTOR,   /* the address and the count of some struct iovec */
    MESSAGE,  /* the address of a struct msghdr */
    MESSAGES, /* the address and the count of some struct mmsghdr */
    LENGTH,   /* a length; the kernel has advanced the offsets */
};

/* How many of `length` bytes the call would have waited for, undisturbed. */
typedef uint64_t goal_finder(struct fg_transfer *transfer, uint64_t length);

struct fg_transfer_rule {
    goal_finder *find_goal;
    enum layout layout;
    size_t length_argument;
    size_t flags_argument; /* with MSG_ flags, or 0 */
    size_t file_argument;
};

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
    [FG_SYS_READ] = {goal_of_reading, BUFFER, 2},
    [FG_SYS_READV] = {goal_of_reading, VECTOR, 2},
    [FG_SYS_WRITE] = {goal_of_writing, BUFFER, 2},
    [FG_SYS_WRITEV] = {goal_of_writing, VECTOR, 2},
    [FG_SYS_RECV] = {goal_of_receiving, BUFFER, 2, 3},
    [FG_SYS_RECVMSG] = {goal_of_receiving, MESSAGE, 1, 2},
    [FG_SYS_RECVMMSG] = {goal_of_receiving, MESSAGES, 2, 3},
    [FG_SYS_SEND] = {goal_of_writing, BUFFER, 2, 3},
    [FG_SYS_SENDMSG] = {goal_of_writing, MESSAGE, 1, 2},
    [FG_SYS_SENDMMSG] = {goal_of_writing, MESSAGES, 2, 3},
    [FG_SYS_SENDFILE] = {goal_of_copying, LENGTH, 3},
    [FG_SYS_COPY_FILE_RANGE] = {goal_of_copying, LENGTH, 4, .file_argument = 2},
    [FG_SYS_SPLICE] = {goal_of_splicing, LENGTH, 4, .file_argument = 2},
    [FG_SYS_GETRANDOM] = {goal_of_filling, BUFFER, 1, .file_argument = NO_FILE},
    [FG_SYS_GETDENTS] = {goal_of_filling, BUFFER, 2, .file_argument = NO_FILE},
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
    if ((rule->layout == BUFFER || rule->layout == LENGTH) &&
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
    if (rule->flags_argument && rule->layout == BUFFER)
        transfer->call.arguments[4] = transfer->call.arguments[5] = 0;
    return true;
}

void fg_transfer_deinit(struct fg_transfer *transfer)
{
    fg_file_deinit(&transfer->file);
}

/* The bytes of a call, or of one of its messages. */
struct payload {
    uint64_t length;
    struct fg_vector vector;  /* unless the layout is BUFFER or LENGTH */
    struct fg_header *header; /* or NULL */
};

/* What one further call has done. */
struct step {
    uint64_t asked;
    uint64_t moved;
    bool is_last; /* it has met something at which the whole call would have ended */
};

static uint64_t attempt(struct fg_transfer *transfer, const struct fg_syscall *call)
{
    return fg_attempt_transfer(&transfer->attempt, call, transfer->hides_signal);
}

/* Makes the call with a header of our own, so that no address or ancillary data is sent again. */
static uint64_t attempt_message(struct fg_transfer *transfer, struct fg_header *header,
                                const struct fg_vector *slice, uint64_t flags)
{
    bool is_batch = transfer->rule->layout == MESSAGES;
    header->words[FG_HEADER_VECTOR] = slice->address;
    header->words[FG_HEADER_VECTOR_COUNT] = slice->count;
    if (slice->count == 0 || !fg_header_write_scratch(transfer->stop, header))
        return 0;
    struct fg_syscall call = transfer->call;
    call.arguments[1] = header->address;
    if (is_batch)
        call.arguments[2] = 1;
    call.arguments[transfer->rule->flags_argument] = flags;
    uint64_t result = attempt(transfer, &call);
    if (result == 0 || !fg_header_read(transfer->stop, header->address, true, header))
        return 0;
    return is_batch ? header->words[FG_HEADER_MOVED] : result;
}

/* As CMSG_LEN, with the thread's word size. */
static uint64_t control_length(const struct fg_transfer *transfer, size_t size)
{
    return transfer->call.word_size + 2 * sizeof(int) + size;
}

/* An interrupted receive on a Unix socket gives no ancillary data, and overwrites the size of the
 * buffer for it with 0. All that we can count on is room for what the buffer must be for: the
 * credentials if the socket passes them, and else one descriptor. So a peek goes first, and where
 * it shows that descriptors end the receive, the count ends before them and they stay queued. */
static struct step receive_from_unix_socket(struct fg_transfer *transfer,
                                            const struct payload *payload, uint64_t start,
                                            uint64_t end)
{
    struct fg_stop *stop = transfer->stop;
    struct fg_header *own = payload->header;
    struct fg_header header = {.words[FG_HEADER_CONTROL] = own->words[FG_HEADER_CONTROL]};
    struct fg_vector slice = fg_vector_slice(stop, &payload->vector, start, end);
    uint64_t credentials_room = 0;
    if (own->words[FG_HEADER_CONTROL] != 0) {
        /* With its padding. */
        if (fg_socket_option(&transfer->file, SO_PASSCRED))
            credentials_room = control_length(transfer, sizeof(struct ucred)) +
                               (transfer->call.word_size - sizeof(int));
        struct fg_header peek = header;
        peek.words[FG_HEADER_CONTROL_LENGTH] = credentials_room;
        uint64_t queued =
            attempt_message(transfer, &peek, &slice, (transfer->flags & ~MSG_WAITALL) | MSG_PEEK);
        /* A peek that is full also tells of descriptors that lie beyond it. */
        if (queued == 0 || (queued < slice.length && peek.words[FG_HEADER_FLAGS] & MSG_CTRUNC))
            return (struct step){0};
        slice = fg_vector_slice(stop, &payload->vector, start, start + queued);
        header.words[FG_HEADER_CONTROL_LENGTH] =
            credentials_room > 0 ? credentials_room : control_length(transfer, sizeof(int));
    }
    struct step step = {slice.length, attempt_message(transfer, &header, &slice, transfer->flags)};
    if (step.moved == 0)
        return step;
    uint64_t truncation = header.words[FG_HEADER_FLAGS] & MSG_CTRUNC;
    step.is_last = truncation || header.words[FG_HEADER_CONTROL_LENGTH] > credentials_room;
    fg_header_set(stop, own, FG_HEADER_CONTROL_LENGTH, header.words[FG_HEADER_CONTROL_LENGTH]);
    fg_header_set(stop, own, FG_HEADER_FLAGS, own->words[FG_HEADER_FLAGS] | truncation);
    return step;
}

static struct step move_message(struct fg_transfer *transfer, const struct payload *payload,
                                uint64_t start, uint64_t end)
{
    if (transfer->socket == FG_SOCKET_UNIX_STREAM)
        return receive_from_unix_socket(transfer, payload, start, end);
    struct fg_vector slice = fg_vector_slice(transfer->stop, &payload->vector, start, end);
    return (struct step){
        slice.length, attempt_message(transfer, &(struct fg_header){0}, &slice, transfer->flags)};
}

/* Moves the bytes from `start` to `end`, or the first of them. */
static struct step move(struct fg_transfer *transfer, const struct payload *payload, uint64_t start,
                        uint64_t end)
{
    if (payload->header)
        return move_message(transfer, payload, start, end);
    struct fg_syscall call = transfer->call;
    uint64_t *length = &call.arguments[transfer->rule->length_argument];
    uint64_t asked = end - start;
    *length = asked;
    if (transfer->rule->layout == BUFFER) {
        length[-1] += start;
    } else if (transfer->rule->layout == VECTOR) {
        struct fg_vector slice = fg_vector_slice(transfer->stop, &payload->vector, start, end);
        length[-1] = slice.address;
        *length = slice.count;
        asked = slice.length;
    }
    return (struct step){asked, asked > 0 ? attempt(transfer, &call) : 0};
}

static uint64_t complete(struct fg_transfer *transfer, const struct payload *payload,
                         uint64_t moved)
{
    uint64_t length = FG_MIN(payload->length, MOST_BYTES);
    uint64_t goal = moved < length ? transfer->rule->find_goal(transfer, length) : 0;
    /* A receive on a Unix socket that has met ancillary data was not interrupted. */
    if (payload->header && transfer->socket == FG_SOCKET_UNIX_STREAM &&
        (payload->header->words[FG_HEADER_CONTROL_LENGTH] != 0 ||
         payload->header->words[FG_HEADER_FLAGS] & MSG_CTRUNC))
        return moved;
    transfer->attempt.wait_start = fg_now();
    while (moved < goal) {
        uint64_t start = transfer->is_repeated ? 0 : moved;
        struct step step = move(transfer, payload, start, transfer->is_repeated ? length : goal);
        if (start + step.moved <= moved)
            break;
        moved = start + step.moved;
        if (step.is_last)
            break;
        if (step.moved == step.asked)
            continue;
        if (transfer->attempt.has_timed_out ||
            (transfer->never_waits && !fg_stop_was_disturbed(transfer->stop)) ||
            (transfer->socket != FG_SOCKET_MESSAGES && fg_socket_is_at_mark(&transfer->file)))
            break;
    }
    return moved;
}

uint64_t fg_transfer_complete_message(struct fg_transfer *transfer, struct fg_header *header,
                                      uint64_t moved)
{
    FG_AUTO_VECTOR struct fg_vector vector = fg_vector_read(
        transfer->stop, header->words[FG_HEADER_VECTOR], header->words[FG_HEADER_VECTOR_COUNT]);
    return complete(transfer, &(struct payload){vector.length, vector, header}, moved);
}

void fg_transfer_complete(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    const uint64_t *length = &transfer->call.arguments[transfer->rule->length_argument];
    uint64_t moved = (uint64_t)stop->machine.result;
    struct fg_header header;
    if (transfer->rule->layout == VECTOR) {
        FG_AUTO_VECTOR struct fg_vector vector = fg_vector_read(stop, length[-1], *length);
        moved = complete(transfer, &(struct payload){vector.length, vector}, moved);
    } else if (transfer->rule->layout != MESSAGE) {
        moved = complete(transfer, &(struct payload){*length}, moved);
    } else if (fg_header_read(stop, *length, false, &header)) {
        moved = fg_transfer_complete_message(transfer, &header, moved);
    }
    stop->machine.result = (long)moved;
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
