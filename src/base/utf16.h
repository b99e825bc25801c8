/* UTF-16 to UTF-8, a piece at a time. */
#ifndef FG_BASE_UTF16_H
#define FG_BASE_UTF16_H

#include "fg/base/buffer.h"

/* Adds the whole characters of `text` to `utf8`, and returns how many bytes they took; the rest
 * starts a character that the next piece completes. A lone surrogate becomes U+FFFD. */
size_t fg_utf16_decode(struct fg_span text, bool is_big_endian, struct fg_buffer *utf8);

#endif
