/* Completes partial transfers.
 *
 * To a system call in progress, a stop looks like a signal, so a read, write, send or receive may
 * return a short count. From outside, there is no way to see that a running thread is in such a
 * call. So the tracer injects further calls for the rest of the bytes, and the thread returns the
 * sum. They are the same system call, so a seccomp filter sees nothing new.
 *
 * Nor is there a way to see whether the stop caused the short count. If it did not, the further
 * call meets the same end of file, error or signal, and the count stays as it was.
 *
 * short_io_rules.c decides how many bytes are missing. This file builds the calls that move them,
 * reading the thread's iovec and msghdr structures with its own word size. */
#include "short_io.h"

#include <limits.h>
#include <sys/socket.h>

#include "fg/base/clock.h"
#include "fg/os/remote.h"

/* The kernel's MAX_RW_COUNT: no call moves more. */
#define MOST_BYTES UINT64_C(0x7ffff000)

/* Of recvmmsg. */
#define TIME_LIMIT_ARGUMENT 4

/* The words of a struct mmsghdr. A struct msghdr lacks the last. */
enum msg_word {
    WORD_NAME,
    WORD_NAMELEN,
    WORD_IOV,
    WORD_IOVLEN,
    WORD_CONTROL,
    WORD_CONTROLLEN,
    WORD_FLAGS,
    WORD_LEN,
    WORD_COUNT,
};

struct header {
    uint64_t address;
    uint64_t words[WORD_COUNT];
};

/* An array of struct iovec in the thread's memory. Zeroed is empty. */
struct iovecs {
    uint64_t address;
    size_t count;
    uint64_t length;  /* of all the buffers together */
    uint64_t *values; /* the base and the length of each */
};

static size_t word_size_of(const struct fg_stop *stop)
{
    return stop->tracee.syscall.word_size;
}

/* These fields are ints, so in a 64-bit header each is followed by padding. */
static bool is_integer(enum msg_word word)
{
    return word == WORD_NAMELEN || word == WORD_FLAGS || word == WORD_LEN;
}

/* `has_len` says whether it is a struct mmsghdr. */
static bool header_read(const struct fg_stop *stop, uint64_t address, bool has_len,
                        struct header *header)
{
    *header = (struct header){address};
    bool is_read = fg_read_words(stop->tid, address, word_size_of(stop), header->words,
                                 has_len ? WORD_COUNT : WORD_LEN);
    for (enum msg_word word = 0; word < WORD_COUNT; word++)
        if (is_integer(word))
            header->words[word] &= UINT32_MAX;
    return is_read;
}

/* Changes one word, in the thread's memory too. */
static void header_set(const struct fg_stop *stop, struct header *header, enum msg_word word,
                       uint64_t value)
{
    header->words[word] = value;
    fg_write_words(stop->tid, header->address + word * word_size_of(stop),
                   is_integer(word) ? sizeof(uint32_t) : word_size_of(stop), &value, 1);
}

static void iovecs_deinit(struct iovecs *iovecs)
{
    free(iovecs->values);
    *iovecs = (struct iovecs){0};
}
#define AUTO_IOVECS FG_CLEANUP(iovecs_deinit)

/* Empty if the array cannot be read. */
static struct iovecs iovecs_read(const struct fg_stop *stop, uint64_t address, uint64_t count)
{
    if (count == 0 || count > IOV_MAX)
        return (struct iovecs){0};
    struct iovecs iovecs = {address, count, .values = fg_allocate(2 * count, sizeof(uint64_t))};
    if (!fg_read_words(stop->tid, address, word_size_of(stop), iovecs.values, 2 * count))
        iovecs_deinit(&iovecs);
    for (size_t index = 0; index < iovecs.count; index++)
        iovecs.length += iovecs.values[2 * index + 1];
    return iovecs;
}

static struct iovecs iovecs_of(const struct fg_stop *stop, const struct header *header)
{
    return iovecs_read(stop, header->words[WORD_IOV], header->words[WORD_IOVLEN]);
}

/* An array, without `values`, for the bytes from `start` to `end`, or for the first of them. It is
 * either the tail of the thread's own array, or one iovec in the scratch memory, after a header.
 * The thread's array is not changed, since it may be read-only or shared with other threads. Empty
 * on failure. */
