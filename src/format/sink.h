/* Where every reader puts its samples. The sink applies the options that all formats share, and
 * keeps the counts that the facts line needs. */
#ifndef FG_FORMAT_SINK_H
#define FG_FORMAT_SINK_H

#include "chart.h"
#include "frames.h"
#include "timeline.h"

/* Whatever the source does not say is empty. */
struct fg_thread_text {
    struct fg_span name;
    struct fg_span pid;
    struct fg_span tid;
};

/* A thread as the options show it. */
struct fg_named_thread {
    bool is_shown;
    fg_name name;
    uint32_t identity; /* tells threads of one name apart in a flame chart */
};

struct fg_sink_sample {
    struct fg_named_thread thread;
    const struct fg_named_frame *const *frames; /* innermost first */
    size_t depth;
    fg_weight weight;
    uint64_t observations; /* 1, unless the source has added samples up; 0 if it has no count */
    bool has_time;
    uint64_t time; /* nanoseconds, on the source's own clock */
};

/* What one recording has added so far. */
struct fg_sink_part {
    uint64_t observations;
    fg_weight weight;
    fg_weight stitched;
    bool has_time;
    uint64_t first_time;
    uint64_t last_time;
};

struct fg_sink {
    struct fg_profile *profile;
    const struct fg_fold_options *options;
    struct fg_log *log;
    struct fg_frame_set frames;
    struct fg_sink_part part;

    /* A reader whose source ties its clock to UTC sets these before it adds a recording's samples:
     * one instant, on that clock and in nanoseconds since 1970. */
    bool has_date;
    uint64_t dated_time;
    uint64_t date;

    /* A reader that adds nothing may say why here, as "cause; what to do". */
    struct fg_buffer why_empty;

    /* The input being read. */
    const char *origin;
    const char *format_description;
    const char *label; /* the root of its stacks, or NULL */

    struct fg_timeline timeline;
    struct fg_chart chart;
    struct fg_series *series;     /* where windows go; NULL without --every */
    uint64_t windows_checked;     /* by fg_sink_forget_names */
    struct fg_buffer why_outside; /* as `why_empty`, if it had samples and the cut kept none */

    uint64_t frame_count;
    bool has_own_stream; /* from fg-record, whose summary has said what is unnamed */
    bool had_own_stream; /* likewise, of the inputs before this one */
    bool has_folded_input;
    bool has_unused_choice;
    struct fg_strings notes; /* that fg_sink_note has said */
    struct fg_buffer thread_name;
    FG_ARRAY(fg_name) stack;
};

/* The arguments outlive the sink. */
void fg_sink_init(struct fg_sink *sink, struct fg_profile *profile,
                  const struct fg_fold_options *options, struct fg_log *log);
void fg_sink_deinit(struct fg_sink *sink);

struct fg_named_thread fg_sink_thread(struct fg_sink *sink, const struct fg_thread_text *text);

/* Fails as fg_profile_add does; the reader says where. */
bool fg_sink_add(struct fg_sink *sink, const struct fg_sink_sample *sample, struct fg_error *error);

/* Takes in the samples of a sink with the same options, which do not concern time, as if they had
 * been added here. Fails, changing nothing, as fg_profile_absorb does. */
bool fg_sink_absorb(struct fg_sink *sink, const struct fg_sink *other, struct fg_error *error);

/* Ends one recording, which `facts` describe as its source does. They gain the total, the number of
 * samples, the weight stitched and, if they have none, the time from first sample to last. */
bool fg_sink_end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                      struct fg_error *error);

/* For an endless stream, between two samples: if a window has just closed and many names have
 * gathered, forgets them and returns true. Every named frame and thread is then void. */
bool fg_sink_forget_names(struct fg_sink *sink);

/* Fails if an option needs timestamps, saying that this input has none. */
bool fg_sink_allow_untimed(const struct fg_sink *sink, struct fg_error *error);

/* For the timeline: fg_sink_add and fg_sink_end_part as they are with no cut and no windows. The
 * stack is the sink's own. */
bool fg_sink_keep(struct fg_sink *sink, struct fg_tally tally, struct fg_error *error);
bool fg_sink_settle_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                         struct fg_error *error);
void fg_sink_count(struct fg_sink_part *part, struct fg_tally tally);

/* Says which frames of all the input had no symbol. */
void fg_sink_report(const struct fg_sink *sink);

/* Says `note` of the input being read, unless it has been said of another. */
void fg_sink_note(struct fg_sink *sink, struct fg_span note);

/* Sets the fact `duration`. */
void fg_set_duration_fact(struct fg_facts *facts, uint64_t nanoseconds);

#endif
