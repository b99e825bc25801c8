/* Reads the types of a chunk from its metadata, which is a table of strings and then a tree of
 * elements whose names and attributes are indexes into that table:
 *
 *     root
 *       metadata
 *         class name=jdk.ThreadPark id=6
 *           field name=duration class=206
 *             annotation class=1731 value=TICKS
 *           field name=stackTrace class=189 constantPool=true
 *
 * A class may be used before it is declared, so the tree is walked once for the classes, and once
 * for their fields. */
#include "chunk.h"

#define TYPE_LIMIT 100000

/* A type's name is only compared with short ones, and shown in messages. */
#define LONGEST_NAME 256

static const struct {
    const char *name;
    enum fg_jfr_encoding encoding;
} primitives[] = {
    {"boolean", FG_JFR_BYTE}, {"byte", FG_JFR_BYTE},     {"char", FG_JFR_SHORT},
    {"short", FG_JFR_SHORT},  {"int", FG_JFR_INT},       {"long", FG_JFR_LONG},
    {"float", FG_JFR_FLOAT},  {"double", FG_JFR_DOUBLE}, {"java.lang.String", FG_JFR_STRING},
};

/* The values of jdk.jfr.Timespan and jdk.jfr.Timestamp. */
static const struct {
    const char *name;
    uint32_t unit;
} units[] = {
    {"TICKS", FG_JFR_TICKS},          {"NANOSECONDS", 1},
    {"MICROSECONDS", FG_MICROSECOND}, {"MILLISECONDS", FG_MILLISECOND},
    {"SECONDS", FG_SECOND},           {"MILLISECONDS_SINCE_EPOCH", FG_MILLISECOND},
};

enum attribute {
    NAME,
    ID,
    CLASS,
    DIMENSION,
    CONSTANT_POOL,
    VALUE,
    ATTRIBUTE_COUNT
};

static const char *const attribute_names[ATTRIBUTE_COUNT] = {
    "name", "id", "class", "dimension", "constantPool", "value",
};

struct element {
    struct fg_span attributes[ATTRIBUTE_COUNT];
    struct fg_jfr_type *type;     /* if it is a class */
    struct fg_jfr_member *member; /* if it is a field */
};

struct parser {
    struct fg_jfr_chunk *chunk;
    struct fg_jfr_cursor cursor;
    FG_ARRAY(struct fg_span) strings;
    bool has_classes; /* this is the second walk */
};

static void read_strings(struct parser *parser)
{
    struct fg_jfr_chunk *chunk = parser->chunk;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t left = fg_jfr_take_count(chunk, &parser->cursor); left > 0 && !chunk->problem;
         left--) {
        text.count = 0;
        fg_jfr_take_string(chunk, &parser->cursor, &text);
        text.count = FG_MIN(text.count, LONGEST_NAME);
        const char *copy =
            text.count > 0 ? fg_arena_copy(&chunk->names, fg_buffer_span(&text)) : "";
        FG_ARRAY_PUSH(&parser->strings, (struct fg_span){copy, text.count});
    }
}

static struct fg_span take_string(struct parser *parser)
{
    uint64_t index = fg_jfr_take_integer(parser->chunk, &parser->cursor);
    if (index < parser->strings.count)
        return parser->strings.items[index];
    fg_jfr_refuse(parser->chunk, "is damaged: its metadata refers to a string that it lacks");
    return fg_span_of("");
}

static struct fg_jfr_type *find_type(struct fg_jfr_chunk *chunk, struct fg_span id)
{
    uint64_t number;
    struct fg_jfr_type *type =
        fg_parse_decimal(id, &number) ? fg_map_pointer(&chunk->types, number) : NULL;
    if (!type)
        fg_jfr_refuse(chunk, "is damaged: its metadata refers to a type that it lacks");
    return type;
}

static void declare_type(struct fg_jfr_chunk *chunk, const struct element *element)
{
    uint64_t id;
    if (!fg_parse_decimal(element->attributes[ID], &id) || fg_map_find(&chunk->types, id))
        fg_jfr_refuse(chunk, "is damaged: a type has no id of its own");
    if (chunk->types.entries.count == TYPE_LIMIT)
        fg_jfr_refuse(chunk, "passes the limit of 100,000 types");
    if (chunk->problem)
        return;

    struct fg_jfr_type *type = FG_NEW(struct fg_jfr_type);
    fg_map_put(&chunk->types, id)->pointer = type;
    type->name = element->attributes[NAME];
    type->kinds = fg_jfr_kinds_of(type->name);
    type->whole.type = type;
    for (size_t i = 0; i < FG_COUNT(primitives); i++)
        if (fg_span_is(type->name, primitives[i].name))
            type->encoding = primitives[i].encoding;
    if (fg_span_is(type->name, "java.lang.Thread"))
        chunk->thread_type = type;
    chunk->is_from_async_profiler |= fg_span_is(type->name, "profiler.types.LogLevel");
}

