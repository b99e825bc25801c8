/* Reads the agents' records from their channels, the memory that each process shares with us. */
#ifndef FG_SOURCE_TIMER_CHANNEL_READER_H
#define FG_SOURCE_TIMER_CHANNEL_READER_H

#include "fg/agent/channel.h"
#include "fg/base/array.h"
#include "fg/base/span.h"
#include "fg/event/mapped_file.h"

/* A process, from one fork or exec to the next, and the channel that it has sent us. */
struct fg_sender {
    struct fg_agent_channel *channel;
    size_t mapped_size;
    uint64_t serial;      /* of two with the same pid, the later has the greater */
    uint64_t active_time; /* the horizon of the last scan that found something */
    bool is_last_drain;

    /* From the kernel, so the process cannot forge them. */
    pid_t pid;
    struct fg_user user;
    bool has_our_rights;
    uint64_t start_time; /* of the process, once it is verified; else 0 */
    bool has_exited;     /* so its pid may have been reused */

    /* The bytes that it has sent lately, in samples and in other records. */
    uint64_t sample_load;
    uint64_t change_load;
    uint64_t load_time;

    unsigned listener; /* the socket that it connected to */
    uint64_t handshake_time;
};

/* `record` is a checked copy whose name ends in NUL. `body` lies in the shared memory: its length
 * is valid, but its bytes may change, so copy them before parsing. */
typedef void fg_record_handler(void *context, struct fg_sender *sender,
                               const struct fg_agent_record *record, struct fg_span body);

struct fg_ready_slot {
    uint64_t time;
    uint64_t sequence;
    struct fg_sender *sender;
    uint32_t size_class;
    uint32_t slot;
};

/* Zeroed is ready. */
struct fg_channel_reader {
    FG_ARRAY(struct fg_ready_slot) ready;
    uint64_t lost_weight;  /* running totals: no slot was free, or the writer died */
    uint64_t lost_changes; /* other records, and invalid ones */
    uint64_t forks;        /* that the parents have counted */
    bool is_busy;          /* over 1/8 of the slots of one size were in use; the caller clears it */
};

void fg_channel_reader_deinit(struct fg_channel_reader *reader);

#define FG_NO_HORIZON UINT64_MAX

/* Finds the sender's records from before the time `horizon`, and may move its mapping to reach
 * them. A later record waits, since the scan of its own channel or of its parent's may have gone
 * past an earlier one that it depends on. */
void fg_channel_reader_scan(struct fg_channel_reader *reader, struct fg_sender *sender,
                            uint64_t horizon);

/* Passes on what the scans found, in time order, and then erases and frees each slot. */
void fg_channel_reader_deliver(struct fg_channel_reader *reader, fg_record_handler *handle,
                               void *context);

/* Counts as lost the records that a process was writing when it exited. */
void fg_channel_reader_count_unfinished(struct fg_channel_reader *reader,
                                        const struct fg_sender *sender);

#endif
