/* Runs a language's walker, and serves its reads, its cache and its records.
 *
 * When a plan keeps memory, each read is also recorded and
 * nothing is recalled, so that the same walk can be made again from the records alone. */
#include "fg/language/walk.h"

#include "blocks.h"
#include "fg/base/memory.h"
#include "walker.h"

#define LOWEST_ADDRESS 4096

/* Enough for some ten thousand frames, and little enough to end a walk within milliseconds. */
#define MOST_READS 200000
#define MOST_RECORDS_PASSED (16 * MOST_READS)

#define CACHE_ENTRIES 16384
#define CACHE_BYTES ((size_t)1 << 20)

/* The place of the kernel's thread id in musl's struct pthread. */
#define MUSL_TID_OFFSET 48

struct cache_entry {
    uint64_t key;
    uint32_t offset;
    uint32_t length;
};

struct fg_walk {
    const struct fg_language_plan *plan;
    const struct fg_walked_thread *thread;
    uint64_t salt; /* of the cache's keys */
    size_t read_count;
    size_t passed_count; /* of the records of a replay */
    bool is_full;
    uint64_t stack_root;
    struct fg_span recorded; /* the memory of a replay */
    struct fg_span unread;   /* the part of that after the last read */
    size_t record_size;
    size_t cache_size;
    _Alignas(16) char scratch[FG_WALK_SCRATCH_SIZE];
    struct fg_blocks blocks;
    struct cache_entry entries[CACHE_ENTRIES];
    char cache[CACHE_BYTES];
    char records[FG_MOST_FRAME_BYTES];
};

static fg_walker *const walkers[FG_LANGUAGE_COUNT] = {
    [FG_LANGUAGE_PYTHON] = fg_walk_python, [FG_LANGUAGE_RUBY] = fg_walk_ruby,
    [FG_LANGUAGE_PHP] = fg_walk_php,       [FG_LANGUAGE_V8] = fg_walk_v8,
    [FG_LANGUAGE_GO] = fg_walk_go,         [FG_LANGUAGE_JVM] = fg_walk_jvm,
};

size_t fg_walk_size(void)
{
    return sizeof(struct fg_walk);
}

const struct fg_walked_thread *fg_walk_subject(const struct fg_walk *walk)
{
    return walk->thread;
}

bool fg_walk_wants_lines(const struct fg_walk *walk)
{
    return walk->plan->wants_lines;
}

void *fg_walk_scratch(struct fg_walk *walk)
{
    return walk->scratch;
}

uint64_t fg_walk_stack_root(const struct fg_walk *walk)
{
    return walk->stack_root;
}

void fg_walk_set_stack_root(struct fg_walk *walk, uint64_t address)
{
    walk->stack_root = address;
}

static bool is_replay(const struct fg_walk *walk)
{
    return !walk->thread->reader && !walk->thread->late_reader;
}

static void append(struct fg_walk *walk, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(walk->records + walk->record_size, bytes, size);
    walk->record_size += size;
}

/* There is always room for the last record. */
static bool add_record(struct fg_walk *walk, enum fg_record_kind kind,
                       const struct fg_language_frame *record)
{
    struct fg_record_header header = {
        .anchor = record->anchor,
        .value = record->value,
        .line = record->line,
        .name_length = (uint32_t)record->name.length,
        .file_length = (uint32_t)record->file.length,
        .flags = record->flags,
        .kind = (uint16_t)kind,
    };
    size_t size = 2 * sizeof(header) + record->name.length + record->file.length;
    walk->is_full |= size > sizeof(walk->records) - walk->record_size;
    if (walk->is_full && kind != FG_RECORD_END)
        return false;
    append(walk, &header, sizeof(header));
    append(walk, record->name.bytes, record->name.length);
    append(walk, record->file.bytes, record->file.length);
    return true;
}

bool fg_walk_add(struct fg_walk *walk, const struct fg_language_frame *frame)
{
    return add_record(walk, FG_RECORD_FRAME, frame);
}

void fg_walk_drop_frames(struct fg_walk *walk)
{
    struct fg_span rest = {walk->records, walk->record_size};
    walk->record_size = 0;
    enum fg_record_kind kind;
    struct fg_language_frame record;
    for (const char *start = rest.bytes; fg_next_record(&rest, &kind, &record);
         start = rest.bytes) {
        size_t size = kind == FG_RECORD_FRAME ? 0 : (size_t)(rest.bytes - start);
        memmove(walk->records + walk->record_size, start, size);
        walk->record_size += size;
    }
}

static bool copy_from(struct fg_span memory, uint64_t start, uint64_t address, void *bytes,
                      size_t size)
{
    uint64_t offset = address - start;
    if (offset >= memory.length || size > memory.length - offset)
        return false;
    memcpy(bytes, memory.bytes + offset, size);
    return true;
}

/* The same walker reads in the same order, so the search starts after the last record used. */
static bool read_recorded(struct fg_walk *walk, uint64_t address, void *bytes, size_t size)
{
    const struct fg_span parts[] = {walk->unread, walk->recorded};
    for (size_t index = 0; index < FG_COUNT(parts); index++) {
        struct fg_span rest = parts[index];
        enum fg_record_kind kind;
        struct fg_language_frame record;
        while (++walk->passed_count <= MOST_RECORDS_PASSED &&
               fg_next_record(&rest, &kind, &record)) {
            if (kind == FG_RECORD_MEMORY &&
                copy_from(record.name, record.anchor, address, bytes, size)) {
                walk->unread = rest;
                return true;
            }
        }
    }
    return false;
}

