/* Completes a stack that is deeper than its copy, from snapshots of the same thread's stack: reads
 * of the live process, made a moment later, and a sample that was whole.
 *
 * A snapshot matches a sample if the walk, resumed in it, reaches the root; and if the outermost
 * four return addresses of the copy are in the same places there, or else the next frame is a
 * direct call to the copy's last function. A match is no proof, so several snapshots of each thread
 * are kept. If equally good ones show different callers, the stack stays truncated; but until both
 * callers have been seen, the wrong one may be chosen. */
#include "fg/unwind/stitch.h"

#include "code_analysis.h"
#include "fg/base/clock.h"
#include "walk.h"

#define MAX_SNAPSHOTS 6                /* of one thread */
#define MAX_BYTES ((size_t)128 << 20)  /* in all snapshots; then they are forgotten */
#define FIRST_READ ((size_t)256 << 10) /* doubled while the stack goes on */
#define MAX_READ ((size_t)16 << 20)    /* twice the usual limit of a stack */
#define AGREEING_FRAMES 4
#define COMPARED_BYTES 4096

/* After a read, the next waits this long for each FIRST_READ bytes, which bounds their cost. */
#define READ_PAUSE (FG_SECOND / 1000)

/* A growing stack makes each snapshot useless at once, so a sample that none matches may read
 * without waiting, until the pauses that were skipped add up to this. */
#define READ_CREDIT (FG_SECOND / 2)

/* A snapshot this much older than a sample ranks below a newer one. */
#define SNAPSHOT_LIFETIME (FG_SECOND / 2)

/* The parts of a snapshot's score. The highest sum wins. */
enum {
    SCORE_FRAMES = 1,
    SCORE_BYTES = 1, /* the data between the return addresses is the same too */
    SCORE_RECENT = 2,
};

struct snapshot {
    uint64_t time;
    uint64_t start;
    unsigned char *bytes;
    size_t size;

    /* Against the latest sample. */
    int score; /* 0 if it does not match */
    struct fg_frames callers;
};

struct thread {
    pid_t pid;
    bool is_readable;
    uint64_t next_read;
    uint64_t pauses_end; /* when the pauses so far would end if none had been skipped */
    size_t read_size;
    struct snapshot whole_sample;
    struct snapshot live[MAX_SNAPSHOTS];
};

struct fg_stitcher {
    struct fg_unwinder *unwinder;
    struct fg_map threads; /* that have had a sample cut short, by tid */
    size_t size;           /* of all that they hold */
};

struct fg_stitcher *fg_stitcher_create(struct fg_unwinder *unwinder)
{
    struct fg_stitcher *stitcher = FG_NEW(struct fg_stitcher);
    stitcher->unwinder = unwinder;
    return stitcher;
}

static void clear_snapshot(struct fg_stitcher *stitcher, struct snapshot *snapshot)
{
    stitcher->size -= snapshot->size;
    free(snapshot->bytes);
    FG_ARRAY_FREE(&snapshot->callers);
    *snapshot = (struct snapshot){0};
}

static void free_thread(struct fg_stitcher *stitcher, struct thread *thread)
{
    clear_snapshot(stitcher, &thread->whole_sample);
    for (size_t index = 0; index < MAX_SNAPSHOTS; index++)
        clear_snapshot(stitcher, &thread->live[index]);
    stitcher->size -= sizeof(*thread);
    free(thread);
}

static void forget_threads(struct fg_stitcher *stitcher)
{
    for (size_t index = 0; index < stitcher->threads.entries.count; index++)
        free_thread(stitcher, stitcher->threads.entries.items[index].pointer);
    fg_map_deinit(&stitcher->threads);
}

void fg_stitcher_destroy(struct fg_stitcher *stitcher)
{
    if (!stitcher)
        return;
    forget_threads(stitcher);
    free(stitcher);
}

static struct thread *thread_of(struct fg_stitcher *stitcher, const struct fg_event *event)
{
    if (stitcher->size > MAX_BYTES)
        forget_threads(stitcher);
    struct fg_map_entry *entry = fg_map_put(&stitcher->threads, (uint64_t)event->tid);
    struct thread *thread = entry->pointer;
    if (thread && thread->pid == event->pid)
        return thread;
    if (thread)
        free_thread(stitcher, thread);
    thread = entry->pointer = FG_NEW(struct thread);
    thread->pid = event->pid;
    thread->read_size = FIRST_READ;
    stitcher->size += sizeof(*thread);
    return thread;
}

