/* A Method points to its ConstMethod, which is followed by the bytecode and the table of lines. The
 * ConstMethod has the index of its name in a constant pool, and the pool points to the class.
 *
 * A class that is loaded in the place of an unloaded one may have all these at the same addresses.
 * So only its name tells a method from an earlier one, and a check reads all of it again. */
#include "methods.h"

#include "streams.h"

#define USUAL_SYMBOL 128
#define LONGEST_SYMBOL 2048
#define LONGEST_HEADER 128
#define LONGEST_LINE_TABLE 65536
#define HAS_LINE_TABLE 1

struct entry {
    const struct fg_jvm_method *method;
    struct fg_jvm_life life;
};

void fg_jvm_methods_clear(struct fg_jvm_methods *methods)
{
    fg_map_deinit(&methods->by_address);
    fg_arena_deinit(&methods->arena);
    *methods = (struct fg_jvm_methods){methods->jvm, methods->epoch};
}

bool fg_jvm_read_symbol(const struct fg_jvm *jvm, uint64_t address, struct fg_buffer *text)
{
    char bytes[LONGEST_SYMBOL];
    struct fg_span symbol = {bytes, fg_jvm_read_some(jvm, address, bytes, USUAL_SYMBOL)};
    uint64_t start = fg_jvm_offset(jvm, FG_JVM_SYMBOL_BODY);
    uint64_t end =
        FG_MIN(start + fg_jvm_field_of(jvm, symbol, FG_JVM_SYMBOL_LENGTH), sizeof(bytes));
    if (end <= start || (end > symbol.length && !fg_jvm_read(jvm, address, bytes, end)))
        return false;
    text->count = 0;
    fg_buffer_add(text, fg_span_between(bytes + start, bytes + end));
    return !memchr(bytes + start, '\0', end - start);
}

bool fg_jvm_read_pool_symbol(const struct fg_jvm *jvm, uint64_t pool, uint64_t index,
                             struct fg_buffer *text)
{
    uint64_t slot = pool + fg_jvm_offset(jvm, FG_JVM_SIZE_OF_POOL) + index * FG_WORD;
    return index > 0 && fg_jvm_read_symbol(jvm, fg_jvm_number(jvm, slot, FG_WORD), text);
}

struct header {
    uint64_t address;
    struct fg_span span;
    char bytes[LONGEST_HEADER];
};

static bool read_header(const struct fg_jvm *jvm, uint64_t address, enum fg_jvm_field size,
                        struct header *header)
{
    header->address = address;
    header->span =
        (struct fg_span){header->bytes, FG_MIN(fg_jvm_offset(jvm, size), LONGEST_HEADER)};
    return fg_jvm_read(jvm, address, header->bytes, header->span.length);
}

struct reading {
    struct header method; /* the ConstMethod */
    struct header pool;
    uint64_t class;
    uint64_t code;
};

static bool read_name(const struct fg_jvm *jvm, uint64_t address, struct reading *reading,
                      struct fg_buffer *name)
{
    struct header *method = &reading->method;
    struct header *pool = &reading->pool;
    if (address % FG_WORD != 0 ||
        !read_header(jvm, fg_jvm_get(jvm, address, FG_JVM_METHOD_CONSTANT_PART),
                     FG_JVM_SIZE_OF_METHOD, method) ||
        !read_header(jvm, fg_jvm_field_of(jvm, method->span, FG_JVM_METHOD_POOL),
                     FG_JVM_SIZE_OF_POOL, pool))
        return false;
    reading->class = fg_jvm_field_of(jvm, pool->span, FG_JVM_POOL_CLASS);
    reading->code = method->address + fg_jvm_offset(jvm, FG_JVM_SIZE_OF_METHOD);
    uint64_t index = fg_jvm_field_of(jvm, method->span, FG_JVM_METHOD_NAME);
    FG_AUTO_BUFFER struct fg_buffer symbol = {0};
    if (index >= fg_jvm_field_of(jvm, pool->span, FG_JVM_POOL_LENGTH) ||
        !fg_jvm_read_symbol(jvm, fg_jvm_get(jvm, reading->class, FG_JVM_CLASS_NAME), &symbol))
        return false;
    fg_jvm_add_class_name(name, fg_buffer_span(&symbol));
    fg_buffer_add_byte(name, '.');
    if (!fg_jvm_read_pool_symbol(jvm, pool->address, index, &symbol))
        return false;
    fg_jvm_add_symbol(name, fg_buffer_span(&symbol));
    return true;
}

static const char *keep(struct fg_jvm_methods *methods, struct fg_span span)
{
    methods->size += span.length;
    return fg_arena_copy(&methods->arena, span);
}