bool fg_walk_read(struct fg_walk *walk, uint64_t address, void *bytes, size_t size)
{
    const struct fg_walked_thread *thread = walk->thread;
    if (++walk->read_count > MOST_READS || address < LOWEST_ADDRESS || address + size < address)
        return false;
    uint64_t pointer = thread->registers->values[FG_SP];
    struct fg_span saved =
        fg_span_take(thread->stack, thread->stack.length - thread->extension_size);
    if (size == 0 || copy_from(saved, pointer, address, bytes, size))
        return true;
    if (is_replay(walk))
        return read_recorded(walk, address, bytes, size);
    struct fg_language_frame memory = {.name = {bytes, size}, .anchor = address};
    return (copy_from(thread->stack, pointer, address, bytes, size) ||
            fg_blocks_read(&walk->blocks, address, bytes, size)) &&
           (!walk->plan->keeps_memory || add_record(walk, FG_RECORD_MEMORY, &memory));
}

uint64_t fg_walk_number(struct fg_walk *walk, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return fg_walk_read(walk, address, &number, FG_MIN(size, sizeof(number))) ? number : 0;
}

/* A pthread_t is the thread pointer. A source can find that for every thread of glibc. */
bool fg_walk_is_own_pthread(struct fg_walk *walk, uint64_t pthread)
{
    const struct fg_walked_thread *thread = walk->thread;
    if (thread->thread_pointer != 0)
        return pthread == thread->thread_pointer;
    return thread->inner_tid > 0 && pthread != 0 &&
           fg_walk_number(walk, pthread + MUSL_TID_OFFSET, sizeof(pid_t)) ==
               (uint64_t)thread->inner_tid &&
           fg_walk_word(walk, pthread) == pthread;
}

bool fg_walk_recall(struct fg_walk *walk, uint64_t key, struct fg_span *bytes)
{
    key = fg_walk_key(key, walk->salt) | 1;
    const struct cache_entry *entry = &walk->entries[key / 2 % CACHE_ENTRIES];
    if (entry->key != key)
        return false;
    *bytes = (struct fg_span){walk->cache + entry->offset, entry->length};
    return true;
}

void fg_walk_remember(struct fg_walk *walk, uint64_t key, struct fg_span bytes)
{
    if (walk->plan->keeps_memory || is_replay(walk) || bytes.length > CACHE_BYTES / 16)
        return;
    if (bytes.length > CACHE_BYTES - walk->cache_size) {
        memset(walk->entries, 0, sizeof(walk->entries));
        walk->cache_size = 0;
    }
    key = fg_walk_key(key, walk->salt) | 1;
    walk->entries[key / 2 % CACHE_ENTRIES] =
        (struct cache_entry){key, (uint32_t)walk->cache_size, (uint32_t)bytes.length};
    memmove(walk->cache + walk->cache_size, bytes.bytes, bytes.length);
    walk->cache_size += bytes.length;
}

struct fg_span fg_walk_thread(struct fg_walk *walk, const struct fg_language_plan *plan,
                              const struct fg_walked_thread *thread)
{
    uint32_t language = plan->language;
    walk->stack_root = 0;
    if (language >= FG_LANGUAGE_COUNT || !walkers[language])
        return fg_span_of("");
    walk->plan = plan;
    walk->thread = thread;
    walk->salt = (uint64_t)plan->serial << 32 | (uint32_t)thread->pid;
    walk->read_count = walk->passed_count = walk->record_size = 0;
    walk->is_full = false;
    fg_blocks_begin(&walk->blocks, thread, plan->serial);
    add_record(walk, FG_RECORD_START,
               &(struct fg_language_frame){.line = language,
                                           .anchor = thread->thread_pointer,
                                           .value = (uint64_t)thread->inner_tid});
    bool is_whole = walkers[language](walk, plan->layout) && !walk->is_full &&
                    walk->read_count <= MOST_READS &&
                    walk->blocks.call_count <= FG_MOST_SYSTEM_CALLS;
    enum fg_walk_end end = is_whole ? FG_WALK_WHOLE : FG_WALK_CUT_SHORT;
    add_record(
        walk, FG_RECORD_END,
        &(struct fg_language_frame){.value = walk->blocks.is_forbidden ? FG_WALK_FORBIDDEN : end});
    return (struct fg_span){walk->records, walk->record_size};
}

struct fg_span fg_walk_again(struct fg_walk *walk, const struct fg_language_plan *plan,
                             struct fg_walked_thread thread, struct fg_span records)
{
    struct fg_span rest = records;
    enum fg_record_kind kind;
    struct fg_language_frame start;
    if (!fg_next_record(&rest, &kind, &start) || start.line != plan->language)
        return records;
    walk->recorded = walk->unread = rest;
    for (struct fg_language_frame record; kind != FG_RECORD_MEMORY;)
        if (!fg_next_record(&rest, &kind, &record))
            return records;
    thread.reader = NULL;
    thread.thread_pointer = start.anchor;
    thread.inner_tid = (pid_t)start.value;
    return fg_walk_thread(walk, plan, &thread);
}
