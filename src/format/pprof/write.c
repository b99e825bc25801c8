/* Writes a pprof profile. The facts decide its sample types and its period. It is written one
 * record at a time, which is valid because concatenated protocol buffers merge. */
#include <unistr.h>

#include "conventions.h"
#include "fg/base/pairs.h"
#include "fg/base/strings.h"
#include "fg/base/utf8.h"
#include "fg/format/pprof.h"
#include "fg/profile/location.h"
#include "profile.pb-c.h"

#define MAPPING_ID 1

struct value_type {
    const char *type;
    const char *unit;
};

/* How the weights are stored. The strings last as long as the facts of the profile. */
struct layout {
    struct value_type weights;
    fg_weight step; /* the weight of a value of 1 */

    struct value_type period_type;
    int64_t period;       /* 0 if unknown */
    bool has_time_column; /* a second value, of the period's type: the first times the period */

    int64_t start; /* nanoseconds since 1970, or 0 */
};

struct writer {
    const struct fg_profile *profile;
    struct layout layout;
    struct fg_output *output;
    struct fg_strings texts;
    /* Parca wants each kind of record numbered from 1, in the order of the file. */
    struct fg_strings functions;     /* the indexes of each one's texts, as bytes */
    FG_ARRAY(uint64_t) location_ids; /* by name; 0 if not written yet */
    uint64_t last_location_id;
    FG_ARRAY(uint64_t) stack;
};

/* The whole number nearest to `weight`, in steps. */
static fg_weight count_steps(fg_weight weight, fg_weight step)
{
    return (weight + step / 2) / step;
}

/* Nanoseconds between samples, or 0. */
static int64_t period_of(const struct fg_facts *facts)
{
    fg_weight rate;
    if (!fg_facts_get_number(facts, "rate", &rate) || rate == 0)
        return 0;
    return (int64_t)count_steps(fg_weight_of(FG_SECOND), rate);
}

/* Servers expect nanoseconds, but the time of many hosts can pass the 292 years that 63 bits
 * hold. */
static void use_time_types(const struct fg_unit_info *unit, fg_weight total, struct layout *layout)
{
    layout->weights.unit = "nanoseconds";
    layout->step = FG_WEIGHT_ONE / unit->size;
    layout->period_type = layout->weights;
    if (count_steps(total, layout->step) > INT64_MAX) {
        layout->weights.unit = unit->long_name;
        layout->step = FG_WEIGHT_ONE;
    }
}

static void use_sample_types(const struct fg_facts *facts, fg_weight total,
                             const struct fg_log *log, struct layout *layout)
{
    const char *type = fg_mode_of(facts)->pprof_type;
    layout->weights.type = "samples";
    if (layout->period == 0) {
        /* Parca multiplies samples by the period, so with none it would show nothing. */
        layout->period = 1;
        fg_log(log, "the input gives no rate, so the profile has samples but no time");
        return;
    }
    layout->period_type = (struct value_type){type ? type : "time", "nanoseconds"};
    if (count_steps(total, layout->step) > (fg_weight)(INT64_MAX / layout->period))
        fg_log(log, "the time passes 2^63-1 nanoseconds, so the profile has only samples");
    else
        layout->has_time_column = true;
}

static void choose_types(const struct fg_profile *profile, const struct fg_log *log,
                         struct layout *layout)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    const char *unit = fg_facts_get(facts, "unit");
    const char *event = fg_facts_get(facts, "event");
    fg_weight total = fg_profile_total(profile, FG_AFTER);
    *layout = (struct layout){.weights = {"weight", "count"}, .step = FG_WEIGHT_ONE};
    if (!unit || !*unit) {
        fg_log(log, "the input gives no unit, so the sample type is weight/count; "
                    "fg-fold --unit and --mode supply the facts");
        return;
    }

    if (event && !*event)
        event = NULL;
    layout->weights.type = event ? event : unit;
    const struct fg_unit_info *known = fg_pprof_unit(fg_span_of(unit));
    if (known->quantity == FG_QUANTITY_TIME) {
        const char *type = fg_mode_of(facts)->pprof_type;
        if (!event || !fg_mode_of_pprof_type(fg_span_of(event))->name)
            layout->weights.type = type ? type : event ? event : "time";
        layout->period = period_of(facts);
        use_time_types(known, total, layout);
    } else if (known->quantity == FG_QUANTITY_SAMPLES) {
        layout->period = period_of(facts);
        use_sample_types(facts, total, log, layout);
    } else if (known->quantity == FG_QUANTITY_MEMORY) {
        layout->weights = (struct value_type){event ? event : "space", "bytes"};
        layout->period_type = (struct value_type){"space", "bytes"};
    }
}

