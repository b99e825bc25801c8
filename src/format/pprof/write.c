/* A profile is written a record at a time, since concatenated protocol buffers merge. */
#include "fg/base/number.h"
#include "fg/base/pairs.h"
#include "fg/base/strings.h"
#include "fg/base/utf8.h"
#include "place.h"
#include "plan.h"
#include "terms.h"
#include "wire.h"

#define MAPPING_ID 1

struct writer {
    const struct fg_profile *profile;
    struct fg_pprof_plan plan;
    struct fg_output *output;
    struct fg_strings texts;
    /* Parca wants each kind of record numbered from 1, in the order of the file. */
    struct fg_strings functions;     /* the indexes of each one's texts, as bytes */
    FG_ARRAY(uint64_t) location_ids; /* by name; 0 if not written yet */
    uint64_t last_location_id;
    FG_ARRAY(uint64_t) stack;
};

static void write_piece(struct writer *writer, const Pprof__Profile *piece)
{
    struct fg_buffer *buffer = fg_output_buffer(writer->output);
    FG_ARRAY_RESERVE(buffer, buffer->count + pprof__profile__get_packed_size(piece));
    buffer->count += pprof__profile__pack(piece, (uint8_t *)buffer->items + buffer->count);
    fg_output_advance(writer->output);
}

static bool is_utf8(struct fg_span text)
{
    while (text.length > 0) {
        size_t length = text.length;
        if (fg_utf8_next(&text) == FG_REPLACEMENT_CHARACTER && length - text.length == 1)
            return false;
    }
    return true;
}

/* Strict decoders refuse a whole profile for one string that is not UTF-8. */
static uint64_t text_of(struct writer *writer, struct fg_span text)
{
    if (is_utf8(text))
        return fg_strings_intern(&writer->texts, text);
    FG_AUTO_BUFFER struct fg_buffer escaped = {0};
    fg_add_printable(&escaped, text);
    return fg_strings_intern(&writer->texts, fg_buffer_span(&escaped));
}

static Pprof__Type type_of(struct writer *writer, struct fg_pprof_column column)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_pprof_add_type_name(&name, fg_span_of(column.type));
    Pprof__Type type = PPROF__TYPE__INIT;
    type.name_text = text_of(writer, fg_buffer_span(&name));
    type.unit_text = text_of(writer, fg_span_of(column.unit));
    return type;
}

static void write_header(struct writer *writer)
{
    const struct fg_facts *facts = fg_profile_facts(writer->profile);
    Pprof__Type weights = type_of(writer, writer->plan.weights);
    Pprof__Type period_type = type_of(writer, writer->plan.period_type);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.has_functions = true;
    if (fg_facts_get(facts, "command"))
        mapping.file_text = text_of(writer, fg_span_of(fg_facts_get(facts, "command")));

    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.types = (Pprof__Type *[]){&weights, &period_type};
    piece.n_types = writer->plan.has_time_column ? 2 : 1;
    piece.mappings = (Pprof__Mapping *[]){&mapping};
    piece.n_mappings = 1;
    piece.period_type = &period_type;
    piece.period = writer->plan.period;

    /* Weights count billionths, so seconds are nanoseconds as they stand. */
    fg_weight duration;
    if (fg_facts_get_number(facts, "duration", &duration) && duration <= INT64_MAX)
        piece.duration = (int64_t)duration;
    piece.start = writer->plan.start;
    write_piece(writer, &piece);
}

/* Returns the function's id, and writes it if it is new. */
static uint64_t function_of(struct writer *writer, Pprof__Function *function)
{
    const uint64_t texts[] = {function->name_text, function->symbol_text, function->file_text};
    size_t count = fg_strings_count(&writer->functions);
    struct fg_span key = {(const char *)texts, sizeof(texts)};
    function->id = (uint64_t)fg_strings_intern(&writer->functions, key) + 1;
    if (function->id > count) {
        Pprof__Profile piece = PPROF__PROFILE__INIT;
        piece.functions = &function;
        piece.n_functions = 1;
        write_piece(writer, &piece);
    }
    return function->id;
}

/* The system name stays empty if it can: were it the same, pprof would shorten C++ names. */
static Pprof__Line line_of(struct writer *writer, struct fg_span frame)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    struct fg_pprof_place place = fg_pprof_split_frame(frame, &name);
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name_text = text_of(writer, fg_buffer_span(&name));
    function.file_text = text_of(writer, place.file);

    FG_AUTO_BUFFER struct fg_buffer joined = {0};
    fg_pprof_join_frame(&joined, fg_buffer_span(&name), place);
    if (!is_utf8(frame) || !fg_span_equals(fg_buffer_span(&joined), frame)) {
        FG_AUTO_BUFFER struct fg_buffer pair = {0};
        fg_pairs_add(&pair, FG_PPROF_BYTES_KEY, frame);
        function.symbol_text = text_of(writer, fg_span_trim(fg_buffer_span(&pair)));
    }
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = function_of(writer, &function);
    line.number = place.line;
    line.column = place.column;
    return line;
}

