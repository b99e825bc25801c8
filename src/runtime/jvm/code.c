/* Finds blobs, and keeps a copy of what describes each.
 *
 * A code heap is divided into segments, and has a map with a byte for each: how many segments to go
 * back towards the start of its block. The block's header is followed by the blob. A compiled
 * method, an nmethod, has a number that no other has, by which a copy is checked. The copies also
 * serve for the last samples of a JVM, which are handled when it has exited. */
#include "code.h"

#define FREE_SEGMENT 0xff
#define MAP_WINDOW 256
#define MOST_WINDOWS 4096
#define MOST_SEGMENT_SHIFT 16

#define LONGEST_HEADER 512
#define LONGEST_BLOB_NAME 64
#define LONGEST_TABLE ((uint64_t)8 << 20)

#define PAGE_SIZE 512
#define PAGE_MARGIN 16 /* for an instruction that crosses the edge */

struct page {
    const struct fg_jvm_blob *blob;
    struct fg_jvm_life life;
    uint64_t start;
    size_t size;
    char bytes[PAGE_MARGIN + PAGE_SIZE + PAGE_MARGIN];
};

struct header {
    uint64_t start;
    struct fg_span span; /* of the blob, without the block's header */
    char bytes[LONGEST_HEADER];
};

bool fg_jvm_read_code_heaps(struct fg_jvm_code *code)
{
    const struct fg_jvm *jvm = code->methods->jvm;
    uint64_t list = fg_jvm_get(jvm, 0, FG_JVM_CODE_HEAPS);
    uint64_t count = fg_jvm_get(jvm, list, FG_JVM_LIST_LENGTH);
    uint64_t items = fg_jvm_get(jvm, list, FG_JVM_LIST_ITEMS);
    code->heap_count = 0;
    for (size_t index = 0; index < FG_MIN(count, FG_JVM_MOST_HEAPS); index++) {
        uint64_t heap = fg_jvm_number(jvm, items + index * FG_WORD, FG_WORD);
        uint64_t memory = heap + fg_jvm_offset(jvm, FG_JVM_HEAP_MEMORY);
        uint64_t map = heap + fg_jvm_offset(jvm, FG_JVM_HEAP_SEGMENT_MAP);
        struct fg_jvm_code_heap *found = &code->heaps[code->heap_count];
        found->start = fg_jvm_get(jvm, memory, FG_JVM_SPACE_START);
        found->end = fg_jvm_get(jvm, memory, FG_JVM_SPACE_END);
        found->segment_map = fg_jvm_get(jvm, map, FG_JVM_SPACE_START);
        found->segment_shift = (unsigned)fg_jvm_get(jvm, heap, FG_JVM_HEAP_SEGMENT_SHIFT);
        code->heap_count += found->start < found->end && found->segment_shift <= MOST_SEGMENT_SHIFT;
    }
    return code->heap_count > 0;
}

void fg_jvm_code_clear(struct fg_jvm_code *code)
{
    FG_ARRAY_FREE(&code->blobs);
    fg_map_deinit(&code->names);
    fg_map_deinit(&code->pages);
    fg_arena_deinit(&code->arena);
    code->size = 0;
}

static void *allocate(struct fg_jvm_code *code, size_t size)
{
    code->size += size;
    return fg_arena_allocate(&code->arena, size);
}

static const struct fg_jvm_code_heap *heap_of(const struct fg_jvm_code *code, uint64_t address)
{
    for (size_t index = 0; index < code->heap_count; index++)
        if (address >= code->heaps[index].start && address < code->heaps[index].end)
            return &code->heaps[index];
    return NULL;
}

/* 0 if the address is free. */
static uint64_t find_block(const struct fg_jvm *jvm, const struct fg_jvm_code_heap *heap,
                           uint64_t address)
{
    uint64_t segment = (address - heap->start) >> heap->segment_shift;
    for (size_t count = 0; count < MOST_WINDOWS; count++) {
        unsigned char window[MAP_WINDOW];
        uint64_t first = segment - FG_MIN(segment, sizeof(window) - 1);
        if (!fg_jvm_read(jvm, heap->segment_map + first, window, segment - first + 1))
            return 0;
        while (segment >= first) {
            unsigned distance = window[segment - first];
            if (distance == 0)
                return heap->start + (segment << heap->segment_shift);
            if (distance == FREE_SEGMENT || distance > segment)
                return 0;
            segment -= distance;
        }
    }
    return 0;
}

