/* Reading the channels. A process can write anything in its own at any moment, so each field is
 * read once and checked. */
#ifndef FG_SOURCE_TIMER_DECODE_H
#define FG_SOURCE_TIMER_DECODE_H

#include "fg/base/array.h"
#include "fg/base/span.h"
#include "sender.h"

/* `note` is a checked copy whose name ends in NUL. `body` lies in the shared memory: its length is
 * sound, but its bytes may change, so copy them before parsing. */
typedef void fg_note_taker(void *context, struct fg_sender *sender, const struct fg_note *note,
                           struct fg_span body);

struct fg_ready_slot {
    uint64_t time;
    uint64_t sequence;
    struct fg_sender *sender;
    uint32_t shelf;
    uint32_t slot;
};

/* Zeroed is ready. */
struct fg_decoder {
    FG_ARRAY(struct fg_ready_slot) ready;
    uint64_t lost_weight;  /* running totals: for want of a slot, or with their writer */
    uint64_t lost_changes; /* other notes, and those that made no sense */
    uint64_t forks;        /* that the parents have counted */
    bool is_crowded;       /* a scan found a good part of some shelf in use; the caller clears it */
};

void fg_decoder_deinit(struct fg_decoder *decoder);

#define FG_NO_HORIZON UINT64_MAX

/* Finds the sender's notes from before the time `horizon`, and may move its mapping to reach them.
 * A later note waits, since the scan of its own channel or of its parent's may have gone past an
 * earlier one that it depends on. */
void fg_decoder_scan(struct fg_decoder *decoder, struct fg_sender *sender, uint64_t horizon);

/* Hands over what the scans found, in the order of time, and then erases and frees each slot. */
void fg_decoder_deliver(struct fg_decoder *decoder, fg_note_taker *take, void *context);

/* Counts as lost the notes that a process which has ended was writing. */
void fg_decoder_count_unfinished(struct fg_decoder *decoder, const struct fg_sender *sender);

#endif
