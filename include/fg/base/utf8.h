/* Decoding and escaping for display. Frame names are usually UTF-8, but may be any bytes. */
#ifndef FG_BASE_UTF8_H
#define FG_BASE_UTF8_H

#include "fg/base/buffer.h"

#define FG_REPLACEMENT_CHARACTER 0xfffdU

/* Removes the first character from `rest`, which is not empty. A byte that starts no valid sequence
 * is removed alone, and gives the replacement character. */
uint32_t fg_utf8_next(struct fg_span *rest);

/* `character` is at most U+10FFFF and is not a surrogate. */
void fg_utf8_add(struct fg_buffer *buffer, uint32_t character);

/* True for C0 and C1 controls, and for the characters that reorder or break the text around them.
 */
bool fg_is_control(uint32_t character);

/* How much of the start of `text` is printable ASCII, which needs no decoding. */
size_t fg_plain_length(struct fg_span text);

/* Adds `text` with controls and invalid bytes written as \xNN, which is safe for a terminal. */
void fg_add_printable(struct fg_buffer *buffer, struct fg_span text);

#endif
