/* Keeps the current channel of each process, and drains them all into the translator. A channel is
 * retired when its process exits or sends a new one, and is unmapped after a last drain.
 *
 * All processes share one event queue. When it overflows, records from the processes that have
 * sent most are dropped for a moment, so that most of the loss is theirs. */
#include "senders.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fg/base/clock.h"

/* Half of the mappings that the kernel allows a process by default. */
#define MOST_SENDERS 32768

/* With more processes than this, those that are idle are scanned only so often. Rounds are much
 * more frequent when waiting is recorded, and each scan misses the cache. */
#define MANY_SENDERS 256
#define IDLE_TIME FG_SECOND
#define IDLE_INTERVAL (25 * FG_MILLISECOND)

/* About the time that the record loop takes to empty a full queue. Loads halve in this time. */
#define SHEDDING_TIME (250 * FG_MILLISECOND)

#define HEAVY_BYTES (8 * FG_MIB)

/* What an event costs in the queue, besides its body. */
#define EVENT_BYTES FG_KIB

static void close_channel(struct fg_agent_channel *channel, size_t mapped_size)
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
    fg_channel_reader_deinit(&senders->reader);
}

static void make_current(struct fg_senders *senders, struct fg_sender *sender)
{
    struct fg_map_entry *entry = fg_map_put(&senders->current, (uint64_t)sender->pid);
    struct fg_sender *other = entry->pointer;
    /* The kernel keeps the connections of one socket in order, but not those of two. */
    if (other && other->listener != sender->listener &&
        other->handshake_time > sender->handshake_time) {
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

void fg_senders_add(void *context, const struct fg_connection *connection)
{
    struct fg_senders *senders = context;
    const struct ucred *peer = &connection->peer;
    senders->connected_forks += connection->handshake.is_fork != 0;
    struct fg_sender sender = {
        .channel = connection->channel,
        .mapped_size = FG_FIRST_MAPPING_SIZE,
        .pid = peer->pid,
        .user = {peer->uid, peer->gid},
        .has_our_rights =
            peer->uid == geteuid() && (peer->uid != 0 || connection->has_privilege_proof),
        .listener = connection->listener,
        .handshake_time = connection->handshake.time,
    };
    /* A peer outside our pid namespace has no pid in it. */
    enum fg_ancestry ancestry =
        peer->pid > 0 ? fg_verify_thread(&senders->translator->verifier, &sender, peer->pid)
                      : FG_ANCESTRY_UNRELATED;
    /* Checked second: if the peer is alive now, it is the process that was verified. */
    sender.has_exited = peer->pid > 0 && fg_connection_peer_is_reaped(connection);
    bool is_unrelated = ancestry == FG_ANCESTRY_UNRELATED && !sender.has_exited;
    if (is_unrelated || senders->current.entries.count >= MOST_SENDERS) {
        ++*(is_unrelated ? &senders->translator->verifier.refused_records
                         : &senders->refused_channels);
        close_channel(sender.channel, sender.mapped_size);
        return;
    }
    struct fg_sender *kept = FG_NEW(struct fg_sender);
    *kept = sender;
    make_current(senders, kept);
    senders->has_new_senders = true;
}

void fg_senders_request_stack(struct fg_senders *senders, struct fg_stack_request request)
{
    struct fg_sender *sender = fg_map_pointer(&senders->current, (uint64_t)request.pid);
    if (!sender)
        return;
    struct fg_agent_channel *channel = sender->channel;
    uint64_t now = fg_now();
    uint64_t earlier = now < channel->wanted_until ? channel->wanted_stack : 0;
    channel->wanted_stack = FG_MAX(earlier, request.size);
    channel->wanted_until = now + FG_STACK_REQUEST_TIME;
}

void fg_senders_pass_on_plans(struct fg_senders *senders, const struct fg_plans *plans)
{
    /* The serial of every real plan is odd. */
    static const struct fg_language_plan no_plan = {FG_LANGUAGE_NONE, 2};
    unsigned generation = fg_plans_generation(plans);
    if (generation == senders->plan_generation)
        return;
    senders->plan_generation = generation;
    for (size_t index = 0; index < senders->current.entries.count; index++) {
        const struct fg_sender *sender = senders->current.entries.items[index].pointer;
        const struct fg_language_plan *plan = fg_plans_find(plans, sender->pid);
        if (!plan && sender->channel->plan_serial != 0)
            plan = &no_plan;
        if (!plan || sender->channel->plan_serial == plan->serial)
            continue;
        sender->channel->plan = *plan;
        sender->channel->plan_serial = plan->serial;
    }
}

void fg_senders_sweep(struct fg_senders *senders)
{
    for (size_t index = 0; index < senders->current.entries.count; index++) {
        struct fg_sender *sender = senders->current.entries.items[index].pointer;
        sender->has_exited |= kill(sender->pid, 0) != 0 && errno == ESRCH;
    }
}

static void decay(struct fg_sender *sender, uint64_t now)
{
    uint64_t halvings = FG_MIN(now / SHEDDING_TIME - sender->load_time / SHEDDING_TIME, 63);
    sender->sample_load >>= halvings;
    sender->change_load >>= halvings;
    sender->load_time = now;
}

bool fg_load_shedder_allows(struct fg_load_shedder *shedder, struct fg_queue *queue,
                            struct fg_sender *sender, const struct fg_agent_record *record,
                            uint64_t now)
{
    decay(sender, now);
    /* Deep stacks must not cost a process the records that report its mappings. */
    bool is_sample = record->kind == FG_AGENT_SAMPLE;
    uint64_t *load = is_sample ? &sender->sample_load : &sender->change_load;
    *load += EVENT_BYTES + record->body_size;
    if (*load < HEAVY_BYTES) {
        if (is_sample) {
            shedder->light_time = now;
            shedder->light_serial = sender->serial;
        }
        return true;
    }
    struct fg_queue_losses losses = fg_queue_losses(queue);
    if (losses.weight + losses.changes != shedder->queue_losses) {
        shedder->queue_losses = losses.weight + losses.changes;
        shedder->overflow_time = now;
    }
    bool is_alone =
        shedder->light_serial == sender->serial || now - shedder->light_time >= FG_SECOND;
    return is_alone || now - shedder->overflow_time >= SHEDDING_TIME;
}

static void handle_record(void *context, struct fg_sender *sender,
                          const struct fg_agent_record *record, struct fg_span body)
{
    struct fg_senders *senders = context;
    struct fg_translator *translator = senders->translator;
    if (fg_load_shedder_allows(&senders->shedder, translator->queue, sender, record,
                               translator->now))
        fg_translate(translator, sender, record, body);
    else if (record->kind == FG_AGENT_SAMPLE)
        senders->reader.lost_weight += record->sample.weight;
    else
        senders->reader.lost_changes++;
}

/* Records that were too new get one more round, and no more: somebody may still be writing. */
static void release_retired(struct fg_senders *senders)
{
    size_t kept = 0;
    for (size_t index = 0; index < senders->retired.count; index++) {
        struct fg_sender *sender = senders->retired.items[index];
        if (!sender->is_last_drain && atomic_load(&sender->channel->has_updates)) {
            sender->is_last_drain = true;
            senders->retired.items[kept++] = sender;
            continue;
        }
        fg_channel_reader_count_unfinished(&senders->reader, sender);
        if (sender->has_exited && !fg_map_find(&senders->current, (uint64_t)sender->pid))
            fg_translator_mark_exited(senders->translator, sender->pid);
        destroy_sender(sender);
    }
    senders->retired.count = kept;
}

void fg_senders_drain(struct fg_senders *senders, uint64_t horizon)
{
    struct fg_channel_reader *reader = &senders->reader;
    reader->is_busy = false;
    /* A new sender's parent may have been idle until just before the fork. */
    bool skips_idle = senders->current.entries.count > MANY_SENDERS && !senders->has_new_senders &&
                      horizon - senders->full_scan_time < IDLE_INTERVAL;
    senders->has_new_senders = false;
    if (!skips_idle)
        senders->full_scan_time = horizon;
    for (size_t index = senders->current.entries.count; index-- > 0;) {
        struct fg_sender *sender = senders->current.entries.items[index].pointer;
        if (sender->has_exited) {
            fg_map_remove(&senders->current, (uint64_t)sender->pid);
            FG_ARRAY_PUSH(&senders->retired, sender);
        } else if (!skips_idle || horizon - sender->active_time < IDLE_TIME) {
            fg_channel_reader_scan(reader, sender, horizon);
        }
    }
    for (size_t index = 0; index < senders->retired.count; index++) {
        struct fg_sender *sender = senders->retired.items[index];
        /* It may have been killed just before it would have set the flag. */
        atomic_store(&sender->channel->has_updates, true);
        fg_channel_reader_scan(reader, sender, horizon);
    }
    fg_channel_reader_deliver(reader, handle_record, senders);
    release_retired(senders);
}

void fg_senders_set_paused(struct fg_senders *senders, bool is_paused)
{
    for (size_t index = 0; index < senders->current.entries.count; index++) {
        const struct fg_sender *sender = senders->current.entries.items[index].pointer;
        atomic_store(&sender->channel->is_paused, is_paused);
    }
}
