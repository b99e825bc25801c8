/* The JVM's options choose how an object refers to another and to its class. Each form is tried on
 * a thread's name until one leads to an object whose class is String. That test also guards each
 * later read, since a collector may have moved the object and used its place again. */
#include "objects.h"

#include "methods.h"
#include "streams.h"

#define MOST_FIELDS 256
#define LONGEST_FIELD_TABLE 8192
#define LONGEST_STRING 1024 /* in bytes */

/* Up to Java 20, each field has six numbers of two bytes. */
struct field_info {
    uint16_t access_flags;
    uint16_t name;
    uint16_t signature;
    uint16_t initial_value;
    uint16_t low_offset;
    uint16_t high_offset;
};

#define OFFSET_TAG_BITS 2

/* From Java 21 on, each of these flags adds a number to a field's five. */
#define OPTIONAL_FIELD_PARTS (1U << 0 | 1U << 2 | 1U << 4)

/* A header is a mark word and then the class, in 8 or 4 bytes or in the top of the mark word. */
#define COMPACT_HEADER 8
#define NARROW_HEADER 12
#define WIDE_HEADER 16
#define COMPACT_CLASS_SHIFT 42

/* Before this, the elements of an array start at a multiple of 8. */
#define FIRST_VERSION_WITH_PACKED_ARRAYS 23

static bool is_named(const struct fg_jvm *jvm, uint64_t pool, uint32_t index, const char *name)
{
    FG_AUTO_BUFFER struct fg_buffer symbol = {0};
    return fg_jvm_read_pool_symbol(jvm, pool, index, &symbol) &&
           fg_span_is(fg_buffer_span(&symbol), name);
}

static uint32_t search_field_stream(const struct fg_jvm *jvm, uint64_t pool, struct fg_span table,
                                    const char *name)
{
    struct fg_jvm_stream stream = {table, jvm->version};
    uint32_t count = fg_jvm_next_number(&stream);
    fg_jvm_next_number(&stream); /* the number of fields that the JVM has added, which follow */
    for (uint32_t field = 0; field < FG_MIN(count, MOST_FIELDS) && !stream.has_failed; field++) {
        struct {
            uint32_t name, signature, offset, access_flags, flags;
        } info;
        uint32_t *parts[] = {&info.name, &info.signature, &info.offset, &info.access_flags,
                             &info.flags};
        for (size_t index = 0; index < FG_COUNT(parts); index++)
            *parts[index] = fg_jvm_next_number(&stream);
        if (is_named(jvm, pool, info.name, name))
            return info.offset;
        for (int rest = __builtin_popcount(info.flags & OPTIONAL_FIELD_PARTS); rest > 0; rest--)
            fg_jvm_next_number(&stream);
    }
    return 0;
}

uint32_t fg_jvm_field_offset(const struct fg_jvm *jvm, uint64_t class, const char *name)
{
    bool is_stream = fg_jvm_has(jvm, FG_JVM_CLASS_FIELD_STREAM);
    uint64_t pool = fg_jvm_get(jvm, class, FG_JVM_CLASS_POOL);
    uint64_t array =
        fg_jvm_get(jvm, class, is_stream ? FG_JVM_CLASS_FIELD_STREAM : FG_JVM_CLASS_FIELDS);
    char bytes[LONGEST_FIELD_TABLE];
    size_t size = fg_jvm_number(jvm, array, sizeof(int32_t)) * (is_stream ? 1 : sizeof(uint16_t));
    struct fg_span table = {
        bytes, fg_jvm_read_some(jvm, array + sizeof(int32_t), bytes, FG_MIN(size, sizeof(bytes)))};
    if (is_stream)
        return search_field_stream(jvm, pool, table, name);
    for (struct field_info info; table.length >= sizeof(info);
         table = fg_span_drop(table, sizeof(info))) {
        memcpy(&info, table.bytes, sizeof(info));
        if (is_named(jvm, pool, info.name, name))
            return ((uint32_t)info.high_offset << 16 | info.low_offset) >> OFFSET_TAG_BITS;
    }
    return 0;
}

