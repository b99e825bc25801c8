#include "document.h"

#include <math.h>

/* json-c frees values by recursion. The deepest that profilers write is V8's nested tree, with two
 * levels for each of at most 255 frames. */
#define NESTING_LIMIT 2048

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

bool fg_json_starts(struct fg_head head)
{
    skip_mark(&head.bytes, '[');
    return skip_mark(&head.bytes, '{') && skip_mark(&head.bytes, '"');
}

bool fg_json_has_key(struct fg_head head, const char *quoted_key)
{
    struct fg_span rest = head.bytes;
    for (const char *found; (found = fg_span_find(rest, quoted_key));) {
        rest = fg_span_drop(rest, (size_t)(found - rest.bytes) + strlen(quoted_key));
        if (skip_mark(&rest, ':'))
            return true;
    }
    return false;
}

bool fg_json_open(struct fg_json_document *document, struct fg_input *input, struct fg_error *error)
{
    *document = (struct fg_json_document){
        .name = fg_input_name(input),
        .tokener = json_tokener_new_ex(NESTING_LIMIT),
    };
    if (!document->tokener)
        fg_out_of_memory();
    json_tokener_set_flags(document->tokener,
                           JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    return fg_input_document(input, &document->text, error);
}

void fg_json_close(struct fg_json_document *document)
{
    if (document->tokener)
        json_tokener_free(document->tokener);
}

static bool fail_here(const struct fg_json_document *document, const char *cause,
                      struct fg_error *error)
{
    size_t line = 1;
    for (size_t i = 0; i < document->offset; i++)
        line += document->text.bytes[i] == '\n';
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

bool fg_json_next(struct fg_json_document *document, struct json_object **value,
                  struct fg_error *error)
{
    struct fg_span rest = advance(document);
    json_tokener_reset(document->tokener);
    *value = json_tokener_parse_ex(document->tokener, rest.bytes, (int)rest.length);
    document->offset += FG_MIN(json_tokener_get_parse_end(document->tokener), rest.length);
    enum json_tokener_error status = json_tokener_get_error(document->tokener);
    return status == json_tokener_success ||
           fail_here(document, json_tokener_error_desc(status), error);
}

bool fg_json_end(struct fg_json_document *document, struct fg_error *error)
{
    return advance(document).length == 0 ||
           fail_here(document, "more follows the document; give each as a file of its own", error);
}

struct json_object *fg_json_member(struct json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

size_t fg_json_length(struct json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *fg_json_item(struct json_object *array, size_t index)
{
    return index < fg_json_length(array) ? json_object_array_get_idx(array, index) : NULL;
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