static struct fg_jfr_member *add_member(struct fg_jfr_chunk *chunk, struct fg_jfr_type *owner,
                                        const struct element *element)
{
    struct fg_span dimension = element->attributes[DIMENSION];
    struct fg_jfr_member member = {
        .type = find_type(chunk, element->attributes[CLASS]),
        .field = fg_jfr_field_named(element->attributes[NAME]),
        .is_array = dimension.length > 0 && !fg_span_is(dimension, "0"),
        .is_key = element->attributes[CONSTANT_POOL].length > 0,
    };
    if (!member.type)
        return NULL;
    enum fg_jfr_encoding encoding = member.type->encoding;
    member.is_one_integer =
        !member.is_array && (member.is_key || encoding == FG_JFR_INT || encoding == FG_JFR_LONG);
    FG_ARRAY_PUSH(&owner->members, member);
    return &FG_ARRAY_LAST(&owner->members);
}

static void annotate(struct fg_jfr_chunk *chunk, struct fg_jfr_member *member,
                     const struct element *element)
{
    const struct fg_jfr_type *type = find_type(chunk, element->attributes[CLASS]);
    if (!type)
        return;
    member->is_unsigned |= fg_span_is(type->name, "jdk.jfr.Unsigned");
    if (fg_span_is(type->name, "jdk.jfr.Timespan") || fg_span_is(type->name, "jdk.jfr.Timestamp"))
        for (size_t i = 0; i < FG_COUNT(units); i++)
            if (fg_span_is(element->attributes[VALUE], units[i].name))
                member->unit = units[i].unit;
}

static void read_attributes(struct parser *parser, struct element *element)
{
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        element->attributes[i] = fg_span_of("");
    for (size_t left = fg_jfr_take_count(parser->chunk, &parser->cursor);
         left > 0 && !parser->chunk->problem; left--) {
        struct fg_span name = take_string(parser);
        struct fg_span value = take_string(parser);
        for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
            if (fg_span_is(name, attribute_names[i]))
                element->attributes[i] = value;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void read_element(struct parser *parser, const struct element *parent, int depth)
{
    struct fg_jfr_chunk *chunk = parser->chunk;
    struct element element = {0};
    struct fg_span name = take_string(parser);
    read_attributes(parser, &element);

    /* Classes lie at one depth, so no type gains a field while another of its own is open. */
    bool is_class = depth == 2 && fg_span_is(name, "class");
    if (is_class && !parser->has_classes)
        declare_type(chunk, &element);
    else if (is_class)
        element.type = find_type(chunk, element.attributes[ID]);
    else if (parent->type && fg_span_is(name, "field"))
        element.member = add_member(chunk, parent->type, &element);
    else if (parent->member && fg_span_is(name, "annotation"))
        annotate(chunk, parent->member, &element);

    if (depth > FG_JFR_NESTING_LIMIT)
        fg_jfr_refuse(chunk, "has metadata nested past the limit of 32");
    for (size_t left = fg_jfr_take_count(chunk, &parser->cursor); left > 0 && !chunk->problem;
         left--)
        read_element(parser, &element, depth + 1);
}

void fg_jfr_read_types(struct fg_jfr_chunk *chunk)
{
    struct parser parser = {chunk, fg_jfr_cursor_of(fg_buffer_span(&chunk->metadata))};
    /* Its size, type, start, duration and version. */
    for (int i = 0; i < 5; i++)
        fg_jfr_take_integer(chunk, &parser.cursor);
    read_strings(&parser);

    struct fg_jfr_cursor tree = parser.cursor;
    read_element(&parser, &(struct element){0}, 0);
    parser.cursor = tree;
    parser.has_classes = true;
    read_element(&parser, &(struct element){0}, 0);
    FG_ARRAY_FREE(&parser.strings);
}

void fg_jfr_forget_types(struct fg_jfr_chunk *chunk)
{
    for (size_t i = 0; i < chunk->types.entries.count; i++) {
        struct fg_jfr_type *type = chunk->types.entries.items[i].pointer;
        FG_ARRAY_FREE(&type->members);
        fg_map_deinit(&type->constants);
        free(type);
    }
    fg_map_deinit(&chunk->types);
    fg_arena_deinit(&chunk->names);
    chunk->thread_type = NULL;
    chunk->is_from_async_profiler = false;
}
