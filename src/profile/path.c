#include "path.h"

#include "fg/base/input.h"
#include "model.h"

typedef uint64_t word_pair __attribute__((vector_size(16)));

#define FRAMES_AT_ONCE 64
#define STRIDE (4 * sizeof(word_pair))
_Static_assert(STRIDE <= FG_INPUT_PADDING, "a stride may start at the last byte of the input");

void fg_path_deinit(struct fg_path *path)
{
    fg_buffer_deinit(&path->text);
    FG_ARRAY_FREE(&path->steps);
}

fg_node fg_path_base(const struct fg_path *path, struct fg_profile *profile)
{
    if (!path->label)
        return FG_ROOT;
    return fg_profile_child(profile, FG_ROOT, fg_profile_intern(profile, fg_span_of(path->label)));
}

static inline word_pair difference(const char *a, const char *b, size_t index)
{
    word_pair first;
    word_pair second;
    memcpy(&first, a + index * sizeof(first), sizeof(first));
    memcpy(&second, b + index * sizeof(second), sizeof(second));
    return first ^ second;
}

size_t fg_path_shared(const struct fg_path *path, const char *lines)
{
    /* The remembered text has no LF, so the comparison ends within the line. */
    const char *text = path->text.items;
    size_t length = path->text.count;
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

/* Follows some more frames of the text, from `step`, which is left at the last of them. */
static void follow_frames(struct fg_path *path, struct fg_profile *profile, struct fg_step *step)
{
    struct fg_span frames[FRAMES_AT_ONCE];
    size_t room = FG_MIN(FG_COUNT(frames), FG_DEPTH_LIMIT - fg_path_depth(path));
    size_t count = 0;
    const char *start = path->text.items + step->end;
    const char *end = path->text.items + path->text.count;
    do {
        frames[count] = fg_span_between(start, memchr(start, ';', (size_t)(end - start)));
        start += frames[count++].length + 1;
    } while (start < end && count < room);

    fg_name names[FRAMES_AT_ONCE];
    fg_strings_intern_all(&profile->names, frames, count, names);
    for (size_t i = 0; i < count; i++) {
        step->node = fg_profile_child(profile, step->node, names[i]);
        step->end += (uint32_t)frames[i].length + 1;
        FG_ARRAY_PUSH(&path->steps, *step);
    }
}

bool fg_path_follow(struct fg_path *path, struct fg_profile *profile, struct fg_span stack,
                    size_t shared, fg_node *node, struct fg_error *error)
{
    shared = FG_MIN(shared, stack.length);
    while (path->steps.count > 0 && FG_ARRAY_LAST(&path->steps).end > shared)
        path->steps.count--;
    struct fg_step step = path->steps.count > 0 ? FG_ARRAY_LAST(&path->steps)
                                                : (struct fg_step){0, fg_path_base(path, profile)};
    path->text.count = step.end;
    if (stack.length > 0) {
        fg_buffer_add(&path->text, fg_span_drop(stack, step.end));
        fg_buffer_add_byte(&path->text, ';');
    }

    while (step.end < path->text.count) {
        if (fg_path_depth(path) == FG_DEPTH_LIMIT)
            return fg_check_depth(FG_DEPTH_LIMIT + 1, error);
        follow_frames(path, profile, &step);
    }
    *node = step.node;
    return true;
}
