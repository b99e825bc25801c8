/* V8 makes a script's table of lines only when it needs one itself, so they are counted in the
 * source. The count at the start of each chunk is remembered. A source may have many megabytes, and
 * one walk reads only a little; what it leaves undone, the runtime does later from its own copy. */
#include "lines.h"

#include "fg/base/memory.h"

/* In one walk: about half a millisecond. */
#define MOST_CHUNKS 256

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static bool recall_count(const struct fg_v8_heap *heap, uint64_t key, uint32_t chunk,
                         struct fg_v8_line_count *count)
{
    struct fg_span bytes;
    if (!fg_walk_recall(heap->walk, fg_walk_key(key, chunk), &bytes) ||
        bytes.length != sizeof(*count))
        return false;
    memcpy(count, bytes.bytes, sizeof(*count));
    return count->position == chunk * FG_V8_CHUNK_LENGTH;
}

static void remember_count(const struct fg_v8_heap *heap, uint64_t key,
                           const struct fg_v8_line_count *count)
{
    fg_walk_remember(heap->walk, fg_walk_key(key, count->position / FG_V8_CHUNK_LENGTH),
                     (struct fg_span){(const char *)count, sizeof(*count)});
}

/* Whether any of eight characters of Latin-1 is a carriage return or comes before it. */
static bool may_end_line(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof(word));
    return ((word - EACH_BYTE('\r' + 1)) & ~word & EACH_BYTE(0x80)) != 0;
}

/* `end` is at most a chunk further on. */
static bool count_up_to(struct fg_v8_heap *heap, struct fg_v8_characters source, uint32_t end,
                        struct fg_v8_line_count *count)
{
    size_t size = (size_t)(end - count->position) * source.width;
    if (!fg_walk_read(heap->walk, source.address + (uint64_t)count->position * source.width,
                      heap->chunk, size))
        return false;
    for (size_t offset = 0; offset < size;) {
        size_t next = FG_MIN(offset + sizeof(uint64_t), size);
        if (source.width == 1 && next < size && !may_end_line(heap->chunk + offset)) {
            count->position += sizeof(uint64_t);
            count->previous = 0;
            offset = next;
        }
        for (; offset < next; offset += source.width)
            fg_v8_count_character(count, heap->chunk + offset, source.width);
    }
    return true;
}

static struct fg_v8_line give_up(struct fg_v8_heap *heap)
{
    heap->failure_count++;
    return (struct fg_v8_line){0};
}

struct fg_v8_line fg_v8_count_lines(struct fg_v8_heap *heap, const struct fg_v8_place *place,
                                    uint32_t position)
{
    struct fg_v8_characters source = place->source;
    if (position == 0)
        return fg_v8_line_at(place, 0, 0);
    if (position == FG_V8_NO_POSITION)
        return (struct fg_v8_line){0};
    uint64_t key = fg_walk_key(fg_walk_key(source.length, place->script_id),
                               (uint64_t)fg_walk_subject(heap->walk)->tid);
    struct fg_v8_line_count count = {0};
    if (source.width - 1 > 1 || position > source.length || heap->counted_chunks >= MOST_CHUNKS)
        return give_up(heap);
    remember_count(heap, key, &count);
    /* Where nothing is remembered, as for a replay file, each walk would read it all again. */
    for (uint32_t chunk = position / FG_V8_CHUNK_LENGTH; !recall_count(heap, key, chunk, &count);
         chunk--)
        if (chunk == 0)
            return (struct fg_v8_line){0};
    while (
        heap->counted_chunks++ < MOST_CHUNKS &&
        count_up_to(heap, source, FG_MIN(position, count.position + FG_V8_CHUNK_LENGTH), &count)) {
        if (count.position == position)
            return fg_v8_line_at(place, count.line, position - count.line_start);
        remember_count(heap, key, &count);
    }
    return give_up(heap);
}
