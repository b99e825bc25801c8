/* What the readers of line-by-line reports share: the loop, the stack in hand, and the ending. */
#ifndef FG_FORMAT_TEXT_READER_H
#define FG_FORMAT_TEXT_READER_H

#include "fg/base/number.h"
#include "fg/format/format.h"

/* Starts zeroed but for its first three members. */
struct fg_text_reader {
    struct fg_sink *sink;
    struct fg_input *input;
    struct fg_error *error;

    struct fg_facts facts;
    FG_ARRAY(const struct fg_named_frame *) frames; /* innermost first */
    uint64_t last_count;
    bool may_be_cut;    /* the current line is indented, and has no line end */
    bool has_loose_end; /* and it ends in no digit */
    bool is_cut;
};

void fg_text_reader_deinit(struct fg_text_reader *reader);

/* Gives every line to `take`, with `state`, until that fails. */
bool fg_text_read_lines(struct fg_text_reader *reader, bool (*take)(void *, struct fg_span),
                        void *state);

/* Counts the current line as bad, unless it is merely cut short. Fails if the log is strict. */
bool fg_text_skip_line(struct fg_text_reader *reader, const char *cause);

/* Adds a caller to the stack in hand. */
void fg_text_push(struct fg_text_reader *reader, const struct fg_frame_text *text);
void fg_text_push_truncated(struct fg_text_reader *reader);

/* Makes the frames from `start` on the innermost. */
void fg_text_move_inward(struct fg_text_reader *reader, size_t start);

/* Adds the stack in hand, with the weight and time of `sample`, and empties it. */
bool fg_text_add(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                 struct fg_sink_sample sample);

/* The same for a stack that the source has added up to `count`, which ends the current line. */
bool fg_text_add_count(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                       uint64_t count);

void fg_text_set_measure(struct fg_text_reader *reader, const char *mode, const char *event,
                         const char *unit);

/* Ends one recording, as partial if it was cut, and forgets its facts. */
bool fg_text_end_part(struct fg_text_reader *reader);

/* Whether any whole line of `head` passes the test. */
bool fg_head_has_line(struct fg_head head, bool (*test)(struct fg_span));

/* Removes `prefix` from `text`, if it starts so. */
bool fg_text_skip(struct fg_span *text, const char *prefix);

/* Parts `text` at its first `separator`, leaving what is before it. Without one, changes nothing
 * and returns false. `after` may be NULL. */
bool fg_text_cut(struct fg_span *text, const char *separator, struct fg_span *after);

/* The number of blanks that `line` starts with. */
size_t fg_text_indent(struct fg_span line);

#endif
