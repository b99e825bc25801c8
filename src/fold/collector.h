/* The sink that adds the readers' samples to a profile. */
#ifndef FG_FOLD_COLLECTOR_H
#define FG_FOLD_COLLECTOR_H

#include "fg/base/map.h"
#include "fg/fold/fold.h"
#include "fg/reader/sink.h"

/* A sample without its stack. */
struct fg_sample_info {
    fg_weight weight;
    uint64_t observations;
    uint64_t time;
    uint32_t thread;
    bool has_time;
    bool is_stitched;
};

struct fg_collector {
    struct fg_sink sink; /* first, for fg_collector_of */
    const struct fg_fold_options *options;
    struct fg_profile *profile;
    struct fg_timeline *timeline; /* the state behind `sink.timeline` */

    /* The input being read. */
    struct fg_operands *operands; /* the state behind `sink.next_input` */
    const char *format_description;
    const char *label;            /* the root frame of its stacks, or NULL */
    struct fg_buffer why_outside; /* as `sink.why_empty`, if --from and --to kept no sample */

    FG_ARRAY(fg_name) stack;                /* of the current sample, root first */
    FG_ARRAY(struct fg_chart_sample) chart; /* every sample, under --flamechart */
    struct fg_map chart_threads; /* by part and identity, in the order of their first samples */
    uint32_t part_count;
    uint64_t frame_count;
    bool has_folded_input;
    struct fg_buffer thread_name;

    /* For hints.c. */
    bool had_fg_record_input;
    bool has_warned_of_selector;
    struct fg_strings notes;
};

static inline struct fg_collector *fg_collector_of(struct fg_sink *sink)
{
    return (struct fg_collector *)sink;
}

/* The arguments outlive the collector. Its sink has no timeline, and reads on one thread. */
void fg_collector_init(struct fg_collector *collector, struct fg_profile *profile,
                       const struct fg_fold_options *options, struct fg_log *log);
void fg_collector_deinit(struct fg_collector *collector);

/* The two steps of fg_sink_add, between which the timeline may delay, shorten or drop a sample. The
 * first fills `collector->stack` and `info`, and the second adds them to the profile. */
bool fg_collector_prepare(struct fg_collector *collector, const struct fg_sink_sample *sample,
                          struct fg_sample_info *info, struct fg_error *error);
bool fg_collector_add(struct fg_collector *collector, const struct fg_sample_info *info,
                      struct fg_error *error);

/* Counts a sample in the totals of the current part, without adding its stack. */
void fg_collector_count(struct fg_collector *collector, const struct fg_sample_info *info);

/* fg_sink_end_part as it is without a timeline. */
bool fg_collector_end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                           struct fg_error *error);

/* Adds the samples of a collector with the same options, none of which concerns time. Fails,
 * changing nothing, as fg_profile_absorb does. */
bool fg_collector_merge(struct fg_collector *collector, const struct fg_collector *other,
                        struct fg_error *error);

/* Under --flamechart, puts the profile in time order, one thread after another. */
void fg_collector_order_chart(struct fg_collector *collector);

#endif
