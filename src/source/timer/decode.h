/* Reading the shared memory. The target can write anything there at any moment, so each field is
 * read once and checked. No system call is made. */
#ifndef FG_SOURCE_TIMER_DECODE_H
#define FG_SOURCE_TIMER_DECODE_H

#include <sys/types.h>

#include "fg/agent/channel.h"
#include "fg/base/array.h"
#include "fg/base/span.h"

/* `note` is a checked copy whose name ends in NUL. `body` lies in the shared memory: its length is
 * sound, but its bytes may change, so copy them before parsing. */
typedef void fg_note_taker(void *context, const struct fg_note *note, struct fg_span body);

struct fg_ready_slot {
    uint64_t sequence;
    uint32_t shelf;
    uint32_t slot;
};

/* Set `channel`, and zero the rest. */
struct fg_decoder {
    struct fg_channel *channel;
    FG_ARRAY(struct fg_ready_slot) ready;
    uint64_t lost_weight;  /* running totals: for want of a slot, or with their writer */
    uint64_t lost_changes; /* other notes, and those that made no sense */
    bool is_crowded;       /* the last drain found a good part of some shelf in use */
};

void fg_decoder_deinit(struct fg_decoder *decoder);

/* Hands over the notes that are ready, in the order in which they were sent, and frees them. */
void fg_decoder_drain(struct fg_decoder *decoder, fg_note_taker *take, void *context);

/* Frees each slot whose writer died before finishing it, and counts the loss. */
void fg_decoder_reclaim(struct fg_decoder *decoder, bool (*is_alive)(pid_t tid));

#endif
