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

static bool claim_from(const struct fg_shelf *shelf, pid_t tid, struct draft *draft)
{
    for (uint32_t slot = shelf->first_slot; slot < shelf->first_slot + shelf->slot_count; slot++) {
        _Atomic int32_t *state = &agent.channel->states[slot];
        int32_t expected = FG_SLOT_FREE;
        if (atomic_load_explicit(state, memory_order_relaxed) == FG_SLOT_FREE &&
            atomic_compare_exchange_strong(state, &expected, tid)) {
            struct fg_note *note = fg_channel_note(agent.channel, shelf, slot);
            *draft = (struct draft){note, note + 1, shelf->slot_size - sizeof(*note), slot};
            return true;
        }
    }
    return false;
}

static bool claim(size_t size, bool takes_less, pid_t tid, struct draft *draft)
{
    int fitting = 0;
    while (fitting < FG_SHELF_COUNT && fg_shelves[fitting].slot_size < size)
        fitting++;
    for (int shelf = fitting; shelf < FG_SHELF_COUNT; shelf++)
        if (claim_from(&fg_shelves[shelf], tid, draft))
            return true;
    /* The smallest slots hold no stack to speak of, and are kept for the notes that name code. */
    for (int shelf = fitting - 1; takes_less && shelf > 0; shelf--)
        if (claim_from(&fg_shelves[shelf], tid, draft))
            return true;
    return false;
}

bool note_begin(enum fg_note_kind kind, size_t wanted, struct draft *draft)
{
    pid_t tid = (pid_t)KERNEL(SYS_gettid, 0);
    if (!claim(sizeof(struct fg_note) + wanted, kind == FG_NOTE_SAMPLE, tid, draft)) {
        if (kind != FG_NOTE_SAMPLE)
            atomic_fetch_add(&agent.channel->lost_changes, 1);
        return false;
    }
    struct fg_note *note = draft->note;
    note->kind = kind;
    note->pid = agent.pid;
    note->tid = tid;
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
    draft->note->sequence = atomic_fetch_add(&agent.channel->sequence, 1);
    atomic_store(&agent.channel->states[draft->slot], FG_SLOT_READY);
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
