/* Every object starts with a word of flags that holds its type, which is checked before anything
 * else of it is believed. Short strings and arrays lie within their object's slot. */
#include "objects.h"

#include "fg/base/memory.h"

#define TYPE_MASK 0x1f
#define INTERNAL_KIND_MASK (0xf << 12)
#define OBJECT_CLASS 8

/* RSTRING_NOEMBED in a string; RARRAY_EMBED_FLAG in an array. */
#define EMBEDDING_FLAG (1 << 13)
#define STRING_LENGTH_SHIFT 14
#define ARRAY_LENGTH_SHIFT 15
#define CONTENTS 16
#define STRING_BYTES 24
#define ARRAY_ELEMENTS 32

/* ruby_global_symbols.ids is an array of arrays, each with a string and a symbol for 512 ids. */
#define SYMBOLS_IDS 16
#define IDS_IN_ARRAY 512
#define ID_SCOPE_BITS 4

/* RClass.ptr, and rb_classext_t.iv_tbl, which is an st_table. */
#define CLASS_EXTENSION 24
#define EXTENSION_VARIABLE_TABLE 8
#define TABLE_FIRST_ENTRY 32

/* rb_classext_t.iv_ptr, rb_thread_t.vm and rb_vm_t.shape_list, in Ruby 3.2. */
#define CLASS_VARIABLES 32
#define THREAD_VM 32
#define VM_SHAPES 376
#define SHAPE_OF_VARIABLE 1

#define MOST_CLASS_VARIABLES 256

/* A module that is included after another was prepended to it has a chain of stand-ins. */
#define MOST_STAND_INS 4

enum fg_ruby_type fg_ruby_type_of(struct fg_ruby *ruby, uint64_t value)
{
    uint64_t flags = value % sizeof(value) == 0 ? fg_walk_word(ruby->walk, value) : 0;
    uint64_t type = flags & TYPE_MASK;
    return (enum fg_ruby_type)(type == FG_RUBY_INTERNAL ? type | (flags & INTERNAL_KIND_MASK)
                                                        : type);
}

uint64_t fg_ruby_element(struct fg_ruby *ruby, uint64_t array, uint64_t index)
{
    if (fg_ruby_type_of(ruby, array) != FG_RUBY_ARRAY)
        return 0;
    uint64_t flags = fg_walk_word(ruby->walk, array);
    uint64_t length = flags >> ARRAY_LENGTH_SHIFT & (ruby->offsets->has_wide_slots ? 0x7f : 0x3);
    uint64_t elements = array + CONTENTS;
    if (!(flags & EMBEDDING_FLAG)) {
        length = fg_walk_word(ruby->walk, array + CONTENTS);
        elements = fg_walk_word(ruby->walk, array + ARRAY_ELEMENTS);
    }
    return index < length ? fg_walk_word(ruby->walk, elements + index * sizeof(uint64_t)) : 0;
}

bool fg_ruby_add_string(struct fg_ruby *ruby, uint64_t string, struct fg_walk_text *text)
{
    if (fg_ruby_type_of(ruby, string) != FG_RUBY_STRING)
        return false;
    uint64_t flags = fg_walk_word(ruby->walk, string);
    uint64_t length = fg_walk_word(ruby->walk, string + CONTENTS);
    uint64_t bytes = string + STRING_BYTES;
    if (flags & EMBEDDING_FLAG) {
        bytes = fg_walk_word(ruby->walk, string + STRING_BYTES);
    } else if (!ruby->offsets->has_wide_slots) {
        length = flags >> STRING_LENGTH_SHIFT & 0x1f;
        bytes = string + CONTENTS;
    }
    size_t start = text->length;
    if (fg_walk_read_text(ruby->walk, bytes, length, FG_ENCODING_BYTES, text))
        return true;
    text->length = start;
    return false;
}

/* An id is never given to another name. */
bool fg_ruby_add_id(struct fg_ruby *ruby, uint64_t id, struct fg_walk_text *text)
{
    uint64_t key = fg_walk_key(fg_walk_key(0, FG_RUBY_KEY_ID), id);
    struct fg_span known;
    if (fg_walk_recall(ruby->walk, key, &known)) {
        fg_walk_text_add(text, known);
        return true;
    }
    uint64_t serial = id > ruby->offsets->last_operator_id ? id >> ID_SCOPE_BITS : id;
    uint64_t arrays = fg_walk_word(ruby->walk, ruby->layout->symbols + SYMBOLS_IDS);
    uint64_t array = fg_ruby_element(ruby, arrays, serial / IDS_IN_ARRAY);
    size_t start = text->length;
    if (!fg_ruby_add_string(ruby, fg_ruby_element(ruby, array, serial % IDS_IN_ARRAY * 2), text))
        return false;
    if (text->length < sizeof(text->bytes))
        fg_walk_remember(ruby->walk, key,
                         (struct fg_span){text->bytes + start, text->length - start});
    return true;
}

