/* How far a profile can be trusted: too few samples, and weight that is lost or misplaced. */
#ifndef FG_ANALYZE_QUALITY_H
#define FG_ANALYZE_QUALITY_H

#include "fg/profile/modes.h"
#include "fg/profile/tree.h"

/* With this many samples the 95% interval of any share is within five points, and within one. */
#define FG_FAIR_SAMPLES 384
#define FG_AMPLE_SAMPLES 9604

/* Half the width of the 95% interval of a share, in percentage points. */
double fg_margin_of_error(double percent, double samples);

enum fg_defect {
    FG_DEFECT_MISSING_LINES,
    FG_DEFECT_CALLEES_FILTERED,
    FG_DEFECT_LOST,
    FG_DEFECT_UNSAMPLED,
    FG_DEFECT_NO_STACK,
    FG_DEFECT_TRUNCATED,
    FG_DEFECT_STITCHED,
    FG_DEFECT_UNNAMED_LEAVES,
    FG_DEFECT_UNNAMED_FRAMES,
    FG_DEFECT_COUNT,
};

struct fg_defect_share {
    fg_weight part;
    fg_weight whole;
    bool is_serious; /* more than 1% */
};

struct fg_quality {
    bool is_partial;
    fg_weight few_samples;      /* their number if it is below FG_FAIR_SAMPLES; otherwise 0 */
    bool has_overruns;          /* some of those stand for several timer ticks */
    double few_running_samples; /* as `few_samples`, for a wall-clock profile's time on a CPU */
    struct fg_defect_share defects[FG_DEFECT_COUNT];
};

struct fg_quality fg_quality_of(const struct fg_profile *profile, const struct fg_tree *tree,
                                enum fg_side side);

/* Two sides of a comparison that are so far apart that they probably cover different work. */
struct fg_imbalance {
    const char *what; /* "total" or "duration"; NULL if they are not that far apart */
    double ratio;     /* of after to before */
};

/* A value that is not known is 0. */
struct fg_imbalance fg_imbalance_of(const double totals[FG_SIDE_COUNT],
                                    const double durations[FG_SIDE_COUNT]);

/* About how many samples that much running time comes from; 0 if it is not known. */
double fg_running_samples(const struct fg_facts *facts, fg_weight running);

/* Whether fg-record sampled with a timer or ptrace. Both charge kernel time to the user stack, and
 * make up for missed ticks with heavier samples. */
static inline bool fg_is_user_space_backend(const struct fg_facts *facts)
{
    return fg_facts_is(facts, "backend", "timer") || fg_facts_is(facts, "backend", "ptrace");
}

#endif