static int64_t start_of(const struct fg_facts *facts, const struct fg_pprof_options *options,
                        const struct fg_log *log)
{
    uint64_t start = 0;
    if (fg_pprof_stated_start(facts, &start))
        return (int64_t)start;
    if (options->date == 0 || options->date > INT64_MAX)
        return 0;
    FG_AUTO_BUFFER struct fg_buffer date = {0};
    fg_add_utc(&date, options->date);
    fg_log(log, "the input gives no start, so the profile is dated %s: %s", options->date_origin,
           fg_buffer_text(&date));
    return (int64_t)options->date;
}

static bool has_fractions(const struct fg_profile *profile, fg_weight step)
{
    for (size_t i = 0; i < fg_profile_stack_count(profile); i++)
        if (fg_profile_stack(profile, i).weights[FG_AFTER] % step != 0)
            return true;
    return false;
}

/* Fails if pprof cannot hold the profile. */
static bool choose_layout(const struct fg_profile *profile, const struct fg_pprof_options *options,
                          const struct fg_log *log, struct layout *layout, struct fg_error *error)
{
    if (fg_profile_is_differential(profile))
        return fg_fail(error, "the input is a differential, which pprof cannot hold; convert each "
                              "side, and compare them with go tool pprof -diff_base");
    choose_types(profile, log, layout);
    if (!layout->period_type.type)
        layout->period_type = layout->weights;

    fg_weight steps = count_steps(fg_profile_total(profile, FG_AFTER), layout->step);
    if (steps > INT64_MAX)
        return fg_fail(error, "the total passes 2^63-1, the most that pprof can hold; "
                              "convert the profile in parts");
    if (steps == 0)
        return fg_fail(error, "the total rounds to 0, and pprof holds only whole numbers");
    if (!options->rounds && has_fractions(profile, layout->step))
        return fg_fail(error,
                       "some weights have fractions%s, which pprof cannot hold; "
                       "--round makes them whole",
                       layout->step < FG_WEIGHT_ONE ? " of a nanosecond" : "");
    if (fg_profile_is_time_ordered(profile))
        fg_log(log, "pprof has no time order, so its readers will merge equal stacks");
    layout->start = start_of(fg_profile_facts(profile), options, log);
    return true;
}

static void write_record(struct writer *writer, Pprof__Profile record)
{
    record.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
    struct fg_buffer *buffer = fg_output_buffer(writer->output);
    FG_ARRAY_RESERVE(buffer, buffer->count + pprof__profile__get_packed_size(&record));
    buffer->count += pprof__profile__pack(&record, (uint8_t *)buffer->items + buffer->count);
    fg_output_advance(writer->output);
}

static bool is_utf8(struct fg_span text)
{
    return !u8_check((const uint8_t *)text.bytes, text.length);
}

/* Strict decoders refuse a whole profile for one string that is not UTF-8. */
static uint64_t intern_text(struct writer *writer, struct fg_span text)
{
    if (is_utf8(text))
        return fg_strings_intern(&writer->texts, text);
    FG_AUTO_BUFFER struct fg_buffer escaped = {0};
    fg_add_printable(&escaped, text);
    return fg_strings_intern(&writer->texts, fg_buffer_span(&escaped));
}

static Pprof__Type type_of(struct writer *writer, struct value_type column)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_pprof_add_type_name(&name, fg_span_of(column.type));
    Pprof__Type type = PPROF__TYPE__INIT;
    type.name_text = intern_text(writer, fg_buffer_span(&name));
    type.unit_text = intern_text(writer, fg_span_of(column.unit));
    return type;
}

static void write_header(struct writer *writer)
{
    const struct fg_facts *facts = fg_profile_facts(writer->profile);
    Pprof__Type weights = type_of(writer, writer->layout.weights);
    Pprof__Type period_type = type_of(writer, writer->layout.period_type);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.has_functions = true;
    if (fg_facts_get(facts, "command"))
        mapping.file_text = intern_text(writer, fg_span_of(fg_facts_get(facts, "command")));

    Pprof__Profile record = PPROF__PROFILE__INIT;
    record.types = (Pprof__Type *[]){&weights, &period_type};
    record.n_types = writer->layout.has_time_column ? 2 : 1;
    record.mappings = (Pprof__Mapping *[]){&mapping};
    record.n_mappings = 1;
    record.period_type = &period_type;
    record.period = writer->layout.period;

    /* A weight counts billionths, so a weight in seconds is already a number of nanoseconds. */
    fg_weight duration;
    if (fg_facts_get_number(facts, "duration", &duration) && duration <= INT64_MAX)
        record.duration = (int64_t)duration;
    record.start = writer->layout.start;
    write_record(writer, record);
}