static bool read_header(const struct fg_jvm *jvm, uint64_t start, struct header *header)
{
    uint64_t lead = FG_MIN(fg_jvm_offset(jvm, FG_JVM_SIZE_OF_BLOCK), LONGEST_HEADER);
    uint64_t size = FG_MIN(fg_jvm_offset(jvm, FG_JVM_SIZE_OF_NMETHOD), LONGEST_HEADER - lead);
    struct fg_span block = {header->bytes,
                            fg_jvm_read_some(jvm, start - lead, header->bytes, lead + size)};
    header->start = start;
    header->span = fg_span_drop(block, FG_MIN(lead, block.length));
    return fg_jvm_field_of(jvm, block, FG_JVM_BLOCK_IS_USED) != 0;
}

/* A blob of stubs is cut to its size once they have been generated, so the size is left out. */
static uint64_t identity_of(const struct fg_jvm *jvm, const struct header *header,
                            enum fg_hotspot_code_kind kind)
{
    uint64_t name = fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_NAME);
    return kind != FG_HOTSPOT_COMPILED
               ? name
               : name ^ fg_jvm_field_of(jvm, header->span, FG_JVM_NMETHOD_COMPILE_ID) << 32;
}

/* Some names are made on the C heap, but the blobs that have those are never freed. */
static const char *read_blob_name(struct fg_jvm_code *code, uint64_t address)
{
    char *name = fg_map_pointer(&code->names, address);
    if (name)
        return name;
    char bytes[LONGEST_BLOB_NAME];
    size_t length =
        strnlen(bytes, fg_jvm_read_some(code->methods->jvm, address, bytes, sizeof(bytes)));
    if (length == 0)
        return NULL;
    name = memcpy(allocate(code, length + 1), bytes, length);
    fg_map_put(&code->names, address)->pointer = name;
    return name;
}

static enum fg_hotspot_code_kind kind_of(const char *name)
{
    static const struct {
        const char *name;
        enum fg_hotspot_code_kind kind;
    } kinds[] = {
        {"nmethod", FG_HOTSPOT_COMPILED},         {"native nmethod", FG_HOTSPOT_COMPILED},
        {"Interpreter", FG_HOTSPOT_INTERPRETER},  {"vtable chunks", FG_HOTSPOT_DISPATCH},
        {"I2C/C2I adapters", FG_HOTSPOT_ADAPTER}, {"MethodHandles adapters", FG_HOTSPOT_ADAPTER},
    };
    for (size_t index = 0; index < FG_COUNT(kinds); index++)
        if (strcmp(name, kinds[index].name) == 0)
            return kinds[index].kind;
    return FG_HOTSPOT_STUB;
}

/* Empty unless all of it can be read. It is aligned for any type. */
static struct fg_span read_table(struct fg_jvm_code *code, uint64_t start, uint64_t end)
{
    if (end <= start || end - start > LONGEST_TABLE || code->size > 2 * FG_JVM_CACHE_LIMIT)
        return fg_span_of("");
    char *bytes = allocate(code, end - start);
    bool is_read = fg_jvm_read(code->methods->jvm, start, bytes, end - start);
    return (struct fg_span){bytes, is_read ? end - start : 0};
}

/* Up to Java 22 the tables follow the code. Java 23 moved those that never change to the C heap,
 * and Java 25 the metadata too. */
