#include "throttle.h"

#include "fg/base/clock.h"

/* About what the reader needs for a full queue, so it is not left idle. Loads halve in this time.
 */
#define PAUSE (250 * FG_MILLISECOND)

#define HEAVY_BYTES (8 * FG_MIB)

/* What an event costs in the queue, besides its body. */
#define EVENT_BYTES FG_KIB

static void decay(struct fg_sender *sender, uint64_t now)
{
    uint64_t halvings = FG_MIN(now / PAUSE - sender->load_time / PAUSE, 63);
    sender->sample_load >>= halvings;
    sender->change_load >>= halvings;
    sender->load_time = now;
}

bool fg_throttle_allows(struct fg_throttle *throttle, struct fg_queue *queue,
                        struct fg_sender *sender, const struct fg_note *note, uint64_t now)
{
    decay(sender, now);
    /* Deep stacks must not cost a process the notes that name its code. */
    bool is_sample = note->kind == FG_NOTE_SAMPLE;
    uint64_t *load = is_sample ? &sender->sample_load : &sender->change_load;
    *load += EVENT_BYTES + note->body_size;
    if (*load < HEAVY_BYTES) {
        if (is_sample) {
            throttle->light_time = now;
            throttle->light_serial = sender->serial;
        }
        return true;
    }
    struct fg_queue_losses losses = fg_queue_losses(queue);
    if (losses.weight + losses.changes != throttle->queue_losses) {
        throttle->queue_losses = losses.weight + losses.changes;
        throttle->overflow_time = now;
    }
    bool is_alone =
        throttle->light_serial == sender->serial || now - throttle->light_time >= FG_SECOND;
    return is_alone || now - throttle->overflow_time >= PAUSE;
}
