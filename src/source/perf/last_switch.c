/* An event that samples a thread's registers as it leaves a CPU, and then records the switch. Its
 * ring is mapped read-only, which makes the kernel write over old records, so nobody has to drain
 * it. Each kind of record has one size, and so the last two can be found from the ring's head. */
#include "last_switch.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fg/arch/perf_registers.h"
#include "fg/base/descriptor.h"

/* A switch is a header, the ids and the time. A sample adds an empty call chain, the registers with
 * their ABI, and an empty stack. */
#define SWITCH_WORDS 3
#define SAMPLE_WORDS (SWITCH_WORDS + 3 + FG_REGISTER_COUNT)

/* Of one watch. At this many, each new thread takes the place of another. */
#define MOST_THREADS 256

struct fg_last_switch fg_last_switch_open(pid_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
        .sample_period = 1,
        .sample_type = FG_PERF_SAMPLE_TYPE,
        .sample_regs_user = fg_perf_register_mask(),
        .sample_id_all = 1,
        .context_switch = 1,
        .exclude_callchain_kernel = 1,
        .exclude_callchain_user = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    FG_AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *memory = mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ, MAP_SHARED, event, 0);
    return (struct fg_last_switch){memory == MAP_FAILED ? NULL : memory};
}

void fg_last_switch_close(struct fg_last_switch *last)
{
    if (last->control)
        munmap(last->control, 2 * (size_t)getpagesize());
    last->control = NULL;
}

/* Decodes the record of that many words which ends at `*end`, and moves `*end` to its start. Only
 * what the event holds itself may be used. */
static enum fg_perf_record_kind take_last(const struct fg_last_switch *last, uint64_t *end,
                                          size_t word_count, struct fg_event *event)
{
    if (*end < word_count * sizeof(uint64_t))
        return FG_PERF_MALFORMED;
    *end -= word_count * sizeof(uint64_t);
    size_t page_words = (size_t)getpagesize() / sizeof(uint64_t);
    struct fg_ring ring = {last->control, (const uint64_t *)last->control + page_words, page_words};
    struct fg_ring_place place = {.position = *end, .word_count = word_count};
    uint64_t spare[SAMPLE_WORDS];
    uint64_t event_id;
    return fg_perf_decode(fg_ring_record(&ring, place, spare), 0, event, &event_id);
}

bool fg_last_switch_read(const struct fg_last_switch *last, uint64_t *time,
                         struct fg_registers *registers)
{
    if (!last->control)
        return false;
    uint64_t end = __atomic_load_n(&last->control->data_head, __ATOMIC_ACQUIRE);
    struct fg_event event;
    if (take_last(last, &end, SWITCH_WORDS, &event) != FG_PERF_SWITCH ||
        event.sample.state == FG_RUNNING)
        return false;
    if (take_last(last, &end, SAMPLE_WORDS, &event) != FG_PERF_EVENT ||
        event.kind != FG_EVENT_SAMPLE)
        return false;
    /* The switch is recorded only after --wall's own sample, whose copy of the stack takes long. */
    *time = event.time;
    *registers = event.sample.registers;
    return true;
}

void fg_switch_watch_deinit(struct fg_switch_watch *watch)
{
    for (size_t index = 0; index < watch->threads.entries.count; index++)
        fg_last_switch_close(&(struct fg_last_switch){watch->threads.entries.items[index].pointer});
    fg_map_deinit(&watch->threads);
}

/* The system calls are made without the lock, for which a reader may be waiting. */
void fg_switch_watch_add(struct fg_switch_watch *watch, pid_t tid)
{
    struct fg_last_switch added = fg_last_switch_open(tid);
    pthread_mutex_lock(&watch->lock);
    uint64_t replaced = (uint64_t)tid;
    if (watch->threads.entries.count >= MOST_THREADS && !fg_map_find(&watch->threads, replaced))
        replaced = watch->threads.entries.items[tid % MOST_THREADS].key;
    struct fg_last_switch removed = {fg_map_pointer(&watch->threads, replaced)};
    fg_map_remove(&watch->threads, replaced);
    fg_map_put(&watch->threads, (uint64_t)tid)->pointer = added.control;
    pthread_mutex_unlock(&watch->lock);
    fg_last_switch_close(&removed);
}

void fg_switch_watch_remove(struct fg_switch_watch *watch, pid_t tid)
{
    pthread_mutex_lock(&watch->lock);
    struct fg_last_switch removed = {fg_map_pointer(&watch->threads, (uint64_t)tid)};
    fg_map_remove(&watch->threads, (uint64_t)tid);
    pthread_mutex_unlock(&watch->lock);
    fg_last_switch_close(&removed);
}

bool fg_switch_watch_has(struct fg_switch_watch *watch, pid_t tid)
{
    pthread_mutex_lock(&watch->lock);
    bool has = fg_map_find(&watch->threads, (uint64_t)tid) != NULL;
    pthread_mutex_unlock(&watch->lock);
    return has;
}

bool fg_switch_watch_read(struct fg_switch_watch *watch, pid_t tid, uint64_t *time,
                          struct fg_registers *registers)
{
    pthread_mutex_lock(&watch->lock);
    struct fg_last_switch last = {fg_map_pointer(&watch->threads, (uint64_t)tid)};
    bool is_read = fg_last_switch_read(&last, time, registers);
    pthread_mutex_unlock(&watch->lock);
    return is_read;
}