static void read_tables(struct fg_jvm_code *code, struct fg_span header, struct fg_jvm_blob *blob)
{
    const struct fg_jvm *jvm = code->methods->jvm;
#define FIELD(name) fg_jvm_field_of(jvm, header, FG_JVM_##name)
    struct fg_span sites, metadata;
    if (fg_jvm_has(jvm, FG_JVM_NMETHOD_IMMUTABLE_DATA)) {
        uint64_t data = FIELD(NMETHOD_IMMUTABLE_DATA);
        uint64_t scopes = data + FIELD(NMETHOD_SCOPES_OFFSET);
        sites = read_table(code, data + FIELD(NMETHOD_PCS), scopes);
        blob->scopes = read_table(code, scopes, data + FIELD(NMETHOD_IMMUTABLE_SIZE));
        blob->deopt_handlers[0] = blob->start + FIELD(NMETHOD_DEOPT_OFFSET);
        blob->deopt_handlers[1] = blob->start + FIELD(NMETHOD_HANDLE_DEOPT_OFFSET);
    } else {
        uint64_t first_site = blob->start + FIELD(NMETHOD_PCS);
        sites = read_table(code, first_site, blob->start + FIELD(NMETHOD_DEPENDENCIES_OFFSET));
        blob->scopes = read_table(code, FIELD(NMETHOD_SCOPES), first_site);
        blob->deopt_handlers[0] = FIELD(NMETHOD_DEOPT);
        blob->deopt_handlers[1] = FIELD(NMETHOD_HANDLE_DEOPT);
    }
    if (fg_jvm_has(jvm, FG_JVM_BLOB_MUTABLE_DATA))
        metadata = read_table(code, FIELD(BLOB_MUTABLE_DATA) + FIELD(BLOB_RELOCATION_SIZE),
                              FIELD(BLOB_MUTABLE_DATA) + FIELD(BLOB_MUTABLE_SIZE));
    else if (fg_jvm_has(jvm, FG_JVM_NMETHOD_IMMUTABLE_DATA))
        metadata =
            read_table(code, blob->start + FIELD(BLOB_DATA_OFFSET) + FIELD(NMETHOD_METADATA_OFFSET),
                       blob->end);
    else
        metadata =
            read_table(code, blob->start + FIELD(NMETHOD_METADATA_OFFSET), FIELD(NMETHOD_SCOPES));
    blob->stubs = blob->start + FIELD(NMETHOD_STUBS);
    struct fg_jvm_epoch *epoch = code->methods->epoch;
    if (fg_jvm_may_be_newer(epoch, FIELD(NMETHOD_COMPILE_ID)))
        blob->life.doubt_time = epoch->now;
    epoch->newest_code = FG_MAX(epoch->newest_code, FIELD(NMETHOD_COMPILE_ID));
    blob->original_pc_offset = (int32_t)FIELD(NMETHOD_ORIGINAL_PC);
    blob->method = fg_jvm_find_held_method(code->methods, FIELD(NMETHOD_METHOD));
#undef FIELD
    blob->site_count = sites.length / sizeof(*blob->sites);
    blob->sites = blob->site_count > 0 ? (const void *)sites.bytes : NULL;
    blob->metadata_count = metadata.length / FG_WORD;
    if (blob->metadata_count > 0) {
        blob->metadata = (const void *)metadata.bytes;
        blob->inlined = (const struct fg_jvm_method **)allocate(code, metadata.length);
    }
}

static struct fg_jvm_blob *read_blob(struct fg_jvm_code *code, const struct header *header,
                                     uint64_t address)
{
    const struct fg_jvm *jvm = code->methods->jvm;
    const char *name = read_blob_name(code, fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_NAME));
    uint64_t size = fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_SIZE);
    if (!name || address - header->start >= size || header->start + size < size)
        return NULL;
    struct fg_jvm_blob *blob = allocate(code, sizeof(*blob));
    *blob = (struct fg_jvm_blob){kind_of(name), name, header->start, header->start + size};
    blob->identity = identity_of(jvm, header, blob->kind);
    blob->code = fg_jvm_has(jvm, FG_JVM_BLOB_CODE)
                     ? fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_CODE)
                     : blob->start + fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_CODE_OFFSET);
    /* Each is -1 where there is none. */
    uint64_t words = fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_FRAME_SIZE);
    uint64_t body = fg_jvm_field_of(jvm, header->span, FG_JVM_BLOB_FRAME_COMPLETE);
    blob->frame_size = words <= FG_MAX_FRAME_SIZE / FG_WORD ? words * FG_WORD : 0;
    blob->body = blob->code + (body <= INT16_MAX ? body : 0);
    if (blob->kind == FG_HOTSPOT_COMPILED)
        read_tables(code, header->span, blob);
    return blob;
}

/* Drops the blobs that it overlaps. */
static void place_blob(struct fg_jvm_code *code, struct fg_jvm_blob *blob)
{
    size_t end = FG_ARRAY_RANK(&code->blobs, start, blob->end - 1);
    size_t first = end;
    while (first > 0 && code->blobs.items[first - 1].blob->end > blob->start) {
        const struct fg_jvm_blob *old = code->blobs.items[--first].blob;
        if (old->kind == FG_HOTSPOT_COMPILED) {
            fg_jvm_note_replaced(code->methods->epoch, &blob->life, old->life);
            blob->has_doubtful_size |= old->frame_size != blob->frame_size;
        }
    }
    size_t later = code->blobs.count - end;
    FG_ARRAY_RESERVE(&code->blobs, code->blobs.count + 1);
    memmove(code->blobs.items + first + 1, code->blobs.items + end,
            later * FG_ITEM_SIZE(&code->blobs));
    code->blobs.items[first] = (struct fg_jvm_placed_blob){blob->start, blob};
    code->blobs.count = first + 1 + later;
}

