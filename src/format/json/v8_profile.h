/* One thread's profile from V8: a tree of nodes, and samples that each name a node. */
#ifndef FG_FORMAT_JSON_V8_PROFILE_H
#define FG_FORMAT_JSON_V8_PROFILE_H

#include "batch.h"
#include "list.h"

/* What a node can say fell to it. */
enum fg_v8_count {
    FG_V8_HITS,
    FG_V8_BYTES,
    FG_V8_COUNT_KINDS,
};

struct fg_v8_node {
    int64_t id;
    int64_t parent_id;
    bool has_parent;
    enum {
        FG_V8_UNLINKED,
        FG_V8_LINKING,
        FG_V8_LINKED
    } state;
    uint32_t stack;
    const struct fg_named_frame *frame; /* NULL for "(root)" */
    int64_t counts[FG_V8_COUNT_KINDS];  /* -1 for one that is no count */
};

/* An item of a node's "children". */
struct fg_v8_child {
    int64_t id;
    int64_t parent_id;
    size_t position;
};

struct fg_v8_sample {
    int64_t node_id;
    int64_t time; /* nanoseconds */
    size_t order;
};

/* Starts zeroed but for its first two members. */
struct fg_v8_profile {
    struct fg_batch *batch;
    bool is_chunked; /* a trace can lose chunks, and with them nodes that later chunks refer to */
    bool has_lost_nodes;
    int64_t start;
    FG_ARRAY(struct fg_v8_node) nodes;
    struct fg_map indexes; /* of the nodes, by id */
    FG_ARRAY(struct fg_v8_child) children;
    FG_ARRAY(struct fg_v8_sample) samples;
    bool lacks_time;
};

void fg_v8_profile_deinit(struct fg_v8_profile *profile);
#define FG_AUTO_V8_PROFILE FG_CLEANUP(fg_v8_profile_deinit)

/* Takes the "startTime" of `data`, from which the first delta counts. */
bool fg_v8_profile_begin(struct fg_v8_profile *profile, struct json_object *data,
                         struct fg_error *error);

/* Takes the "nodes" and "samples" of `chunk`. `deltas` has the time before each sample. */
bool fg_v8_profile_add(struct fg_v8_profile *profile, struct json_object *chunk,
                       struct json_object *deltas, struct fg_error *error);

/* Gives the samples to the batch's current thread. */
bool fg_v8_profile_end(struct fg_v8_profile *profile, struct fg_error *error);

/* All three steps, for a profile that is in one value, with a list of nodes or a nested "head". */
bool fg_v8_read_profile(struct fg_batch *batch, struct json_object *value, struct fg_error *error);

#endif
