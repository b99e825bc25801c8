/* Chooses which of a pprof sample's values is its weight, and derives the facts from that sample
 * type. A profile from fg-pprof has the original facts in a comment, which is trusted as far as no
 * other tool has changed the profile since. */
#include "sample_type.h"

#include "conventions.h"
#include "fg/base/pairs.h"

#define CHOICES_SHOWN 20
#define COMMENT_KEY_LIMIT 1000

/* What the sample types whose unit is "count" count. */
static const struct {
    const char *type;
    const char *unit;
} counts[] = {
    {"samples", "samples"},       {"sample", "samples"},        {"contentions", "contentions"},
    {"alloc_objects", "objects"}, {"inuse_objects", "objects"}, {"objects", "objects"},
    {"goroutine", "goroutines"},  {"goroutines", "goroutines"}, {"threadcreate", "threads"},
};

static struct fg_span name_of(const struct fg_pprof_document *document, size_t column)
{
    return fg_pprof_text(document, document->types.items[column].name);
}

static struct fg_span unit_of(const struct fg_pprof_document *document, size_t column)
{
    return fg_pprof_text(document, document->types.items[column].unit);
}

/* The unit of a column that is a count of something known; otherwise empty. */
static struct fg_span counted_unit(const struct fg_pprof_document *document, size_t column)
{
    for (size_t i = 0; i < FG_COUNT(counts); i++)
        if (fg_span_is(name_of(document, column), counts[i].type) &&
            fg_span_is(unit_of(document, column), "count"))
            return fg_span_of(counts[i].unit);
    return fg_span_of("");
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
    for (size_t column = 0; column < document->types.count; column++)
        if (fg_unit_named(counted_unit(document, column))->quantity == FG_QUANTITY_SAMPLES)
            return column;
    return FG_PPROF_NO_COLUMN;
}

void fg_pprof_list_types(struct fg_buffer *text, const struct fg_pprof_document *document)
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

static bool is_valid_key(struct fg_span key)
{
    for (size_t i = 0; i < key.length; i++)
        if ((unsigned char)key.bytes[i] <= ' ' || key.bytes[i] == ';')
            return false;
    return !fg_span_is(key, "diff");
}

static void parse_comment(struct fg_span comment, struct fg_facts *facts)
{
    struct fg_span key;
    struct fg_span value;
    for (size_t i = 0; i < COMMENT_KEY_LIMIT && fg_pairs_next(&comment, &key, &value); i++)
        if (is_valid_key(key))
            fg_set_encoded_fact(facts, key, value);
}

static bool states_start(struct fg_span comment)
{
    FG_AUTO_FACTS struct fg_facts stated = {0};
    parse_comment(comment, &stated);
    uint64_t start;
    return fg_pprof_stated_start(&stated, &start);
}

