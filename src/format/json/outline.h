/* The members that the start of a JSON document has, by which its format is recognised. */
#ifndef FG_FORMAT_JSON_OUTLINE_H
#define FG_FORMAT_JSON_OUTLINE_H

#include "document.h"

struct fg_json_outline {
    struct fg_span text;     /* as much of the document as the head has; empty if there is none */
    struct fg_strings paths; /* of its outer members, such as "nodes[].callFrame" */
};

/* The outline refers to the bytes of `head`. */
void fg_json_outline_init(struct fg_json_outline *outline, struct fg_head head);
void fg_json_outline_deinit(struct fg_json_outline *outline);
#define FG_AUTO_JSON_OUTLINE FG_CLEANUP(fg_json_outline_deinit)

/* `signature` is words, all of which must hold. One that ends in a quote is text that stands
 * anywhere in the document; any other is the path of a member, below `prefix`. */
bool fg_json_outline_matches(const struct fg_json_outline *outline, const char *prefix,
                             const char *signature);

#endif
