/* Deep copies of events: the one place that knows what an event points to. */
#include "fg/event/event.h"

#include <string.h>

#include "fg/base/memory.h"

#define MOST_PARTS 5

/* Something that an event points to. */
struct part {
    const void **pointer;
    size_t size; /* 0 for a string, which is measured */
    bool is_text;
};

struct parts {
    struct part items[MOST_PARTS];
    size_t count;
};

/* Arrays of words come first, so that they stay aligned when the parts are laid end to end. */
static struct parts sample_parts(struct fg_sample *sample)
{
    return (struct parts){
        {
            {(const void **)&sample->kernel_frames, sample->kernel_frame_count * sizeof(uint64_t)},
            {(const void **)&sample->chain.returns, sample->chain.count * sizeof(uint64_t)},
            {(const void **)&sample->stack, sample->stack_size},
            {(const void **)&sample->language, sample->language_size},
            {(const void **)&sample->wait, .is_text = true},
        },
        MOST_PARTS,
    };
}

static struct parts event_parts(struct fg_event *event)
{
    if (event->kind == FG_EVENT_SAMPLE)
        return sample_parts(&event->sample);
    if (event->kind == FG_EVENT_MAP || event->kind == FG_EVENT_KERNEL_MAP ||
        event->kind == FG_EVENT_BUILD_ID)
        return (struct parts){{{(const void **)&event->map.path, .is_text = true}}, 1};
    if (event->kind == FG_EVENT_EXEC || event->kind == FG_EVENT_NAME)
        return (struct parts){{{(const void **)&event->name, .is_text = true}}, 1};
    return (struct parts){0};
}

/* The pointers have different types, so they are read and written as bytes. */
static const char *bytes_of(struct part part)
{
    const char *bytes;
    memcpy((void *)&bytes, (const void *)part.pointer, sizeof(bytes));
    return bytes;
}

static size_t size_of(struct part part, const char *bytes)
{
    return part.is_text ? strlen(bytes) + 1 : part.size;
}

static size_t total_size(struct parts parts)
{
    size_t size = 0;
    for (size_t index = 0; index < parts.count; index++) {
        const char *bytes = bytes_of(parts.items[index]);
        size += bytes ? size_of(parts.items[index], bytes) : 0;
    }
    return size + -size % sizeof(uint64_t);
}

/* Points the parts to consecutive places from `place` on. With `copies`, it fills those first. */
static void lay_out(struct parts parts, char *place, bool copies)
{
    for (size_t index = 0; index < parts.count; index++) {
        struct part part = parts.items[index];
        const char *bytes = bytes_of(part);
        if (!bytes)
            continue;
        size_t size = size_of(part, copies ? bytes : place);
        if (copies)
            memcpy(place, bytes, size);
        memcpy((void *)part.pointer, (const void *)&place, sizeof(place));
        place += size;
    }
}

size_t fg_event_packed_size(const struct fg_event *event)
{
    return sizeof(*event) + total_size(event_parts((struct fg_event *)event));
}

struct fg_event *fg_event_pack(const struct fg_event *event, void *block)
{
    struct fg_event *copy = memcpy(block, event, sizeof(*event));
    lay_out(event_parts(copy), (char *)(copy + 1), true);
    return copy;
}

struct fg_event *fg_event_relocate(void *block)
{
    struct fg_event *event = block;
    lay_out(event_parts(event), (char *)(event + 1), false);
    return event;
}

struct fg_sample *fg_sample_copy(const struct fg_sample *sample)
{
    size_t size = sizeof(*sample) + total_size(sample_parts((struct fg_sample *)sample));
    struct fg_sample *copy = memcpy(fg_reallocate(NULL, 1, size), sample, sizeof(*sample));
    lay_out(sample_parts(copy), (char *)(copy + 1), true);
    return copy;
}

bool fg_is_anonymous_memory(struct fg_span path)
{
    static const char *const prefixes[] = {"//anon",         "[anon",     "[heap",
                                           "/anon_hugepage", "/dev/zero", "/memfd:",
                                           "/SYSV",          "/dev/shm/", NULL};
    return path.length == 0 || fg_span_matches_any(path, fg_span_starts_with, prefixes);
}