static void write_location(struct writer *writer, uint64_t id, struct fg_span frame)
{
    Pprof__Line line = line_of(writer, frame);
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping_id = MAPPING_ID;
    location.lines = (Pprof__Line *[]){&line};
    location.n_lines = 1;

    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.locations = (Pprof__Location *[]){&location};
    piece.n_locations = 1;
    write_piece(writer, &piece);
}

static void write_sample(struct writer *writer, fg_node node, int64_t value)
{
    writer->stack.count = 0;
    for (; node != FG_ROOT; node = fg_profile_parent(writer->profile, node)) {
        fg_name name = fg_profile_name(writer->profile, node);
        FG_ARRAY_EXTEND(&writer->location_ids, (size_t)name + 1);
        uint64_t *id = &writer->location_ids.items[name];
        if (*id == 0) {
            *id = ++writer->last_location_id;
            write_location(writer, *id, fg_profile_text(writer->profile, name));
        }
        FG_ARRAY_PUSH(&writer->stack, *id);
    }
    bool has_time = writer->plan.has_time_column;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.location_ids = writer->stack.items;
    sample.n_location_ids = writer->stack.count;
    sample.values = (int64_t[]){value, has_time ? value * writer->plan.period : 0};
    sample.n_values = has_time ? 2 : 1;

    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.samples = (Pprof__Sample *[]){&sample};
    piece.n_samples = 1;
    write_piece(writer, &piece);
}

/* Rounds the running total and not each weight, so that errors do not add up. Returns the weight
 * written. */
static fg_weight write_samples(struct writer *writer)
{
    fg_weight total = 0;
    fg_weight written = 0;
    for (size_t i = 0; i < fg_profile_stack_count(writer->profile); i++) {
        struct fg_run stack = fg_profile_stack(writer->profile, i);
        total += stack.weights[FG_AFTER];
        fg_weight steps = fg_pprof_steps(total, writer->plan.step);
        if (steps > written)
            write_sample(writer, stack.node, (int64_t)(steps - written));
        written = steps;
    }
    return written * writer->plan.step;
}

static void write_note(struct writer *writer, fg_weight total)
{
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(writer->profile));
    fg_facts_set_number(&facts, "total", total);
    fg_facts_remove(&facts, "order");

    FG_AUTO_BUFFER struct fg_buffer note = {0};
    fg_buffer_add_text(&note, FG_PPROF_SIGNATURE);
    Pprof__Type type = type_of(writer, writer->plan.weights);
    fg_pairs_add(&note, "type", fg_strings_get(&writer->texts, (uint32_t)type.name_text));
    fg_pairs_add(&note, "in", fg_strings_get(&writer->texts, (uint32_t)type.unit_text));
    fg_buffer_add_text(&note, " step=");
    fg_add_weight(&note, writer->plan.step);
    for (size_t i = 0; i < facts.list.count; i++)
        fg_pairs_add(&note, facts.list.items[i].key, fg_span_of(facts.list.items[i].value));

    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.comment_text = (uint64_t[]){text_of(writer, fg_buffer_span(&note))};
    piece.n_comment_text = 1;
    write_piece(writer, &piece);
}

static void write_texts(struct writer *writer)
{
    for (uint32_t id = 0; id < fg_strings_count(&writer->texts); id++) {
        struct fg_span text = fg_strings_get(&writer->texts, id);
        Pprof__Profile piece = PPROF__PROFILE__INIT;
        piece.texts = &(ProtobufCBinaryData){text.length, (uint8_t *)text.bytes};
        piece.n_texts = 1;
        write_piece(writer, &piece);
    }
}

bool fg_pprof_write(const struct fg_profile *profile, const struct fg_pprof_options *options,
                    struct fg_output *output, const struct fg_log *log, struct fg_error *error)
{
    struct writer writer = {.profile = profile, .output = output};
    if (!fg_pprof_plan(profile, options, log, &writer.plan, error))
        return false;
    fg_output_use_gzip(output);
    fg_strings_intern(&writer.texts, fg_span_of(""));
    write_header(&writer);
    write_note(&writer, write_samples(&writer));
    write_texts(&writer);

    fg_strings_deinit(&writer.texts);
    fg_strings_deinit(&writer.functions);
    FG_ARRAY_FREE(&writer.location_ids);
    FG_ARRAY_FREE(&writer.stack);
    return true;
}
