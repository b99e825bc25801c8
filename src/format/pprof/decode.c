/* Each top-level field of a profile is a valid profile on its own, so protobuf-c is given one field
 * at a time. An error then has a byte position, and memory does not grow with the number of
 * samples. The first pass reads the tables; read.c makes a second one for the samples. */
#include "decode.h"

#include <inttypes.h>

/* Ample for a stack of the greatest depth allowed. */
#define FIELD_MEMORY_LIMIT ((size_t)32 << 20)

static enum fg_pprof_scan take_varint(struct fg_span *rest, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (rest->length == 0)
            return FG_PPROF_TRUNCATED;
        unsigned char byte = (unsigned char)rest->bytes[0];
        *rest = fg_span_drop(*rest, 1);
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return FG_PPROF_COMPLETE;
    }
    return FG_PPROF_MALFORMED;
}

static bool suits_field(uint64_t number, unsigned wire_type)
{
    if (number == 0 || number > INT32_MAX)
        return false;
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(&pprof__profile__descriptor, (unsigned)number);
    if (!known)
        return true;
    bool has_length = wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if (known->type == PROTOBUF_C_TYPE_MESSAGE || known->type == PROTOBUF_C_TYPE_BYTES)
        return has_length;
    return wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ||
           (has_length && known->label == PROTOBUF_C_LABEL_REPEATED);
}

enum fg_pprof_scan fg_pprof_next_field(struct fg_span *rest, struct fg_pprof_field *field)
{
    struct fg_span left = *rest;
    uint64_t tag;
    enum fg_pprof_scan scan = take_varint(&left, &tag);
    if (scan != FG_PPROF_COMPLETE)
        return scan;
    unsigned wire_type = tag & 7;
    if (!suits_field(tag >> 3, wire_type))
        return FG_PPROF_MALFORMED;