static bool is_still_there(const struct fg_jvm *jvm, const struct fg_jvm_blob *blob,
                           uint64_t address)
{
    struct header header;
    return read_header(jvm, blob->start, &header) &&
           identity_of(jvm, &header, blob->kind) == blob->identity &&
           address - blob->start < fg_jvm_field_of(jvm, header.span, FG_JVM_BLOB_SIZE);
}

struct fg_jvm_blob *fg_jvm_find_blob(struct fg_jvm_code *code, uint64_t address, bool is_exact)
{
    const struct fg_jvm_code_heap *heap = heap_of(code, address);
    if (!heap)
        return NULL;
    const struct fg_jvm *jvm = code->methods->jvm;
    const struct fg_jvm_epoch *epoch = code->methods->epoch;
    size_t rank = FG_ARRAY_RANK(&code->blobs, start, address);
    struct fg_jvm_blob *known = rank > 0 ? code->blobs.items[rank - 1].blob : NULL;
    if (known && address >= known->end)
        known = NULL;
    if (known && (is_exact ? fg_jvm_is_certain : fg_jvm_is_current)(epoch, known->life))
        return known;
    if (known && is_still_there(jvm, known, address)) {
        fg_jvm_note_seen(epoch, &known->life);
        return known;
    }

    struct header header;
    uint64_t block = find_block(jvm, heap, address);
    struct fg_jvm_blob *blob =
        block != 0 && read_header(jvm, block + fg_jvm_offset(jvm, FG_JVM_SIZE_OF_BLOCK), &header)
            ? read_blob(code, &header, address)
            : NULL;
    if (!blob)
        return known && (fg_jvm_has_outlived_sample(epoch, known->life) || fg_jvm_has_exited(jvm))
                   ? known
                   : NULL;
    fg_jvm_note_seen(epoch, &blob->life);
    place_blob(code, blob);
    return blob;
}

/* Stubs are added to a blob that exists, so a copy of their code is renewed in each epoch. */
struct fg_code_view fg_jvm_read_code(struct fg_jvm_code *code, const struct fg_jvm_blob *blob,
                                     uint64_t address)
{
    const struct fg_jvm_epoch *epoch = code->methods->epoch;
    if (address < blob->code || address >= blob->end)
        return (struct fg_code_view){.address = address};
    uint64_t first = address - (address - blob->code) % PAGE_SIZE;
    struct fg_map_entry *entry = fg_map_put(&code->pages, first);
    if (!entry->pointer)
        entry->pointer = allocate(code, sizeof(struct page));
    struct page *page = entry->pointer;
    if (page->blob != blob)
        *page = (struct page){blob, .start = first - PAGE_MARGIN};
    bool is_final = blob->kind == FG_HOTSPOT_COMPILED || blob->kind == FG_HOTSPOT_INTERPRETER;
    if (page->size == 0 || (!is_final && !fg_jvm_is_current(epoch, page->life))) {
        size_t size = fg_jvm_read_some(code->methods->jvm, page->start, page->bytes,
                                       FG_MIN(sizeof(page->bytes), blob->end - page->start));
        page->size = FG_MAX(page->size, size);
        fg_jvm_note_seen(epoch, &page->life);
    }
    size_t before = address - page->start;
    return before < page->size
               ? (struct fg_code_view){page->bytes + before, address, before, page->size - before}
               : (struct fg_code_view){.address = address};
}

const struct fg_jvm_site *fg_jvm_site_from(const struct fg_jvm_blob *blob, uint64_t pc)
{
    size_t low = 0;
    for (size_t high = blob->site_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (blob->sites[middle].offset < (int64_t)(pc - blob->code))
            low = middle + 1;
        else
            high = middle;
    }
    /* The table starts and ends with entries that have no scope. */
    return low < blob->site_count && blob->sites[low].scope != 0 ? &blob->sites[low] : NULL;
}

const struct fg_jvm_site *fg_jvm_site_at(const struct fg_jvm_blob *blob, uint64_t pc)
{
    const struct fg_jvm_site *site = fg_jvm_site_from(blob, pc);
    return site && blob->code + (uint64_t)site->offset == pc ? site : NULL;
}
