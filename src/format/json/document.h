/* JSON text, and the values in it. The outer levels of a document can be stepped through, so that
 * a large one need not be held as values all at once. */
#ifndef FG_FORMAT_JSON_DOCUMENT_H
#define FG_FORMAT_JSON_DOCUMENT_H

#include <json-c/json.h>

#include "../format.h"

/* Bytes that json-c takes for an object or an array, at most, besides its members. */
#define FG_JSON_CONTAINER_COST 1024

struct fg_json_document {
    const char *name;
    struct fg_span text;
    size_t offset;
    size_t next_object; /* as last found, so that no text is searched twice */
    struct json_tokener *tokener;
    struct fg_log *log;

    /* About what the values so far take in memory. Whoever frees some may put it back as it was. */
    size_t held;
};

/* Whether the input starts as an object, or as an array of objects, does, perhaps below a banner.
 */
bool fg_json_starts(struct fg_head head);

/* The head from the first bracket of that object or array on; empty if there is none. */
struct fg_span fg_json_from_start(struct fg_head head);

/* Consumes `input`, which outlives the document. Errors of syntax give the file and position. */
bool fg_json_open(struct fg_json_document *document, struct fg_input *input, struct fg_log *log,
                  struct fg_error *error);
void fg_json_close(struct fg_json_document *document);
#define FG_AUTO_JSON_DOCUMENT FG_CLEANUP(fg_json_close)

/* Both consume `mark` if it comes next; the second fails if it does not. */
bool fg_json_accept(struct fg_json_document *document, char mark);
bool fg_json_expect(struct fg_json_document *document, char mark, struct fg_error *error);

/* Whether an object comes next, or anywhere later. */
bool fg_json_has_object_left(struct fg_json_document *document);

/* Consumes one value, which is the caller's. JSON's null is NULL. */
bool fg_json_next(struct fg_json_document *document, struct json_object **value,
                  struct fg_error *error);

/* Counts each line that is left as bad, and fails if another document is among them. */
bool fg_json_end(struct fg_json_document *document, struct fg_error *error);

static inline void fg_json_cleanup(struct json_object **value)
{
    json_object_put(*value);
}
#define FG_AUTO_JSON FG_CLEANUP(fg_json_cleanup)

/* NULL for a value that is no object. */
struct json_object *fg_json_member(struct json_object *object, const char *key);

/* A string or a number as text, which lasts as long as the value; else empty. */
struct fg_span fg_json_text(struct json_object *value);

/* False unless the value is a number that, times `scale` and rounded, fits. */
bool fg_json_scaled(struct json_object *value, uint64_t scale, int64_t *number);

/* False unless the value is a whole number that fits. */
bool fg_json_integer(struct json_object *value, int64_t *number);

#endif
