/* Steps that cut a profile down, as fg-filter(1) describes them. */
#ifndef FG_ANALYZE_FILTER_H
#define FG_ANALYZE_FILTER_H

#include "fg/analyze/pattern.h"
#include "fg/base/strings.h"

enum fg_step_kind {
    FG_STEP_FOCUS,
    FG_STEP_IGNORE,
    FG_STEP_SHOW,
    FG_STEP_HIDE,
    FG_STEP_SHOW_FROM,
    FG_STEP_PRUNE_FROM,
    FG_STEP_COLLAPSE,
    FG_STEP_RENAME,
    FG_STEP_PACKAGES,
    FG_STEP_NO_RECURSION,
    FG_STEP_DEPTH,
    FG_STEP_MIN,
    FG_STEP_DROP_MARKS,
    FG_STEP_REVERSE,
    FG_STEP_KIND_COUNT,
};

struct fg_stack_count {
    uint64_t stacks;
    fg_weight weights[FG_SIDE_COUNT];
};

/* What a step did that the resulting profiles do not show, summed over all of them. */
struct fg_step_report {
    bool is_done; /* false for a reversal, and for a step that failed or was never reached */
    bool has_match;
    struct fg_strings kept_marks;    /* that a pattern to hide or rename matched but did not name */
    fg_weight totals[FG_SIDE_COUNT]; /* before the step */
    struct fg_stack_count dropped;
    struct fg_stack_count dropped_truncated; /* a lost frame might have matched */
    struct fg_stack_count shortened;         /* kept, with fewer frames */
};

struct fg_step {
    enum fg_step_kind kind;
    const char *option;           /* its name, for messages */
    const char *text;             /* the pattern, or "RE=TEXT"; NULL for a step that takes none */
    uint64_t depth;               /* of stacks, or of packages, where 0 is no limit */
    fg_weight percentage;         /* at most 100 */
    struct fg_pattern *pattern;   /* made by fg_filter_prepare */
    struct fg_step_report report; /* filled in by fg_filter_apply */
    struct fg_wide_frames *wide;  /* made by fg_filter_fix_widths */
};

/* Zeroed has no steps. */
struct fg_filter {
    FG_ARRAY(struct fg_step) steps;
    struct fg_pattern_options pattern_options;
};

void fg_filter_deinit(struct fg_filter *filter);

/* Removes a reversal if the steps after it do not depend on it, since the folded writer reverses
 * much faster. Returns whether it did. */
bool fg_filter_take_reversal(struct fg_filter *filter);

/* Compiles the patterns, once all steps are added. The error names the option at fault. */
bool fg_filter_prepare(struct fg_filter *filter, struct fg_error *error);

/* Whether a step depends on the total, so that parts of a profile need fg_filter_fix_widths. */
bool fg_filter_needs_whole(const struct fg_filter *filter);

/* Decides from `whole`, which is not in time order, the frames that are too narrow. Its parts then
 * filter to profiles that add up to what it would give. */
bool fg_filter_fix_widths(struct fg_filter *filter, const struct fg_profile *whole,
                          struct fg_error *error);

/* Replaces `*profile` by the result of the steps, whose facts are true of it and which may have no
 * stacks. Names keep their ids. Even after a failure, the caller destroys `*profile`.
 */
bool fg_filter_apply(struct fg_filter *filter, struct fg_profile **profile, struct fg_error *error);

#endif