/* Reads the comment of fg-pprof, unless another tool has changed the sample type since. */
static void read_comment(const struct fg_pprof_document *document, struct fg_pprof_choice *choice)
{
    struct fg_span comment = {0};
    struct fg_map seen = {0};
    for (size_t i = 0; i < document->comments.count; i++) {
        struct fg_span text = fg_pprof_text(document, document->comments.items[i]);
        if (fg_span_starts_with(text, FG_PPROF_SIGNATURE " type=")) {
            comment = text;
            choice->comment_count++;
            /* A file can repeat a long comment for one byte each time. */
            if (fg_map_put(&seen, document->comments.items[i])->number++ == 0)
                choice->is_undated |= !states_start(text);
        }
    }
    fg_map_deinit(&seen);
    if (choice->comment_count == 0)
        return;

    FG_AUTO_BUFFER struct fg_buffer value = {0};
    size_t column = find_column(document, take_value(&comment, &value));
    fg_weight step;
    if (column == FG_PPROF_NO_COLUMN ||
        !fg_span_equals(take_value(&comment, &value), unit_of(document, column)) ||
        !fg_weight_parse(take_value(&comment, &value), &step) || step == 0 || step > FG_WEIGHT_ONE)
        return;
    choice->column = column;
    /* Merged profiles may have had different units, which were converted to that of the sample
     * type. */
    if (choice->comment_count == 1 || step == FG_WEIGHT_ONE) {
        choice->step = step;
        choice->comment = comment;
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

bool fg_pprof_choose_type(const struct fg_pprof_document *document,
                          const struct fg_read_options *options, struct fg_pprof_choice *choice,
                          struct fg_error *error)
{
    size_t column = find_column(document, fg_pprof_text(document, document->default_type));
    *choice = (struct fg_pprof_choice){
        .column = column == FG_PPROF_NO_COLUMN ? document->types.count - 1 : column,
        .count_column = find_count_column(document),
        .step = FG_WEIGHT_ONE,
    };
    read_comment(document, choice);

    column = choice->column;
    if (options->sample_type)
        column = find_asked_column(document, options->sample_type);
    else if (options->weighing == FG_WEIGH_SAMPLES)
        column = choice->count_column;
    if (column == FG_PPROF_NO_COLUMN) {
        FG_AUTO_BUFFER struct fg_buffer choices = {0};
        fg_pprof_list_types(&choices, document);
        return fg_fail(error, "no sample type '%s'; --sample-type can be %s",
                       options->sample_type ? options->sample_type : "samples",
                       fg_buffer_text(&choices));
    }
    if (column != choice->column) {
        choice->column = column;
        choice->step = FG_WEIGHT_ONE;
        choice->comment = (struct fg_span){0};
    }
    return true;
}

static void describe_rate(const struct fg_pprof_document *document, struct fg_facts *facts)
{
    const struct fg_unit_info *unit =
        fg_pprof_unit(fg_pprof_text(document, document->period_type.unit));
    if (unit->quantity != FG_QUANTITY_TIME || document->period <= 0)
        return;
    /* To a thousandth, since a period in whole nanoseconds makes 99 into 99.00000099. */
    fg_weight period = (fg_weight)document->period * unit->size;
    fg_weight thousandths = ((fg_weight)FG_SECOND * 1000 + period / 2) / period;
    if (thousandths > 0)
        fg_facts_set_number(facts, "rate", thousandths * (FG_WEIGHT_ONE / 1000));
}

static void describe_type(const struct fg_pprof_document *document,
                          const struct fg_pprof_choice *choice, struct fg_facts *facts)
{
    struct fg_span event = name_of(document, choice->column);
    struct fg_span unit = unit_of(document, choice->column);
    struct fg_span counted = counted_unit(document, choice->column);
    bool is_time = fg_pprof_unit(unit)->quantity == FG_QUANTITY_TIME;
    if (is_time)
        unit = fg_span_of(fg_pprof_unit(unit)->name);
    else if (counted.length > 0)
        unit = counted;

    /* For a count of samples, the type of the period names the event. */
    if (choice->column == choice->count_column)
        event = fg_pprof_text(document, document->period_type.name);
    const char *mode = fg_mode_of_pprof_type(event)->name;
    if (mode)
        fg_facts_set(facts, "mode", fg_span_of(mode));
    if (event.length > 0)
        fg_facts_set(facts, "event", event);
    if (unit.length > 0)
        fg_facts_set(facts, "unit", unit);
    if (is_time || choice->column == choice->count_column)
        describe_rate(document, facts);
}

static void describe_time(const struct fg_pprof_document *document,
                          const struct fg_pprof_choice *choice, struct fg_facts *facts)
{
    if (document->duration > 0)
        fg_set_duration_fact(facts, (uint64_t)document->duration);
    if (document->start > 0 && !choice->is_undated)
        fg_set_start_fact(facts, (uint64_t)document->start);
}

void fg_pprof_describe(const struct fg_pprof_document *document,
                       const struct fg_pprof_choice *choice, fg_weight total,
                       struct fg_facts *facts)
{
    /* What stays true when another tool has merged or filtered the samples. */
    static const char *const invariant[] = {"mode", "event", "unit", "rate", "partial"};

    if (choice->comment.length == 0) {
        describe_type(document, choice, facts);
        describe_time(document, choice, facts);
        return;
    }
    FG_AUTO_FACTS struct fg_facts stated = {0};
    parse_comment(choice->comment, &stated);
    fg_weight stated_total;
    if (choice->comment_count == 1 && fg_facts_get_number(&stated, "total", &stated_total) &&
        stated_total == total) {
        fg_facts_copy(facts, &stated);
        return;
    }
    for (size_t i = 0; i < FG_COUNT(invariant); i++)
        if (fg_facts_get(&stated, invariant[i]))
            fg_facts_set(facts, invariant[i], fg_span_of(fg_facts_get(&stated, invariant[i])));
    describe_time(document, choice, facts);
}
