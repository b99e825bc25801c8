#include "measure.h"

#include "fg/base/number.h"
#include "fg/base/pairs.h"
#include "fg/format/sink.h"
#include "terms.h"

#define CHOICES_SHOWN 20
#define NOTE_KEY_LIMIT 1000

static struct fg_span name_of(const struct fg_pprof_document *document, size_t column)
{
    return fg_pprof_text(document, document->types.items[column].name);
}

static struct fg_span unit_of(const struct fg_pprof_document *document, size_t column)
{
    return fg_pprof_text(document, document->types.items[column].unit);
}

static size_t find_column(const struct fg_pprof_document *document, struct fg_span name)
{
    for (size_t column = 0; name.length > 0 && column < document->types.count; column++)
        if (fg_span_equals(name_of(document, column), name))
            return column;
    return FG_PPROF_NO_COLUMN;
}

static size_t find_count_column(const struct fg_pprof_document *document)
{
    for (size_t column = 0; column < document->types.count; column++) {
        const char *counted = fg_pprof_counted(name_of(document, column));
        if (counted && strcmp(counted, "samples") == 0 &&
            fg_span_is(unit_of(document, column), "count"))
            return column;
    }
    return FG_PPROF_NO_COLUMN;
}

void fg_pprof_add_choices(struct fg_buffer *text, const struct fg_pprof_document *document)
{
    for (size_t column = 0; column < FG_MIN(document->types.count, CHOICES_SHOWN); column++) {
        struct fg_span name = name_of(document, column);
        fg_buffer_printf(text, "%s%.*s", column > 0 ? ", " : "", (int)FG_MIN(name.length, 80),
                         name.bytes);
    }
}

static struct fg_span take_value(struct fg_span *rest, struct fg_buffer *decoded)
{
    struct fg_span key;
    struct fg_span value;
    decoded->count = 0;
    if (fg_pairs_next(rest, &key, &value))
        fg_pairs_decode(decoded, value);
    return fg_buffer_span(decoded);
}

static bool is_fit_key(struct fg_span key)
{
    for (size_t i = 0; i < key.length; i++)
        if ((unsigned char)key.bytes[i] <= ' ' || key.bytes[i] == ';')
            return false;
    return !fg_span_is(key, "diff");
}

static void parse_note(struct fg_span note, struct fg_facts *facts)
{
    FG_AUTO_BUFFER struct fg_buffer decoded = {0};
    struct fg_span key;
    struct fg_span value;
    for (size_t i = 0; i < NOTE_KEY_LIMIT && fg_pairs_next(&note, &key, &value); i++) {
        if (!is_fit_key(key))
            continue;
        FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(key));
        decoded.count = 0;
        fg_pairs_decode(&decoded, value);
        fg_facts_set(facts, name, fg_buffer_span(&decoded));
    }
}

static bool states_start(struct fg_span note)
{
    FG_AUTO_FACTS struct fg_facts stated = {0};
    parse_note(note, &stated);
    uint64_t start;
    return fg_pprof_stated_start(&stated, &start);
}

/* Reads the comment of fg-pprof, unless another tool has changed the sample type since. */
static void read_note(const struct fg_pprof_document *document, struct fg_pprof_measure *measure)
{
    struct fg_span note = {0};
    struct fg_map seen = {0};
    for (size_t i = 0; i < document->comments.count; i++) {
        struct fg_span comment = fg_pprof_text(document, document->comments.items[i]);
        if (fg_span_starts_with(comment, FG_PPROF_SIGNATURE " type=")) {
            note = comment;
            measure->note_count++;
            /* A file can repeat a long comment for one byte each time. */
            if (fg_map_put(&seen, document->comments.items[i])->number++ == 0)
                measure->is_undated |= !states_start(comment);
        }
    }
    fg_map_deinit(&seen);
    measure->is_ours = measure->note_count > 0;
    if (!measure->is_ours)
        return;

    FG_AUTO_BUFFER struct fg_buffer value = {0};
    size_t column = find_column(document, take_value(&note, &value));
    fg_weight step;
    if (column == FG_PPROF_NO_COLUMN ||
        !fg_span_equals(take_value(&note, &value), unit_of(document, column)) ||
        !fg_weight_parse(take_value(&note, &value), &step) || step == 0 || step > FG_WEIGHT_ONE)
        return;
    measure->column = column;
    /* Merged profiles may have had different units, which the sample type has made one. */
    if (measure->note_count == 1 || step == FG_WEIGHT_ONE) {
        measure->step = step;
        measure->note = note;
    }
}

static size_t find_asked_column(const struct fg_pprof_document *document, const char *asked)
{
    uint64_t number;
    size_t column = find_column(document, fg_span_of(asked));
    if (column != FG_PPROF_NO_COLUMN)
        return column;
    if (fg_parse_decimal(fg_span_of(asked), &number) && number < document->types.count)
        return number;

    /* An event's own name, "page-faults", finds the type that is written for it. */
    FG_AUTO_BUFFER struct fg_buffer written = {0};
    fg_pprof_add_type_name(&written, fg_span_of(asked));
    return find_column(document, fg_buffer_span(&written));
}

