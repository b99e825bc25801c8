/* A search for typed text, and where its matches lie in a flame graph. */
#ifndef FG_ANALYZE_MATCHES_H
#define FG_ANALYZE_MATCHES_H

#include "fg/analyze/flame.h"

/* Text is taken in the first of these ways that matches anything. */
enum fg_match_kind {
    FG_MATCH_NAME, /* a whole name, with or without its annotation */
    FG_MATCH_PART,
    FG_MATCH_PATTERN,
};

/* Zeroed is no search. */
struct fg_matches {
    bool *by_name;
    size_t name_count;
    size_t other_count; /* of the names that only contain a whole name */
    enum fg_match_kind kind;
    fg_weight weights[FG_SIDE_COUNT]; /* of the stacks that hold a match */

    /* By node. */
    bool *is_in_callees; /* counting only those with weight on the side that was searched */
    uint32_t *reaches;   /* how many frames its stack has from the outermost match on */
};

/* `matches` is zeroed, and stays so on failure: the text is in no name and is a bad pattern, or
 * passes PCRE2's limits. */
bool fg_matches_init(struct fg_matches *matches, const struct fg_call_index *index,
                     struct fg_span text, bool ignores_case, enum fg_side side,
                     struct fg_error *error);
void fg_matches_deinit(struct fg_matches *matches);

static inline bool fg_is_match(const struct fg_matches *matches, const struct fg_flame_frame *frame)
{
    return matches->by_name && matches->by_name[frame->name];
}

/* Whether the frame or one beyond it matches. */
bool fg_leads_to_match(const struct fg_matches *matches, const struct fg_flame *flame,
                       const struct fg_flame_frame *frame);

/* The weight of the frame's stacks that hold a match in it or beyond it. */
fg_weight fg_matched_weight(const struct fg_matches *matches, const struct fg_flame *flame,
                            const struct fg_flame_frame *frame);

#define FG_MATCH_LIST_LIMIT 1000

struct fg_match_list {
    FG_ARRAY(struct fg_flame_frame *) frames;
    bool is_cut; /* there are more than the limit */
};

/* Lists the matches that have no other between them and the root, widest first, and those in
 * `zoom` before the rest. */
void fg_list_matches(struct fg_match_list *list, const struct fg_matches *matches,
                     struct fg_flame *flame, struct fg_flame_frame *zoom);

#endif
