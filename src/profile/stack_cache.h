/* The stack of the last line of folded text, and how much of it the next line repeats. */
#ifndef FG_PROFILE_STACK_CACHE_H
#define FG_PROFILE_STACK_CACHE_H

#include "fg/base/input.h"
#include "fg/profile/profile.h"

struct cached_frame {
    uint32_t end; /* in the text, just past the frame's ";" */
    fg_node node;
};

/* Sorted lines share most of their bytes with the line before, so the previous stack is kept, and
 * only the frames after the common prefix are looked up. */
struct stack_cache {
    struct fg_buffer text; /* every frame with a ";" after it */
    FG_ARRAY(struct cached_frame) frames;
};

typedef uint64_t word_pair __attribute__((vector_size(16)));

#define STRIDE (4 * sizeof(word_pair))
_Static_assert(STRIDE <= FG_INPUT_PADDING, "a stride may start at the last byte of the input");

static inline word_pair difference(const char *a, const char *b, size_t index)
{
    word_pair first;
    word_pair second;
    memcpy(&first, a + index * sizeof(first), sizeof(first));
    memcpy(&second, b + index * sizeof(second), sizeof(second));
    return first ^ second;
}

/* How many bytes of `lines`, which hold an LF and are padded as input is, repeat the last stack. */
static inline size_t shared_length(const struct stack_cache *cache, const char *lines)
{
    /* The remembered text has no LF, so the comparison ends within the line. */
    const char *text = cache->text.items;
    size_t length = cache->text.count;
    size_t shared = 0;
    for (; shared + STRIDE <= length; shared += STRIDE) {
        const char *a = text + shared;
        const char *b = lines + shared;
        word_pair bits =
            difference(a, b, 0) | difference(a, b, 1) | difference(a, b, 2) | difference(a, b, 3);
        if (bits[0] | bits[1])
            break;
    }
    while (shared + sizeof(uint64_t) <= length &&
           memcmp(text + shared, lines + shared, sizeof(uint64_t)) == 0)
        shared += sizeof(uint64_t);
    while (shared < length && text[shared] == lines[shared])
        shared++;
    return shared;
}

#endif