static void read_lines(struct fg_jvm_methods *methods, const struct reading *reading,
                       struct fg_jvm_method *method)
{
    const struct fg_jvm *jvm = methods->jvm;
    uint64_t index = fg_jvm_has(jvm, FG_JVM_POOL_SOURCE_FILE)
                         ? fg_jvm_field_of(jvm, reading->pool.span, FG_JVM_POOL_SOURCE_FILE)
                         : fg_jvm_get(jvm, reading->class, FG_JVM_CLASS_SOURCE_FILE);
    uint64_t start = method->code + method->code_size;
    uint64_t end = reading->method.address +
                   fg_jvm_field_of(jvm, reading->method.span, FG_JVM_METHOD_SIZE) * FG_WORD;
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    if (!(fg_jvm_field_of(jvm, reading->method.span, FG_JVM_METHOD_FLAGS) & HAS_LINE_TABLE) ||
        end <= start || !fg_jvm_read_pool_symbol(jvm, reading->pool.address, index, &bytes))
        return;
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_jvm_add_symbol(&file, fg_span_base_name(fg_buffer_span(&bytes)));
    method->file = keep(methods, fg_buffer_span(&file));

    size_t size = FG_MIN(end - start, LONGEST_LINE_TABLE);
    FG_ARRAY_RESERVE(&bytes, size);
    bytes.count = fg_jvm_read_some(jvm, start, bytes.items, size);
    method->lines = (struct fg_span){keep(methods, fg_buffer_span(&bytes)), bytes.count};
}

static const struct fg_jvm_method *add_method(struct fg_jvm_methods *methods,
                                              const struct reading *reading, struct fg_span name)
{
    struct fg_jvm_method *method = fg_arena_allocate(&methods->arena, sizeof(*method));
    methods->size += sizeof(*method) + sizeof(struct entry);
    *method = (struct fg_jvm_method){
        .name = keep(methods, name),
        .code = reading->code,
        .code_size = fg_jvm_field_of(methods->jvm, reading->method.span, FG_JVM_METHOD_CODE_SIZE),
    };
    if (methods->jvm->instance->options->symbols.wants_lines)
        read_lines(methods, reading, method);
    return method;
}

static struct entry *read_entry(struct fg_jvm_methods *methods, uint64_t address,
                                struct entry *entry)
{
    struct reading reading;
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    if (methods->size > 2 * FG_JVM_CACHE_LIMIT ||
        !read_name(methods->jvm, address, &reading, &name))
        return entry && (fg_jvm_has_outlived_sample(methods->epoch, entry->life) ||
                         fg_jvm_has_exited(methods->jvm))
                   ? entry
                   : NULL;
    if (!entry) {
        entry = fg_arena_allocate(&methods->arena, sizeof(*entry));
        fg_map_put(&methods->by_address, address)->pointer = entry;
    } else if (entry->method->code != reading.code ||
               !fg_span_is(fg_buffer_span(&name), entry->method->name)) {
        fg_jvm_note_replaced(methods->epoch, &entry->life, entry->life);
        entry->method = NULL;
    }
    if (!entry->method) {
        entry->method = add_method(methods, &reading, fg_buffer_span(&name));
        /* Hidden classes are made from patterns, so one may well fit the frame of another. */
        if (strchr(entry->method->name, '/') && fg_jvm_may_be_newer(methods->epoch, UINT64_MAX))
            entry->life.doubt_time = methods->epoch->now;
    }
    fg_jvm_note_seen(methods->epoch, &entry->life);
    return entry;
}

const struct fg_jvm_method *fg_jvm_find_method(struct fg_jvm_methods *methods, uint64_t address)
{
    struct entry *entry = fg_map_pointer(&methods->by_address, address);
    if (!entry || !fg_jvm_is_current(methods->epoch, entry->life))
        entry = read_entry(methods, address, entry);
    return entry && !fg_jvm_is_in_doubt(methods->epoch, entry->life) ? entry->method : NULL;
}

const struct fg_jvm_method *fg_jvm_find_held_method(struct fg_jvm_methods *methods,
                                                    uint64_t address)
{
    struct entry *entry = fg_map_pointer(&methods->by_address, address);
    if (!entry || entry->life.sample_time < methods->epoch->start)
        entry = read_entry(methods, address, entry);
    return entry ? entry->method : NULL;
}

struct fg_function fg_jvm_function(const struct fg_jvm *jvm, const struct fg_jvm_method *method,
                                   uint32_t index)
{
    unsigned line = fg_jvm_line_of((struct fg_jvm_stream){method->lines, jvm->version}, index);
    return (struct fg_function){method->name, line > 0 ? method->file : NULL, line};
}
