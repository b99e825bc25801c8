/* A thread on one CPU that reads a sampled thread's memory before that thread runs on. */
#ifndef FG_SOURCE_PERF_PINNED_READER_H
#define FG_SOURCE_PERF_PINNED_READER_H

#include "clocks.h"
#include "fg/language/reader.h"
#include "fg/os/task_files.h"
#include "read_proof.h"

struct fg_memory_range {
    uint64_t address;
    size_t size; /* 0 for none */
};

/* Says what to read for a sample. `thread` has the files of the sample's thread. It is called on
 * the threads of all readers at once, while the sampled thread waits. */
typedef struct fg_memory_range fg_range_chooser(void *context, const struct fg_sample *sample,
                                                struct fg_task_files *thread);

/* Times are by the clock of the records. */
struct fg_memory_read {
    pid_t tid;
    uint64_t start_time;
    uint64_t end_time;
    uint64_t proven_time; /* of the sample since which the thread had not run; or 0 */
    uint64_t address;
    struct fg_buffer bytes;    /* up to the first that could not be read */
    struct fg_buffer language; /* the records of its language's frames */
};

/* The rings whose samples a reader follows. */
enum fg_reader_ring {
    FG_READER_RUNNING,    /* samples of a thread that stays on the CPU */
    FG_READER_WAKING,     /* likewise, but taken as it wakes another */
    FG_READER_SWITCH_OUT, /* samples of a thread that is leaving it */
    FG_READER_RING_COUNT,
};

struct fg_reader_setup {
    int cpu;
    struct fg_ring rings[FG_READER_RING_COUNT]; /* zeroed where there is none */
    uint64_t clock_offset;                      /* of our clock from that of the records */
    int drain_descriptor;     /* an eventfd, written to when the rings should be drained */
    struct fg_clocks *clocks; /* NULL if every running sample is kept */
    fg_range_chooser *choose;
    void *context;
    struct fg_language_reader *language;
    struct fg_switch_watch *switches;
};

struct fg_pinned_reader;

/* NULL if no thread can be started, or we may not run on that CPU. */
struct fg_pinned_reader *fg_pinned_reader_create(const struct fg_reader_setup *setup);
void fg_pinned_reader_destroy(struct fg_pinned_reader *reader);

/* Makes each sample of this perf event, and of its inherited copies, wake the reader; or no longer.
 * The event must write to one of the reader's rings. */
void fg_pinned_reader_watch(const struct fg_pinned_reader *reader, int event, bool is_watched);

/* The first read of the thread that began after the sample at `place`, and that has `address` or,
 * if that is 0, a language's frames; or NULL. Waits a
 * few milliseconds at most if the reader has not come to that sample yet. The result lasts until
 * fg_pinned_reader_forget. */
const struct fg_memory_read *fg_pinned_reader_find(struct fg_pinned_reader *reader,
                                                   enum fg_reader_ring ring,
                                                   struct fg_ring_place place, pid_t tid,
                                                   uint64_t address);

/* For how much of that span the reader was at work. Only one with a ring of switches knows. */
uint64_t fg_pinned_reader_busy_time(struct fg_pinned_reader *reader, uint64_t from, uint64_t to);

/* Drops the reads that began before `time`. */
void fg_pinned_reader_forget(struct fg_pinned_reader *reader, uint64_t time);

/* Fills in all of `read` but its `proven_time`, reusing its buffers. False if it gets nothing. */
bool fg_memory_read_take(struct fg_memory_read *read, const struct fg_reader_setup *setup,
                         const struct fg_event *event, struct fg_memory_range range);
void fg_memory_read_deinit(struct fg_memory_read *read);

#endif
