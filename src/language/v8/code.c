/* Instructions follow the header of an InstructionStream, which points to their Code. V8 has no
 * index of these that can be read from outside, and a function's own pointer to its code changes
 * while older code still runs. So the header is searched for, backwards from the address. Its place
 * is remembered, and checked at each use.
 *
 * The optimisers give each run of instructions a source position, which tells the inlined call that
 * it is in. Each such call has the position of its caller in turn. V8's own profiler uses the same
 * tables, and node has V8 make them in full. */
#include "code.h"

#include "fg/base/memory.h"
#include "lines.h"
#include "positions.h"
#include "safepoints.h"

#define STREAM_CODE 8
#define CODE_WRAPPER 24
#define CODE_STREAM 32
#define CODE_KIND_MASK 0xf
#define WRAPPER_SHARED 8
#define WEAK_BIT 2
#define REGEXP_DATA 24

/* The data of a regular expression has its code within this many bytes. */
#define REGEXP_DATA_SIZE 72

#define CODE_ALIGNMENT 32

/* Code that is larger than a page has a run of pages to itself. */
#define LONGEST_SEARCH (4 * FG_V8_PAGE_SIZE)

#define MOST_INLINED_DEPTH 64

/* What a key of the cache is for. */
enum {
    HEADER_KEY = 1,
    NO_CODE_KEY,
    OPTIMIZED_KEY,
    BASELINE_KEY,
    BYTECODE_KEY
};

/* An InliningPosition. */
struct inlined_call {
    uint64_t position;
    int32_t literal; /* the index of the callee; negative if it is the outermost function */
    uint32_t padding;
};

/* In a group, each is followed by its name. */
struct group_entry {
    struct fg_v8_place place;
    uint64_t name_length;
};

/* In node 18 the two are one object. */
static uint64_t code_of(const struct fg_v8_heap *heap, uint64_t stream)
{
    const struct fg_v8_layout *layout = heap->layout;
    if (layout->stream_type == layout->code_type)
        return stream;
    uint64_t code = fg_v8_object(heap, fg_v8_field(heap, stream, STREAM_CODE), layout->code_type);
    uint64_t own_stream = fg_v8_field(heap, code, CODE_STREAM);
    return fg_v8_object(heap, own_stream, layout->stream_type) == stream ? code : 0;
}

/* Whether the header is one. If it does not hold the address, the code has no `object`. */
static bool read_header(const struct fg_v8_heap *heap, uint64_t header, struct fg_v8_code *code)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint64_t words[2];
    if (!fg_walk_read(heap->walk, header, words, sizeof(words)) || !fg_v8_is_pointer(words[1]))
        return false;
    uint64_t stream = fg_v8_object(heap, header + 1, layout->stream_type);
    uint64_t object = code_of(heap, stream);
    if (!object)
        return false;
    code->size = fg_walk_number(heap->walk, object + layout->code_size, sizeof(uint32_t));
    code->offset = code->address - header - layout->stream_body;
    code->object = code->offset < code->size ? object : 0;
    code->kind = fg_walk_number(heap->walk, object + layout->code_flags, 1) & CODE_KIND_MASK;
    return true;
}

static bool recall_number(const struct fg_v8_heap *heap, uint64_t key, uint64_t *number)
{
    struct fg_span bytes;
    if (!fg_walk_recall(heap->walk, key, &bytes) || bytes.length != sizeof(*number))
        return false;
    memcpy(number, bytes.bytes, sizeof(*number));
    return true;
}

static void remember_number(const struct fg_v8_heap *heap, uint64_t key, uint64_t number)
{
    fg_walk_remember(heap->walk, key, (struct fg_span){(const char *)&number, sizeof(number)});
}

/* Returns the nearest header at or before `first`, or 0. */
static uint64_t search_header(const struct fg_v8_heap *heap, uint64_t first, uint64_t length,
                              struct fg_v8_code *code)
{
    uint64_t map;
    for (uint64_t header = first; first - header < length; header -= CODE_ALIGNMENT) {
        if (!fg_walk_read(heap->walk, header, &map, sizeof(map)))
            break;
        if (fg_v8_is_pointer(map | 1) && read_header(heap, header, code))
            return header;
    }
    return 0;
}

