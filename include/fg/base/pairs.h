/* The `key=value` words that hold metadata in the sample stream and in the folded format. */
#ifndef FG_BASE_PAIRS_H
#define FG_BASE_PAIRS_H

#include "fg/base/buffer.h"

/* Removes the next pair from `rest`, skipping words with no key or no "=". The value is as it
 * was written, still percent-encoded. */
bool fg_pairs_next(struct fg_span *rest, struct fg_span *key, struct fg_span *value);

/* Adds `value` with its %XX sequences decoded. A "%" that starts none stays. */
void fg_pairs_decode(struct fg_buffer *buffer, struct fg_span value);

/* Adds " key=value", encoding "%", ";", spaces and all that is not printable ASCII in the value. */
void fg_pairs_add(struct fg_buffer *buffer, const char *key, struct fg_span value);
void fg_pairs_add_number(struct fg_buffer *buffer, const char *key, uint64_t value);

#endif
