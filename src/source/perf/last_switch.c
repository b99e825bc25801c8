/* A dummy event that records nothing but a thread's switches. Its ring is mapped read-only, which
 * makes the kernel write over old records, so nobody has to drain it. All records have one size,
 * and so the last can be found from the ring's head. */
#include "last_switch.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

/* The header, the ids and the time. */
#define RECORD_WORDS 3
#define RECORD_SIZE (RECORD_WORDS * sizeof(uint64_t))

struct fg_last_switch fg_last_switch_open(pid_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = FG_PERF_SAMPLE_ID,
        .sample_id_all = 1,
        .context_switch = 1,
        .exclude_kernel = 1,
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

bool fg_last_switch_read(const struct fg_last_switch *last, uint64_t *time,
                         enum fg_thread_state *state)
{
    if (!last->control)
        return false;
    uint64_t head = __atomic_load_n(&last->control->data_head, __ATOMIC_ACQUIRE);
    if (head < RECORD_SIZE)
        return false;
    size_t page_words = (size_t)getpagesize() / sizeof(uint64_t);
    struct fg_ring ring = {last->control, (const uint64_t *)last->control + page_words, page_words};
    struct fg_ring_place place = {.position = head - RECORD_SIZE, .word_count = RECORD_WORDS};
    uint64_t spare[RECORD_WORDS];
    struct fg_event event;
    uint64_t event_id;
    if (fg_perf_decode(fg_ring_record(&ring, place, spare), 0, &event, &event_id) != FG_PERF_SWITCH)
        return false;
    *time = event.time;
    *state = event.sample.state;
    return true;
}
