/* One recording along its clock: what --from and --to keep of it, and where --every divides it.
 * Times are nanoseconds on the source's own clock, and a stretch includes its start only. */
#ifndef FG_FORMAT_TIMELINE_H
#define FG_FORMAT_TIMELINE_H

#include "cut.h"
#include "fg/base/map.h"

struct fg_sink;

/* What the sink keeps of a sample beside its stack. */
struct fg_tally {
    fg_weight weight;
    uint64_t observations;
    uint64_t time;
    uint32_t thread;
    bool has_time;
    bool is_stitched;
};

struct fg_held_sample {
    struct fg_tally tally;
    size_t sequence;
    fg_node node;
};

/* Adds to `facts` what is known so far of the recording. */
typedef void fg_describer(void *context, struct fg_facts *facts);

/* Zeroed is a recording that has not begun. */
struct fg_timeline {
    /* A reader whose samples come in time order sets these, and windows close as it reads. Any
     * other's samples are held until its recording ends. */
    fg_describer *describe;
    void *context;

    /* It sets this too if each sample is a stretch of time, in microseconds, that ends at the
     * sample's time and spans no mark. Windows then close only at marks. */
    bool has_stretches;

    /* And this if a mark comes every second. A window that ends about when one is due waits for it,
     * to learn what was lost, and the first samples of the next are held meanwhile. */
    bool has_marks;

    struct fg_profile *held_stacks;
    FG_ARRAY(struct fg_held_sample) held;

    /* What a tentative cut has kept, in place of the profile. Unless the order matters there is one
     * entry for each stack. */
    struct fg_cut cut;
    struct fg_profile *tentative_stacks;
    FG_ARRAY(struct fg_held_sample) tentative;
    struct fg_map tentative_numbers; /* from 1, by node */

    bool has_begun;
    uint64_t begin;
    uint64_t begin_date; /* when it was read, to name the files of a recording with no date */
    bool has_sample;
    uint64_t first_sample;
    uint64_t latest;
    uint64_t latest_mark;
    uint64_t from; /* both are UINT64_MAX while they wait for the first sample */
    uint64_t to;

    bool is_open;
    uint64_t window_start;
    uint64_t due;
    uint64_t lost; /* in the open window, as the source counts */
};

/* Whether the options need a timeline at all. If not, none of the functions below does anything
 * that shows. */
static inline bool fg_divides_time(const struct fg_fold_options *options)
{
    return options->from.is_set || options->to.is_set || options->every > 0;
}

/* Leaves it zeroed. */
void fg_timeline_deinit(struct fg_timeline *timeline);

/* Says when the recording began, if that is known to be before its first sample. */
bool fg_timeline_begin(struct fg_sink *sink, uint64_t time, struct fg_error *error);

/* Closes the windows that end by `time`, which is that of the next sample. */
bool fg_timeline_advance(struct fg_sink *sink, uint64_t time, struct fg_error *error);

/* Counts what was lost at some time from `since` to `until`, if that touches the cut. */
void fg_timeline_lose(struct fg_timeline *timeline, uint64_t since, uint64_t until, uint64_t lost);

/* A mark: no older sample will follow, and `lost` more was lost since the last one. */
bool fg_timeline_mark(struct fg_sink *sink, uint64_t time, uint64_t lost, struct fg_error *error);

/* Stops waiting for a mark. The reader calls it before it describes the end of its recording. */
bool fg_timeline_catch_up(struct fg_sink *sink, struct fg_error *error);

/* For the sink: a sample whose stack it holds, and the end of the recording. */
bool fg_timeline_add(struct fg_sink *sink, struct fg_tally tally, struct fg_error *error);
bool fg_timeline_end(struct fg_sink *sink, struct fg_facts *facts, struct fg_error *error);

#endif