void fg_stitcher_remember(struct fg_stitcher *stitcher, const struct fg_event *event)
{
    const struct fg_sample *sample = &event->sample;
    struct thread *thread = fg_map_pointer(&stitcher->threads, (uint64_t)event->tid);
    if (!thread || thread->pid != event->pid || sample->stack_size == 0)
        return;
    struct snapshot *snapshot = &thread->whole_sample;
    clear_snapshot(stitcher, snapshot);
    snapshot->time = event->time;
    snapshot->start = sample->registers.values[FG_SP];
    snapshot->size = sample->stack_size;
    snapshot->bytes = memcpy(fg_allocate(snapshot->size, 1), sample->stack, snapshot->size);
    stitcher->size += snapshot->size;
}

/* Whether the snapshot and the walk's copy both hold these bytes, and they are equal. */
static bool has_same_bytes(const struct snapshot *snapshot, const struct fg_unwind_cursor *cursor,
                           uint64_t address, size_t size)
{
    uint64_t in_snapshot = address - snapshot->start;
    uint64_t in_copy = address - cursor->stack.start;
    return in_snapshot < snapshot->size && snapshot->size - in_snapshot >= size &&
           in_copy < cursor->stack.size && cursor->stack.size - in_copy >= size &&
           memcmp(snapshot->bytes + in_snapshot, cursor->stack.bytes + in_copy, size) == 0;
}

/* The inner frames have moved on since the sample, so only the outermost must agree. */
static bool has_same_frames(const struct fg_unwinder *unwinder, const struct snapshot *snapshot,
                            size_t frame_count)
{
    size_t wanted = FG_MIN(frame_count - 1, AGREEING_FRAMES);
    for (size_t index = frame_count - wanted; index < frame_count; index++) {
        uint64_t slot = unwinder->stack_pointers.items[index] - FG_WORD;
        if (!has_same_bytes(snapshot, &unwinder->cursor, slot, FG_WORD))
            return false;
    }
    return wanted > 0;
}

static bool has_same_data(const struct fg_unwind_cursor *cursor, const struct snapshot *snapshot)
{
    size_t size = FG_MIN(cursor->stack.size, COMPARED_BYTES);
    return size > 0 &&
           has_same_bytes(snapshot, cursor, cursor->stack.start + cursor->stack.size - size, size);
}

/* Sets the snapshot's score and callers. Those start with the sample's last frame. */
static enum fg_unwind_stop try_snapshot(struct fg_unwinder *unwinder, struct snapshot *snapshot,
                                        const struct fg_frames *frames, uint64_t time)
{
    snapshot->score = 0;
    snapshot->callers.count = 0;
    if (snapshot->size == 0)
        return FG_UNWIND_NO_INFORMATION;

    /* Nothing below the stack pointer may be read: an epilogue has restored what was there. */
    struct fg_unwind_cursor cursor = unwinder->cursor;
    cursor.stack.start = FG_MAX(cursor.registers.values[FG_SP], snapshot->start);
    uint64_t skipped = cursor.stack.start - snapshot->start;
    if (skipped >= snapshot->size)
        return FG_UNWIND_NO_INFORMATION;
    cursor.stack.bytes = snapshot->bytes + skipped;
    cursor.stack.size = snapshot->size - skipped;
    enum fg_unwind_stop stop = fg_unwind_from(unwinder, &cursor, &snapshot->callers);
    unwinder->stack_pointers.count = frames->count;
    if (stop != FG_UNWIND_COMPLETE || snapshot->callers.count < 2)
        return stop;

    /* Where the copy ends within one large frame, that frame may be all that the two share. */
    if (has_same_frames(unwinder, snapshot, frames->count) ||
        fg_calls_directly(snapshot->callers.items[1], FG_ARRAY_LAST(frames))) {
        snapshot->score = SCORE_FRAMES +
                          (has_same_data(&unwinder->cursor, snapshot) ? SCORE_BYTES : 0) +
                          (snapshot->time + SNAPSHOT_LIFETIME >= time ? SCORE_RECENT : 0);
    }
    return stop;
}

static bool is_same_function(struct fg_frame a, struct fg_frame b)
{
    uint64_t start_a;
    uint64_t start_b;
    if (a.module != b.module || a.address == b.address)
        return a.module == b.module;
    return a.module && fg_module_function_start(a.module, a.address, &start_a) &&
           fg_module_function_start(b.module, b.address, &start_b) && start_a == start_b;
}

