/* Reads a JSON document from start to end, one value at a time. A reader loops over the object or
 * array that is the current value, and whatever it does not look at is skipped:
 *
 *     for (unsigned object = fg_json_object(json); fg_json_next(json, object);)
 *         if (fg_json_key_is(json, "id"))
 *             id = fg_json_integer(json);
 *         else if (fg_json_key_is(json, "children"))
 *             read_children(json);
 *
 * A failure ends every loop and is reported by fg_json_finish. Members come in any order, so a
 * reader collects what it needs, and checks it after fg_json_finish. */
#ifndef FG_READER_JSON_H
#define FG_READER_JSON_H

#include "fg/base/buffer.h"
#include "fg/base/input.h"
#include "fg/base/strings.h"

/* How much of an input is searched for the start of the document. */
#define FG_JSON_HEAD_SIZE ((size_t)4 << 20)

enum fg_json_type {
    FG_JSON_NULL,
    FG_JSON_FALSE,
    FG_JSON_TRUE,
    FG_JSON_NUMBER,
    FG_JSON_STRING,
    FG_JSON_OBJECT,
    FG_JSON_ARRAY,
    FG_JSON_KEY,
};

struct fg_json_token {
    enum fg_json_type type;
    unsigned depth;      /* the number of objects and arrays around it */
    struct fg_span text; /* of a key, a string or a number */
};

enum fg_json_state {
    FG_JSON_PARSING,
    FG_JSON_COMPLETE,
    FG_JSON_TRUNCATED,
    FG_JSON_MALFORMED,
    FG_JSON_FAILED, /* the input cannot be read, or passes a limit */
};

struct fg_json {
    const char *name;
    struct fg_json_token value; /* the current value */
    struct fg_buffer key;       /* of the last member that fg_json_next moved to */
    enum fg_json_state state;
    size_t parsed;    /* the bytes of input that have been parsed */
    bool is_unclosed; /* after fg_json_finish: the document is an array with no "]" */

    /* The rest is private to parser.c. */
    struct fg_input *input;
    struct fg_log *log;
    struct fg_error *error;
    struct yajl_handle_t *yajl;
    struct fg_span text;  /* what has been read and not consumed */
    size_t offset;        /* of `text` in the input */
    size_t line;          /* on which `text` starts */
    struct fg_span chunk; /* the start of `text`, as yajl was last given it */
    struct fg_buffer patched_chunk;
    size_t restored; /* the offset in the chunk before which no CONTROL_MASK is left to restore */
    struct fg_arena unescaped;
    FG_ARRAY(struct fg_json_token) tokens; /* of the chunk */
    size_t next_token;
    unsigned depth;
    size_t record_end; /* the offset past the last object at depth 1; 0 while one is open */
    struct fg_strings strings;
};

/* Finds an object, or an array of objects, at the start of `text` or below some other lines.
 * Returns the text from there on, which is empty if there is none. */
struct fg_span fg_json_find_start(struct fg_span text);

/* Makes the document the current value. Lines above it are counted as bad lines in `log`. Every
 * failure is written to `error`. The arguments outlive `json`, which must not be moved. */
void fg_json_open(struct fg_json *json, struct fg_input *input, struct fg_log *log,
                  struct fg_error *error);

/* The same for a document that starts at the first byte of `text`. */
void fg_json_open_text(struct fg_json *json, struct fg_span text, struct fg_log *log,
                       struct fg_error *error);

/* Parses the rest of the input, and fails if anything has failed. Lines below the document are bad
 * lines, and a second document is an error. With `allows_unclosed`, a document that is an array of
 * objects may end without its "]". */
bool fg_json_finish(struct fg_json *json, bool allows_unclosed);

/* Stops the parse, so that fg_json_finish fails with `cause`. For a reader's own limits. */
void fg_json_refuse(struct fg_json *json, const char *cause);

void fg_json_close(struct fg_json *json);
#define FG_AUTO_JSON FG_CLEANUP(fg_json_close)

/* Each returns the `container` for fg_json_next, or 0 if the current value has another type. */
static inline unsigned fg_json_object(const struct fg_json *json)
{
    return json->value.type == FG_JSON_OBJECT ? json->value.depth + 1 : 0;
}

static inline unsigned fg_json_array(const struct fg_json *json)
{
    return json->value.type == FG_JSON_ARRAY ? json->value.depth + 1 : 0;
}

/* Moves to the next item or member of `container`; false at its end. A member whose value is null
 * counts as absent. */
bool fg_json_next(struct fg_json *json, unsigned container);

static inline bool fg_json_key_is(const struct fg_json *json, const char *key)
{
    return fg_span_is(fg_buffer_span(&json->key), key);
}

/* Moves to the member `key` of the current value; false if it has none. */
bool fg_json_find(struct fg_json *json, const char *key);

/* Moves to the next key or value at any depth; false at the end. */
bool fg_json_next_token(struct fg_json *json);

/* The current string or number as text, up to any NUL; empty for other types. The first result
 * lasts until the next move. The second lasts until fg_json_close, and ends in NUL. */
struct fg_span fg_json_text(const struct fg_json *json);
struct fg_span fg_json_intern(struct fg_json *json);

/* A number whose unit may not be known yet. One of the two fields is 0. */
struct fg_json_number {
    int64_t integer; /* exact, which a double would not be past 2^53 */
    double real;     /* NaN if the value is not a number */
};

struct fg_json_number fg_json_number(const struct fg_json *json);

/* Returned below for a value that is not a number, or is out of range. */
#define FG_JSON_INVALID INT64_MIN

/* `number` times `scale`, rounded. */
int64_t fg_json_scale(struct fg_json_number number, uint64_t scale);

/* The current value, which is in microseconds and may be in quotes. Exact even for a time since
 * 1970, of which a double would lose the fraction. */
int64_t fg_json_nanoseconds(const struct fg_json *json);

/* The current value, which is also invalid if it has a fraction. */
int64_t fg_json_integer(const struct fg_json *json);

#endif
