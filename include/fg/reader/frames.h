/* The distinct frames of the inputs, and the names that each has in folded text. */
#ifndef FG_READER_FRAMES_H
#define FG_READER_FRAMES_H

#include "fg/base/strings.h"
#include "fg/profile/profile.h"
#include "fg/reader/options.h"

enum fg_code {
    FG_CODE_NATIVE,
    FG_CODE_KERNEL,
    FG_CODE_JIT,
};

/* A frame as the input describes it. Fields that the input lacks are empty. */
struct fg_frame_text {
    struct fg_span symbol; /* without an offset */
    struct fg_span module;
    struct fg_span address;
    struct fg_span source; /* "file.c:12" */
    enum fg_code code;
    bool is_inlined;
    bool is_final; /* fg-record read the symbol from a runtime, and it has nothing to tidy */
};

/* Features of an input, without which some option has no effect. */
enum fg_feature {
    FG_HAS_SAMPLE = 1 << 0,
    FG_HAS_THREAD_NAME = 1 << 1,
    FG_HAS_PID = 1 << 2,
    FG_HAS_TID = 1 << 3,
    FG_HAS_KERNEL = 1 << 4,
    FG_HAS_JIT = 1 << 5,
    FG_HAS_INLINED = 1 << 6,
    FG_HAS_STITCH = 1 << 7,
    FG_HAS_UNSYMBOLIZED = 1 << 8,
    FG_HAS_ADDRESS = 1 << 9, /* of a frame that has no symbol */
    FG_HAS_SOURCE = 1 << 10,
    FG_HAS_MANGLED = 1 << 11, /* looked for only under --no-demangle */
    FG_HAS_FRAME = 1 << 12,   /* any frame from fg_frame_set_name */
    FG_HAS_MODULE = 1 << 13,  /* looked for only under --modules */
};

/* One module's frames that have no symbol. */
struct fg_unsymbolized {
    uint64_t count;
    enum fg_code code;
    bool has_addresses;
};

/* perf gives an inlined function no module, but the address of the frame that it lies in. */
struct fg_frame_origin {
    struct fg_span module; /* as it is written before a name; empty if it is not known */
    struct fg_span address;
    bool needs_host; /* it is inlined, and its names still lack their module */
};

/* What a frame adds to a stack. */
struct fg_named_frame {
    uint64_t *unsymbolized_count;         /* its module's count, if it has no symbol */
    const struct fg_frame_origin *origin; /* NULL without --modules */
    uint32_t id;                          /* in its set */
    bool is_stitch;
    uint16_t features;
    uint32_t name_count; /* none for a hidden frame, several for a JIT's inlined functions */
    fg_name names[];     /* outermost first */
};

struct fg_frame_set {
    struct fg_profile *profile;
    const struct fg_read_options *options;

    struct fg_arena arena;
    struct fg_strings keys;
    FG_ARRAY(const struct fg_named_frame *) frames;  /* by key */
    struct fg_strings modules;                       /* those with frames that have no symbol */
    FG_ARRAY(struct fg_unsymbolized *) unsymbolized; /* by module */
    unsigned features;                               /* of the input being read */
    uint64_t text_size;                              /* of the frames new in that input */
    struct fg_buffer scratch;
    FG_ARRAY(fg_name) names;
};

/* The set starts zeroed but for its first two members. */
void fg_frame_set_deinit(struct fg_frame_set *set);

/* The result lasts as long as the set. */
const struct fg_named_frame *fg_frame_set_name(struct fg_frame_set *set,
                                               const struct fg_frame_text *text);

/* The name with `module` before it, unless the name shows where it belongs or is a mark. */
fg_name fg_frame_set_qualify(struct fg_frame_set *set, struct fg_span module, fg_name name);

/* Adds the features of `other`, and its counts of frames with no symbol. */
void fg_frame_set_merge(struct fg_frame_set *set, const struct fg_frame_set *other);

/* The bytes that `frame` adds to a folded line. */
size_t fg_frame_size(const struct fg_frame_set *set, const struct fg_named_frame *frame);

/* Fails if a stack of `size` bytes would pass the limit for a folded line. For formats in which a
 * name is stored once and referred to many times. */
bool fg_check_stack_size(uint64_t size, struct fg_error *error);

/* Likewise if the distinct frames of the input, which such a format can compose of a few long
 * names, take too much memory. */
bool fg_check_names_size(const struct fg_frame_set *set, struct fg_error *error);

#endif
