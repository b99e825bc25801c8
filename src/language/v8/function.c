/* A function that has been compiled keeps its name and its position in a ScopeInfo. The fields of
 * that follow its variables, and its flags say which of them are there. The name is made as V8
 * makes it for a perf map: the function's own, or else the one that the parser inferred. */
#include "function.h"

#include "fg/base/memory.h"
#include "lines.h"

#define SHARED_LITERAL_ID 4 /* after its flags */
#define DEBUG_INFO_SCRIPT 24

enum {
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_COLUMN_OFFSET = 32,
    SCRIPT_ID = 64,
};

/* In words. */
enum {
    SCOPE_FLAGS = 1,
    SCOPE_LOCAL_COUNT = 3,
    SCOPE_REST = 4
};

enum {
    HAS_SAVED_CLASS_VARIABLE = 1 << 10,
    HAS_FUNCTION_VARIABLE = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14,
};

/* From this many variables on, their names are in one hash table. */
#define LEAST_HASHED_LOCALS 75

uint64_t fg_v8_shared_of(const struct fg_v8_heap *heap, uint64_t value)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint16_t type;
    uint64_t function = fg_v8_any_object(heap, value, &type);
    if (!function || type < layout->first_function_type || type > layout->last_function_type)
        return 0;
    return fg_v8_object(heap, fg_v8_field(heap, function, layout->function_shared),
                        layout->shared_type);
}

static uint64_t script_of(const struct fg_v8_heap *heap, uint64_t shared)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint64_t value = fg_v8_field(heap, shared, layout->shared_script);
    uint64_t script = fg_v8_object(heap, value, layout->script_type);
    if (script)
        return script;
    uint64_t debug_info = fg_v8_object(heap, value, layout->debug_info_type);
    return fg_v8_object(heap, fg_v8_field(heap, debug_info, DEBUG_INFO_SCRIPT),
                        layout->script_type);
}

static uint64_t scope_word(const struct fg_v8_heap *heap, uint64_t scope, uint64_t index)
{
    return fg_v8_field(heap, scope, index * sizeof(uint64_t));
}

static bool read_scope(const struct fg_v8_heap *heap, uint64_t scope,
                       struct fg_v8_function *function)
{
    bool is_early = heap->layout->has_early_position;
    uint64_t flags = scope_word(heap, scope, SCOPE_FLAGS) >> (is_early ? 0 : 32);
    uint64_t locals = scope_word(heap, scope, SCOPE_LOCAL_COUNT) >> 32;
    uint64_t index = SCOPE_REST + (is_early ? 2 : 0);
    index += (locals < LEAST_HASHED_LOCALS ? locals : 1) + locals;
    index += (flags & HAS_SAVED_CLASS_VARIABLE) != 0;

    size_t length = function->name.length;
    if (flags & HAS_FUNCTION_VARIABLE) {
        if (!fg_v8_add_string(heap, scope_word(heap, scope, index), &function->name))
            return false;
        index += 2;
    }
    if (flags & HAS_INFERRED_NAME) {
        if (function->name.length == length &&
            !fg_v8_add_string(heap, scope_word(heap, scope, index), &function->name))
            return false;
        index++;
    }
    if (function->name.length == length)
        fg_walk_text_add(&function->name, fg_span_of("<anonymous>"));
    uint64_t start = scope_word(heap, scope, is_early ? SCOPE_REST : index);
    function->place.start = (uint32_t)FG_MAX(fg_v8_small_integer(start), 0);
    return (uint32_t)start == 0;
}

static struct fg_v8_characters source_of(const struct fg_v8_heap *heap, uint64_t script)
{
    return fg_v8_flat_string(heap, fg_v8_field(heap, script, SCRIPT_SOURCE));
}

static bool read_script(const struct fg_v8_heap *heap, uint64_t script,
                        struct fg_v8_function *function)
{
    struct fg_v8_place *place = &function->place;
    place->source = source_of(heap, script);
    place->line_offset = fg_v8_small_integer(fg_v8_field(heap, script, SCRIPT_LINE_OFFSET));
    place->column_offset = fg_v8_small_integer(fg_v8_field(heap, script, SCRIPT_COLUMN_OFFSET));
    fg_walk_text_add(&function->name, fg_span_of(" "));
    place->path_start = (uint32_t)function->name.length;
    return fg_v8_add_string(heap, fg_v8_field(heap, script, SCRIPT_NAME), &function->name);
}

/* The part that is cached: the place and the name, which are adjacent. */
#define CACHED_START offsetof(struct fg_v8_function, place)
#define CACHED_HEAD (offsetof(struct fg_v8_function, name.bytes) - CACHED_START)

static bool recall(const struct fg_v8_heap *heap, struct fg_v8_function *function)
{
    struct fg_span bytes;
    if (!fg_walk_recall(heap->walk, function->key, &bytes) ||
        bytes.length - CACHED_HEAD > sizeof(function->name.bytes))
        return false;
    memcpy((char *)function + CACHED_START, bytes.bytes, bytes.length);
    function->name.length = bytes.length - CACHED_HEAD;
    return true;
}

bool fg_v8_read_function(struct fg_v8_heap *heap, uint64_t shared, struct fg_v8_function *function)
{
    const struct fg_v8_layout *layout = heap->layout;
    uint64_t script = script_of(heap, shared);
    if (!script)
        return false;
    /* An isolate never uses the id of a script again, and the other id is unique within that. */
    uint32_t script_id = (uint32_t)fg_v8_small_integer(fg_v8_field(heap, script, SCRIPT_ID));
    uint64_t literal_id = fg_walk_number(
        heap->walk, shared + layout->shared_flags + SHARED_LITERAL_ID, sizeof(uint32_t));
    function->key = fg_walk_key(fg_walk_key((uint64_t)fg_walk_subject(heap->walk)->tid, shared),
                                literal_id << 32 | script_id);
    if (recall(heap, function)) {
        /* The source may have moved since. */
        if (fg_walk_wants_lines(heap->walk))
            function->place.source = source_of(heap, script);
        return true;
    }

    function->place = (struct fg_v8_place){.script_id = script_id, .position = FG_V8_NO_POSITION};
    function->name.length = 0;
    fg_walk_text_add(&function->name, fg_span_of("JS:"));
    uint64_t scope =
        fg_v8_object(heap, fg_v8_field(heap, shared, layout->shared_name), layout->scope_type);
    if (!scope || !read_scope(heap, scope, function) || !read_script(heap, script, function))
        return false;
    size_t failure_count = heap->failure_count;
    function->place.start_line = fg_v8_count_lines(heap, &function->place, function->place.start);
    if (heap->failure_count == failure_count)
        fg_walk_remember(
            heap->walk, function->key,
            (struct fg_span){(char *)function + CACHED_START, CACHED_HEAD + function->name.length});
    return true;
}