    uint64_t length = 0;
    if (wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        scan = take_varint(&left, &length);
    else if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        scan = take_varint(&left, &(uint64_t){0});
    else if (wire_type == PROTOBUF_C_WIRE_TYPE_64BIT || wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
        length = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    else
        return FG_PPROF_MALFORMED;
    if (scan != FG_PPROF_COMPLETE)
        return scan;
    if (length > left.length)
        return FG_PPROF_TRUNCATED;
    field->number = tag >> 3;
    field->content = fg_span_take(left, length);
    field->whole = fg_span_between(rest->bytes, left.bytes + length);
    *rest = fg_span_drop(left, length);
    return FG_PPROF_COMPLETE;
}

static void *allocate(void *context, size_t size)
{
    size_t *used = context;
    *used += size;
    return *used > FIELD_MEMORY_LIMIT ? NULL : fg_reallocate(NULL, size, 1);
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

Pprof__Profile *fg_pprof_unpack(struct fg_span field, struct fg_error *error)
{
    size_t used = 0;
    ProtobufCAllocator allocator = {allocate, release, &used};
    Pprof__Profile *decoded =
        pprof__profile__unpack(&allocator, field.length, (const uint8_t *)field.bytes);
    if (!decoded && used > FIELD_MEMORY_LIMIT)
        fg_error_set(error, 0, "one record passes the limit of %zu MiB", FIELD_MEMORY_LIMIT >> 20);
    else if (!decoded)
        fg_error_set(error, 0, "a malformed pprof record");
    return decoded;
}

Pprof__Profile *fg_pprof_unpack_at(const struct fg_pprof_document *document, size_t position,
                                   struct fg_error *error)
{
    struct fg_span rest = fg_span_drop(document->bytes, position);
    struct fg_pprof_field field = {0};
    fg_pprof_next_field(&rest, &field);
    return fg_pprof_unpack(field.whole, error);
}

void fg_pprof_cleanup(Pprof__Profile **decoded)
{
    if (*decoded)
        pprof__profile__free_unpacked(*decoded, &(ProtobufCAllocator){.free = release});
}

/* An entry can take two bytes in the file and dozens in memory. */
#define ENTRY_LIMIT 10000000

void fg_pprof_document_deinit(struct fg_pprof_document *document)
{
    FG_ARRAY_FREE(&document->texts);
    FG_ARRAY_FREE(&document->types);
    FG_ARRAY_FREE(&document->functions);
    FG_ARRAY_FREE(&document->comments);
    fg_map_deinit(&document->function_indexes);
    fg_map_deinit(&document->mapping_files);
    fg_map_deinit(&document->location_positions);
}

/* The string table usually comes last, so only the highest index is remembered, and checked at the
 * end. */
static uint64_t use_text(struct fg_pprof_document *document, uint64_t text)
{
    if (text > document->highest_text) {
        document->highest_text = text;
        document->highest_text_position = document->position;
    }
    return text;
}

static struct fg_pprof_type type_of(struct fg_pprof_document *document, const Pprof__Type *type)
{
    uint64_t name = use_text(document, type->name_text);
    return (struct fg_pprof_type){name, use_text(document, type->unit_text)};
}

static bool define(struct fg_map *map, const char *kind, uint64_t id, uint64_t value,
                   struct fg_error *error)
{
    if (id == 0)
        return fg_fail(error, "a %s has no id", kind);
    if (fg_map_find(map, id))
        return fg_fail(error,
                       "a second %s has the id %" PRIu64
                       "; pprof files cannot be concatenated, so name each",
                       kind, id);
    fg_map_put(map, id)->number = value;
    return true;
}

static bool add_function(struct fg_pprof_document *document, const Pprof__Function *record,
                         struct fg_error *error)
{
    struct fg_pprof_function function;
    function.name = use_text(document, record->name_text);
    function.symbol = use_text(document, record->symbol_text);
    function.file = use_text(document, record->file_text);
    FG_ARRAY_PUSH(&document->functions, function);
    return define(&document->function_indexes, "function", record->id,
                  document->functions.count - 1, error);
}

static bool add_record(struct fg_pprof_document *document, struct fg_span field,
                       struct fg_error *error)
{
    FG_AUTO_PPROF_FIELD Pprof__Profile *decoded = fg_pprof_unpack(field, error);
    if (!decoded)
        return false;
    if (decoded->n_functions > 0)
        return add_function(document, decoded->functions[0], error);
    if (decoded->n_locations > 0)
        return define(&document->location_positions, "location", decoded->locations[0]->id,
                      document->position, error);
    if (decoded->n_mappings > 0)
        return define(&document->mapping_files, "mapping", decoded->mappings[0]->id,
                      use_text(document, decoded->mappings[0]->file_text), error);

    if (decoded->n_types > 0)
        FG_ARRAY_PUSH(&document->types, type_of(document, decoded->types[0]));
    for (size_t i = 0; i < decoded->n_comment_text; i++)
        FG_ARRAY_PUSH(&document->comments, use_text(document, decoded->comment_text[i]));
    if (decoded->period_type)
        document->period_type = type_of(document, decoded->period_type);
    if (decoded->default_type_text)
        document->default_type = use_text(document, decoded->default_type_text);
    document->period = decoded->period ? decoded->period : document->period;
    document->start = decoded->start ? decoded->start : document->start;
    document->duration = decoded->duration ? decoded->duration : document->duration;
    return true;
}

static size_t entry_count(const struct fg_pprof_document *document)
{
    return document->texts.count + document->types.count + document->functions.count +
           document->comments.count + document->mapping_files.entries.count +
           document->location_positions.entries.count;
}

static bool check_tables(struct fg_pprof_document *document, struct fg_error *error)
{
    if (document->highest_text >= document->texts.count) {
        document->position = document->highest_text_position;
        return fg_fail(error,
                       "string %" PRIu64
                       " is used, but there are %zu; the file is cut short or damaged",
                       document->highest_text, document->texts.count);
    }
    return document->types.count > 0 || fg_fail(error, "the profile has no sample type");
}

bool fg_pprof_document_read(struct fg_pprof_document *document, struct fg_error *error)
{
    for (struct fg_span rest = document->bytes; rest.length > 0;) {
        document->position = document->bytes.length - rest.length;
        struct fg_pprof_field field;
        enum fg_pprof_scan scan = fg_pprof_next_field(&rest, &field);
        if (scan == FG_PPROF_TRUNCATED)
            return fg_fail(error, "the file is cut short inside this record; fetch it again");
        if (scan == FG_PPROF_MALFORMED)
            return fg_fail(error, "not a pprof record; the file is damaged");

        if (field.number == FG_PPROF_TEXT && document->texts.count == 0 && field.content.length > 0)
            return fg_fail(error, "the first string is not empty, as pprof requires");
        if (field.number == FG_PPROF_TEXT)
            FG_ARRAY_PUSH(&document->texts, field.content);
        else if (field.number != FG_PPROF_SAMPLE && !add_record(document, field.whole, error))
            return false;
        if (entry_count(document) > ENTRY_LIMIT)
            return fg_fail(error, "the profile's tables pass the limit of %d entries", ENTRY_LIMIT);
    }
    return check_tables(document, error);
}
