/* The frames of a flame graph, of its inverse, or of one function's callers and callees. A frame's
 * children are merged only when they are first asked for, so the cost follows what is looked at. */
#ifndef FG_ANALYZE_FLAME_H
#define FG_ANALYZE_FLAME_H

#include "fg/analyze/call_index.h"

enum fg_flame_kind {
    FG_FLAME_GRAPH,
    FG_FLAME_INVERTED, /* merged from the leaves */
    FG_FLAME_FUNCTION, /* each stack is divided at its outermost frame of one function */
};

enum fg_flame_order {
    FG_FLAME_BY_NAME,
    FG_FLAME_BY_WEIGHT,
    FG_FLAME_BY_TIME, /* where there is no time: by weight if inverted, and otherwise by name */
};

struct fg_flame_shape {
    enum fg_flame_kind kind;
    enum fg_flame_order order;
    enum fg_side side; /* frames with no weight on this side are left out */
    struct fg_span function;
    bool is_of_wakers; /* take the function's frames in wakers' stacks, and not the others */
};

static inline bool fg_flame_has_time(const struct fg_call_index *index, struct fg_flame_shape shape)
{
    return index->starts && shape.kind == FG_FLAME_GRAPH && shape.side == FG_AFTER;
}

/* The stacks that pass through `origin`, or in an inverted graph end there. */
struct fg_flame_member {
    fg_node origin;
    fg_node next; /* on the way to the callers, the first node that no frame has taken yet */
};

struct fg_flame_frame {
    fg_weight weights[FG_SIDE_COUNT];
    struct fg_wait wait;             /* of the side after */
    struct fg_flame_frame *parent;   /* towards the root, whose own is NULL */
    struct fg_flame_frame *children; /* see fg_flame_expand */
    struct fg_flame_member *members;
    uint32_t child_count;
    uint32_t member_count;
    fg_name name;
    int32_t row; /* the distance from the root, which is negative for a function's callers */
    bool leads_to_callers;
    bool is_waker;
    bool is_expanded;
};

struct fg_flame {
    struct fg_call_index *index;
    struct fg_flame_shape shape; /* with the order that could be used, and no function */
    struct fg_flame_frame root;

    /* Its children are the function's callers, and their parent is `root`. */
    struct fg_flame_frame callers;

    struct fg_flame_storage *storage;
};

/* `index` outlives it. The root has no weight if the profile lacks the function. */
struct fg_flame *fg_flame_create(struct fg_call_index *index, struct fg_flame_shape shape);
void fg_flame_destroy(struct fg_flame *flame);

/* Fills in the frame's children, in order, unless that is done. Frames never move. */
void fg_flame_expand(struct fg_flame *flame, struct fg_flame_frame *frame);

static inline fg_weight fg_flame_weight(const struct fg_flame *flame,
                                        const struct fg_flame_frame *frame)
{
    return frame->weights[flame->shape.side];
}

/* The frame among whose children `frame` is. It is not the root. */
static inline struct fg_flame_frame *fg_flame_owner(struct fg_flame *flame,
                                                    const struct fg_flame_frame *frame)
{
    return frame->row == -1 ? &flame->callers : frame->parent;
}

/* Whether `inner` is `outer` or lies beyond it. */
bool fg_flame_holds(const struct fg_flame_frame *outer, const struct fg_flame_frame *inner);

/* The weight of the stacks that end in the frame, or have only a state or a waker after it, as in
 * fg-top --tree. False for a frame that has none: a caller, a state, or a waker's. */
bool fg_flame_self(const struct fg_flame *flame, const struct fg_flame_frame *frame,
                   fg_weight self[FG_SIDE_COUNT]);

/* In time order, the weight between the start of the frame's parent and its own. */
fg_weight fg_flame_delay(const struct fg_flame *flame, const struct fg_flame_frame *frame);

/* A path names a frame by text, so it can be followed in the graph of another profile. That of the
 * root is empty. */
void fg_flame_set_path(struct fg_buffer *path, struct fg_flame *flame,
                       const struct fg_flame_frame *frame);

/* Gives the frame, or the nearest to it on the way from the root. Returns whether it is there. */
bool fg_flame_follow(struct fg_flame *flame, struct fg_span path, struct fg_flame_frame **frame);

#endif
