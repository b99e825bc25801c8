/* What the readers of native, Go and Python thread dumps share. Each thread of each dump is one
 * wall-clock sample. A dump may be copied from a terminal or be part of a log, so its lines may
 * have colours and a prefix, and any other text may stand between them. */
#ifndef FG_READER_BACKTRACE_H
#define FG_READER_BACKTRACE_H

#include "fg/reader/text.h"

struct fg_backtrace_syntax {
    /* Where in `line` a header starts, or NULL. What stands before it is the log's prefix. */
    const char *(*find_header)(struct fg_span line);

    /* Whether a header and the next line that is not blank, without prefixes, prove the format. */
    bool (*is_proof)(struct fg_span header, struct fg_span next);

    const char *const *states; /* for --thread-state, in lower case, ending with NULL; or NULL */
    bool has_other_states;     /* a dump may name states that are not listed */
};

struct fg_backtrace_lines {
    struct fg_buffer plain; /* the current line, if it had to be changed */
    struct fg_buffer prefix;
};

/* Starts zeroed but for `syntax` and the first three members of `text`. */
struct fg_backtrace_reader {
    struct fg_text_reader text;
    const struct fg_backtrace_syntax *syntax;

    FG_ARRAY(struct fg_frame_text) frames; /* of the current thread, innermost first */

    /* The rest is private. */
    struct fg_backtrace_lines lines;
    struct fg_strings kept_states; /* none keeps all threads */
    struct fg_strings seen_states;
    fg_weight total; /* whatever the state */
    fg_weight kept;
    bool has_states;
};

struct fg_backtrace_thread {
    struct fg_thread_text text;
    uint64_t count; /* of threads with this stack */
    /* --thread-state keeps it for either. The first is empty if the dump does not say whether the
     * thread runs; otherwise the stack of one that does not ends in [blocked] or [runnable]. */
    struct fg_span states[2];
};

bool fg_backtrace_recognises(struct fg_head head, const struct fg_backtrace_syntax *syntax);

/* Gives each line to `read_line` without colours and prefix, calls `finish` after the last, and
 * ends the recording. Frees what the reader holds. */
bool fg_backtrace_read(struct fg_backtrace_reader *reader,
                       bool (*read_line)(void *state, struct fg_span line),
                       bool (*finish)(void *state), void *state);

/* "0x" and 8 to 16 digits, as debuggers pad an address. `digits` gets them without the padding. */
bool fg_backtrace_parse_address(struct fg_span word, struct fg_span *digits);

/* Whether such an address is as wide as a pointer, which it is not in a sanitizer's report. */
static inline bool fg_backtrace_is_padded(struct fg_span word)
{
    return word.length == strlen("0x") + 8 || word.length == strlen("0x") + 16;
}

/* Whether the line starts as a numbered frame does, with "#" and a digit. */
static inline bool fg_backtrace_seems_frame(struct fg_span text)
{
    return fg_text_skip(&text, "#") && fg_span_count_digits(text) > 0;
}

/* Adds a caller to `frames`, with copies of its texts and the base name of its source. */
void fg_backtrace_push(struct fg_backtrace_reader *reader, struct fg_frame_text frame);

/* Adds [truncated] in place of frames that are missing, unless that is the last frame already. */
void fg_backtrace_push_gap(struct fg_backtrace_reader *reader);

/* Adds a callee of the innermost frame. */
void fg_backtrace_push_leaf(struct fg_backtrace_reader *reader, struct fg_span name);

/* Adds the thread with `frames`, unless --thread-state leaves it out, and empties `frames`.
 * Fails if some threads of the input have a state and others have none. */
bool fg_backtrace_add(struct fg_backtrace_reader *reader, const struct fg_backtrace_thread *thread);

/* Whether the native stack in `frames` needs no [truncated]: it reaches the start of a thread, or
 * ends in a frame of which nothing is known. Debuggers often stop early without saying so. */
bool fg_backtrace_is_whole(const struct fg_backtrace_reader *reader);

#endif
