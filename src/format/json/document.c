#include "document.h"

#include <math.h>

/* json-c frees values by recursion. The deepest that profilers write is V8's nested tree, with two
 * levels for each of at most 255 frames. */
#define NESTING_LIMIT 2048

/* Three bytes of text can be an object of a kilobyte, so the size of a document bounds too little.
 */
#define HELD_LIMIT ((size_t)2 << 30)
#define VALUE_COST 128

/* Of the tables and buffers that json-c doubles as it goes, for each byte of text. */
#define GROWTH_PER_BYTE 16
#define FIRST_PIECE_SIZE 64
#define LARGEST_PIECE_SIZE ((size_t)256 << 10)

#define BANNER_LINE_LIMIT 100

static struct fg_span skip_space(struct fg_span text)
{
    while (text.length > 0 &&
           (fg_is_blank(text.bytes[0]) || text.bytes[0] == '\n' || text.bytes[0] == '\r'))
        text = fg_span_drop(text, 1);
    return text;
}

static bool skip_mark(struct fg_span *text, char mark)
{
    *text = skip_space(*text);
    if (text->length == 0 || text->bytes[0] != mark)
        return false;
    *text = fg_span_drop(*text, 1);
    return true;
}

static bool is_start(struct fg_span text)
{
    skip_mark(&text, '[');
    return skip_mark(&text, '{') && skip_mark(&text, '"');
}

/* Finds the number of lines above the document. An indented line would be some part of one. */
static bool find_start(struct fg_span text, size_t *lines)
{
    for (*lines = 0; text.length > 0 && *lines <= BANNER_LINE_LIMIT; ++*lines) {
        if ((*lines == 0 || !fg_is_blank(text.bytes[0])) && is_start(text))
            return true;
        fg_span_split(&text, '\n');
    }
    return false;
}

bool fg_json_starts(struct fg_head head)
{
    size_t lines;
    return find_start(head.bytes, &lines);
}

struct fg_span fg_json_from_start(struct fg_head head)
{
    size_t lines;
    if (!find_start(head.bytes, &lines))
        return fg_span_take(head.bytes, 0);
    while (lines-- > 0)
        fg_span_split(&head.bytes, '\n');
    return skip_space(head.bytes);
}

static bool skip_banner(struct fg_json_document *document, struct fg_error *error)
{
    size_t lines;
    if (!find_start(document->text, &lines))
        return true;
    struct fg_span rest = document->text;
    for (size_t line = 1; line <= lines; line++)
        if (skip_space(fg_span_split(&rest, '\n')).length > 0 &&
            !fg_log_bad_line(document->log, document->name, line, "text above the JSON", error))
            return false;
    document->offset = document->text.length - rest.length;
    return true;
}

bool fg_json_open(struct fg_json_document *document, struct fg_input *input, struct fg_log *log,
                  struct fg_error *error)
{
    *document = (struct fg_json_document){
        .name = fg_input_name(input),
        .log = log,
        .tokener = json_tokener_new_ex(NESTING_LIMIT),
    };
    if (!document->tokener)
        fg_out_of_memory();
    json_tokener_set_flags(document->tokener,
                           JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    return fg_input_document(input, &document->text, error) && skip_banner(document, error);
}

void fg_json_close(struct fg_json_document *document)
{
    if (document->tokener)
        json_tokener_free(document->tokener);
}

static size_t line_here(const struct fg_json_document *document)
{
    size_t line = 1;
    for (size_t i = 0; i < document->offset; i++)
        line += document->text.bytes[i] == '\n';
    return line;
}

static bool fail_here(const struct fg_json_document *document, const char *cause,
                      struct fg_error *error)
{
    size_t line = line_here(document);
    if (document->offset == document->text.length)
        return fg_fail(error, "%s:%zu: the JSON is cut short after %zu bytes; save it again",
                       document->name, line, document->offset);
    return fg_fail(error, "%s:%zu: bad JSON at byte %zu: %s", document->name, line,
                   document->offset + 1, cause);
}

static struct fg_span advance(struct fg_json_document *document)
{
    struct fg_span rest = skip_space(fg_span_drop(document->text, document->offset));
    document->offset = document->text.length - rest.length;
    return rest;
}

bool fg_json_accept(struct fg_json_document *document, char mark)
{
    struct fg_span rest = advance(document);
    bool is_next = skip_mark(&rest, mark);
    document->offset += is_next;
    return is_next;
}

bool fg_json_expect(struct fg_json_document *document, char mark, struct fg_error *error)
{
    if (fg_json_accept(document, mark))
        return true;
    FG_AUTO_FREE char *cause = fg_format("'%c' expected", mark);
    return fail_here(document, cause, error);
}

bool fg_json_has_object_left(struct fg_json_document *document)
{
    struct fg_span rest = advance(document);
    if (fg_span_starts_with(rest, "{") || document->offset < document->next_object)
        return true;
    const char *found = fg_span_find(rest, "{\"");
    if (found)
        document->next_object = (size_t)(found - document->text.bytes);
    return found != NULL;
}

/* Errs on the high side. `is_in_string` is as at the start of `text`, and becomes as at its end. */
static size_t cost_of(struct fg_span text, bool *is_in_string)
{
    size_t containers = 0;
    size_t values = 1;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        *is_in_string ^= byte == '"';
        if (*is_in_string) {
            i += byte == '\\';
        } else {
            containers += byte == '{' || byte == '[';
            values += byte == ',' || byte == ':';
        }
    }
    return containers * FG_JSON_CONTAINER_COST + values * VALUE_COST + text.length;
}