static struct iovecs iovecs_slice(struct fg_stop *stop, const struct iovecs *iovecs, uint64_t start,
                                  uint64_t end)
{
    size_t word_size = word_size_of(stop);
    size_t index = 0;
    uint64_t offset = start;
    for (; index < iovecs->count && offset >= iovecs->values[2 * index + 1]; index++)
        offset -= iovecs->values[2 * index + 1];
    if (index == iovecs->count)
        return (struct iovecs){0};
    if (offset == 0 && end == iovecs->length)
        return (struct iovecs){iovecs->address + 2 * index * word_size, iovecs->count - index,
                               end - start};
    uint64_t buffer[] = {iovecs->values[2 * index] + offset,
                         FG_MIN(iovecs->values[2 * index + 1] - offset, end - start)};
    uint64_t place = fg_stop_scratch(stop) + WORD_COUNT * word_size;
    return fg_write_words(stop->tid, place, word_size, buffer, FG_COUNT(buffer))
               ? (struct iovecs){place, 1, buffer[1]}
               : (struct iovecs){0};
}

/* Reads or writes the first `size` bytes of the buffers. */
static bool iovecs_copy(pid_t tid, const struct iovecs *iovecs, bool is_write, char *bytes,
                        size_t size)
{
    for (size_t index = 0; index < iovecs->count && size > 0; index++) {
        uint64_t address = iovecs->values[2 * index];
        size_t length = FG_MIN(iovecs->values[2 * index + 1], size);
        if (is_write ? !fg_write_remote(tid, address, bytes, length)
                     : fg_read_remote(tid, address, bytes, length) != (ssize_t)length)
            return false;
        bytes += length;
        size -= length;
    }
    return size == 0;
}

/* The bytes of a call, or of one of its messages. */
struct payload {
    uint64_t length;
    struct iovecs iovecs;  /* empty for a plain buffer or length */
    struct header *header; /* or NULL */
};

/* The outcome of one injected call. */
struct progress {
    uint64_t asked;
    uint64_t moved;
    bool is_last; /* it met something that would have ended the original call */
};

/* Makes the call with a header of our own, so that no address or ancillary data is sent again. */
static uint64_t call_with_header(struct fg_transfer *transfer, struct header *header,
                                 const struct iovecs *slice, uint64_t flags)
{
    bool is_mmsg = transfer->rule->layout == FG_TRANSFER_MMSGHDRS;
    header->words[WORD_IOV] = slice->address;
    header->words[WORD_IOVLEN] = slice->count;
    if (slice->count == 0)
        return 0;
    header->address = fg_stop_scratch(transfer->stop);
    if (!fg_write_words(transfer->stop->tid, header->address, transfer->call.word_size,
                        header->words, WORD_COUNT))
        return 0;
    struct fg_syscall call = transfer->call;
    call.arguments[1] = header->address;
    if (is_mmsg)
        call.arguments[2] = 1;
    call.arguments[transfer->rule->flags_argument] = flags;
    uint64_t result = fg_transfer_call(transfer, &call);
    if (result == 0 || !header_read(transfer->stop, header->address, true, header))
        return 0;
    return is_mmsg ? header->words[WORD_LEN] : result;
}

/* As CMSG_LEN, with the thread's word size. */
static uint64_t control_length(const struct fg_transfer *transfer, size_t size)
{
    return transfer->call.word_size + 2 * sizeof(int) + size;
}

