/* The records in the data of a perf.data file, with those that perf record -z has compressed. */
#ifndef FG_PERF_STREAM_H
#define FG_PERF_STREAM_H

#include <zstd.h>

#include "fg/base/buffer.h"
#include "fg/base/input.h"
#include "fg/perf/record.h"

/* The types of record that perf adds to the kernel's. */
enum {
    FG_RECORD_ATTR = 64,
    FG_RECORD_TRACING_DATA = 66,
    FG_RECORD_BUILD_ID = 67,
    FG_RECORD_FINISHED_ROUND = 68,
    FG_RECORD_AUXTRACE = 71,
    FG_RECORD_EVENT_UPDATE = 78,
    FG_RECORD_FEATURE = 80,
    FG_RECORD_COMPRESSED = 81,
    FG_RECORD_COMPRESSED2 = 83,
};

struct fg_perf_record {
    struct perf_event_header header;
    struct fg_span body; /* aligned for words */
};

static inline struct fg_perf_words fg_perf_body(const struct fg_perf_record *record)
{
    return (struct fg_perf_words){(const uint64_t *)record->body.bytes,
                                  record->body.length / sizeof(uint64_t)};
}

/* Whether a record with these `misc` flags is about a virtual machine, and not its host. */
static inline bool fg_perf_is_of_guest(uint16_t flags)
{
    uint16_t mode = flags & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* Set `input`, which it takes over, and `offset`; zero the rest. */
struct fg_perf_stream {
    struct fg_input *input;
    uint64_t offset;        /* in the file, of the next byte */
    uint64_t record_offset; /* of the last record, or of the compressed one that it ended in */
    bool is_cut;            /* it has ended within a record */

    ZSTD_DStream *decompressor;
    struct fg_buffer payload; /* of the last compressed record */
    ZSTD_inBuffer compressed; /* how much of that has been used */
    bool may_have_output;
    struct fg_buffer plain;
    size_t plain_used;
    struct fg_buffer aligned;
};

void fg_perf_stream_deinit(struct fg_perf_stream *stream);

/* The record lasts until the next call. */
enum fg_read fg_perf_stream_next(struct fg_perf_stream *stream, struct fg_perf_record *record,
                                 struct fg_error *error);

/* Fails, and says that the last record has `flaw`. */
bool fg_perf_stream_fail(const struct fg_perf_stream *stream, const char *flaw,
                         struct fg_error *error);

#endif
