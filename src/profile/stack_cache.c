/* Compares each line with the previous one, 64 bytes at a time, and looks up only the frames after
 * their common prefix. */
#include "stack_cache.h"

#include "fg/base/input.h"
#include "storage.h"

typedef uint64_t word_pair __attribute__((vector_size(16)));

#define FRAMES_AT_ONCE 64
#define STRIDE (4 * sizeof(word_pair))
_Static_assert(STRIDE <= FG_INPUT_PADDING, "a stride may start at the last byte of the input");

void fg_stack_cache_deinit(struct fg_stack_cache *cache)
{
    fg_buffer_deinit(&cache->text);
    FG_ARRAY_FREE(&cache->frames);
}

fg_node fg_stack_cache_base(const struct fg_stack_cache *cache, struct fg_profile *profile)
{
    if (!cache->label)
        return FG_ROOT;
    return fg_profile_child(profile, FG_ROOT, fg_profile_intern(profile, fg_span_of(cache->label)));
}

static inline word_pair difference(const char *a, const char *b, size_t index)
{
    word_pair first;
    word_pair second;
    memcpy(&first, a + index * sizeof(first), sizeof(first));
    memcpy(&second, b + index * sizeof(second), sizeof(second));
    return first ^ second;
}

size_t fg_stack_cache_shared(const struct fg_stack_cache *cache, const char *lines)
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

/* Follows some more frames of the text, from `last`, which is left at the last of them. */
static void follow_frames(struct fg_stack_cache *cache, struct fg_profile *profile,
                          struct fg_cached_frame *last)
{
    struct fg_span texts[FRAMES_AT_ONCE];
    size_t room = FG_MIN(FG_COUNT(texts), FG_DEPTH_LIMIT - fg_stack_cache_depth(cache));
    size_t count = 0;
    const char *start = cache->text.items + last->end;
    const char *end = cache->text.items + cache->text.count;
    do {
        texts[count] = fg_span_between(start, memchr(start, ';', (size_t)(end - start)));
        start += texts[count++].length + 1;
    } while (start < end && count < room);

    fg_name names[FRAMES_AT_ONCE];
    fg_strings_intern_all(&profile->names, texts, count, names);
    for (size_t i = 0; i < count; i++) {
        last->node = fg_profile_child(profile, last->node, names[i]);
        last->end += (uint32_t)texts[i].length + 1;
        FG_ARRAY_PUSH(&cache->frames, *last);
    }
}

bool fg_stack_cache_follow(struct fg_stack_cache *cache, struct fg_profile *profile,
                           struct fg_span stack, size_t shared, fg_node *node,
                           struct fg_error *error)
{
    shared = FG_MIN(shared, stack.length);
    while (cache->frames.count > 0 && FG_ARRAY_LAST(&cache->frames).end > shared)
        cache->frames.count--;
    struct fg_cached_frame last =
        cache->frames.count > 0 ? FG_ARRAY_LAST(&cache->frames)
                                : (struct fg_cached_frame){0, fg_stack_cache_base(cache, profile)};
    cache->text.count = last.end;
    if (stack.length > 0) {
        fg_buffer_add(&cache->text, fg_span_drop(stack, last.end));
        fg_buffer_add_byte(&cache->text, ';');
    }

    while (last.end < cache->text.count) {
        if (fg_stack_cache_depth(cache) == FG_DEPTH_LIMIT)
            return fg_check_depth(FG_DEPTH_LIMIT + 1, error);
        follow_frames(cache, profile, &last);
    }
    *node = last.node;
    return true;
}