static bool is_id_of(struct fg_ruby *ruby, uint64_t id, struct fg_span name)
{
    ruby->other.length = 0;
    return fg_ruby_add_id(ruby, id, &ruby->other) && ruby->other.length == name.length &&
           memcmp(ruby->other.bytes, name.bytes, name.length) == 0;
}

static uint64_t variable_in_table(struct fg_ruby *ruby, uint64_t class, struct fg_span name)
{
    uint64_t extension = fg_walk_word(ruby->walk, class + CLASS_EXTENSION);
    uint64_t address = fg_walk_word(ruby->walk, extension + EXTENSION_VARIABLE_TABLE);
    struct {
        uint64_t first, end, entries;
    } table;
    if (!fg_walk_read(ruby->walk, address + TABLE_FIRST_ENTRY, &table, sizeof(table)))
        return 0;
    for (uint64_t index = table.first;
         index < table.end && index - table.first < MOST_CLASS_VARIABLES; index++) {
        struct {
            uint64_t hash, id, value;
        } entry;
        if (!fg_walk_read(ruby->walk, table.entries + index * sizeof(entry), &entry, sizeof(entry)))
            return 0;
        bool is_deleted = entry.hash == UINT64_MAX;
        if (!is_deleted && is_id_of(ruby, entry.id, name))
            return entry.value;
    }
    return 0;
}

/* Each shape adds one variable to those of its parent. */
static uint64_t variable_by_shape(struct fg_ruby *ruby, uint64_t class, struct fg_span name)
{
    uint64_t vm = fg_walk_word(ruby->walk, ruby->thread + THREAD_VM);
    uint64_t shapes = fg_walk_word(ruby->walk, vm + VM_SHAPES);
    uint64_t number = fg_walk_word(ruby->walk, class) >> 32;
    for (size_t step = 0; step < MOST_CLASS_VARIABLES; step++) {
        struct {
            uint64_t edges, id;
            uint32_t count, capacity;
            uint8_t type;
            uint32_t parent;
        } shape;
        if (!fg_walk_read(ruby->walk, shapes + number * sizeof(shape), &shape, sizeof(shape)) ||
            shape.count == 0)
            return 0;
        if (shape.type == SHAPE_OF_VARIABLE && is_id_of(ruby, shape.id, name))
            return fg_walk_word(ruby->walk, fg_walk_word(ruby->walk, class + CLASS_VARIABLES) +
                                                (shape.count - 1) * sizeof(uint64_t));
        number = shape.parent;
    }
    return 0;
}

/* A property that is the variable `name` in older versions, and lies at `offset` in newer ones. */
static uint64_t property_of(struct fg_ruby *ruby, uint64_t class, const char *name, uint64_t offset)
{
    switch (ruby->offsets->class_form) {
    case FG_RUBY_CLASS_TABLE:
        return variable_in_table(ruby, class, fg_span_of(name));
    case FG_RUBY_CLASS_SHAPE:
        return variable_by_shape(ruby, class, fg_span_of(name));
    default:
        return fg_walk_word(ruby->walk, class + offset);
    }
}

static bool is_singleton(struct fg_ruby *ruby, uint64_t class)
{
    return fg_ruby_type_of(ruby, class) == FG_RUBY_CLASS &&
           (fg_walk_word(ruby->walk, class) & ruby->offsets->singleton_flag);
}

void fg_ruby_add_owner(struct fg_ruby *ruby, uint64_t class, struct fg_walk_text *text)
{
    for (size_t step = 0;
         step < MOST_STAND_INS && fg_ruby_type_of(ruby, class) == FG_RUBY_INCLUDED_MODULE; step++)
        class = fg_walk_word(ruby->walk, class + OBJECT_CLASS);
    const char *separator = "#";
    if (is_singleton(ruby, class)) {
        class = property_of(ruby, class, "__attached__", ruby->offsets->class_attached);
        separator = ".";
    }
    enum fg_ruby_type type = fg_ruby_type_of(ruby, class);
    if ((type != FG_RUBY_CLASS && type != FG_RUBY_MODULE) || is_singleton(ruby, class))
        return;
    uint64_t path = property_of(ruby, class, "__classpath__", ruby->offsets->class_path);
    size_t start = text->length;
    if (!fg_ruby_add_string(ruby, path, text) || text->length == start)
        return;
    /* A class within an anonymous one is "#<Class:0x...>::Name", which differs from run to run. */
    if (text->bytes[start] == '#')
        text->length = start;
    else
        fg_walk_text_add(text, fg_span_of(separator));
}
