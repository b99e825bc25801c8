/* Reads pprof profiles, the protocol buffers that Go, Parca and Pyroscope write. After decode.c has
 * read the tables, a second pass gives each sample to the sink. A location is named when a sample
 * first uses it. */
#include <inttypes.h>

#include "conventions.h"
#include "fg/base/pairs.h"
#include "fg/profile/location.h"
#include "fg/reader/format.h"
#include "fg/reader/name.h"
#include "go_stacks.h"
#include "sample_type.h"

/* The format has no magic number, so its first fields are tried. */
#define FIELDS_TRIED 8
#define FIELDS_NEEDED 3
#define HIGHEST_FIELD 16

/* One byte can stand for a location of many frames, or for a long name. These allow 16 frames for
 * each byte of the file, and more in a small one. */
#define FREE_EXPANSION ((uint64_t)32 << 20)
#define EXPANSION_PER_BYTE 128
#define FRAME_COST 8

struct location {
    size_t count;
    uint64_t text_size; /* of the frames, folded */
    const struct fg_named_frame *frames[];
};

struct reader {
    struct fg_sink *sink;
    struct fg_pprof_document document;
    struct fg_pprof_choice choice;
    struct fg_go_stacks go_stacks;

    FG_ARRAY(const struct fg_named_frame *) frames; /* of the current sample, innermost first */
    struct fg_map locations;                        /* by id */
    struct fg_map functions;                        /* their frames, by index and kind */
    struct fg_arena arena;
    uint64_t expansion; /* roughly the bytes of the frames and names made so far */
};

static bool has_binary_byte(struct fg_span bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        if ((unsigned char)bytes.bytes[i] < '\t')
            return true;
    return false;
}

static bool recognises(struct fg_head head)
{
    bool is_binary = false;
    size_t count = 0;
    for (struct fg_pprof_field field; count < FIELDS_TRIED; count++) {
        enum fg_pprof_scan scan = fg_pprof_next_field(&head.bytes, &field);
        if (scan == FG_PPROF_TRUNCATED)
            break;
        if (scan == FG_PPROF_MALFORMED || field.number > HIGHEST_FIELD)
            return is_binary && count >= FIELDS_NEEDED;
        is_binary |= has_binary_byte(field.whole);
    }
    return is_binary && (count >= FIELDS_NEEDED || head.is_all);
}

static bool count_expansion(struct reader *reader, size_t size, struct fg_error *error)
{
    reader->expansion += size;
    if (reader->expansion <= FREE_EXPANSION + EXPANSION_PER_BYTE * reader->document.bytes.length)
        return true;
    return fg_fail(error, "the stacks pass the limit of %d times the profile's own size",
                   EXPANSION_PER_BYTE);
}

static bool look_up(const struct fg_map *map, const char *kind, uint64_t id, uint64_t *value,
                    struct fg_error *error)
{
    const struct fg_map_entry *entry = fg_map_find(map, id);
    if (!entry)
        return fg_fail(error, "there is no %s %" PRIu64 "; the file is cut short or damaged", kind,
                       id);
    *value = entry->number;
    return true;
}

/* Another profiler's functions may have been merged in, and those have system names. */
static bool is_from_fg_pprof(const struct reader *reader, struct fg_span symbol)
{
    return reader->choice.comment_count > 0 &&
           (symbol.length == 0 || fg_span_starts_with(symbol, FG_PPROF_BYTES_KEY "="));
}

static const struct fg_named_frame *restore_name(struct reader *reader, struct fg_span function,
                                                 struct fg_span symbol,
                                                 struct fg_source_location location)
{
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    if (fg_span_skip(&symbol, FG_PPROF_BYTES_KEY "="))
        fg_pairs_decode(&bytes, symbol);
    else
        fg_frame_join(&bytes, function, location);
    struct fg_span name = fg_buffer_span(&bytes);
    FG_AUTO_BUFFER struct fg_buffer safe = {0};
    if (fg_span_find(name, ";") || fg_span_find(name, "\n")) {
        fg_add_frame_text(&safe, name);
        name = fg_buffer_span(&safe);
    }
    struct fg_named_frame *frame =
        fg_arena_allocate(&reader->arena, sizeof(*frame) + sizeof(fg_name));
    frame->name_count = 1;
    frame->names[0] = fg_profile_intern(reader->sink->frames.profile, name);
    return frame;
}

static const struct fg_named_frame *
name_frame(struct reader *reader, const struct fg_frame_text *text, struct fg_error *error)
{
    size_t size = text->symbol.length + text->source.length;
    bool has_module = text->symbol.length == 0 || reader->sink->options->shows_modules;
    if (!count_expansion(reader, has_module ? size + text->module.length : size, error))
        return NULL;
    return fg_frame_set_name(&reader->sink->frames, text);
}

