/* A language's frames as they travel in a sample: a list of records, innermost frame first. They
 * may have been written by the sampled process, so they are checked as they are read. */
#ifndef FG_LANGUAGE_FRAMES_H
#define FG_LANGUAGE_FRAMES_H

#include <stdint.h>

#include "fg/base/span.h"

/* The most that one sample's records take. */
#define FG_MOST_FRAME_BYTES ((size_t)1 << 20)

/* Of a name or a file. A longer one is cut. */
#define FG_LONGEST_FRAME_TEXT 2048

enum {
    /* The outermost frame that one call of the interpreter's evaluator runs. */
    FG_FRAME_IS_ENTRY = 1,
    /* This and the higher bits are each language's own. */
    FG_FRAME_FIRST_OWN_FLAG = 2,
};

struct fg_language_frame {
    struct fg_span name; /* as it is shown, in UTF-8; empty for a record that only marks an entry */
    struct fg_span file; /* a path; it and `line` are needed only if the plan wants lines */
    uint32_t line;       /* 0 if it is not known */
    uint16_t flags;
    uint64_t anchor; /* an address within the native frame that runs it; 0 if none is known */
    uint64_t value;  /* the language's own */
};

enum fg_walk_end {
    FG_WALK_NOT_MADE,  /* the thread could not be read as of the sample */
    FG_WALK_WHOLE,     /* these are all the thread's frames; it may have none */
    FG_WALK_CUT_SHORT, /* there are callers that could not be read */
    FG_WALK_FORBIDDEN, /* the process's memory may not be read */
};

enum fg_record_kind {
    FG_RECORD_START, /* `anchor` is the thread pointer, `value` the inner id, `line` the language */
    FG_RECORD_FRAME, /* the name and the file follow */
    FG_RECORD_MEMORY, /* the bytes that were read at `anchor` follow, as the name */
    FG_RECORD_END,    /* `value` is an enum fg_walk_end */
};

/* Records are not aligned. */
struct fg_record_header {
    uint64_t anchor;
    uint64_t value;
    uint32_t line;
    uint32_t name_length;
    uint32_t file_length;
    uint16_t flags;
    uint16_t kind;
};

/* Removes the next record from `rest`. False at the end, and at a record that is cut short. */
bool fg_next_record(struct fg_span *rest, enum fg_record_kind *kind,
                    struct fg_language_frame *record);

/* The same, for frames alone. */
bool fg_next_language_frame(struct fg_span *rest, struct fg_language_frame *frame);

/* FG_WALK_NOT_MADE also if the records are those of another language. */
enum fg_walk_end fg_walk_end_of(struct fg_span records, uint32_t language);

#endif
