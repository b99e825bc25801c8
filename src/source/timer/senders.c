#include "senders.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fg/base/clock.h"

/* Half of the mappings that the kernel allows a process by default. */
#define MOST_SENDERS 32768

/* With more processes than this, those that are idle are looked at only so often. Rounds are much
 * more frequent when waiting is recorded, and each look misses the cache. */
#define MANY_SENDERS 256
#define IDLE_TIME FG_SECOND
#define IDLE_INTERVAL (25 * FG_MILLISECOND)

static void close_channel(struct fg_channel *channel, size_t mapped_size)
{
    atomic_store(&channel->is_closed, true);
    munmap(channel, mapped_size);
}

static void destroy_sender(struct fg_sender *sender)
{
    close_channel(sender->channel, sender->mapped_size);
    free(sender);
}

void fg_senders_deinit(struct fg_senders *senders)
{
    for (size_t index = 0; index < senders->current.entries.count; index++)
        destroy_sender(senders->current.entries.items[index].pointer);
    for (size_t index = 0; index < senders->retired.count; index++)
        destroy_sender(senders->retired.items[index]);
    fg_map_deinit(&senders->current);
    FG_ARRAY_FREE(&senders->retired);
    fg_decoder_deinit(&senders->decoder);
}

static void make_current(struct fg_senders *senders, struct fg_sender *sender)
{
    struct fg_map_entry *entry = fg_map_put(&senders->current, (uint64_t)sender->pid);
    struct fg_sender *other = entry->pointer;
    /* The kernel keeps the connections of one socket in order, but not those of two. */
    if (other && other->listener != sender->listener &&
        other->greeting_time > sender->greeting_time) {
        sender->serial = other->serial - 1;
        FG_ARRAY_PUSH(&senders->retired, sender);
        return;
    }
    /* Leaves a number free for the case above. */
    sender->serial = senders->serial += 2;
    entry->pointer = sender;
    if (other)
        FG_ARRAY_PUSH(&senders->retired, other);
}

void fg_senders_admit(void *context, const struct fg_arrival *arrival)
{
    struct fg_senders *senders = context;
    const struct ucred *peer = &arrival->peer;
    senders->forks_heard += arrival->greeting.is_fork != 0;
    struct fg_sender sender = {
        .channel = arrival->channel,
        .mapped_size = FG_FIRST_MAPPING_SIZE,
        .pid = peer->pid,
        .user = {peer->uid, peer->gid},
        .has_our_rights =
            peer->uid == geteuid() && (peer->uid != 0 || arrival->has_privilege_proof),
        .listener = arrival->listener,
        .greeting_time = arrival->greeting.time,
    };
    /* A peer outside our pid namespace has no pid in it. */
    enum fg_kinship kinship = peer->pid > 0
                                  ? fg_trust_judge(&senders->tracker->trust, &sender, peer->pid)
                                  : FG_KIN_STRANGER;
    /* Asked second: if the peer is there now, it is the one that was judged. */
    sender.has_ended = peer->pid > 0 && fg_arrival_is_reaped(arrival);
    bool is_stranger = kinship == FG_KIN_STRANGER && !sender.has_ended;
    if (is_stranger || senders->current.entries.count >= MOST_SENDERS) {
        ++*(is_stranger ? &senders->tracker->trust.refused_notes : &senders->refused_channels);
        close_channel(sender.channel, sender.mapped_size);
        return;
    }
    struct fg_sender *kept = FG_NEW(struct fg_sender);
    *kept = sender;
    make_current(senders, kept);
    senders->has_newcomers = true;
}

void fg_senders_sweep(struct fg_senders *senders)
{
    for (size_t index = 0; index < senders->current.entries.count; index++) {
        struct fg_sender *sender = senders->current.entries.items[index].pointer;
        sender->has_ended |= kill(sender->pid, 0) != 0 && errno == ESRCH;
    }
}

static void take_note(void *context, struct fg_sender *sender, const struct fg_note *note,
                      struct fg_span body)
{
    struct fg_senders *senders = context;
    struct fg_tracker *tracker = senders->tracker;
    if (fg_throttle_allows(&senders->throttle, tracker->queue, sender, note, tracker->now))
        fg_tracker_take(tracker, sender, note, body);
    else if (note->kind == FG_NOTE_SAMPLE)
        senders->decoder.lost_weight += note->sample.weight;
    else
        senders->decoder.lost_changes++;
}

/* Notes that were too new get one more round, and no more: somebody may still be writing. */
static void release_retired(struct fg_senders *senders)
{
    size_t kept = 0;
    for (size_t index = 0; index < senders->retired.count; index++) {
        struct fg_sender *sender = senders->retired.items[index];
        if (!sender->is_last_drain && atomic_load(&sender->channel->has_news)) {
            sender->is_last_drain = true;
            senders->retired.items[kept++] = sender;
            continue;
        }
        fg_decoder_count_unfinished(&senders->decoder, sender);
        if (sender->has_ended && !fg_map_find(&senders->current, (uint64_t)sender->pid))
            fg_tracker_mark_gone(senders->tracker, sender->pid);
        destroy_sender(sender);
    }
    senders->retired.count = kept;
}

void fg_senders_drain(struct fg_senders *senders, uint64_t horizon)
{
    struct fg_decoder *decoder = &senders->decoder;
    decoder->is_crowded = false;
    /* A newcomer's parent may have been idle until just before the fork. */
    bool skips_idle = senders->current.entries.count > MANY_SENDERS && !senders->has_newcomers &&
                      horizon - senders->full_scan_time < IDLE_INTERVAL;
    senders->has_newcomers = false;
    if (!skips_idle)
        senders->full_scan_time = horizon;
    for (size_t index = senders->current.entries.count; index-- > 0;) {
        struct fg_sender *sender = senders->current.entries.items[index].pointer;
        if (sender->has_ended) {
            fg_map_remove(&senders->current, (uint64_t)sender->pid);
            FG_ARRAY_PUSH(&senders->retired, sender);
        } else if (!skips_idle || horizon - sender->news_time < IDLE_TIME) {
            fg_decoder_scan(decoder, sender, horizon);
        }
    }
    for (size_t index = 0; index < senders->retired.count; index++) {
        struct fg_sender *sender = senders->retired.items[index];
        /* It may have been killed just before it would have set the flag. */
        atomic_store(&sender->channel->has_news, true);
        fg_decoder_scan(decoder, sender, horizon);
    }
    fg_decoder_deliver(decoder, take_note, senders);
    release_retired(senders);
}