/* Returns the function's id, and writes it if it is new. */
static uint64_t function_of(struct writer *writer, Pprof__Function *function)
{
    const uint64_t texts[] = {function->name_text, function->symbol_text, function->file_text};
    size_t count = fg_strings_count(&writer->functions);
    struct fg_span key = {(const char *)texts, sizeof(texts)};
    function->id = (uint64_t)fg_strings_intern(&writer->functions, key) + 1;
    if (function->id > count)
        write_record(writer, (Pprof__Profile){.functions = &function, .n_functions = 1});
    return function->id;
}

/* The system name stays empty if possible: if it equalled the name, pprof would shorten C++
 * names. */
static Pprof__Line line_of(struct writer *writer, struct fg_span frame)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    struct fg_source_location source = fg_frame_split(frame, &name);
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name_text = intern_text(writer, fg_buffer_span(&name));
    function.file_text = intern_text(writer, source.file);

    FG_AUTO_BUFFER struct fg_buffer joined = {0};
    fg_frame_join(&joined, fg_buffer_span(&name), source);
    if (!is_utf8(frame) || !fg_span_equals(fg_buffer_span(&joined), frame)) {
        FG_AUTO_BUFFER struct fg_buffer pair = {0};
        fg_pairs_add(&pair, FG_PPROF_BYTES_KEY, frame);
        function.symbol_text = intern_text(writer, fg_span_trim(fg_buffer_span(&pair)));
    }
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = function_of(writer, &function);
    line.number = source.line;
    line.column = source.column;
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

    write_record(writer,
                 (Pprof__Profile){.locations = (Pprof__Location *[]){&location}, .n_locations = 1});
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
    bool has_time = writer->layout.has_time_column;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.location_ids = writer->stack.items;
    sample.n_location_ids = writer->stack.count;
    sample.values = (int64_t[]){value, has_time ? value * writer->layout.period : 0};
    sample.n_values = has_time ? 2 : 1;

    write_record(writer, (Pprof__Profile){.samples = (Pprof__Sample *[]){&sample}, .n_samples = 1});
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
        fg_weight steps = count_steps(total, writer->layout.step);
        if (steps > written)
            write_sample(writer, stack.node, (int64_t)(steps - written));
        written = steps;
    }
    return written * writer->layout.step;
}

static void write_comment(struct writer *writer, fg_weight total)
{
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(writer->profile));
    fg_facts_set_number(&facts, "total", total);
    fg_facts_remove(&facts, "order");

    FG_AUTO_BUFFER struct fg_buffer comment = {0};
    fg_buffer_add_text(&comment, FG_PPROF_SIGNATURE);
    Pprof__Type type = type_of(writer, writer->layout.weights);
    fg_pairs_add(&comment, "type", fg_strings_get(&writer->texts, (uint32_t)type.name_text));
    fg_pairs_add(&comment, "in", fg_strings_get(&writer->texts, (uint32_t)type.unit_text));
    fg_buffer_add_text(&comment, " step=");
    fg_add_weight(&comment, writer->layout.step);
    for (size_t i = 0; i < facts.list.count; i++)
        fg_pairs_add(&comment, facts.list.items[i].key, fg_span_of(facts.list.items[i].value));

    write_record(writer,
                 (Pprof__Profile){.comment_text =
                                      (uint64_t[]){intern_text(writer, fg_buffer_span(&comment))},
                                  .n_comment_text = 1});
}

static void write_texts(struct writer *writer)
{
    for (uint32_t id = 0; id < fg_strings_count(&writer->texts); id++) {
        struct fg_span text = fg_strings_get(&writer->texts, id);
        write_record(
            writer,
            (Pprof__Profile){.texts = &(ProtobufCBinaryData){text.length, (uint8_t *)text.bytes},
                             .n_texts = 1});
    }
}

bool fg_pprof_write(const struct fg_profile *profile, const struct fg_pprof_options *options,
                    struct fg_output *output, const struct fg_log *log, struct fg_error *error)
{
    struct writer writer = {.profile = profile, .output = output};
    if (!choose_layout(profile, options, log, &writer.layout, error))
        return false;
    fg_output_use_gzip(output);
    fg_strings_intern(&writer.texts, fg_span_of(""));
    write_header(&writer);
    write_comment(&writer, write_samples(&writer));
    write_texts(&writer);

    fg_strings_deinit(&writer.texts);
    fg_strings_deinit(&writer.functions);
    FG_ARRAY_FREE(&writer.location_ids);
    FG_ARRAY_FREE(&writer.stack);
    return true;
}
