/* For the lines that the walker has had no time to count. A source never changes, so it is read
 * here, once, a moment after the first sample that needs it.
 *
 * The collector may have moved it by then. It leaves the old copy as it was until the space is used
 * again, from the start; so the text is good if the header before it is still there afterwards. */
#include "scripts.h"

#define CHUNK_SIZE ((size_t)64 << 10)
#define LONGEST_SOURCE ((uint32_t)256 << 20)

/* A program that keeps making scripts starts again with none when they take this much. */
#define MOST_BYTES ((size_t)64 << 20)
#define BYTES_PER_SCRIPT 128

/* How often the walker is told to find a source again. */
#define MOST_FAILURES 3

struct line_start {
    uint64_t position;
};

struct fg_v8_script {
    FG_ARRAY(struct line_start) starts; /* empty until it has been read */
    uint64_t failed_address;
    unsigned failure_count;
};

void fg_v8_scripts_deinit(struct fg_v8_scripts *scripts)
{
    for (size_t index = 0; index < scripts->by_key.entries.count; index++) {
        struct fg_v8_script *script = scripts->by_key.entries.items[index].pointer;
        FG_ARRAY_FREE(&script->starts);
        free(script);
    }
    fg_map_deinit(&scripts->by_key);
    scripts->size = 0;
}

static bool read_lines(struct fg_target *target, pid_t tid, struct fg_v8_characters source,
                       struct fg_v8_script *script)
{
    FG_AUTO_FREE unsigned char *chunk = fg_allocate(CHUNK_SIZE, 1);
    size_t size = (size_t)source.length * source.width;
    struct fg_v8_line_count count = {0};
    FG_ARRAY_PUSH(&script->starts, {0});
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        size_t length = FG_MIN(size - done, CHUNK_SIZE);
        if (script->starts.count > MOST_BYTES / sizeof(struct line_start) ||
            fg_target_read_memory(target, tid, source.address + done, chunk, length) != length)
            return false;
        for (size_t offset = 0; offset < length; offset += source.width) {
            fg_v8_count_character(&count, chunk + offset, source.width);
            if (count.line_start != count.position)
                continue;
            FG_ARRAY_EXTEND(&script->starts, (size_t)count.line + 1);
            script->starts.items[count.line].position = count.position;
        }
    }
    uint32_t length;
    return fg_target_read_memory(target, tid, source.holder + FG_V8_STRING_LENGTH, &length,
                                 sizeof(length)) == sizeof(length) &&
           length == source.holder_length;
}

const struct fg_v8_script *fg_v8_find_script(struct fg_v8_scripts *scripts,
                                             const struct fg_event *event,
                                             const struct fg_v8_place *place)
{
    struct fg_v8_characters source = place->source;
    if ((source.width != 1 && source.width != 2) || source.length > LONGEST_SOURCE)
        return NULL;
    if (scripts->size > MOST_BYTES)
        fg_v8_scripts_deinit(scripts);
    /* Each thread has an isolate of its own, which numbers its scripts. */
    uint64_t key = fg_hash_number((uint64_t)event->tid << 32 | place->script_id) ^ source.length;
    struct fg_map_entry *entry = fg_map_put(&scripts->by_key, key);
    if (!entry->pointer) {
        entry->pointer = FG_NEW(struct fg_v8_script);
        scripts->size += BYTES_PER_SCRIPT;
    }
    struct fg_v8_script *script = entry->pointer;
    if (script->starts.count > 0)
        return script;
    if (event->is_unverified || source.address == script->failed_address ||
        script->failure_count == MOST_FAILURES)
        return NULL;
    if (read_lines(scripts->target, event->tid, source, script)) {
        scripts->size += script->starts.capacity * sizeof(struct line_start);
        return script;
    }
    FG_ARRAY_FREE(&script->starts);
    script->failed_address = source.address;
    script->failure_count++;
    scripts->has_lost_text = true;
    return NULL;
}

struct fg_v8_line fg_v8_line_of(const struct fg_v8_script *script, const struct fg_v8_place *place,
                                uint32_t position)
{
    size_t index = FG_ARRAY_RANK(&script->starts, position, position) - 1;
    return fg_v8_line_at(place, (uint32_t)index,
                         (uint32_t)(position - script->starts.items[index].position));
}
