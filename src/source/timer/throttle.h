/* All processes share the queue to the reader. When it overflows, those that filled it are refused
 * for a moment, so that the loss falls on them and not on the others. */
#ifndef FG_SOURCE_TIMER_THROTTLE_H
#define FG_SOURCE_TIMER_THROTTLE_H

#include "fg/event/queue.h"
#include "sender.h"

/* Zeroed is ready. */
struct fg_throttle {
    uint64_t queue_losses;  /* when they were last asked for */
    uint64_t overflow_time; /* when they were last seen to grow */
    uint64_t light_time;    /* of the last sample from a sender that sends little */
    uint64_t light_serial;  /* of that sender */
};

/* Charges the note to its sender, and says whether it may go on to the queue. */
bool fg_throttle_allows(struct fg_throttle *throttle, struct fg_queue *queue,
                        struct fg_sender *sender, const struct fg_note *note, uint64_t now);

#endif
