/* Two sets of runs, compared: as a differential profile, or function by function with the error of
 * each change. fg-diff(1) states the method. */
#ifndef FG_ANALYZE_DIFF_H
#define FG_ANALYZE_DIFF_H

#include "fg/profile/profile.h"

struct fg_diff_options {
    bool compares_shares;  /* and not amounts */
    bool strips_addresses; /* "0x4a10" becomes "0x..." */
    bool merges_generated; /* "run.isra.0" becomes "run" */
    bool assumes_counts;   /* weights of no stated unit are numbers of samples */
    bool ignores_lines;    /* even if every run has them */
};

struct fg_diff_run {
    struct fg_profile *profile;
    const char *origin;
    enum fg_side side;
    double scale; /* from its own weights to the common unit */
    double total; /* in its own */
};

/* Set `options`, and leave the rest zeroed. */
struct fg_diff {
    struct fg_diff_options options;
    FG_ARRAY(struct fg_diff_run) runs;
    size_t counts[FG_SIDE_COUNT];
    double totals[FG_SIDE_COUNT]; /* of the mean run, in the common unit */
    double baseline; /* what a change in amount is a fraction of: the total before, as measured */
    bool knows_unsampled;    /* every run measured the CPU time that it did not sample */
    bool is_reversed;        /* as it was read; the runs are kept with their roots first */
    struct fg_facts measure; /* the mode, event, unit and rate that all have in common */
};

void fg_diff_deinit(struct fg_diff *diff);
#define FG_AUTO_DIFF FG_CLEANUP(fg_diff_deinit)

/* Takes ownership of `profile`, which has some weight, even on failure. Fails if it does not
 * measure the same thing as the runs so far. `origin` names it in messages, and outlives `diff`. */
bool fg_diff_add_run(struct fg_diff *diff, enum fg_side side, struct fg_profile *profile,
                     const char *origin, struct fg_error *error);

/* Once each side has a run: puts all in one unit, matches the frames that differ only in how they
 * were recorded, and logs a warning for each conversion or mismatch. */
void fg_diff_align(struct fg_diff *diff, const struct fg_log *log);

/* The mean run of each side, as a new differential. Only fg_diff_deinit may follow. */
struct fg_profile *fg_diff_merge(struct fg_diff *diff, struct fg_error *error);

/* The facts of the differential. `facts` starts empty. */
void fg_diff_facts(const struct fg_diff *diff, struct fg_facts *facts);

enum fg_extent {
    FG_EXTENT_WHOLE, /* of the profile */
    FG_EXTENT_SELF,
    FG_EXTENT_TOTAL,
};

enum fg_finding {
    FG_FINDING_UNKNOWN, /* the error cannot be estimated */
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
    bool is_mark;      /* "[truncated]" and the like, which describe the recording */
    double means[FG_SIDE_COUNT];
    double growth;
    double low; /* simultaneous 95% confidence intervals */
    double high;
    double resolution; /* how far `growth` may fall short of the truth: one-sided, uncorrected */
};

/* Why no change can be told from noise. */
enum fg_untestable {
    FG_TESTABLE,
    FG_UNTESTABLE_PARTIAL,
    FG_UNTESTABLE_MISSING_STACKS,
    FG_UNTESTABLE_NO_RATE,
    FG_UNTESTABLE_TIMED_WAITS, /* with only one run on a side */
    /* The number of samples is unknown: */
    FG_UNTESTABLE_FILTERED,
    FG_UNTESTABLE_NO_UNIT,
    FG_UNTESTABLE_NO_COUNT,
};

struct fg_comparison {
    const struct fg_diff *diff;
    FG_ARRAY(struct fg_change) changes; /* the whole, then real changes, each kind largest first */
    size_t test_count;
    double sample_weights[FG_SIDE_COUNT]; /* what one sample adds to the mean run */
    double unsampled[FG_SIDE_COUNT];      /* CPU time with no sample, if every run measured it */
    double hidden;                 /* the growth that other unrecorded weight could conceal */
    enum fg_untestable untestable; /* unless FG_TESTABLE, every finding is unknown */
    const char *untestable_origin; /* of the run that is the cause */
    struct fg_span moved_address;  /* a name in a module whose addresses moved; else empty */
    bool has_timed_waits;
    struct fg_profile *names;
};

/* `comparison` starts zeroed, and `diff` outlives it. */
void fg_diff_compare(const struct fg_diff *diff, struct fg_comparison *comparison);
void fg_comparison_deinit(struct fg_comparison *comparison);
#define FG_AUTO_COMPARISON FG_CLEANUP(fg_comparison_deinit)

enum fg_verdict {
    FG_VERDICT_PASSED,
    FG_VERDICT_REGRESSED,
    FG_VERDICT_UNDECIDED,
};

/* Why the gate is undecided. */
enum fg_gate_reason {
    FG_GATE_UNKNOWN_FINDINGS, /* the comparison says why */
    FG_GATE_TOO_FEW_SAMPLES,  /* `change` has the worst resolution */
    FG_GATE_MAY_BE_NOISE,     /* `change` passes the limit, but its interval includes zero */
    FG_GATE_MAY_BE_HIDDEN,    /* `hidden` could take some change past the limit */
    /* With one run a side, the machine's speed could be the cause of: */
    FG_GATE_UNSAMPLED_GROWTH, /* `change`, which is mostly CPU time with no samples */
    FG_GATE_RELATIVE_GROWTH,  /* `change`, which is measured against the unchanged code */
    FG_GATE_UNIFORM_GROWTH,   /* `change`, since everything else grew too */
    FG_GATE_AMBIGUOUS_SPEED,  /* what looks like one part getting faster */
};

struct fg_regression {
    const struct fg_change *change;
    fg_node call; /* in the gate's `tree`, where it grew the most; FG_ROOT for the whole */
    double share; /* of its growth, in that call */
    bool is_mostly_unsampled;
};

/* The gate finds one more than this, to show that there are more. */
#define FG_REGRESSION_LIMIT 10

struct fg_gate {
    const struct fg_comparison *measured;
    double limit; /* as a fraction */
    enum fg_verdict verdict;

    enum fg_gate_reason reason;
    const struct fg_change *change;
    double hidden;

    struct fg_regression regressions[FG_REGRESSION_LIMIT + 1]; /* one for each cause */
    size_t regression_count;
    double slowdown; /* of the unchanged code, if they are measured against it; otherwise 0 */

    struct fg_profile *tree;
    struct fg_comparison adjusted; /* for the machine's speed; empty if that is not estimated */
};

/* Decides whether anything grew by more than `percent` of the baseline. `comparison` outlives
 * `gate`. */
void fg_gate_init(struct fg_gate *gate, const struct fg_comparison *comparison, double percent);
void fg_gate_deinit(struct fg_gate *gate);
#define FG_AUTO_GATE FG_CLEANUP(fg_gate_deinit)

#endif
