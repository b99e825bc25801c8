/* One thread's profile from V8: a tree of nodes, and samples that each name a node. */
#ifndef FG_FORMAT_JSON_V8_PROFILE_H
#define FG_FORMAT_JSON_V8_PROFILE_H

#include "fg/reader/json.h"
#include "fg/reader/json_samples.h"

struct fg_v8_integers {
    int64_t *items; /* may be FG_JSON_INVALID */
    size_t count;
    size_t capacity;
    bool is_present;
};

struct fg_v8_nodes {
    struct fg_v8_node *items;
    size_t count;
    size_t capacity;
    bool is_present;
    bool has_invalid_node; /* no later node is stored */
};

/* The members of a profile, or of one chunk of a profile, not yet checked. Zeroed is empty. Times
 * are in nanoseconds. It refers to the interned strings of the parser. */
struct fg_v8_profile {
    struct fg_v8_nodes list;         /* "nodes" */
    struct fg_v8_nodes tree;         /* "head", in preorder */
    struct fg_v8_integers child_ids; /* the "children" of each node of `list`, in turn */
    struct fg_v8_integers samples;
    struct fg_v8_integers deltas;
    struct fg_v8_integers timestamps;
    int64_t start;

    size_t event_index; /* in its trace, for messages */
    struct fg_v8_profile *next_chunk;
};

void fg_v8_profile_deinit(struct fg_v8_profile *profile);
#define FG_AUTO_V8_PROFILE FG_CLEANUP(fg_v8_profile_deinit)

/* The first reads the current member, if a profile has it; the second the current object. */
void fg_v8_read_member(struct fg_json *json, struct fg_v8_profile *profile);
void fg_v8_read_profile(struct fg_json *json, struct fg_v8_profile *profile);

/* Checks a whole profile and adds its samples to the current thread. It can be added only once. */
bool fg_v8_add_profile(struct fg_samples *samples, struct fg_v8_profile *profile,
                       struct fg_error *error);

/* The same for the chunks that follow `first`, which holds only the start time. A trace can lose
 * chunks; `has_lost_nodes` is set if the others refer to nodes that were in them. */
bool fg_v8_add_chunks(struct fg_samples *samples, struct fg_v8_profile *first, bool *has_lost_nodes,
                      struct fg_error *error);

#endif