/* How many of the queued bytes may be added to the message, after waiting for the first. */
static uint64_t peek_at_unix_socket(struct fg_transfer *transfer, const struct header *own,
                                    const struct iovecs *slice, size_t credentials_room)
{
    pid_t tid = transfer->stop->tid;
    uint64_t control = own->words[WORD_CONTROL];
    char before[CMSG_SPACE(sizeof(struct ucred))] = {0};
    char after[sizeof(before)] = {0};
    struct header peek = {.words[WORD_CONTROL] = control,
                          .words[WORD_CONTROLLEN] = credentials_room};
    fg_read_remote(tid, control, before, credentials_room);
    uint64_t queued =
        call_with_header(transfer, &peek, slice, (transfer->flags & ~MSG_WAITALL) | MSG_PEEK);
    fg_read_remote(tid, control, after, credentials_room);
    /* At the end of the data, the kernel writes root's credentials there. */
    fg_write_remote(tid, control, before, credentials_room);
    bool has_other_sender =
        own->words[WORD_CONTROLLEN] != 0 && memcmp(before, after, sizeof(before)) != 0;
    /* A peek that fills its buffer also sets MSG_CTRUNC for descriptors that lie beyond it. */
    bool has_descriptors = queued < slice->length && peek.words[WORD_FLAGS] & MSG_CTRUNC;
    return has_other_sender || has_descriptors ? 0 : queued;
}

/* An interrupted receive on a Unix socket returns no ancillary data, and overwrites msg_controllen
 * with 0, so the size of the control buffer is lost. It can only be assumed to hold the credentials
 * if SO_PASSCRED is set, and otherwise one descriptor. So peek first. If descriptors would end the
 * receive, stop before them, so that they stay queued. */
static struct progress receive_from_unix_socket(struct fg_transfer *transfer,
                                                const struct payload *payload, uint64_t start,
                                                uint64_t end)
{
    struct fg_stop *stop = transfer->stop;
    struct header *own = payload->header;
    struct header header = {.words[WORD_CONTROL] = own->words[WORD_CONTROL]};
    struct iovecs slice = iovecs_slice(stop, &payload->iovecs, start, end);
    uint64_t credentials_room = 0;
    if (own->words[WORD_CONTROL] != 0) {
        /* With its padding. */
        if (fg_socket_option(&transfer->file, SO_PASSCRED))
            credentials_room = control_length(transfer, sizeof(struct ucred)) +
                               (transfer->call.word_size - sizeof(int));
        uint64_t queued = peek_at_unix_socket(transfer, own, &slice, credentials_room);
        if (queued == 0)
            return (struct progress){0};
        slice = iovecs_slice(stop, &payload->iovecs, start, start + queued);
        header.words[WORD_CONTROLLEN] =
            credentials_room > 0 ? credentials_room : control_length(transfer, sizeof(int));
    }
    struct progress progress = {slice.length,
                                call_with_header(transfer, &header, &slice, transfer->flags)};
    if (progress.moved == 0)
        return progress;
    uint64_t truncation = header.words[WORD_FLAGS] & MSG_CTRUNC;
    progress.is_last = truncation || header.words[WORD_CONTROLLEN] > credentials_room;
    header_set(stop, own, WORD_CONTROLLEN, header.words[WORD_CONTROLLEN]);
    header_set(stop, own, WORD_FLAGS, own->words[WORD_FLAGS] | truncation);
    return progress;
}

static struct progress move_message(struct fg_transfer *transfer, const struct payload *payload,
                                    uint64_t start, uint64_t end)
{
    if (transfer->socket == FG_SOCKET_UNIX_STREAM)
        return receive_from_unix_socket(transfer, payload, start, end);
    struct iovecs slice = iovecs_slice(transfer->stop, &payload->iovecs, start, end);
    return (struct progress){
        slice.length, call_with_header(transfer, &(struct header){0}, &slice, transfer->flags)};
}

/* Moves the bytes from `start` to `end`, or the first of them. */
static struct progress move(struct fg_transfer *transfer, const struct payload *payload,
                            uint64_t start, uint64_t end)
{
    if (payload->header)
        return move_message(transfer, payload, start, end);
    struct fg_syscall call = transfer->call;
    uint64_t *length = &call.arguments[transfer->rule->length_argument];
    uint64_t asked = end - start;
    *length = asked;
    if (transfer->rule->layout == FG_TRANSFER_BUFFER) {
        length[-1] += start;
    } else if (transfer->rule->layout == FG_TRANSFER_IOVECS) {
        struct iovecs slice = iovecs_slice(transfer->stop, &payload->iovecs, start, end);
        length[-1] = slice.address;
        *length = slice.count;
        asked = slice.length;
    }
    return (struct progress){asked, asked > 0 ? fg_transfer_call(transfer, &call) : 0};
}

