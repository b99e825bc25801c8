/* The findings of fg-top --explain, each a row with a sentence or two. */
#ifndef FG_ANALYZE_TOP_FINDINGS_H
#define FG_ANALYZE_TOP_FINDINGS_H

#include "subject.h"

struct fg_findings {
    const struct fg_subject *subject;
    struct fg_grid *grid;
    const struct fg_wait *waits; /* by node, or NULL */
    struct fg_wait wait;         /* of the whole profile */
    fg_weight running;           /* the rest of it */
    struct fg_buffer text;       /* of the finding being worded */
};

/* These add to the text. */
void fg_say(struct fg_findings *findings, const char *format, ...) FG_PRINTF(2);
void fg_say_name(struct fg_findings *findings, fg_name name);
void fg_say_share(struct fg_findings *findings, fg_weight weight);

/* "12.00% (1.2 s)". */
void fg_say_weight(struct fg_findings *findings, fg_weight weight);

/* The frames from `first`, which is `last` or a caller of it, to `last`; a long path loses its
 * middle. FG_ROOT stands for the outermost frame. */
void fg_say_path(struct fg_findings *findings, fg_node first, fg_node last);

/* Turns the text into a row. `name` is empty for a finding about the whole profile. */
void fg_conclude(struct fg_findings *findings, const char *kind, struct fg_span name,
                 fg_weight weight);

void fg_find_usage(struct fg_findings *findings);
void fg_find_precision(struct fg_findings *findings);
void fg_find_waits(struct fg_findings *findings);
void fg_find_plateaus(struct fg_findings *findings);
void fg_find_scattered(struct fg_findings *findings);
void fg_find_wrappers(struct fg_findings *findings);

#endif
