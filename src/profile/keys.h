/* The keys that have a meaning, in the order of the facts line. */
#ifndef FG_PROFILE_KEYS_H
#define FG_PROFILE_KEYS_H

#include <stddef.h>

/* Keys are found by a linear search, which this keeps quick. */
#define KEY_LIMIT 256

/* Rises along the line: known keys, the same for the side before, then all others alike. */
size_t fg_key_position(const char *key);

#endif
