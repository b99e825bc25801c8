#include "remainder.h"

#include <sys/socket.h>

#include "fg/base/clock.h"
#include "fg/os/remote.h"

/* The kernel's MAX_RW_COUNT: no call moves more. */
#define MOST_BYTES UINT64_C(0x7ffff000)

/* The bytes of a call, or of one of its messages. */
struct payload {
    uint64_t length;
    struct fg_vector vector;  /* unless the layout is FG_LAYOUT_BUFFER or FG_LAYOUT_LENGTH */
    struct fg_header *header; /* or NULL */
};

/* What one further call has done. */
struct step {
    uint64_t asked;
    uint64_t moved;
    bool is_last; /* it has met something at which the whole call would have ended */
};

/* Makes the call with a header of our own, so that no address or ancillary data is sent again. */
static uint64_t attempt_message(struct fg_transfer *transfer, struct fg_header *header,
                                const struct fg_vector *slice, uint64_t flags)
{
    bool is_batch = transfer->rule->layout == FG_LAYOUT_MESSAGES;
    header->words[FG_HEADER_VECTOR] = slice->address;
    header->words[FG_HEADER_VECTOR_COUNT] = slice->count;
    if (slice->count == 0 || !fg_header_write_scratch(transfer->stop, header))
        return 0;
    struct fg_syscall call = transfer->call;
    call.arguments[1] = header->address;
    if (is_batch)
        call.arguments[2] = 1;
    call.arguments[transfer->rule->flags_argument] = flags;
    uint64_t result = fg_transfer_attempt(transfer, &call);
    if (result == 0 || !fg_header_read(transfer->stop, header->address, true, header))
        return 0;
    return is_batch ? header->words[FG_HEADER_MOVED] : result;
}

/* As CMSG_LEN, with the thread's word size. */
static uint64_t control_length(const struct fg_transfer *transfer, size_t size)
{
    return transfer->call.word_size + 2 * sizeof(int) + size;
}

/* How many of the queued bytes may be added to the message, after waiting for the first. */
static uint64_t peek_at_unix_socket(struct fg_transfer *transfer, const struct fg_header *own,
                                    const struct fg_vector *slice, size_t credentials_room)
{
    pid_t tid = transfer->stop->tid;
    uint64_t control = own->words[FG_HEADER_CONTROL];
    char before[CMSG_SPACE(sizeof(struct ucred))] = {0};
    char after[sizeof(before)] = {0};
    struct fg_header peek = {.words[FG_HEADER_CONTROL] = control,
                             .words[FG_HEADER_CONTROL_LENGTH] = credentials_room};
    fg_read_remote(tid, control, before, credentials_room);
    uint64_t queued =
        attempt_message(transfer, &peek, slice, (transfer->flags & ~MSG_WAITALL) | MSG_PEEK);
    fg_read_remote(tid, control, after, credentials_room);
    /* At the end of the data it gives the credentials of root. */
    fg_write_remote(tid, control, before, credentials_room);
    bool has_other_sender =
        own->words[FG_HEADER_CONTROL_LENGTH] != 0 && memcmp(before, after, sizeof(before)) != 0;
    /* A peek that is full also tells of descriptors that lie beyond it. */
    bool has_descriptors = queued < slice->length && peek.words[FG_HEADER_FLAGS] & MSG_CTRUNC;
    return has_other_sender || has_descriptors ? 0 : queued;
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
        uint64_t queued = peek_at_unix_socket(transfer, own, &slice, credentials_room);
        if (queued == 0)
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
    if (transfer->rule->layout == FG_LAYOUT_BUFFER) {
        length[-1] += start;
    } else if (transfer->rule->layout == FG_LAYOUT_VECTOR) {
        struct fg_vector slice = fg_vector_slice(transfer->stop, &payload->vector, start, end);
        length[-1] = slice.address;
        *length = slice.count;
        asked = slice.length;
    }
    return (struct step){asked, asked > 0 ? fg_transfer_attempt(transfer, &call) : 0};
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
    transfer->attempt.wait_start = transfer->attempt.end_time = fg_now();
    while (moved < goal) {
        uint64_t start = transfer->is_repeated ? 0 : moved;
        struct step step = move(transfer, payload, start, transfer->is_repeated ? length : goal);
        if (start + step.moved <= moved)
            break;
        moved = start + step.moved;
        if (step.is_last)
            break;
        if (step.moved == step.asked) {
            transfer->attempt.has_timed_out = transfer->is_output_full = false;
            continue;
        }
        transfer->is_output_full = transfer->rule->layout != FG_LAYOUT_LENGTH;
        if (transfer->attempt.has_timed_out ||
            (transfer->never_waits && !fg_stop_was_disturbed(transfer->stop)) ||
            (transfer->socket != FG_SOCKET_MESSAGES && fg_socket_is_at_mark(&transfer->file)))
            break;
    }
    return moved;
}

uint64_t fg_remainder_move_message(struct fg_transfer *transfer, struct fg_header *header,
                                   uint64_t moved)
{
    FG_AUTO_VECTOR struct fg_vector vector = fg_vector_read(
        transfer->stop, header->words[FG_HEADER_VECTOR], header->words[FG_HEADER_VECTOR_COUNT]);
    return complete(transfer, &(struct payload){vector.length, vector, header}, moved);
}

void fg_remainder_move(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    const uint64_t *length = &transfer->call.arguments[transfer->rule->length_argument];
    uint64_t moved = (uint64_t)stop->machine.result;
    struct fg_header header;
    if (transfer->rule->layout == FG_LAYOUT_VECTOR) {
        FG_AUTO_VECTOR struct fg_vector vector = fg_vector_read(stop, length[-1], *length);
        moved = complete(transfer, &(struct payload){vector.length, vector}, moved);
    } else if (transfer->rule->layout != FG_LAYOUT_MESSAGE) {
        moved = complete(transfer, &(struct payload){*length}, moved);
    } else if (fg_header_read(stop, *length, false, &header)) {
        moved = fg_remainder_move_message(transfer, &header, moved);
    }
    stop->machine.result = (long)moved;
}
