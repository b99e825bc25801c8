/* What the loop knows of a run besides its events: how it was set up, and how its source ended. A
 * replay file starts with the first and ends with the second. */
#ifndef FG_RECORD_RUN_INFO_H
#define FG_RECORD_RUN_INFO_H

#include "fg/perf/data.h"
#include "fg/record/options.h"
#include "fg/source/source.h"
#include "fg/target/replay_file.h"
#include "fg/target/symbol_folders.h"

/* The events come from the first of these three that is not NULL. */
struct fg_loop_inputs {
    struct fg_source *source;
    struct fg_perf_data *file;
    struct fg_replay_file *replay;     /* beside a source, it is being saved */
    struct fg_symbol_folders *folders; /* or NULL */
};

struct fg_setup {
    struct fg_source_facts facts;
    const struct fg_perf_data_facts
        *recording;      /* NULL unless it is a perf.data file that is read */
    const char *command; /* only its base name is written */
    uint64_t cpus;
    uint64_t date; /* of the start, in nanoseconds since 1970 */
    uint64_t time; /* the same instant, by CLOCK_MONOTONIC */
    struct fg_symbol_options symbols;
    enum fg_unwind_method unwind;
    bool wants_stitching;
    bool keeps_interpreter_frames;
    bool has_wakers;
    bool has_arguments;
    bool starts_paused;
    bool has_ids;    /* -p or -t */
    bool has_tids;   /* -t */
    bool is_wide;    /* -a, -C or -G */
    bool has_reader; /* the samples go to a pipe, a socket or a terminal, which may be slow */
};

struct fg_ending {
    struct fg_source_totals totals;
    uint64_t living_children; /* of the command */
    bool is_whole;            /* the source did not fail */
    bool is_cut;              /* the perf.data file stops short of its end */
};

/* The run starts now. */
struct fg_setup fg_setup_of(const struct fg_record_options *options,
                            const struct fg_loop_inputs *inputs);

/* After the last event. `children` are those whose fork was seen and whose exit was not. Unless the
 * ending is whole, `error` says why. */
struct fg_ending fg_ending_of(const struct fg_record_options *options,
                              const struct fg_loop_inputs *inputs, struct fg_map *children,
                              struct fg_error *error);

#endif