static const struct fg_named_frame *name_function(struct reader *reader,
                                                  const struct fg_pprof_function *function,
                                                  const Pprof__Line *line,
                                                  struct fg_frame_text text, struct fg_error *error)
{
    const struct fg_read_options *options = reader->sink->options;
    struct fg_span name = fg_pprof_text(&reader->document, function->name);
    struct fg_span symbol = fg_pprof_text(&reader->document, function->symbol);
    struct fg_span file = fg_pprof_text(&reader->document, function->file);
    if (is_from_fg_pprof(reader, symbol)) {
        struct fg_source_location location = {file, line->number, line->column};
        return count_expansion(reader, name.length + symbol.length + file.length, error)
                   ? restore_name(reader, name, symbol, location)
                   : NULL;
    }

    text.symbol = name.length == 0 || (options->keeps_mangled && symbol.length > 0) ? symbol : name;
    FG_AUTO_BUFFER struct fg_buffer source = {0};
    if (options->shows_source) {
        fg_buffer_add(&source, fg_span_base_name(file));
        if (line->number > 0)
            fg_buffer_printf(&source, "%s%" PRId64, source.count > 0 ? ":" : "", line->number);
    }
    text.source = fg_buffer_span(&source);
    return name_frame(reader, &text, error);
}

static const struct fg_named_frame *name_line(struct reader *reader, const Pprof__Line *line,
                                              struct fg_frame_text text, struct fg_error *error)
{
    const struct fg_pprof_document *document = &reader->document;
    uint64_t index;
    if (line->function_id == 0)
        return name_frame(reader, &text, error);
    if (!look_up(&document->function_indexes, "function", line->function_id, &index, error))
        return NULL;

    /* A function has one frame, unless its lines or its modules are shown. */
    const struct fg_pprof_function *function = &document->functions.items[index];
    bool is_shared =
        !reader->sink->options->shows_source && !reader->sink->options->shows_modules &&
        !(line->number > 0 && is_from_fg_pprof(reader, fg_pprof_text(document, function->symbol)));
    uint64_t key = index << 2 | (uint64_t)text.is_inlined << 1 | (text.code == FG_CODE_KERNEL);
    const struct fg_named_frame *frame = is_shared ? fg_map_pointer(&reader->functions, key) : NULL;
    if (frame)
        return frame;
    frame = name_function(reader, function, line, text, error);
    if (frame && !frame->unsymbolized_count && is_shared)
        fg_map_put(&reader->functions, key)->pointer = (void *)frame;
    return frame;
}

static struct location *name_location(struct reader *reader, const Pprof__Location *record,
                                      struct fg_error *error)
{
    /* Like pprof, this treats an unknown mapping id as no mapping. */
    const struct fg_map_entry *mapping =
        fg_map_find(&reader->document.mapping_files, record->mapping_id);
    FG_AUTO_BUFFER struct fg_buffer address = {0};
    if (record->address != 0)
        fg_buffer_add_hex(&address, record->address);
    struct fg_frame_text text = {
        .symbol = fg_span_of(""),
        .source = fg_span_of(""),
        .module = fg_pprof_text(&reader->document, mapping ? mapping->number : 0),
        .address = fg_buffer_span(&address),
    };
    if (fg_span_starts_with(text.module, "[kernel") || fg_span_ends_with(text.module, "vmlinux"))
        text.code = FG_CODE_KERNEL;

    size_t count = FG_MAX(record->n_lines, 1);
    struct location *location =
        fg_arena_allocate(&reader->arena, sizeof(*location) + count * sizeof(void *));
    location->count = count;
    for (size_t i = 0; i < count; i++) {
        text.is_inlined = i + 1 < count;
        location->frames[i] = record->n_lines > 0 ? name_line(reader, record->lines[i], text, error)
                                                  : name_frame(reader, &text, error);
        if (!location->frames[i])
            return NULL;
        location->text_size += fg_frame_size(&reader->sink->frames, location->frames[i]);
    }
    return location;
}

static const struct location *find_location(struct reader *reader, uint64_t id,
                                            struct fg_error *error)
{
    struct location *location = fg_map_pointer(&reader->locations, id);
    if (location)
        return location;
    uint64_t position;
    if (!look_up(&reader->document.location_positions, "location", id, &position, error))
        return NULL;

    FG_AUTO_PPROF_FIELD Pprof__Profile *decoded =
        fg_pprof_unpack_at(&reader->document, position, error);
    location = decoded ? name_location(reader, decoded->locations[0], error) : NULL;
    fg_map_put(&reader->locations, id)->pointer = location;
    return location;
}