static bool find_fields(const struct fg_jvm *jvm, struct fg_jvm_objects *objects)
{
    uint64_t thread_class = fg_jvm_get(jvm, 0, FG_JVM_THREAD_CLASS);
    objects->string_class = fg_jvm_get(jvm, 0, FG_JVM_STRING_CLASS);
    objects->references.base = fg_jvm_get(jvm, 0, FG_JVM_OOP_BASE);
    objects->references.shift = (uint32_t)fg_jvm_get(jvm, 0, FG_JVM_OOP_SHIFT);
    objects->class_base = fg_jvm_get(jvm, 0, FG_JVM_CLASS_BASE);
    objects->class_shift = fg_jvm_get(jvm, 0, FG_JVM_CLASS_SHIFT) % 32;
    objects->string_value = fg_jvm_field_offset(jvm, objects->string_class, "value");
    objects->string_coder = fg_jvm_field_offset(jvm, objects->string_class, "coder");
    objects->thread_name = objects->string_value > 0 && objects->string_coder > 0
                               ? fg_jvm_field_offset(jvm, thread_class, "name")
                               : 0;
    return objects->thread_name > 0;
}

struct fg_jvm_class_test fg_jvm_class_test(const struct fg_jvm_objects *objects, uint64_t class)
{
    uint64_t narrow = (class - objects->class_base) >> objects->class_shift;
    if (objects->header_size == COMPACT_HEADER)
        return (struct fg_jvm_class_test){0, UINT64_MAX << COMPACT_CLASS_SHIFT,
                                          narrow << COMPACT_CLASS_SHIFT};
    if (objects->header_size == NARROW_HEADER)
        return (struct fg_jvm_class_test){FG_WORD, UINT32_MAX, narrow};
    return (struct fg_jvm_class_test){FG_WORD, UINT64_MAX, class};
}

static bool is_string(const struct fg_jvm *jvm, const struct fg_jvm_objects *objects,
                      uint64_t object)
{
    struct fg_jvm_class_test test = fg_jvm_class_test(objects, objects->string_class);
    return object % FG_WORD == 0 &&
           (fg_jvm_number(jvm, object + test.offset, FG_WORD) & test.mask) == test.value;
}

static uint64_t follow(const struct fg_jvm *jvm, const struct fg_jvm_references *references,
                       uint64_t address)
{
    return fg_jvm_referent(references,
                           fg_jvm_number(jvm, address, fg_jvm_reference_size(references)));
}

/* A root is never narrow. */
static uint64_t find_name(const struct fg_jvm *jvm, const struct fg_jvm_objects *objects,
                          uint64_t root)
{
    const struct fg_jvm_references *references = &objects->references;
    uint64_t thread = references->form == FG_JVM_NARROW ? root : fg_jvm_referent(references, root);
    return follow(jvm, references, thread + objects->thread_name);
}

static bool find_form(const struct fg_jvm *jvm, struct fg_jvm_objects *objects, uint64_t root)
{
    if (objects->thread_name == 0 && !find_fields(jvm, objects))
        return false;
    /* The low half of an address may by itself be that of an object, so that form comes later. */
    static const enum fg_jvm_reference_form forms[] = {FG_JVM_WIDE, FG_JVM_NARROW, FG_JVM_COLOURED};
    static const unsigned header_sizes[] = {WIDE_HEADER, NARROW_HEADER, COMPACT_HEADER};
    bool are_aligned = (objects->thread_name | objects->string_value) % FG_WORD == 0;
    for (size_t form = 0; form < FG_COUNT(forms); form++) {
        if (forms[form] != FG_JVM_NARROW && !are_aligned)
            continue;
        objects->references.form = forms[form];
        uint64_t name = find_name(jvm, objects, root);
        for (size_t size = 0; size < FG_COUNT(header_sizes); size++) {
            objects->header_size = header_sizes[size];
            if (is_string(jvm, objects, name))
                return true;
        }
    }
    objects->header_size = 0;
    return false;
}

bool fg_jvm_read_thread_name(const struct fg_jvm *jvm, struct fg_jvm_objects *objects,
                             uint64_t root, struct fg_buffer *name)
{
    if (root == 0 || (objects->header_size == 0 && !find_form(jvm, objects, root)))
        return false;
    uint64_t string = find_name(jvm, objects, root);
    uint64_t array = follow(jvm, &objects->references, string + objects->string_value);
    uint64_t length = fg_jvm_number(jvm, array + objects->header_size, sizeof(int32_t));
    uint64_t coder = fg_jvm_number(jvm, string + objects->string_coder, 1);
    uint64_t start = objects->header_size + sizeof(int32_t);
    if (jvm->version < FIRST_VERSION_WITH_PACKED_ARRAYS)
        start += start % FG_WORD;
    char bytes[LONGEST_STRING];
    struct fg_span text = {bytes, FG_MIN(length, sizeof(bytes))};
    if (length == 0 || length > UINT16_MAX || coder > 1 ||
        !fg_jvm_read(jvm, array + start, bytes, text.length) || !is_string(jvm, objects, string))
        return false;
    fg_jvm_add_string(name, text, coder == 1);
    return true;
}
