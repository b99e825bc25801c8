/* Writing to the shared memory, with no lock. */
#include <string.h>
#include <sys/prctl.h>

#include "agent.h"

int64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    KERNEL(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool claim_from(const struct fg_shelf *shelf, struct fg_channel *channel,
                       struct draft *draft)
{
    for (uint32_t slot = shelf->first_slot; slot < shelf->first_slot + shelf->slot_count; slot++) {
        atomic_uchar *state = &channel->states[slot];
        unsigned char expected = FG_SLOT_FREE;
        if (atomic_load_explicit(state, memory_order_relaxed) == FG_SLOT_FREE &&
            atomic_compare_exchange_strong(state, &expected, FG_SLOT_WRITING)) {
            struct fg_note *note = fg_channel_note(channel, shelf, slot);
            *draft =
                (struct draft){note, note + 1, shelf->slot_size - sizeof(*note), channel, slot};
            return true;
        }
    }
    return false;
}

static bool claim(size_t size, bool takes_less, struct fg_channel *channel, struct draft *draft)
{
    int fitting = 0;
    while (fitting < FG_SHELF_COUNT && fg_shelves[fitting].slot_size < size)
        fitting++;
    for (int shelf = fitting; shelf < FG_SHELF_COUNT; shelf++)
        if (claim_from(&fg_shelves[shelf], channel, draft))
            return true;
    /* The smallest slots hold no stack to speak of, and are kept for the notes that name code. */
    for (int shelf = fitting - 1; takes_less && shelf > 0; shelf--)
        if (claim_from(&fg_shelves[shelf], channel, draft))
            return true;
    return false;
}

void note_count(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add(counter, amount);
    atomic_store(&own_channel()->has_news, true);
}

/* A child that a handler forked meanwhile would go on writing to a channel that it does not have.
 * A sample is taken with all signals blocked already. */
static uint64_t block_signals(enum fg_note_kind kind)
{
    uint64_t mask = UINT64_MAX;
    if (kind != FG_NOTE_SAMPLE)
        KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &mask, sizeof(mask));
    return mask;
}

static void restore_signals(uint64_t mask)
{
    if (mask != UINT64_MAX)
        KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

bool note_begin(enum fg_note_kind kind, size_t wanted, struct draft *draft)
{
    if (!own_channel())
        return false;
    uint64_t mask = block_signals(kind);
    struct fg_channel *channel = own_channel();
    if (!channel ||
        !claim(sizeof(struct fg_note) + wanted, kind == FG_NOTE_SAMPLE, channel, draft)) {
        if (channel && kind != FG_NOTE_SAMPLE)
            note_count(&channel->lost_changes, 1);
        restore_signals(mask);
        return false;
    }
    draft->signal_mask = mask;
    struct fg_note *note = draft->note;
    note->kind = kind;
    note->tid = (pid_t)KERNEL(SYS_gettid, 0);
    note->image = agent.image;
    note->cpu_time = 0;
    note->name[0] = '\0';
    KERNEL(SYS_prctl, PR_GET_NAME, note->name);
    return true;
}

void note_send(const struct draft *draft, size_t body_size)
{
    draft->note->body_size = (uint32_t)body_size;
    draft->note->time = (uint64_t)read_clock(CLOCK_MONOTONIC);
    draft->note->sequence = atomic_fetch_add(&draft->channel->sequence, 1);
    atomic_store(&draft->channel->states[draft->slot], FG_SLOT_READY);
    atomic_store(&draft->channel->has_news, true);
    restore_signals(draft->signal_mask);
}

void note_cancel(const struct draft *draft)
{
    atomic_store(&draft->channel->states[draft->slot], FG_SLOT_FREE);
    restore_signals(draft->signal_mask);
}

void note_escape(enum fg_obstacle obstacle, const char *program)
{
    size_t length = strlen(program);
    struct draft draft;
    if (!note_begin(FG_NOTE_ESCAPE, length, &draft))
        return;
    draft.note->obstacle = obstacle;
    memcpy(draft.body, program, length);
    note_send(&draft, length);
}
