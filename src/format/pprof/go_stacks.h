/* Finds the stacks that Go's runtime cut at its limit on depth. */
#ifndef FG_FORMAT_PPROF_GO_STACKS_H
#define FG_FORMAT_PPROF_GO_STACKS_H

#include "decode.h"
#include "fg/base/arena.h"

/* Starts zeroed, and then finds no stack to be cut. */
struct fg_go_stacks {
    size_t limit;
    size_t most_hidden;
    struct fg_map locations;          /* by id */
    struct fg_go_function *functions; /* in the document's order */
    struct fg_arena arena;
};

/* Reads every sample, if Go's runtime wrote the profile. A damaged record is left for the caller to
 * report. */
void fg_go_stacks_init(struct fg_go_stacks *stacks, const struct fg_pprof_document *document);
void fg_go_stacks_deinit(struct fg_go_stacks *stacks);

/* `depth` is the number of the sample's frames, with those that are inlined. */
bool fg_go_stack_is_cut(const struct fg_go_stacks *stacks, const Pprof__Sample *sample,
                        size_t depth);

#endif
