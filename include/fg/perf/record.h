/* The records that the kernel writes for perf_event_open(2), whether in a ring buffer or in a
 * perf.data file. Every length is checked, so any bytes will do. Results point into the record. */
#ifndef FG_PERF_RECORD_H
#define FG_PERF_RECORD_H

#include <linux/perf_event.h>

#include "fg/event/event.h"

/* A record's size is a 16-bit number. */
#define FG_PERF_RECORD_WORDS (65536 / sizeof(uint64_t))

/* PERF_FORMAT_LOST, which the headers of kernels before 6.0 lack. */
#define FG_PERF_FORMAT_LOST (UINT64_C(1) << 4)

/* Records are made of whole, aligned 64-bit words. The first is the header, and the rest the body.
 */
struct fg_perf_words {
    const uint64_t *items;
    size_t count;
};

/* Removes `count` words; NULL if there are fewer. */
static inline const uint64_t *fg_perf_take(struct fg_perf_words *rest, uint64_t count)
{
    if (count > rest->count)
        return NULL;
    const uint64_t *words = rest->items;
    rest->items += count;
    rest->count -= count;
    return words;
}

/* Removes as many words as `fields` has, and copies them there. */
bool fg_perf_take_into(struct fg_perf_words *rest, void *fields, size_t size);

/* Removes a number, and then that many words. */
bool fg_perf_take_list(struct fg_perf_words *rest, struct fg_perf_words *list);

/* The members of an event's attributes that decide which fields its records have. */
struct fg_perf_layout {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t sample_regs_user;
};

/* Whether all that it asks for is known here, so that its samples can be parsed. */
bool fg_perf_layout_is_known(const struct fg_perf_layout *layout);

/* Whose record it is. A field that the layout lacks is 0, here and below. */
struct fg_perf_sample_id {
    pid_t pid;
    pid_t tid;
    uint64_t time;
    uint64_t id;        /* of the event that was opened */
    uint64_t stream_id; /* of the inherited copy, or the same */
};

struct fg_perf_sample {
    struct fg_perf_sample_id owner;
    uint64_t ip;
    uint64_t period;
    struct fg_perf_words counters; /* see fg_perf_next_counter */
    struct fg_perf_words chain;
    struct fg_span raw;
    struct fg_perf_words branches; /* three words each: from, to and flags */
    uint64_t abi;
    const uint64_t *registers; /* one for each bit of sample_regs_user; NULL if there are none */
    struct fg_span stack;      /* the part that was filled */
};

bool fg_perf_parse_sample(const struct fg_perf_layout *layout, struct fg_perf_words body,
                          struct fg_perf_sample *sample);

struct fg_perf_counter {
    uint64_t value;
    uint64_t id;
};

/* Removes the first of a sample's `counters`. */
bool fg_perf_next_counter(const struct fg_perf_layout *layout, struct fg_perf_words *counters,
                          struct fg_perf_counter *counter);

/* Removes what sample_id_all adds at the end of every record but a sample. */
bool fg_perf_take_sample_id(const struct fg_perf_layout *layout, struct fg_perf_words *body,
                            struct fg_perf_sample_id *owner);

/* Removes the frames that follow `marker`, such as PERF_CONTEXT_USER, if that comes first. */
struct fg_perf_words fg_perf_take_context(struct fg_perf_words *chain, uint64_t marker);

/* Sets the registers and the stack of `sample`. */
void fg_perf_read_user_state(const struct fg_perf_layout *layout,
                             const struct fg_perf_sample *parsed, struct fg_sample *sample);

/* Whether the type is one of MMAP, MMAP2, COMM, FORK, EXIT and LOST. */
bool fg_perf_is_change(uint32_t type);

/* Makes an event of such a record, whose sample id has been removed. It leaves the time alone, and
 * the ids of a loss. A loss is a number of records. */
bool fg_perf_decode_change(struct perf_event_header header, struct fg_perf_words body,
                           struct fg_event *event);

#endif
