/* How a profile is stored. Millions of nodes are usual, so each byte of one counts. */
#ifndef FG_PROFILE_STORAGE_H
#define FG_PROFILE_STORAGE_H

#include "fg/base/strings.h"
#include "fg/profile/profile.h"

/* FG_WEIGHT_LIMIT is below 2^94, so twelve bytes hold any weight. */
struct packed_weight {
    uint64_t low;
    uint32_t high;
} __attribute__((packed, aligned(4)));

static inline fg_weight unpack_weight(struct packed_weight packed)
{
    return (fg_weight)packed.high << 64 | packed.low;
}

static inline void add_packed_weight(struct packed_weight *packed, fg_weight weight)
{
    weight += unpack_weight(*packed);
    *packed = (struct packed_weight){(uint64_t)weight, (uint32_t)(weight >> 64)};
}

/* The root is nobody's child, so FG_ROOT ends a list of children. The list starts with the oldest,
 * or in time order with the newest. */
struct call_node {
    fg_node parent;
    fg_name name;
    fg_node first_child;
    fg_node next_sibling;
    struct packed_weight self;
};

struct looked_up_frame {
    fg_name name;
    fg_node node;
};

struct call_tree {
    FG_ARRAY(struct call_node) nodes;
    FG_ARRAY(struct packed_weight) self_before; /* may be shorter than `nodes` */
    FG_ARRAY(struct fg_run) runs;

    /* By parent and name. Most nodes are an only child, so first children are left out. */
    struct fg_table later_children;
    fg_weight totals[FG_SIDE_COUNT];

    /* The stack last looked up in a merged tree. The next one usually shares a prefix with it. */
    FG_ARRAY(struct looked_up_frame) last_stack;
};

struct fg_profile {
    struct fg_strings names;
    struct call_tree tree;
    bool is_differential;
    bool is_time_ordered;
    bool must_keep_time_order;

    struct fg_facts facts;
    struct fg_facts assumed;
    fg_weight described[FG_SIDE_COUNT]; /* the totals when the last part ended */
    bool has_parts;
    char *unit_origin; /* the first file that said what was measured */

    struct window_index *windows; /* NULL unless marked windows were read and kept */
};

/* Merges the equal stacks of a time-ordered profile, which renumbers its nodes. */
void fg_profile_forget_time_order(struct fg_profile *profile);

/* By name, its position in the order of `compare`, which gets pointers to two fg_span. The caller
 * frees the array. */
uint32_t *fg_rank_names(const struct fg_profile *profile,
                        int (*compare)(const void *, const void *));

#endif
