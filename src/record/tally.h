/* What a recording held, counted for its summary. Zeroed is empty. */
#ifndef FG_RECORD_TALLY_H
#define FG_RECORD_TALLY_H

#include "fg/base/map.h"
#include "fg/base/strings.h"
#include "stack.h"

/* The weight that went wrong in one module. */
struct fg_blame {
    const char *path;
    struct fg_module *module; /* NULL for the kernel and for anonymous memory */
    uint64_t weight;
    uint64_t with_entry; /* of dead ends: the part at an address with a 64-bit unwind entry */
};

struct fg_blames {
    struct fg_strings paths;
    FG_ARRAY(struct fg_blame) modules; /* by the id of the path */
    uint64_t weight;                   /* of all */
};

struct fg_tally {
    uint64_t samples;
    uint64_t weight;
    uint64_t by_state[FG_RUNNABLE + 1];
    uint64_t lost;
    uint64_t kernel_only;
    bool has_kernel_names;
    uint64_t stackless; /* waits of which only the length is known */
    uint64_t truncated;
    uint64_t too_deep[FG_STITCH_RESULT_COUNT]; /* past the copy's end, by how stitching went */
    uint64_t other_stack;                      /* truncated at a switch of stacks */
    struct fg_blames dead_ends; /* truncated for another reason, by the last frame's module */
    uint64_t frame_weight;      /* each sample's weight, once for each of its frames */
    struct fg_blames unnamed;   /* the part of that which has no name */
    struct fg_map children;     /* the processes that were forked and have not exited, by pid */
};

void fg_tally_deinit(struct fg_tally *tally);

void fg_tally_sample(struct fg_tally *tally, const struct fg_sample *sample,
                     const struct fg_stack *stack);

/* Takes in any event, and counts those that are not samples. */
void fg_tally_event(struct fg_tally *tally, const struct fg_event *event);

/* Puts the heaviest first. Nothing more may be counted afterwards. */
void fg_blames_rank(struct fg_blames *blames);

#endif
