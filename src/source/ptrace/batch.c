#include "batch.h"

#include <limits.h>
#include <sys/socket.h>

#include "fg/base/clock.h"
#include "fg/os/remote.h"
#include "remainder.h"

#define TIME_LIMIT_ARGUMENT 4

/* A message's header, and its buffers. */
struct entry {
    struct fg_header header;
    struct fg_vector vector;
};

static uint64_t address_of(const struct fg_transfer *transfer, uint64_t index)
{
    return transfer->call.arguments[1] + index * FG_HEADER_WORD_COUNT * transfer->call.word_size;
}

static void entry_deinit(struct entry *entry)
{
    fg_vector_deinit(&entry->vector);
}
#define AUTO_ENTRY FG_CLEANUP(entry_deinit)

static struct entry entry_read(const struct fg_transfer *transfer, uint64_t index)
{
    struct entry entry = {0};
    if (fg_header_read(transfer->stop, address_of(transfer, index), true, &entry.header))
        entry.vector = fg_vector_read(transfer->stop, entry.header.words[FG_HEADER_VECTOR],
                                      entry.header.words[FG_HEADER_VECTOR_COUNT]);
    return entry;
}

/* With a signal pending, recvmmsg leaves a message of a stream unfinished and still starts the next
 * if more has come. This moves those bytes to where MSG_WAITALL would have put them, and returns
 * how many messages they then take. */
static uint64_t close_gaps(struct fg_transfer *transfer, uint64_t first, uint64_t count)
{
    struct fg_stop *stop = transfer->stop;
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    uint64_t start = count; /* the first that is unfinished */
    for (uint64_t index = first; index < count; index++) {
        AUTO_ENTRY struct entry entry = entry_read(transfer, index);
        const uint64_t *words = entry.header.words;
        if (start == count && (words[FG_HEADER_MOVED] == entry.vector.length || index == count - 1))
            continue;
        start = FG_MIN(start, index);
        FG_ARRAY_RESERVE(&bytes, bytes.count + words[FG_HEADER_MOVED]);
        if (words[FG_HEADER_MOVED] == 0 || words[FG_HEADER_CONTROL_LENGTH] != 0 ||
            words[FG_HEADER_FLAGS] & MSG_CTRUNC ||
            !fg_vector_gather(stop->tid, &entry.vector, bytes.items + bytes.count,
                              words[FG_HEADER_MOVED]))
            return count;
        bytes.count += words[FG_HEADER_MOVED];
    }
    for (size_t done = 0; done < bytes.count && start < count; start++) {
        AUTO_ENTRY struct entry entry = entry_read(transfer, start);
        size_t size = FG_MIN(entry.vector.length, bytes.count - done);
        fg_vector_scatter(stop->tid, &entry.vector, bytes.items + done, size);
        fg_header_set(stop, &entry.header, FG_HEADER_MOVED, size);
        done += size;
    }
    return start;
}

/* Returns whether the message is whole. */
static bool complete_entry(struct fg_transfer *transfer, uint64_t index)
{
    AUTO_ENTRY struct entry entry = entry_read(transfer, index);
    uint64_t before = entry.header.words[FG_HEADER_MOVED];
    uint64_t moved = before > 0 ? fg_remainder_move_message(transfer, &entry.header, before) : 0;
    if (moved > before)
        fg_header_set(transfer->stop, &entry.header, FG_HEADER_MOVED, moved);
    return moved == entry.vector.length;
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

void fg_batch_complete(struct fg_transfer *transfer)
{
    struct fg_stop *stop = transfer->stop;
    bool is_receiving = transfer->call.name == FG_SYS_RECVMMSG;
    uint64_t count = (uint32_t)transfer->call.arguments[2];
    count = is_receiving ? count : FG_MIN(count, IOV_MAX);
    bool is_one_enough = is_receiving && transfer->flags & MSG_WAITFORONE;
    uint64_t done = (uint64_t)stop->machine.result;
    if ((is_one_enough && done > 1) || transfer->flags & MSG_ERRQUEUE ||
        !fg_transfer_waits(transfer))
        return;
    bool may_have_gaps = is_receiving && transfer->flags & MSG_WAITALL &&
                         !(transfer->flags & (MSG_PEEK | MSG_TRUNC)) &&
                         transfer->attempt.timeout == 0 &&
                         fg_socket_kind(&transfer->file) != FG_SOCKET_MESSAGES;
    transfer->hides_signal = !is_receiving;
    for (uint64_t first = 0; first < done;) {
        if (may_have_gaps)
            done = close_gaps(transfer, first, done);
        bool is_whole = complete_entry(transfer, done - 1);
        if (done == count || is_one_enough || transfer->attempt.error != 0 ||
            transfer->attempt.has_timed_out ||
            (is_receiving ? is_out_of_time(transfer) : !is_whole))
            break;
        struct fg_syscall rest = transfer->call;
        rest.arguments[1] = address_of(transfer, done);
        rest.arguments[2] = count - done;
        transfer->attempt.wait_start = transfer->attempt.end_time = fg_now();
        transfer->attempt.is_cumulative = false;
        first = done;
        done += fg_transfer_attempt(transfer, &rest);
        if (transfer->attempt.has_timed_out)
            break;
    }
    stop->machine.result = (long)done;
}
