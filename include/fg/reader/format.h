/* What each input format provides. A format is one file or folder in src/format that defines a
 * `struct fg_format`, and one row in table.c. */
#ifndef FG_READER_FORMAT_H
#define FG_READER_FORMAT_H

#include "fg/reader/sink.h"

/* The start of an input. */
struct fg_head {
    struct fg_span bytes;
    bool is_all; /* the head will not grow, so weak evidence must be enough */
};

/* Options that select samples, and that only some formats support. */
enum fg_selector {
    FG_SELECT_EVENT = 1 << 0,
    FG_SELECT_SAMPLE_TYPE = 1 << 1,
    FG_SELECT_THREAD_STATE = 1 << 2,
};

struct fg_format {
    const char *name;
    const char *description;
    unsigned selectors; /* those that its reader applies */

    /* Whether the input is in this format. If no format says yes, all are asked again with a longer
     * head. */
    bool (*recognises)(struct fg_head head);

    /* Adds the whole input to the sink, and ends each recording in it. */
    bool (*read)(struct fg_sink *sink, struct fg_input *input, struct fg_error *error);

    /* In place of `read`, for a format that is known but not read: how to convert it. */
    const char *advice;
};

/* Removes the next line from `head`, if a whole one is left, and gives it without its line end. */
bool fg_head_next_line(struct fg_head *head, struct fg_span *line);

/* Whether any whole line of `head` passes the test. */
bool fg_head_has_line(struct fg_head head, bool (*test)(struct fg_span));

/* Whether any two consecutive lines pass it, not counting blank ones. The second is trimmed. */
bool fg_head_has_pair(struct fg_head head, bool (*test)(struct fg_span, struct fg_span));

#endif