/* At least `size` bytes, and on to a mark, so that no number or escape is divided. */
static struct fg_span next_piece(struct fg_span rest, size_t size)
{
    for (; size < rest.length; size++)
        if (rest.bytes[size] == ',' || rest.bytes[size] == '[' || rest.bytes[size] == '{')
            return fg_span_take(rest, size + 1);
    return rest;
}

bool fg_json_next(struct fg_json_document *document, struct json_object **value,
                  struct fg_error *error)
{
    struct fg_span rest = advance(document);
    size_t start = document->offset;
    json_tokener_reset(document->tokener);
    enum json_tokener_error status;
    bool is_in_string = false;
    *value = NULL;
    do {
        size_t done = document->offset - start;
        struct fg_span piece =
            next_piece(rest, FG_MIN(FG_MAX(done, FIRST_PIECE_SIZE), LARGEST_PIECE_SIZE));
        size_t cost = cost_of(piece, &(bool){is_in_string});
        if (document->held + cost > HELD_LIMIT)
            return fg_fail(error,
                           "%s:%zu: the JSON values pass the limit of 2 GiB of memory at byte %zu",
                           document->name, line_here(document), document->offset + 1);
        /* When an allocation fails, json-c 0.16 gives part of a value as if it were whole, or
         * crashes. So the room is tried first. */
        free(fg_reallocate(NULL, cost + GROWTH_PER_BYTE * (done + piece.length), 1));

        *value = json_tokener_parse_ex(document->tokener, piece.bytes, (int)piece.length);
        status = json_tokener_get_error(document->tokener);
        size_t used = FG_MIN(json_tokener_get_parse_end(document->tokener), piece.length);
        document->held += cost_of(fg_span_take(piece, used), &is_in_string);
        document->offset += used;
        rest = fg_span_drop(rest, used);
    } while (status == json_tokener_continue && rest.length > 0);
    if (status == json_tokener_error_depth) {
        FG_AUTO_FREE char *cause = fg_format("nesting passes the limit of %d", NESTING_LIMIT);
        return fail_here(document, cause, error);
    }
    return status == json_tokener_success ||
           fail_here(document, json_tokener_error_desc(status), error);
}

/* Whether the first line of `text` starts a document, or holds one behind other text. */
static bool has_document(struct fg_span text)
{
    struct fg_span rest = text;
    struct fg_span line = fg_span_split(&rest, '\n');
    if (fg_span_ends_with(line, "\r"))
        line.length--;
    line = fg_span_trim(line);
    return is_start(text) || (fg_span_find(line, "{\"") &&
                              (fg_span_ends_with(line, "}") || fg_span_ends_with(line, "]")));
}

bool fg_json_end(struct fg_json_document *document, struct fg_error *error)
{
    size_t line = line_here(document);
    struct fg_span rest = fg_span_drop(document->text, document->offset);
    for (; rest.length > 0; line++) {
        struct fg_span text = rest;
        if (skip_space(fg_span_split(&rest, '\n')).length == 0)
            continue;
        if (has_document(text))
            return fg_fail(error,
                           "%s:%zu: more JSON follows the document; give each document as a file "
                           "of its own",
                           document->name, line);
        if (!fg_log_bad_line(document->log, document->name, line, "text below the JSON", error))
            return false;
    }
    return true;
}

struct json_object *fg_json_member(struct json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

static bool is_number(struct json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

struct fg_span fg_json_text(struct json_object *value)
{
    bool has_text = is_number(value) || json_object_is_type(value, json_type_string);
    return fg_span_of(has_text ? json_object_get_string(value) : "");
}

bool fg_json_scaled(struct json_object *value, uint64_t scale, int64_t *number)
{
    if (json_object_is_type(value, json_type_int)) {
        /* json-c gives the nearest limit for a number that is beyond it. */
        int64_t whole = json_object_get_int64(value);
        return whole != INT64_MAX && whole != INT64_MIN &&
               !__builtin_mul_overflow(whole, scale, number);
    }
    if (!is_number(value))
        return false;
    long double scaled = roundl((long double)json_object_get_double(value) * (long double)scale);
    if (isnan(scaled) || fabsl(scaled) >= 0x1p63L)
        return false;
    *number = (int64_t)scaled;
    return true;
}

bool fg_json_integer(struct json_object *value, int64_t *number)
{
    return fg_json_scaled(value, 1, number) && (json_object_is_type(value, json_type_int) ||
                                                (double)*number == json_object_get_double(value));
}