/* `moved` bytes of the payload have been moved. Moves the rest, and returns the new total. */
static uint64_t complete_payload(struct fg_transfer *transfer, const struct payload *payload,
                                 uint64_t moved)
{
    uint64_t length = FG_MIN(payload->length, MOST_BYTES);
    uint64_t full_count = moved < length ? transfer->rule->full_count(transfer, length) : 0;
    /* A receive on a Unix socket that has met ancillary data was not interrupted. */
    if (payload->header && transfer->socket == FG_SOCKET_UNIX_STREAM &&
        (payload->header->words[WORD_CONTROLLEN] != 0 ||
         payload->header->words[WORD_FLAGS] & MSG_CTRUNC))
        return moved;
    transfer->retry.wait_start = transfer->retry.end_time = fg_now();
    while (moved < full_count) {
        uint64_t start = transfer->is_repeated ? 0 : moved;
        struct progress progress =
            move(transfer, payload, start, transfer->is_repeated ? length : full_count);
        if (start + progress.moved <= moved)
            break;
        moved = start + progress.moved;
        if (progress.is_last)
            break;
        if (progress.moved == progress.asked) {
            transfer->retry.has_timed_out = transfer->is_output_full = false;
            continue;
        }
        transfer->is_output_full = transfer->rule->layout != FG_TRANSFER_LENGTH;
        if (transfer->retry.has_timed_out ||
            (transfer->never_waits && !fg_stop_was_cut_short(transfer->stop)) ||
            (transfer->socket != FG_SOCKET_MESSAGES && fg_socket_is_at_mark(&transfer->file)))
            break;
    }
    return moved;
}

static uint64_t complete_message(struct fg_transfer *transfer, struct header *header,
                                 uint64_t moved)
{
    AUTO_IOVECS struct iovecs iovecs = iovecs_of(transfer->stop, header);
    return complete_payload(transfer, &(struct payload){iovecs.length, iovecs, header}, moved);
}

/* For all calls but sendmmsg and recvmmsg. */
static void complete_single(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    const uint64_t *length = &transfer->call.arguments[transfer->rule->length_argument];
    uint64_t moved = (uint64_t)stop->tracee.result;
    struct header header;
    if (transfer->rule->layout == FG_TRANSFER_IOVECS) {
        AUTO_IOVECS struct iovecs iovecs = iovecs_read(stop, length[-1], *length);
        moved = complete_payload(transfer, &(struct payload){iovecs.length, iovecs}, moved);
    } else if (transfer->rule->layout != FG_TRANSFER_MSGHDR) {
        moved = complete_payload(transfer, &(struct payload){*length}, moved);
    } else if (header_read(stop, *length, false, &header)) {
        moved = complete_message(transfer, &header, moved);
    }
    stop->tracee.result = (long)moved;
}

/* One struct mmsghdr, and its buffers. */
struct entry {
    struct header header;
    struct iovecs iovecs;
};

static uint64_t address_of(const struct fg_transfer *transfer, uint64_t index)
{
    return transfer->call.arguments[1] + index * WORD_COUNT * transfer->call.word_size;
}

static void entry_deinit(struct entry *entry)
{
    iovecs_deinit(&entry->iovecs);
}
#define AUTO_ENTRY FG_CLEANUP(entry_deinit)

static struct entry entry_read(const struct fg_transfer *transfer, uint64_t index)
{
    struct entry entry = {0};
    if (header_read(transfer->stop, address_of(transfer, index), true, &entry.header))
        entry.iovecs = iovecs_of(transfer->stop, &entry.header);
    return entry;
}

/* With a signal pending, recvmmsg on a stream leaves a message unfinished, and still starts the
 * next if more data has come. This moves those bytes to where MSG_WAITALL would have put them, and
 * returns the new number of messages. */
