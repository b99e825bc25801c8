/* What the views of fg-top share. */
#ifndef FG_ANALYZE_TOP_INTERNAL_H
#define FG_ANALYZE_TOP_INTERNAL_H

#include "fg/analyze/explain.h"

static inline bool fg_top_is_state(const struct fg_top *top, fg_node node)
{
    return fg_role_is_state(top->roles[fg_profile_name(top->profile, node)]);
}

/* A sort key: by group, then the greatest weights first, and then by name. */
struct fg_ranked {
    fg_weight weights[2];
    struct fg_span text;
    uint32_t group;
    uint32_t id;
};

struct fg_ranking {
    struct fg_ranked *items;
    size_t count;
    size_t capacity;
};

/* Sorts, and keeps the first `limit`; 0 keeps all. */
void fg_ranking_sort(struct fg_ranking *ranking, size_t limit);

static inline void fg_ranking_deinit(struct fg_ranking *ranking)
{
    FG_ARRAY_FREE(ranking);
}
#define FG_AUTO_RANKING FG_CLEANUP(fg_ranking_deinit)

/* Adds the hotspots of kind FG_HOTSPOT_WAIT. */
void fg_find_waits(const struct fg_top *top, struct fg_explanation *explanation);

#endif
