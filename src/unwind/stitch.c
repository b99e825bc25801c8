/* A view is a thread's stack memory at one moment. It fits a sample if it has the sample's
 * outermost return addresses in the same places, and if the walk, resumed in it, reaches the root.
 * Several views of each thread are kept, so that callers which take turns are noticed and not
 * guessed. */
#include "fg/unwind/stitch.h"

#include "bare.h"
#include "fg/base/clock.h"

#define MOST_VIEWS 6                    /* of one thread */
#define MOST_BYTES ((size_t)128 << 20)  /* in all views; then they are forgotten */
#define FIRST_READ ((size_t)256 << 10)  /* doubled while the stack goes on */
#define LONGEST_READ ((size_t)16 << 20) /* twice the usual limit of a stack */
#define AGREEING_FRAMES 4
#define COMPARED_BYTES 4096

/* After a read, the next waits this long for each FIRST_READ bytes, which bounds their cost. */
#define READ_PAUSE (FG_SECOND / 1000)

/* A growing stack outruns each view at once, so samples that none fits may run up this debt of
 * pauses. */
#define READ_CREDIT (FG_SECOND / 2)

/* A view this much older than a sample no longer speaks against a newer one. */
#define VIEW_LIFETIME (FG_SECOND / 2)

/* Better fits have higher sums. */
enum {
    FIT_FRAMES = 1,
    FIT_BYTES = 1, /* the data between the return addresses is the same too */
    FIT_RECENT = 2,
};

struct view {
    uint64_t time;
    uint64_t start;
    unsigned char *bytes;
    size_t size;

    /* Against the latest sample. */
    int fit; /* 0 is none */
    struct fg_frames callers;
};

