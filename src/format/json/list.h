/* Arrays that stay in the text. json-c takes some thirty times the size of what it parses, so the
 * long arrays of a profile are checked once, and parsed again an item at a time as they are used.
 */
#ifndef FG_FORMAT_JSON_LIST_H
#define FG_FORMAT_JSON_LIST_H

#include "document.h"

/* As fg_json_next, but an array is left in the document, which must outlive `value`. */
bool fg_json_next_list(struct fg_json_document *document, struct json_object **value,
                       struct fg_error *error);

/* Consumes the value of the member `key`, as fg_json_next does. */
typedef bool fg_json_member_reader(void *state, struct fg_json_document *document,
                                   struct fg_span key, struct json_object **value,
                                   struct fg_error *error);

/* As fg_json_next, but the members of an object are read by `read_member`, or if that is NULL by
 * fg_json_next_list. `value` is the caller's even after a failure. */
bool fg_json_next_object(struct fg_json_document *document, fg_json_member_reader *read_member,
                         void *state, struct json_object **value, struct fg_error *error);

/* Both take any value, and give zero or NULL for one that is no array. Items are cheap only in
 * order, and each lasts until another of its array is asked for. */
size_t fg_json_length(struct json_object *array);
struct json_object *fg_json_item(struct json_object *array, size_t index);

#endif
