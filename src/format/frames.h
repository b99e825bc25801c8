/* The frames that readers have met, each named once. */
#ifndef FG_FORMAT_FRAMES_H
#define FG_FORMAT_FRAMES_H

#include "fg/base/strings.h"
#include "fg/format/fold.h"

enum fg_code {
    FG_CODE_NATIVE,
    FG_CODE_KERNEL,
    FG_CODE_JIT,
};

/* A frame in the profiler's own words. Whatever it does not say is empty. */
struct fg_frame_text {
    struct fg_span symbol; /* without an offset */
    struct fg_span module;
    struct fg_span address;
    struct fg_span source; /* "file.c:12" */
    enum fg_code code;
    bool is_inlined;
};

/* What such a frame adds to a stack. */
struct fg_named_frame {
    uint64_t *unnamed_count; /* its module's tally, if it has no symbol */
    bool is_stitch;
    uint32_t name_count; /* none for a hidden frame, several for a JIT's inlined functions */
    fg_name names[];     /* outermost first */
};

struct fg_frame_set {
    struct fg_profile *profile;
    const struct fg_fold_options *options;

    struct fg_arena arena;
    struct fg_strings keys;
    FG_ARRAY(const struct fg_named_frame *) frames; /* by key */
    struct fg_strings modules;                      /* those with frames that have no symbol */
    FG_ARRAY(uint64_t *) unnamed_counts;            /* by module */
    struct fg_buffer scratch;
    FG_ARRAY(fg_name) names;
};

/* The set starts zeroed but for its first two members. */
void fg_frame_set_deinit(struct fg_frame_set *set);

/* The result lasts as long as the set. */
const struct fg_named_frame *fg_frame_set_name(struct fg_frame_set *set,
                                               const struct fg_frame_text *text);

/* Adds the tallies of frames with no symbol that `other` has kept. */
void fg_frame_set_absorb(struct fg_frame_set *set, const struct fg_frame_set *other);

/* The bytes that `frame` adds to a folded line. */
size_t fg_frame_size(const struct fg_frame_set *set, const struct fg_named_frame *frame);

/* Fails if a stack of `size` bytes would make a line that no program reads. For formats in which a
 * name is given once and used often. */
bool fg_check_stack_size(uint64_t size, struct fg_error *error);

/* Says what share of `frame_count` frames had no symbol, by module, if any had none. */
void fg_frame_set_report(const struct fg_frame_set *set, uint64_t frame_count,
                         const struct fg_log *log);

#endif