/* Fills `reader->frames`. Fails on an unknown id, and at the limit on expansion. */
static bool build_stack(struct reader *reader, const Pprof__Sample *sample, struct fg_error *error)
{
    /* One frame past the limit is enough for the profile to refuse the stack. */
    reader->frames.count = 0;
    uint64_t text_size = 0;
    for (size_t i = 0; i < sample->n_location_ids && reader->frames.count <= FG_DEPTH_LIMIT; i++) {
        const struct location *location = find_location(reader, sample->location_ids[i], error);
        if (!location || !count_expansion(reader, location->count * FRAME_COST, error))
            return false;
        for (size_t line = 0; line < location->count; line++)
            FG_ARRAY_PUSH(&reader->frames, location->frames[line]);
        text_size += location->text_size;
    }
    if (fg_go_stack_is_cut(&reader->go_stacks, sample, reader->frames.count)) {
        struct fg_frame_text mark = {.symbol = fg_span_of("[truncated]")};
        FG_ARRAY_PUSH(&reader->frames, fg_frame_set_name(&reader->sink->frames, &mark));
    }
    return fg_check_stack_size(text_size, error);
}

static bool add_sample(struct reader *reader, struct fg_span field, struct fg_error *error)
{
    FG_AUTO_PPROF_FIELD Pprof__Profile *decoded = fg_pprof_unpack(field, error);
    if (!decoded)
        return false;
    const Pprof__Sample *record = decoded->samples[0];
    const struct fg_pprof_choice *choice = &reader->choice;
    if (record->n_values != reader->document.types.count)
        return fg_fail(error, "a sample has %zu values, but there are %zu sample types",
                       record->n_values, reader->document.types.count);
    int64_t value = record->values[choice->column];
    if (value < 0)
        return fg_fail(error, "a sample is negative, so this is a difference of two profiles; "
                              "fold each and use fg-diff, or choose another --sample-type");
    if (value == 0)
        return true;
    if (!build_stack(reader, record, error))
        return false;

    struct fg_sink_sample sample = {
        .frames = reader->frames.items,
        .depth = reader->frames.count,
        .weight = (fg_weight)value * choice->step,
    };
    if (choice->count_column != FG_PPROF_NO_COLUMN && choice->comment.length == 0)
        sample.observations = (uint64_t)FG_MAX(record->values[choice->count_column], 0);
    return fg_sink_add(reader->sink, &sample, error);
}

static bool add_samples(struct reader *reader, struct fg_error *error)
{
    struct fg_pprof_document *document = &reader->document;
    struct fg_span rest = document->bytes;
    for (struct fg_pprof_field field; fg_pprof_next_field(&rest, &field) == FG_PPROF_COMPLETE;) {
        document->position = (size_t)(field.whole.bytes - document->bytes.bytes);
        if (field.number == FG_PPROF_SAMPLE && !add_sample(reader, field.whole, error))
            return false;
    }
    return true;
}

static void explain_no_samples(const struct reader *reader)
{
    const struct fg_pprof_document *document = &reader->document;
    struct fg_buffer *why = &reader->sink->why_empty;
    struct fg_span type =
        fg_pprof_text(document, document->types.items[reader->choice.column].name);
    fg_buffer_printf(why, "no samples of the type %.*s; --sample-type can be ",
                     FG_SPAN_ARGUMENTS(type));
    fg_pprof_list_types(why, document);
}

static bool read_document(struct reader *reader, struct fg_error *error)
{
    const char *name = reader->sink->origin;
    struct fg_pprof_document *document = &reader->document;
    if (!fg_pprof_document_read(document, error))
        return fg_fail_at(error, "%s: byte %zu", name, document->position);
    if (!fg_pprof_choose_type(document, reader->sink->options, &reader->choice, error))
        return fg_fail_at(error, "%s", name);
    if (reader->choice.comment_count == 0)
        fg_go_stacks_init(&reader->go_stacks, document);
    if (!add_samples(reader, error))
        return fg_fail_at(error, "%s: byte %zu", name, document->position);
    if (reader->sink->part.weight == 0)
        explain_no_samples(reader);

    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_pprof_describe(document, &reader->choice, reader->sink->part.weight, &facts);
    return fg_sink_end_part(reader->sink, &facts, name, error);
}

static bool read_pprof(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.sink = sink};
    if (!fg_input_document(input, &reader.document.bytes, error))
        return false;
    if (fg_input_is_cut(input))
        return fg_fail(error, "%s: byte %zu: the file is cut short; fetch it again",
                       fg_input_name(input), reader.document.bytes.length);

    bool is_read = read_document(&reader, error);
    FG_ARRAY_FREE(&reader.frames);
    fg_map_deinit(&reader.locations);
    fg_map_deinit(&reader.functions);
    fg_arena_deinit(&reader.arena);
    fg_go_stacks_deinit(&reader.go_stacks);
    fg_pprof_document_deinit(&reader.document);
    return is_read;
}

const struct fg_format fg_format_pprof = {
    .name = "pprof",
    .description = "pprof profiles",
    .selectors = FG_SELECT_SAMPLE_TYPE,
    .recognises = recognises,
    .read = read_pprof,
};
