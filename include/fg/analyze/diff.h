/* Two sets of runs, compared: as a differential profile, or function by function with the error of
 * each change. fg-diff(1) states the method. */
#ifndef FG_ANALYZE_DIFF_H
#define FG_ANALYZE_DIFF_H

#include "fg/analyze/grid.h"
#include "fg/profile/profile.h"

struct fg_diff_options {
    bool compares_shares;  /* and not amounts */
    bool strips_addresses; /* "0x4a10" becomes "0x..." */
    bool merges_generated; /* "run.isra.0" becomes "run" */
    bool assumes_counts;   /* weights of no stated unit are numbers of samples */
    bool ignores_lines;    /* even if every run has them */
};

struct fg_diff;

struct fg_diff *fg_diff_create(struct fg_diff_options options);
void fg_diff_destroy(struct fg_diff *diff);

static inline void fg_diff_cleanup(struct fg_diff **diff)
{
    fg_diff_destroy(*diff);
}
#define FG_AUTO_DIFF FG_CLEANUP(fg_diff_cleanup)

/* Takes `profile`, which has some weight, even on failure. Fails if it measures something else than
 * the runs so far. `origin` names it in messages, and outlives `diff`. */
bool fg_diff_add_run(struct fg_diff *diff, enum fg_side side, struct fg_profile *profile,
                     const char *origin, struct fg_error *error);

/* Once each side has a run: puts all in one unit, matches the frames that differ only in how they
 * were recorded, and logs what was converted or looks amiss. */
void fg_diff_align(struct fg_diff *diff, const struct fg_log *log);

/* The mean run of each side, as a new differential. Only fg_diff_destroy may follow. */
struct fg_profile *fg_diff_merge(struct fg_diff *diff, struct fg_error *error);

enum fg_extent {
    FG_EXTENT_WHOLE, /* of the profile */
    FG_EXTENT_SELF,
    FG_EXTENT_TOTAL,
};

enum fg_finding {
    FG_FINDING_UNKNOWN, /* there is no telling the error */
    FG_FINDING_NOISE,
    FG_FINDING_GREW,
    FG_FINDING_SHRANK,
};

/* The figures are fractions of the baseline's total; for shares, of each side's own. */
struct fg_change {
    struct fg_span name;
    enum fg_extent extent;
    fg_name id; /* of the name, among the comparison's */
    enum fg_finding finding;
    bool repeats_self; /* the total of a function that calls nothing */
    bool is_mark; /* "[truncated]" and the like, which tell of the recording and not the program */
    double means[FG_SIDE_COUNT];
    double growth;
    double low; /* all the intervals hold together, 95 times in 100 */
    double high;
    double resolution; /* how far `growth` may fall short of the truth: one-sided, by itself */
};

struct fg_comparison {
    const struct fg_diff *diff;
    FG_ARRAY(struct fg_change) changes; /* the whole, then real changes, each kind largest first */
    size_t test_count;
    double grains[FG_SIDE_COUNT];    /* what one sample adds to the mean run */
    double unsampled[FG_SIDE_COUNT]; /* CPU time with no sample, if every run measured it */
    double hidden;                   /* the growth that other unrecorded weight could conceal */
    struct fg_buffer obstacle;       /* why every finding is unknown, if they are */
    struct fg_buffer doubt;          /* why some are, if the others are not */
    bool has_timed_waits;
    struct fg_profile *names;
};

/* `comparison` starts zeroed, and `diff` outlives it. */
void fg_diff_compare(const struct fg_diff *diff, struct fg_comparison *comparison);
void fg_comparison_deinit(struct fg_comparison *comparison);
#define FG_AUTO_COMPARISON FG_CLEANUP(fg_comparison_deinit)

struct fg_report_options {
    struct fg_grid_style style;
    uint64_t rows; /* 0 is all */
};

/* The caller finishes the output. CSV has no room for the notes, which go to `log`. */
void fg_diff_write_report(const struct fg_diff *diff, const struct fg_comparison *comparison,
                          struct fg_report_options options, struct fg_output *output,
                          const struct fg_log *log);

enum fg_verdict {
    FG_VERDICT_PASSED,
    FG_VERDICT_REGRESSED,
    FG_VERDICT_UNDECIDED,
};

/* Whether anything grew by more than `percent` of the baseline. Logs the verdict and its causes. */
enum fg_verdict fg_diff_judge(const struct fg_comparison *comparison, double percent,
                              const struct fg_log *log);

#endif
