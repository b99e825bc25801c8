/* A rule for JIT code is kept for as long as the bytes around its address stay the same. It also
 * serves for the last samples of a process, which are unwound when its memory has gone. */
#include "jit_rules.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_RULES (1 << 15) /* 6 MB */
#define CHUNK_SIZE 512
#define CHUNK_COUNT 8
#define CHUNK_OVERLAP 16 /* for an instruction that starts in one chunk and ends in the next */

struct chunked_reader {
    const struct fg_jit_query *query;
    struct chunk {
        uint64_t start;
        size_t size;
        char bytes[CHUNK_SIZE + CHUNK_OVERLAP];
    } chunks[CHUNK_COUNT];
};

static struct fg_code_view read_code(void *context, uint64_t address)
{
    struct chunked_reader *reader = context;
    const struct fg_jit_query *query = reader->query;
    struct chunk *chunk = &reader->chunks[address / CHUNK_SIZE % CHUNK_COUNT];
    size_t offset = address % CHUNK_SIZE;
    if (chunk->start != address - offset) {
        chunk->start = address - offset;
        chunk->size = query->reader(query->context, query->pid, chunk->start, chunk->bytes,
                                    sizeof(chunk->bytes));
    }
    return (struct fg_code_view){chunk->bytes + offset, address,
                                 .after = chunk->size - FG_MIN(offset, chunk->size)};
}

/* The bytes that came with the query. */
static struct fg_code_view read_nearby_code(void *context, uint64_t address)
{
    const struct fg_code_view *code = &((struct chunked_reader *)context)->query->code;
    if (address - code->address + code->before >= code->before + code->after)
        return (struct fg_code_view){.address = address};
    return fg_code_moved(*code, (ptrdiff_t)(address - code->address));
}

static bool derive(const struct fg_jit_query *query, struct fg_derived_rule *rule)
{
    struct chunked_reader reader = {query};
    const struct fg_code_source source = {.read = read_code, .context = &reader};
    if (query->is_for_frame_edge)
        return fg_derive_from_frame_edge(&source, query->pc, query->budget, rule);
    /* A small function needs no further reads. */
    const struct fg_code_source nearby = {.read = read_nearby_code, .context = &reader};
    bool is_after_call = !query->is_interrupted;
    return fg_derive_from_return(&nearby, query->pc, is_after_call, query->budget, rule) ||
           fg_derive_from_return(&source, query->pc, is_after_call, query->budget, rule);
}

const struct fg_jit_rule *fg_jit_rule(struct fg_jit_rules *rules, const struct fg_jit_query *query)
{
    const uint64_t fields[] = {(uint64_t)query->pid, query->pc, query->is_interrupted,
                               query->is_for_frame_edge, query->budget};
    uint64_t key = XXH3_64bits(fields, sizeof(fields));
    const struct fg_map_entry *entry = fg_map_find(&rules->indexes, key);
    struct fg_jit_rule *cached = entry ? &rules->rules.items[entry->number] : NULL;
    struct fg_code_view code = query->code;
    uint64_t hash =
        code.bytes ? XXH3_64bits(code.bytes - code.before, code.before + code.after) : 0;
    if (code.bytes && (!cached || cached->code_hash != hash)) {
        if (!cached) {
            if (rules->rules.count == MAX_RULES)
                fg_jit_rules_clear(rules);
            fg_map_put(&rules->indexes, key)->number = rules->rules.count;
            FG_ARRAY_EXTEND(&rules->rules, rules->rules.count + 1);
            cached = &FG_ARRAY_LAST(&rules->rules);
        }
        cached->code_hash = hash;
        cached->is_derived = derive(query, &cached->rule);
    }
    return cached;
}

void fg_jit_rules_clear(struct fg_jit_rules *rules)
{
    fg_map_deinit(&rules->indexes);
    FG_ARRAY_FREE(&rules->rules);
}
