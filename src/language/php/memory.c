/* PHP frees what a request has compiled, and the next request puts other scripts at the same
 * addresses, so nothing on its heap is cached here. What opcache has put in its shared memory stays
 * until opcache restarts, and it counts its restarts; so that is cached, by address and count.
 *
 * Before PHP 8.4 no symbol leads to the shared memory. But the empty string is the first that is
 * interned there, just after the header and a hash table whose size is a power of two. Each such
 * size gives a candidate for the start, and the true one is described by its own header. */
#include "memory.h"

#include "fg/base/memory.h"

#define PAGE_SIZE_MASK UINT64_C(4095)

/* In bytes, for an opcache.interned_strings_buffer of 1 to 32767. */
#define SMALLEST_TABLE (UINT64_C(1) << 17)
#define LARGEST_TABLE (UINT64_C(1) << 33)

/* In zend_accel_shared_globals: for lack of memory, for lack of keys, and on request. */
#define RESTART_COUNTS_OFFSET 24
#define RESTART_REASONS 3

#define TYPE_STRING 6
#define STRING_FLAGS_MASK 0x3f0

enum cache_kind {
    CACHE_SHARED_MEMORY,
    CACHE_BYTES,
};

/* The start of zend_smm_shared_globals. */
struct shared_header {
    uint64_t segments;
    uint64_t statistics[6];
    uint64_t accelerator;
};

/* zend_shared_segment */
struct segment {
    uint64_t size;
    uint64_t end; /* the JIT's code is after this offset */
    uint64_t position;
    uint64_t start;
};

struct string_header {
    uint32_t references;
    uint32_t type;
    uint64_t hash;
    uint64_t length;
};

static struct fg_php_shared_memory find_shared_memory(struct fg_walk *walk, uint64_t empty_string)
{
    for (uint64_t table = SMALLEST_TABLE; table <= LARGEST_TABLE; table *= 2) {
        uint64_t start = (empty_string - table) & ~PAGE_SIZE_MASK;
        struct shared_header header;
        struct segment segment;
        if (fg_walk_read(walk, start, &header, sizeof(header)) &&
            header.segments - start <= PAGE_SIZE_MASK &&
            fg_walk_read(walk, fg_walk_word(walk, header.segments), &segment, sizeof(segment)) &&
            segment.start == start && segment.end <= segment.size &&
            empty_string - start < segment.size)
            return (struct fg_php_shared_memory){start, segment.size,
                                                 header.accelerator + RESTART_COUNTS_OFFSET,
                                                 start + segment.end, segment.size - segment.end};
    }
    return (struct fg_php_shared_memory){0};
}

static bool recall(struct fg_walk *walk, uint64_t key, void *bytes, size_t size)
{
    struct fg_span known;
    if (!fg_walk_recall(walk, key, &known) || known.length != size)
        return false;
    memcpy(bytes, known.bytes, size);
    return true;
}

void fg_php_memory_init(struct fg_php_memory *memory, struct fg_walk *walk,
                        const struct fg_php_layout *layout)
{
    *memory = (struct fg_php_memory){walk, layout};
    uint64_t empty_string = fg_walk_word(walk, layout->empty_string);
    uint64_t key = fg_walk_key(CACHE_SHARED_MEMORY, empty_string);
    if (!recall(walk, key, &memory->shared, sizeof(memory->shared))) {
        memory->shared = find_shared_memory(walk, empty_string);
        fg_walk_remember(walk, key,
                         (struct fg_span){(const char *)&memory->shared, sizeof(memory->shared)});
    }
    uint64_t counts[RESTART_REASONS];
    if (!fg_walk_read(walk, memory->shared.restart_counts, counts, sizeof(counts))) {
        memory->shared.size = 0;
        return;
    }
    memory->epoch = fg_walk_key(CACHE_BYTES, counts[0] + counts[1] + counts[2]);
}

bool fg_php_read(struct fg_php_memory *memory, uint64_t address, void *bytes, size_t size)
{
    if (address - memory->shared.start >= memory->shared.size)
        return fg_walk_read(memory->walk, address, bytes, size);
    uint64_t key = fg_walk_key(fg_walk_key(memory->epoch, address), size);
    if (recall(memory->walk, key, bytes, size))
        return true;
    if (!fg_walk_read(memory->walk, address, bytes, size))
        return false;
    fg_walk_remember(memory->walk, key, (struct fg_span){bytes, size});
    return true;
}

/* A block that is freed gets a pointer in place of its type. The name of an anonymous class is
 * followed by a NUL and its place. */
bool fg_php_read_string(struct fg_php_memory *memory, uint64_t address, struct fg_walk_text *text)
{
    struct string_header header;
    if (!fg_php_read(memory, address, &header, sizeof(header)) ||
        (header.type & ~(uint32_t)STRING_FLAGS_MASK) != TYPE_STRING)
        return false;
    size_t end = text->length + FG_MIN(header.length, sizeof(text->bytes) - text->length);
    if (!fg_php_read(memory, address + sizeof(header), text->bytes + text->length,
                     end - text->length))
        return false;
    while (text->length < end && text->bytes[text->length] != '\0')
        text->length++;
    return true;
}