bool fg_v8_find_code(const struct fg_v8_heap *heap, uint64_t address, bool is_known,
                     struct fg_v8_code *code)
{
    *code = (struct fg_v8_code){.address = address};
    uint64_t first = address - address % CODE_ALIGNMENT - heap->layout->stream_body;
    uint64_t key = fg_walk_key(HEADER_KEY, first);
    uint64_t header;
    if (recall_number(heap, key, &header) && read_header(heap, header, code) && code->object)
        return true;
    if (!is_known && !fg_v8_is_in_page(heap, address))
        return false;
    /* A stack keeps addresses in code that has been freed. */
    uint64_t failure = fg_walk_key(fg_walk_key(NO_CODE_KEY, address),
                                   fg_walk_word(heap->walk, address - address % sizeof(uint64_t)));
    if (recall_number(heap, failure, &header))
        return false;
    header =
        search_header(heap, first, is_known ? LONGEST_SEARCH : address % FG_V8_PAGE_SIZE, code);
    remember_number(heap, code->object ? key : failure, header);
    return code->object != 0;
}

uint64_t fg_v8_regexp_of(const struct fg_v8_heap *heap, const struct fg_v8_code *code,
                         uint64_t value)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint64_t regexp = fg_v8_object(heap, value, layout->regexp_type);
    /* Before node 24 the data is an array of its own. In node 22 that has the code's wrapper. */
    uint64_t data = regexp;
    uint16_t type;
    if (regexp && layout->has_regexp_array)
        data = fg_v8_any_object(heap, fg_v8_field(heap, regexp, REGEXP_DATA), &type);
    uint64_t wrapper = fg_v8_field(heap, code->object, CODE_WRAPPER);
    for (uint64_t offset = 0; data && offset < REGEXP_DATA_SIZE; offset += sizeof(offset)) {
        uint64_t field = fg_v8_field(heap, data, offset);
        if (field == code->object + 1 ||
            (field == wrapper && layout->code_positions != CODE_WRAPPER))
            return regexp;
    }
    return 0;
}

static bool add_function(const struct fg_v8_heap *heap, const struct fg_v8_place *place,
                         struct fg_span name, uint64_t anchor, uint16_t flags)
{
    struct fg_language_frame frame = {.name = name, .flags = flags, .anchor = anchor};
    frame.file = (struct fg_span){(const char *)place, sizeof(*place)};
    return fg_walk_add(heap->walk, &frame);
}

/* Sets the position and its line, if they are in the cache. */
static bool recall_position(const struct fg_v8_heap *heap, uint64_t key, struct fg_v8_place *place)
{
    uint64_t both;
    if (!recall_number(heap, key, &both))
        return false;
    place->position = (uint32_t)both;
    place->position_line.line = (int32_t)(both >> 32);
    return true;
}

static void set_position(struct fg_v8_heap *heap, uint64_t key, uint32_t position,
                         struct fg_v8_place *place)
{
    size_t failure_count = heap->failure_count;
    place->position = position;
    place->position_line = fg_v8_count_lines(heap, place, position);
    if (heap->failure_count == failure_count)
        remember_number(heap, key, (uint64_t)(uint32_t)place->position_line.line << 32 | position);
}

static bool add_group(const struct fg_v8_heap *heap, struct fg_span rest, uint64_t address)
{
    struct group_entry entry;
    while (rest.length >= sizeof(entry)) {
        memcpy(&entry, rest.bytes, sizeof(entry));
        rest = fg_span_drop(rest, sizeof(entry));
        struct fg_span name = {rest.bytes, FG_MIN(entry.name_length, rest.length)};
        rest = fg_span_drop(rest, name.length);
        if (!add_function(heap, &entry.place, name, address,
                          rest.length == 0 ? FG_FRAME_IS_ENTRY : 0))
            return false;
    }
    return true;
}

/* A function that cannot be read gets an entry with no name. */
static bool extend_group(struct fg_v8_heap *heap, uint64_t shared, uint32_t position,
                         struct fg_v8_group *group)
{
    struct group_entry entry = {0};
    if (fg_v8_read_function(heap, shared, &group->function))
        entry = (struct group_entry){group->function.place, group->function.name.length};
    else
        heap->failure_count++;
    entry.place.position = position;
    if (fg_walk_wants_lines(heap->walk))
        entry.place.position_line = fg_v8_count_lines(heap, &entry.place, position);
    if (sizeof(entry) + entry.name_length > sizeof(group->bytes) - group->size)
        return false;
    memcpy(group->bytes + group->size, &entry, sizeof(entry));
    memcpy(group->bytes + group->size + sizeof(entry), group->function.name.bytes,
           entry.name_length);
    group->size += sizeof(entry) + entry.name_length;
    return true;
}