bool fg_pprof_measure_choose(const struct fg_pprof_document *document,
                             const struct fg_read_options *options,
                             struct fg_pprof_measure *measure, struct fg_error *error)
{
    size_t column = find_column(document, fg_pprof_text(document, document->default_type));
    *measure = (struct fg_pprof_measure){
        .column = column == FG_PPROF_NO_COLUMN ? document->types.count - 1 : column,
        .count_column = find_count_column(document),
        .step = FG_WEIGHT_ONE,
    };
    read_note(document, measure);

    column = measure->column;
    if (options->sample_type)
        column = find_asked_column(document, options->sample_type);
    else if (options->weighing == FG_WEIGH_SAMPLES)
        column = measure->count_column;
    if (column == FG_PPROF_NO_COLUMN) {
        FG_AUTO_BUFFER struct fg_buffer choices = {0};
        fg_pprof_add_choices(&choices, document);
        return fg_fail(error, "no sample type '%s'; --sample-type can be %s",
                       options->sample_type ? options->sample_type : "samples",
                       fg_buffer_text(&choices));
    }
    if (column != measure->column) {
        measure->column = column;
        measure->step = FG_WEIGHT_ONE;
        measure->note = (struct fg_span){0};
    }
    return true;
}

static void set_if_known(struct fg_facts *facts, const char *key, struct fg_span value)
{
    if (value.length > 0)
        fg_facts_set(facts, key, value);
}

static void describe_rate(const struct fg_pprof_document *document, struct fg_facts *facts)
{
    const struct fg_pprof_time_unit *unit =
        fg_pprof_time_unit(fg_pprof_text(document, document->period_type.unit));
    if (!unit || document->period <= 0)
        return;
    /* To a thousandth, since a period in whole nanoseconds makes 99 into 99.00000099. */
    fg_weight period = (fg_weight)document->period * unit->nanoseconds;
    fg_weight thousandths = ((fg_weight)FG_SECOND * 1000 + period / 2) / period;
    if (thousandths > 0)
        fg_facts_set_number(facts, "rate", thousandths * (FG_WEIGHT_ONE / 1000));
}

static void describe_type(const struct fg_pprof_document *document,
                          const struct fg_pprof_measure *measure, struct fg_facts *facts)
{
    struct fg_span event = name_of(document, measure->column);
    struct fg_span unit = unit_of(document, measure->column);
    const struct fg_pprof_time_unit *time_unit = fg_pprof_time_unit(unit);
    const char *counted = fg_pprof_counted(event);
    if (time_unit)
        unit = fg_span_of(time_unit->ours);
    else if (counted && fg_span_is(unit, "count"))
        unit = fg_span_of(counted);

    /* The period says what the samples are of. */
    if (measure->column == measure->count_column)
        event = fg_pprof_text(document, document->period_type.name);
    const char *mode = fg_pprof_mode_of_type(event);
    if (mode)
        fg_facts_set(facts, "mode", fg_span_of(mode));
    set_if_known(facts, "event", event);
    set_if_known(facts, "unit", unit);
    if (time_unit || measure->column == measure->count_column)
        describe_rate(document, facts);
}

static void describe_time(const struct fg_pprof_document *document,
                          const struct fg_pprof_measure *measure, struct fg_facts *facts)
{
    if (document->duration > 0)
        fg_set_duration_fact(facts, (uint64_t)document->duration);
    if (document->start > 0 && !measure->is_undated) {
        FG_AUTO_BUFFER struct fg_buffer date = {0};
        fg_add_utc(&date, (uint64_t)document->start);
        fg_facts_set(facts, "start", fg_buffer_span(&date));
    }
}

void fg_pprof_measure_describe(const struct fg_pprof_document *document,
                               const struct fg_pprof_measure *measure, fg_weight total,
                               struct fg_facts *facts)
{
    /* What stays true when another tool has merged or filtered the samples. */
    static const char *const lasting[] = {"mode", "event", "unit", "rate", "partial"};

    if (measure->note.length == 0) {
        describe_type(document, measure, facts);
        describe_time(document, measure, facts);
        return;
    }
    FG_AUTO_FACTS struct fg_facts stated = {0};
    parse_note(measure->note, &stated);
    fg_weight stated_total;
    if (measure->note_count == 1 && fg_facts_get_number(&stated, "total", &stated_total) &&
        stated_total == total) {
        fg_facts_copy(facts, &stated);
        return;
    }
    for (size_t i = 0; i < FG_COUNT(lasting); i++)
        if (fg_facts_get(&stated, lasting[i]))
            fg_facts_set(facts, lasting[i], fg_span_of(fg_facts_get(&stated, lasting[i])));
    describe_time(document, measure, facts);
}