static bool have_same_callers(const struct snapshot *a, const struct snapshot *b)
{
    if (a->callers.count != b->callers.count)
        return false;
    for (size_t index = 0; index < a->callers.count; index++)
        if (!is_same_function(a->callers.items[index], b->callers.items[index]))
            return false;
    return true;
}

/* A new snapshot takes the place of one that shows the same callers, or else of the oldest. */
static struct snapshot *place_for(struct thread *thread, const struct snapshot *snapshot)
{
    struct snapshot *oldest = &thread->live[0];
    for (size_t index = 0; index < MAX_SNAPSHOTS; index++) {
        struct snapshot *kept = &thread->live[index];
        if (snapshot->score > 0 && kept->score > 0 && kept->score <= snapshot->score &&
            have_same_callers(kept, snapshot))
            return kept;
        if (kept->time < oldest->time)
            oldest = kept;
    }
    return oldest;
}

static void read_live(struct fg_stitcher *stitcher, struct thread *thread,
                      const struct fg_event *event, uint64_t now, const struct fg_frames *frames)
{
    struct fg_unwinder *unwinder = stitcher->unwinder;
    struct snapshot snapshot = {.time = now, .start = unwinder->cursor.stack.start};
    for (;; thread->read_size *= 2) {
        free(snapshot.bytes);
        snapshot.bytes = fg_reallocate(NULL, thread->read_size, 1);
        snapshot.size = unwinder->read_memory(unwinder->reader_context, event->tid, snapshot.start,
                                              snapshot.bytes, thread->read_size);
        bool goes_on =
            try_snapshot(unwinder, &snapshot, frames, event->time) == FG_UNWIND_COPY_EXHAUSTED ||
            unwinder->cursor.registers.values[FG_SP] - snapshot.start >= snapshot.size;
        if (!goes_on || snapshot.size < thread->read_size || thread->read_size >= MAX_READ)
            break;
    }
    stitcher->size += snapshot.size;
    thread->is_readable = snapshot.size > 0;
    uint64_t pause = READ_PAUSE * (1 + snapshot.size / FIRST_READ);
    thread->next_read = now + pause;
    thread->pauses_end = FG_MAX(thread->pauses_end, now) + pause;
    if (!thread->is_readable) {
        clear_snapshot(stitcher, &snapshot);
        return;
    }
    snapshot.bytes = fg_reallocate(snapshot.bytes, snapshot.size, 1);
    struct snapshot *place = place_for(thread, &snapshot);
    clear_snapshot(stitcher, place);
    *place = snapshot;
}

static enum fg_stitch_result join_best(const struct thread *thread, struct fg_frames *frames)
{
    const struct snapshot *best = &thread->whole_sample;
    bool is_ambiguous = false;
    for (size_t index = 0; index < MAX_SNAPSHOTS; index++) {
        const struct snapshot *snapshot = &thread->live[index];
        if (snapshot->score > best->score) {
            best = snapshot;
            is_ambiguous = false;
        } else if (snapshot->score > 0 && snapshot->score == best->score) {
            is_ambiguous |= !have_same_callers(snapshot, best);
        }
    }
    if (best->score == 0)
        return thread->is_readable ? FG_STITCH_CHANGED : FG_STITCH_UNSEEN;
    if (is_ambiguous)
        return FG_STITCH_AMBIGUOUS;
    for (size_t index = 1; index < best->callers.count; index++)
        FG_ARRAY_PUSH(frames, best->callers.items[index]);
    return FG_STITCH_JOINED;
}

enum fg_stitch_result fg_stitch(struct fg_stitcher *stitcher, const struct fg_event *event,
                                uint64_t now, struct fg_frames *frames)
{
    struct fg_unwinder *unwinder = stitcher->unwinder;
    struct thread *thread = thread_of(stitcher, event);
    try_snapshot(unwinder, &thread->whole_sample, frames, event->time);
    bool has_match = thread->whole_sample.score > 0;
    for (size_t index = 0; index < MAX_SNAPSHOTS; index++) {
        try_snapshot(unwinder, &thread->live[index], frames, event->time);
        has_match |= thread->live[index].score > 0;
    }
    bool has_credit = thread->pauses_end < now + READ_CREDIT;
    if (unwinder->read_memory && !event->is_unverified &&
        (now >= thread->next_read || (!has_match && has_credit)))
        read_live(stitcher, thread, event, now, frames);
    return join_best(thread, frames);
}
