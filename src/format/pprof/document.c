#include "document.h"

#include <inttypes.h>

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

/* The texts usually come last, so indexes are checked at the end, through the highest. */
static uint64_t refer(struct fg_pprof_document *document, uint64_t text)
{
    if (text > document->highest_text) {
        document->highest_text = text;
        document->highest_text_position = document->position;
    }
    return text;
}

static struct fg_pprof_type type_of(struct fg_pprof_document *document, const Pprof__Type *type)
{
    uint64_t name = refer(document, type->name_text);
    return (struct fg_pprof_type){name, refer(document, type->unit_text)};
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
    function.name = refer(document, record->name_text);
    function.symbol = refer(document, record->symbol_text);
    function.file = refer(document, record->file_text);
    FG_ARRAY_PUSH(&document->functions, function);
    return define(&document->function_indexes, "function", record->id,
                  document->functions.count - 1, error);
}

static bool add_record(struct fg_pprof_document *document, struct fg_span field,
                       struct fg_error *error)
{
    FG_AUTO_PIECE Pprof__Profile *piece = fg_pprof_unpack(field, error);
    if (!piece)
        return false;
    if (piece->n_functions > 0)
        return add_function(document, piece->functions[0], error);
    if (piece->n_locations > 0)
        return define(&document->location_positions, "location", piece->locations[0]->id,
                      document->position, error);
    if (piece->n_mappings > 0)
        return define(&document->mapping_files, "mapping", piece->mappings[0]->id,
                      refer(document, piece->mappings[0]->file_text), error);

    if (piece->n_types > 0)
        FG_ARRAY_PUSH(&document->types, type_of(document, piece->types[0]));
    for (size_t i = 0; i < piece->n_comment_text; i++)
        FG_ARRAY_PUSH(&document->comments, refer(document, piece->comment_text[i]));
    if (piece->period_type)
        document->period_type = type_of(document, piece->period_type);
    if (piece->default_type_text)
        document->default_type = refer(document, piece->default_type_text);
    document->period = piece->period ? piece->period : document->period;
    document->start = piece->start ? piece->start : document->start;
    document->duration = piece->duration ? piece->duration : document->duration;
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
        if (scan == FG_PPROF_CUT)
            return fg_fail(error, "the file is cut short inside this record; fetch it again");
        if (scan == FG_PPROF_BAD)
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
