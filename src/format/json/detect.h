/* Recognises a JSON format by the keys at the start of the document. */
#ifndef FG_FORMAT_JSON_DETECT_H
#define FG_FORMAT_JSON_DETECT_H

#include "fg/reader/format.h"

#define FG_CONVERT_WITH_SPEEDSCOPE \
    "open it in speedscope and give fg-fold the file that Export saves"

struct fg_json_keys {
    struct fg_span text;     /* the part of the head that is JSON; empty if there is none */
    struct fg_strings paths; /* of the outer keys, such as "nodes[].callFrame" */
};

/* `keys` refers to the bytes of `head`. */
void fg_json_keys_init(struct fg_json_keys *keys, struct fg_head head);
void fg_json_keys_deinit(struct fg_json_keys *keys);
#define FG_AUTO_JSON_KEYS FG_CLEANUP(fg_json_keys_deinit)

/* `signature` is a list of alternatives separated by "|". One matches if all its words do. A word
 * in quotes is a string anywhere in the document; any other is a key path below `prefix`. */
bool fg_json_keys_match(const struct fg_json_keys *keys, const char *prefix, const char *signature);

/* The format of the JSON that `head` starts, if it is known and not read; else NULL. */
const struct fg_format *fg_foreign_json_format(struct fg_head head);

#endif