struct thread {
    pid_t pid;
    bool is_readable;
    uint64_t next_read;
    uint64_t paid_until; /* the end of all the pauses so far, laid end to end */
    size_t read_size;
    struct view whole_sample;
    struct view live[MOST_VIEWS];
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

static void clear_view(struct fg_stitcher *stitcher, struct view *view)
{
    stitcher->size -= view->size;
    free(view->bytes);
    FG_ARRAY_FREE(&view->callers);
    *view = (struct view){0};
}

static void free_thread(struct fg_stitcher *stitcher, struct thread *thread)
{
    clear_view(stitcher, &thread->whole_sample);
    for (size_t index = 0; index < MOST_VIEWS; index++)
        clear_view(stitcher, &thread->live[index]);
    stitcher->size -= sizeof(*thread);
    free(thread);
}

static void forget_threads(struct fg_stitcher *stitcher)
{
    for (size_t index = 0; index < stitcher->threads.entries.count; index++)
        free_thread(stitcher, stitcher->threads.entries.items[index].pointer);
    fg_map_deinit(&stitcher->threads);
    stitcher->threads = (struct fg_map){0};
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
    if (stitcher->size > MOST_BYTES)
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
    struct view *view = &thread->whole_sample;
    clear_view(stitcher, view);
    view->time = event->time;
    view->start = sample->registers.values[FG_SP];
    view->size = sample->stack_size;
    view->bytes = memcpy(fg_allocate(view->size, 1), sample->stack, view->size);
    stitcher->size += view->size;
}

/* Whether the view and the walk's copy both hold these bytes, and hold them alike. */
static bool has_same_bytes(const struct view *view, const struct fg_walk *walk, uint64_t address,
                           size_t size)
{
    uint64_t in_view = address - view->start;
    uint64_t in_copy = address - walk->stack_start;
    return in_view < view->size && view->size - in_view >= size && in_copy < walk->stack_size &&
           walk->stack_size - in_copy >= size &&
           memcmp(view->bytes + in_view, walk->stack + in_copy, size) == 0;
}

/* The inner frames have moved on since the sample, so only the outermost are asked to agree. */
static bool has_same_frames(const struct fg_unwinder *unwinder, const struct view *view,
                            size_t frame_count)
{
    size_t wanted = FG_MIN(frame_count - 1, AGREEING_FRAMES);
    for (size_t index = frame_count - wanted; index < frame_count; index++) {
        uint64_t slot = unwinder->stack_pointers.items[index] - FG_WORD;
        if (!has_same_bytes(view, &unwinder->walk, slot, FG_WORD))
            return false;
    }
    return wanted > 0;
}

static bool has_same_data(const struct fg_walk *walk, const struct view *view)
{
    size_t size = FG_MIN(walk->stack_size, COMPARED_BYTES);
    return size > 0 &&
           has_same_bytes(view, walk, walk->stack_start + walk->stack_size - size, size);
}

/* Sets the view's fit and callers. Those start with the sample's last frame. */
static enum fg_unwind_stop try_view(struct fg_unwinder *unwinder, struct view *view,
                                    const struct fg_frames *frames, uint64_t time)
{
    view->fit = 0;
    view->callers.count = 0;
    if (view->size == 0)
        return FG_UNWIND_NO_INFORMATION;

    /* Nothing below the stack pointer may be read: an epilogue has restored what was there. */
    struct fg_walk walk = unwinder->walk;
    walk.stack_start = FG_MAX(walk.registers.values[FG_SP], view->start);
    uint64_t skipped = walk.stack_start - view->start;
    if (skipped >= view->size)
        return FG_UNWIND_NO_INFORMATION;
    walk.stack = view->bytes + skipped;
    walk.stack_size = view->size - skipped;
    enum fg_unwind_stop stop = fg_unwind_from(unwinder, &walk, &view->callers);
    unwinder->stack_pointers.count = frames->count;
    if (stop != FG_UNWIND_COMPLETE || view->callers.count < 2)
        return stop;

    /* Where the copy ends within one large frame, that frame may be all that the two share. */
    if (has_same_frames(unwinder, view, frames->count) ||
        fg_calls_directly(view->callers.items[1], FG_ARRAY_LAST(frames))) {
        view->fit = FIT_FRAMES + (has_same_data(&unwinder->walk, view) ? FIT_BYTES : 0) +
                    (view->time + VIEW_LIFETIME >= time ? FIT_RECENT : 0);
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

static bool have_same_callers(const struct view *a, const struct view *b)
{
    if (a->callers.count != b->callers.count)
        return false;
    for (size_t index = 0; index < a->callers.count; index++)
        if (!is_same_function(a->callers.items[index], b->callers.items[index]))
            return false;
    return true;
}

/* A new view takes the place of one that says the same, or else of the oldest. */
static struct view *place_for(struct thread *thread, const struct view *view)
{
    struct view *oldest = &thread->live[0];
    for (size_t index = 0; index < MOST_VIEWS; index++) {
        struct view *kept = &thread->live[index];
        if (view->fit > 0 && kept->fit > 0 && kept->fit <= view->fit &&
            have_same_callers(kept, view))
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
    struct view view = {.time = now, .start = unwinder->walk.stack_start};
    for (;; thread->read_size *= 2) {
        free(view.bytes);
        view.bytes = fg_reallocate(NULL, thread->read_size, 1);
        view.size = unwinder->read_memory(unwinder->reader_context, event->tid, view.start,
                                          view.bytes, thread->read_size);
        bool goes_on = try_view(unwinder, &view, frames, event->time) == FG_UNWIND_COPY_EXHAUSTED ||
                       unwinder->walk.registers.values[FG_SP] - view.start >= view.size;
        if (!goes_on || view.size < thread->read_size || thread->read_size >= LONGEST_READ)
            break;
    }
    stitcher->size += view.size;
    thread->is_readable = view.size > 0;
    uint64_t pause = READ_PAUSE * (1 + view.size / FIRST_READ);
    thread->next_read = now + pause;
    thread->paid_until = FG_MAX(thread->paid_until, now) + pause;
    if (!thread->is_readable) {
        clear_view(stitcher, &view);
        return;
    }
    view.bytes = fg_reallocate(view.bytes, view.size, 1);
    struct view *place = place_for(thread, &view);
    clear_view(stitcher, place);
    *place = view;
}

static enum fg_stitch_result join_best(const struct thread *thread, struct fg_frames *frames)
{
    const struct view *best = &thread->whole_sample;
    bool is_ambiguous = false;
    for (size_t index = 0; index < MOST_VIEWS; index++) {
        const struct view *view = &thread->live[index];
        if (view->fit > best->fit) {
            best = view;
            is_ambiguous = false;
        } else if (view->fit > 0 && view->fit == best->fit) {
            is_ambiguous |= !have_same_callers(view, best);
        }
    }
    if (best->fit == 0)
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
    try_view(unwinder, &thread->whole_sample, frames, event->time);
    bool has_fit = thread->whole_sample.fit > 0;
    for (size_t index = 0; index < MOST_VIEWS; index++) {
        try_view(unwinder, &thread->live[index], frames, event->time);
        has_fit |= thread->live[index].fit > 0;
    }
    bool has_credit = thread->paid_until < now + READ_CREDIT;
    if (unwinder->read_memory && !event->is_unverified &&
        (now >= thread->next_read || (!has_fit && has_credit)))
        read_live(stitcher, thread, event, now, frames);
    return join_best(thread, frames);
}