static uint64_t outermost_function(const struct fg_v8_heap *heap, uint64_t data)
{
    uint64_t value = fg_v8_element(heap, data, heap->layout->inlinings_index - 1U);
    uint16_t type;
    uint64_t object = fg_v8_any_object(heap, value, &type);
    if (!object || type == heap->layout->shared_type)
        return object;
    return fg_v8_object(heap, fg_v8_field(heap, object, WRAPPER_SHARED), heap->layout->shared_type);
}

static uint64_t literal_of(const struct fg_v8_heap *heap, uint64_t data, uint32_t array_index,
                           int32_t literal, uint16_t type)
{
    uint16_t array_type;
    uint64_t array = fg_v8_any_object(heap, fg_v8_element(heap, data, array_index), &array_type);
    uint64_t value = fg_v8_element(heap, array, (uint32_t)literal);
    return fg_v8_object(heap, value & ~(uint64_t)WEAK_BIT, type);
}

static uint64_t inlined_function(const struct fg_v8_heap *heap, uint64_t data, int32_t literal)
{
    if (literal < 0)
        return outermost_function(heap, data);
    return literal_of(heap, data, heap->layout->literals_index, literal, heap->layout->shared_type);
}

static bool read_group_at_safepoint(struct fg_v8_heap *heap, const struct fg_v8_code *code,
                                    uint64_t data, struct fg_v8_group *group)
{
    const struct fg_v8_layout *layout = heap->layout;
    struct fg_v8_safepoint_frame frames[FG_V8_MOST_SAFEPOINT_FRAMES];
    uint64_t table = code->address - code->offset + code->size;
    size_t count = fg_v8_read_safepoint(heap, table, data, code->offset + 1, frames);
    uint64_t outermost = outermost_function(heap, data);
    if (count == 0 || inlined_function(heap, data, frames[0].function) != outermost)
        return extend_group(heap, outermost, FG_V8_NO_POSITION, group);
    while (count-- > 0) {
        uint32_t position = FG_V8_NO_POSITION;
        if (fg_walk_wants_lines(heap->walk)) {
            uint64_t bytecode = literal_of(heap, data, layout->literals_index - 1U,
                                           frames[count].bytecode, layout->bytecode_type);
            position = fg_v8_bytecode_position(heap, bytecode, frames[count].offset);
        }
        if (!extend_group(heap, inlined_function(heap, data, frames[count].function), position,
                          group))
            return false;
    }
    return true;
}

static bool read_group(struct fg_v8_heap *heap, const struct fg_v8_code *code, uint64_t data,
                       struct fg_v8_group *group)
{
    const struct fg_v8_layout *layout = heap->layout;
    struct fg_v8_bytes calls =
        fg_v8_byte_array(heap, fg_v8_element(heap, data, layout->inlinings_index));
    struct fg_v8_position position = fg_v8_position_of(0);
    group->size = 0;
    if (calls.length > 0 || fg_walk_wants_lines(heap->walk)) {
        if (layout->lacks_maglev_positions && code->kind == layout->baseline_kind + 1)
            return read_group_at_safepoint(heap, code, data, group);
        uint64_t table = fg_v8_field(heap, code->object, layout->code_positions);
        bool is_last;
        position = fg_v8_find_position(heap, fg_v8_byte_array(heap, table), (int64_t)code->offset,
                                       &is_last);
        /* The slow paths of the whole function follow its last entry, and have none. */
        if (is_last)
            position = fg_v8_position_of(0);
    }
    for (size_t depth = 0; position.inlining != FG_V8_NOT_INLINED; depth++) {
        struct inlined_call call;
        if (depth == MOST_INLINED_DEPTH || position.inlining >= calls.length / sizeof(call) ||
            !fg_walk_read(heap->walk, calls.address + position.inlining * sizeof(call), &call,
                          sizeof(call)) ||
            !extend_group(heap, inlined_function(heap, data, call.literal), position.offset, group))
            return false;
        position = fg_v8_position_of(call.position);
    }
    return extend_group(heap, outermost_function(heap, data), position.offset, group);
}

