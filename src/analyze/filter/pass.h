/* One step over one profile. First each distinct name is judged, then each node of the call tree,
 * from its name and its caller's fate; last, the stacks that remain are copied. */
#ifndef FG_ANALYZE_FILTER_PASS_H
#define FG_ANALYZE_FILTER_PASS_H

#include "fg/analyze/filter.h"
#include "fg/profile/tree.h"

#define LEFT_OUT UINT32_MAX

struct verdict {
    fg_name new_name; /* in the result, or LEFT_OUT */
    bool is_match;
    bool is_mark;   /* "[truncated]", "[blocked]" and the like */
    bool is_spared; /* a mark that the pattern matched without spelling it */
    bool is_truncation;
    bool is_used; /* by some node; names outlive the frames that earlier steps removed */
};

/* What becomes of a node. The small fields describe the whole stack that ends there. */
struct fate {
    fg_name name;        /* in the result, or LEFT_OUT */
    fg_node copy;        /* where that stack ends in the result; FG_ROOT until it is known */
    uint32_t depth : 24; /* frames kept, without the marks that are only carried along */
    bool has_match : 1;
    bool has_loss : 1;
    bool is_truncated : 1;
};

struct tally {
    uint64_t stacks;
    fg_weight weights[FG_SIDE_COUNT];
};

struct pass {
    const struct fg_step *step;
    const struct fg_profile *source;
    struct fg_profile *result;
    struct verdict *verdicts; /* by name */
    struct fate *fates;       /* by node */

    /* For --min. */
    struct fg_tree *tree;
    fg_weight least[FG_SIDE_COUNT];

    struct tally dropped;
    struct tally doubtful;  /* dropped for want of a match, but truncated */
    struct tally shortened; /* kept, with fewer frames */
};

enum selection {
    KEEPS_ANY,
    KEEPS_MATCHING,
    KEEPS_OTHERS,
};

struct rule {
    /* The name that the frame has in the result, or LEFT_OUT. It is not asked about a mark, unless
     * that matches. NULL keeps every frame. */
    fg_name (*frame)(const struct pass *pass, fg_node node);
    enum selection selection;
    bool ends_at_match;
    bool cuts_callees; /* whatever their names, so that their weight looks like self */
};

const struct rule *fg_rule_of(enum fg_step_kind kind);

/* Fills in `verdicts`, and adds any new names to `result`. */
bool fg_judge_names(struct pass *pass, struct fg_error *error);

/* Fills in `fates`. */
void fg_judge_nodes(struct pass *pass);

/* Fills in `result` and the tallies. */
void fg_copy_stacks(struct pass *pass);

static inline struct verdict *verdict_of(const struct pass *pass, fg_node node)
{
    return &pass->verdicts[fg_profile_name(pass->source, node)];
}

#endif
