/* pprof: the protocol buffer that Go, Parca and Pyroscope write. */
#include "fg/format/format.h"
#include "pprof/measure.h"
#include "pprof/stacks.h"

/* The format has no magic number, so its first fields are tried. */
#define FIELDS_TRIED 8
#define FIELDS_NEEDED 3
#define HIGHEST_FIELD 16

struct reader {
    struct fg_sink *sink;
    struct fg_pprof_document document;
    struct fg_pprof_measure measure;
    struct fg_pprof_stacks stacks;
    fg_weight total;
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
        if (scan == FG_PPROF_CUT)
            break;
        if (scan == FG_PPROF_BAD || field.number > HIGHEST_FIELD)
            return is_binary && count >= FIELDS_NEEDED;
        is_binary |= has_binary_byte(field.whole);
    }
    return is_binary && (count >= FIELDS_NEEDED || head.is_all);
}

static bool add_sample(struct reader *reader, struct fg_span field, struct fg_error *error)
{
    FG_AUTO_PIECE Pprof__Profile *piece = fg_pprof_unpack(field, error);
    if (!piece)
        return false;
    const Pprof__Sample *record = piece->samples[0];
    const struct fg_pprof_measure *measure = &reader->measure;
    if (record->n_values != reader->document.types.count)
        return fg_fail(error, "a sample has %zu values, but there are %zu sample types",
                       record->n_values, reader->document.types.count);
    int64_t value = record->values[measure->column];
    if (value < 0)
        return fg_fail(error, "a sample is negative, so this is a difference of two profiles; "
                              "fold each and use fg-diff, or choose another --sample-type");
    if (value == 0)
        return true;
    if (!fg_pprof_stacks_build(&reader->stacks, record, error))
        return false;

    struct fg_sink_sample sample = {
        .frames = reader->stacks.frames.items,
        .depth = reader->stacks.frames.count,
        .weight = (fg_weight)value * measure->step,
    };
    if (measure->count_column != FG_PPROF_NO_COLUMN && measure->note.length == 0)
        sample.observations = (uint64_t)FG_MAX(record->values[measure->count_column], 0);
    reader->total += sample.weight;
    return fg_sink_add(reader->sink, &sample, error);
}

static bool add_samples(struct reader *reader, struct fg_error *error)
{
    struct fg_pprof_document *document = &reader->document;
    reader->stacks.keeps_names = reader->measure.is_ours;
    struct fg_span rest = document->bytes;
    for (struct fg_pprof_field field; fg_pprof_next_field(&rest, &field) == FG_PPROF_WHOLE;) {
        document->position = (size_t)(field.whole.bytes - document->bytes.bytes);
        if (field.number == FG_PPROF_SAMPLE && !add_sample(reader, field.whole, error))
            return false;
    }
    return true;
}

static void explain_emptiness(const struct reader *reader)
{
    const struct fg_pprof_document *document = &reader->document;
    struct fg_buffer *why = &reader->sink->why_empty;
    struct fg_span type =
        fg_pprof_text(document, document->types.items[reader->measure.column].name);
    fg_buffer_printf(why, "no samples of the type %.*s; --sample-type can be ",
                     FG_SPAN_ARGUMENTS(type));
    fg_pprof_add_choices(why, document);
}

static bool locate(const char *name, size_t position, struct fg_error *error)
{
    return fg_fail_at(error, "%s: byte %zu", name, position);
}

static bool read_document(struct reader *reader, const char *name, struct fg_error *error)
{
    struct fg_pprof_document *document = &reader->document;
    if (!fg_pprof_document_read(document, error))
        return locate(name, document->position, error);
    if (!fg_pprof_measure_choose(document, reader->sink->options, &reader->measure, error))
        return fg_fail_at(error, "%s", name);
    if (!add_samples(reader, error))
        return locate(name, document->position, error);
    if (reader->total == 0)
        explain_emptiness(reader);

    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_pprof_measure_describe(document, &reader->measure, reader->total, &facts);
    return fg_sink_end_part(reader->sink, &facts, name, error);
}

static bool read_pprof(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.sink = sink};
    reader.stacks = (struct fg_pprof_stacks){.document = &reader.document, .set = &sink->frames};
    if (!fg_input_document(input, &reader.document.bytes, error))
        return false;
    if (fg_input_is_cut(input))
        return fg_fail(error, "%s: byte %zu: the file is cut short; fetch it again",
                       fg_input_name(input), reader.document.bytes.length);

    bool is_read = read_document(&reader, fg_input_name(input), error);
    fg_pprof_stacks_deinit(&reader.stacks);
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