static uint64_t close_gaps(struct fg_transfer *transfer, uint64_t first, uint64_t count)
{
    struct fg_stop *stop = transfer->stop;
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    uint64_t start = count; /* the first that is unfinished */
    for (uint64_t index = first; index < count; index++) {
        AUTO_ENTRY struct entry entry = entry_read(transfer, index);
        const uint64_t *words = entry.header.words;
        if (start == count && (words[WORD_LEN] == entry.iovecs.length || index == count - 1))
            continue;
        start = FG_MIN(start, index);
        FG_ARRAY_RESERVE(&bytes, bytes.count + words[WORD_LEN]);
        if (words[WORD_LEN] == 0 || words[WORD_CONTROLLEN] != 0 || words[WORD_FLAGS] & MSG_CTRUNC ||
            !iovecs_copy(stop->tid, &entry.iovecs, false, bytes.items + bytes.count,
                         words[WORD_LEN]))
            return count;
        bytes.count += words[WORD_LEN];
    }
    for (size_t done = 0; done < bytes.count && start < count; start++) {
        AUTO_ENTRY struct entry entry = entry_read(transfer, start);
        size_t size = FG_MIN(entry.iovecs.length, bytes.count - done);
        iovecs_copy(stop->tid, &entry.iovecs, true, bytes.items + done, size);
        header_set(stop, &entry.header, WORD_LEN, size);
        done += size;
    }
    return start;
}

/* Returns whether the message is whole. */
static bool complete_entry(struct fg_transfer *transfer, uint64_t index)
{
    AUTO_ENTRY struct entry entry = entry_read(transfer, index);
    uint64_t before = entry.header.words[WORD_LEN];
    uint64_t moved = before > 0 ? complete_message(transfer, &entry.header, before) : 0;
    if (moved > before)
        header_set(transfer->stop, &entry.header, WORD_LEN, moved);
    return moved == entry.iovecs.length;
}

/* recvmmsg counts its own time limit down, and ends when that has reached zero. */
static bool is_out_of_time(const struct fg_transfer *transfer)
{
    uint64_t address = transfer->call.arguments[TIME_LIMIT_ARGUMENT];
    uint64_t time[2];
    return address != 0 &&
           fg_read_words(transfer->stop->tid, address, transfer->call.time_size, time, 2) &&
           time[0] == 0 && time[1] == 0;
}

/* A stop can end sendmmsg or recvmmsg between two messages or within one. This also updates each
 * message's msg_len. */
static void complete_mmsg(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    bool is_receiving = transfer->call.name == FG_SYS_RECVMMSG;
    uint64_t count = (uint32_t)transfer->call.arguments[2];
    count = is_receiving ? count : FG_MIN(count, IOV_MAX);
    bool is_one_enough = is_receiving && transfer->flags & MSG_WAITFORONE;
    uint64_t done = (uint64_t)stop->tracee.result;
    if ((is_one_enough && done > 1) || transfer->flags & MSG_ERRQUEUE ||
        !fg_transfer_is_blocking(transfer))
        return;
    bool may_have_gaps = is_receiving && transfer->flags & MSG_WAITALL &&
                         !(transfer->flags & (MSG_PEEK | MSG_TRUNC)) &&
                         transfer->retry.timeout == 0 &&
                         fg_socket_kind(&transfer->file) != FG_SOCKET_MESSAGES;
    transfer->discards_signal = !is_receiving;
    for (uint64_t first = 0; first < done;) {
        if (may_have_gaps)
            done = close_gaps(transfer, first, done);
        bool is_whole = complete_entry(transfer, done - 1);
        if (done == count || is_one_enough || transfer->error != 0 ||
            transfer->retry.has_timed_out || (is_receiving ? is_out_of_time(transfer) : !is_whole))
            break;
        struct fg_syscall rest = transfer->call;
        rest.arguments[1] = address_of(transfer, done);
        rest.arguments[2] = count - done;
        transfer->retry.wait_start = transfer->retry.end_time = fg_now();
        transfer->retry.is_cumulative = false;
        first = done;
        done += fg_transfer_call(transfer, &rest);
        if (transfer->retry.has_timed_out)
            break;
    }
    stop->tracee.result = (long)done;
}

struct fg_socket_error fg_transfer_complete(struct fg_stop *stop)
{
    struct fg_transfer transfer;
    if (!fg_transfer_init(&transfer, stop))
        return (struct fg_socket_error){0};
    if (transfer.rule->layout == FG_TRANSFER_MMSGHDRS)
        complete_mmsg(&transfer);
    else
        complete_single(&transfer);
    return fg_transfer_finish(&transfer);
}
