/* What the readers of line-by-line reports share: the loop, the current stack, and the facts. */
#ifndef FG_READER_TEXT_H
#define FG_READER_TEXT_H

#include "fg/base/number.h"
#include "fg/reader/format.h"
#include "fg/reader/scan.h"

/* Starts zeroed but for its first three members. */
struct fg_text_reader {
    struct fg_sink *sink;
    struct fg_input *input;
    struct fg_error *error;

    struct fg_facts facts;
    FG_ARRAY(const struct fg_named_frame *) frames; /* innermost first */
    struct fg_strings copies;
    uint64_t last_count;
    bool may_be_truncated; /* the current line is indented, and has no line end */
    bool lacks_count;      /* it may be truncated, and does not end in a digit */
    bool is_partial;
};

void fg_text_reader_deinit(struct fg_text_reader *reader);

/* Gives every line to `read_line`, with `state`, until that fails. */
bool fg_text_read_lines(struct fg_text_reader *reader, bool (*read_line)(void *, struct fg_span),
                        void *state);

/* Counts the current line as bad, unless it is only truncated. Fails if the log is strict. */
bool fg_text_skip_line(struct fg_text_reader *reader, const char *cause);

/* A copy of `text`, with a NUL after it, that lasts as long as the reader. Equal texts share one.
 */
struct fg_span fg_text_copy(struct fg_text_reader *reader, struct fg_span text);

/* Adds a caller to the current stack. Its source is left out unless the options show it. */
void fg_text_push(struct fg_text_reader *reader, struct fg_frame_text frame);
void fg_text_push_truncated(struct fg_text_reader *reader);

/* Reverses the frames from `start` up to `end`. */
void fg_text_reverse(struct fg_text_reader *reader, size_t start, size_t end);

/* Adds the current stack, with the weight and time of `sample`, and empties it. */
bool fg_text_add(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                 struct fg_sink_sample sample);

/* The same for a stack that the profiler has added up to `count`, which ends the current line. */
bool fg_text_add_count(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                       uint64_t count);

/* Adds "a, b and 3 more", with at most `limit` of the `names`, and returns the text. */
const char *fg_add_list(struct fg_buffer *text, const struct fg_strings *names, size_t limit);

/* Ends one recording, marked partial if it was truncated, and forgets its facts. */
bool fg_text_end_part(struct fg_text_reader *reader);

#endif