bool fg_v8_add_optimized(struct fg_v8_heap *heap, const struct fg_v8_code *code, uint64_t function,
                         struct fg_v8_group *group)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint16_t type;
    uint64_t data =
        fg_v8_any_object(heap, fg_v8_field(heap, code->object, layout->code_data), &type);
    if (!data || (type != layout->array_types[0] && type != layout->array_types[1]))
        return false;
    if (heap->is_late && fg_v8_shared_of(heap, function) != outermost_function(heap, data))
        return false;
    /* An isolate numbers its optimisations. */
    uint64_t id = fg_v8_element(heap, data, layout->optimization_id_index);
    uint64_t key = fg_walk_key(fg_walk_key(fg_walk_key(OPTIMIZED_KEY, code->address), id),
                               (uint64_t)fg_walk_subject(heap->walk)->tid);
    struct fg_span bytes;
    if (!fg_walk_recall(heap->walk, key, &bytes)) {
        size_t failure_count = heap->failure_count;
        if (!read_group(heap, code, data, group))
            return false;
        bytes = (struct fg_span){group->bytes, group->size};
        if (heap->failure_count == failure_count)
            fg_walk_remember(heap->walk, key, bytes);
    }
    return add_group(heap, bytes, code->address);
}

bool fg_v8_add_baseline(struct fg_v8_heap *heap, const struct fg_v8_code *code, uint64_t function,
                        struct fg_v8_group *group)
{
    const struct fg_v8_layout *layout = heap->layout;
    struct fg_v8_function *found = &group->function;
    uint64_t shared = fg_v8_shared_of(heap, function);
    uint64_t own_code = fg_v8_field(heap, shared, FG_V8_SHARED_DATA);
    if (fg_v8_object(heap, own_code, layout->code_type) != code->object ||
        !fg_v8_read_function(heap, shared, found))
        return false;
    uint64_t key = fg_walk_key(fg_walk_key(found->key, BASELINE_KEY), code->offset);
    if (fg_walk_wants_lines(heap->walk) && !recall_position(heap, key, &found->place)) {
        uint64_t bytecode = fg_v8_object(heap, fg_v8_field(heap, code->object, layout->code_data),
                                         layout->bytecode_type);
        uint64_t table = fg_v8_field(heap, code->object, layout->code_positions);
        uint32_t position =
            fg_v8_baseline_position(heap, bytecode, fg_v8_byte_array(heap, table), code->offset);
        set_position(heap, key, position, &found->place);
    }
    return add_function(heap, &found->place, fg_walk_text_span(&found->name), code->address,
                        FG_FRAME_IS_ENTRY);
}

static bool may_run_bytecode(const struct fg_v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint64_t own = fg_v8_field(heap, shared, FG_V8_SHARED_DATA);
    if (own == bytecode)
        return true;
    /* The two also differ for a breakpoint, and while the collector moves the bytecode. */
    if (!heap->is_late)
        return fg_v8_object(heap, bytecode, layout->bytecode_type) != 0;
    uint64_t baseline = fg_v8_object(heap, own, layout->code_type);
    return fg_v8_field(heap, baseline, layout->code_data) == bytecode;
}

bool fg_v8_add_interpreted(struct fg_v8_heap *heap, struct fg_v8_interpreted_frame frame,
                           struct fg_v8_group *group)
{
    const struct fg_v8_layout *layout = heap->layout;
    struct fg_v8_function *found = &group->function;
    uint64_t shared = fg_v8_shared_of(heap, frame.function);
    if (!shared || !may_run_bytecode(heap, shared, frame.bytecode) ||
        !fg_v8_read_function(heap, shared, found))
        return false;
    uint64_t key = fg_walk_key(fg_walk_key(found->key, BYTECODE_KEY), (uint64_t)frame.offset);
    if (fg_walk_wants_lines(heap->walk) && !recall_position(heap, key, &found->place)) {
        uint64_t bytecode = fg_v8_object(heap, frame.bytecode, layout->bytecode_type);
        uint32_t position =
            fg_v8_bytecode_position(heap, bytecode, frame.offset + 1 - layout->bytecode_data);
        set_position(heap, key, position, &found->place);
    }
    return add_function(heap, &found->place, fg_walk_text_span(&found->name), frame.fp,
                        FG_FRAME_IS_ENTRY);
}
