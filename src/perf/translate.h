/* Makes events of a recording's records, and keeps the counts for its summary. */
#ifndef FG_PERF_TRANSLATE_H
#define FG_PERF_TRANSLATE_H

#include "header.h"
#include "order.h"

/* Set `header` and `wanted`, and zero the rest. */
struct fg_perf_translator {
    struct fg_perf_header *header;
    const char *wanted; /* the name of the event to take, or NULL */

    struct fg_order order;
    uint64_t latest; /* of the times that were read */

    /* Set by fg_perf_translator_choose. */
    bool has_chosen;
    size_t chosen; /* the index of the first such event */
    bool counts_samples;
    bool is_off_cpu;
    bool is_foreign;

    struct fg_map counters; /* the last value of each, where samples read them */
    struct fg_map chains;   /* the deferred ones that are in `order`, by cookie */
    char command[16];       /* the first program that was run */
    uint64_t command_time;

    uint64_t all_samples;
    uint64_t unknown_samples; /* of no event */
    uint64_t samples;         /* of the chosen events */
    long double weight;       /* of those */
    uint64_t lost_records;
    uint64_t lost_samples; /* of the chosen events, where the recording has that count */
    bool has_lost_samples;
    uint64_t reported_losses; /* the samples that events have told of */
    uint64_t throttles;
};

void fg_perf_translator_deinit(struct fg_perf_translator *translator);

/* Chooses the event, if that is still to do, and those that count the same on other kinds of core.
 */
bool fg_perf_translator_choose(struct fg_perf_translator *translator, struct fg_error *error);

/* Adds the record's event, if it has one, to `order`. `time` gets the record's, or 0. */
bool fg_perf_translate(struct fg_perf_translator *translator, const struct fg_perf_stream *stream,
                       const struct fg_perf_record *record, uint64_t *time, struct fg_error *error);

/* Call it after the last record. */
void fg_perf_translator_finish(struct fg_perf_translator *translator);

enum fg_callers fg_callers_of(const struct fg_recorded_event *event);

/* Whether the oldest event is a sample whose user frames are in a record that is yet to be read. */
bool fg_perf_translator_awaits_chain(const struct fg_perf_translator *translator);

/* Removes the oldest event, completes it, and returns it for the caller to free(). NULL if it only
 * served others. */
struct fg_event *fg_perf_translator_take(struct fg_perf_translator *translator);

#endif
