/* Reads the text of `jfr print`, which is written by the JDK's PrettyWriter:
 *
 *     jdk.ExecutionSample {
 *       startTime = 12:00:00.100 (2026-03-01)
 *       sampledThread = "main" (javaThreadId = 1)
 *       stackTrace = [
 *         Kiln.fire(int) line: 12
 *         ...
 *       ]
 *     }
 *
 * Other fields hold nested objects and arrays, and strings whose quotes and line ends are not
 * escaped, so a string is taken to continue until a line shows that it has ended. Indentation is
 * not relied on. */
#include "recording.h"

#define DAY (86400 * FG_SECOND)

static const struct {
    const char *name;
    uint64_t size;
} units[] = {
    {"", 1},
    {"byte", 1},
    {"bytes", 1},
    {"kB", UINT64_C(1) << 10},
    {"MB", UINT64_C(1) << 20},
    {"GB", UINT64_C(1) << 30},
    {"TB", UINT64_C(1) << 40},
    {"PB", UINT64_C(1) << 50},
    {"ns", 1},
    {"us", FG_MICROSECOND},
    {"ms", FG_MILLISECOND},
    {"s", FG_SECOND},
    {"m", 60 * FG_SECOND},
    {"h", 3600 * FG_SECOND},
    {"d", DAY},
};

/* The event being read. */
struct printed_event {
    struct fg_jfr_recording *recording;
    struct fg_buffer name;
    unsigned kinds;
    struct fg_buffer fields[FG_JFR_NO_FIELD];
    struct fg_jfr_stack_end stack;

    size_t open_brackets; /* 0 between events */
    bool is_in_stack;
    bool is_in_string;
    bool follows_quote;
    enum fg_jfr_field string_field;
    uint64_t clock; /* the last time that was printed with no date */
};

static bool is_identifier(struct fg_span text)
{
    return text.length > 0 && fg_span_identifier_length(text, "._$") == text.length;
}

static bool opens_event(struct fg_span text)
{
    return fg_text_strip(&text, " {") && is_identifier(text);
}

/* Applications name their own events freely; these are the JDK's and async-profiler's. */
static bool has_known_namespace(struct fg_span text)
{
    return fg_span_starts_with(text, "jdk.") || fg_span_starts_with(text, "profiler.");
}

/* JDK 25 starts an event with fields of those that enclose it: "Context: Trace.id = 7". */
static bool split_field(struct fg_span text, struct fg_span *name, struct fg_span *value)
{
    fg_text_skip(&text, "Context: ");
    *name = text;
    if (!fg_text_cut(name, " =", value) || !is_identifier(*name))
        return false;
    *value = fg_span_trim(*value);
    return true;
}

/* "12:00:00.100 (2026-03-01)", or without the date before JDK 21, or in ISO 8601. */
static bool parse_time(struct fg_span text, uint64_t *time, bool *has_date)
{
    struct fg_span date = fg_span_of("1970-01-01");
    *has_date = true;
    if (fg_span_find(text, "T"))
        return fg_parse_utc(text, time);
    *has_date = fg_text_cut(&text, " (", &date) && fg_text_cut(&date, ")", NULL);
    char joined[48];
    if (date.length + text.length + strlen("T") >= sizeof(joined) || !fg_span_find(text, ":"))
        return false;
    snprintf(joined, sizeof(joined), "%.*sT%.*s", FG_SPAN_ARGUMENTS(date), FG_SPAN_ARGUMENTS(text));
    return fg_parse_utc(fg_span_of(joined), time);
}

static bool starts_event(struct fg_span line, struct fg_span next)
{
    struct fg_span name;
    struct fg_span value;
    uint64_t time;
    bool has_date;
    if (!opens_event(line) || !split_field(next, &name, &value))
        return false;
    if (fg_span_is(name, "startTime"))
        return parse_time(value, &time, &has_date);
    return has_known_namespace(line) &&
           (fg_span_is(name, "sampledThread") || fg_span_is(name, "stackTrace") ||
            fg_span_starts_with(next, "Context: "));
}

bool fg_jfr_is_text(struct fg_head head)
{
    return fg_head_has_pair(head, starts_event);
}

/* Removes the end of: "main" (javaThreadId = 1), from the closing quote on, and returns the id. */
static struct fg_span cut_thread_id(struct fg_span *text)
{
    const char *end = fg_span_ends_with(*text, ", virtual)") ? ", virtual)" : ")";
    struct fg_span id = fg_text_cut_number(text, "\" (javaThreadId = ", end);
    return id.length > 0 ? id : fg_text_cut_number(text, "\" (osThreadId = ", end);
}

/* "Kiln.fire(int, String) line: 30". A C++ name may hold parentheses; the arguments hold none. */
static bool read_frame(struct printed_event *event, struct fg_text_reader *text,
                       struct fg_span rest)
{
    if (fg_span_is(rest, "...")) {
        event->stack.is_truncated = true;
        return true;
    }
    struct fg_span line = fg_span_of("");
    if (fg_text_cut(&rest, ") line:", &line))
        rest.length += strlen(")");
    line = fg_span_trim(line);
    struct fg_span method = rest;
    if (!fg_text_cut_last(&method, '(', NULL) || method.length == 0 ||
        !fg_span_ends_with(rest, ")"))
        return fg_text_skip_line(text, "not a frame of a JFR stack trace");

    struct fg_span arguments = fg_span_drop(rest, method.length);
    if (event->kinds & FG_JFR_SAMPLE_KINDS)
        fg_jfr_push(event->recording, &event->stack,
                    fg_jfr_name_frame(event->recording, method, arguments, line));
    else
        event->stack.depth++;
    return true;
}

/* A thread's name certainly ends at its id. Any other string may end at a quote at the end of a
 * line, and only the next line shows whether it did. */
static void read_string(struct printed_event *event, struct fg_span text)
{
    event->follows_quote = fg_span_ends_with(text, "\"");
    event->is_in_string = cut_thread_id(&text).length == 0;
}

static bool closes_bracket(struct fg_span text)
{
    return fg_span_is(text, "}") || fg_span_is(text, "]") || fg_span_is(text, "},");
}

static bool continues_string(const struct printed_event *event, struct fg_span text)
{
    struct fg_span name;
    struct fg_span value;
    return !event->follows_quote || !(closes_bracket(text) || split_field(text, &name, &value));
}

static bool read_field(struct printed_event *event, struct fg_text_reader *text,
                       struct fg_span rest)
{
    struct fg_span name;
    struct fg_span value;
    bool is_top_level = event->open_brackets == 1;
    if (!split_field(rest, &name, &value)) {
        if (is_top_level)
            return fg_text_skip_line(text, "not a field of a JFR event");
        value = rest; /* an element of an array */
    }

    enum fg_jfr_field field = is_top_level ? fg_jfr_field_named(name) : FG_JFR_NO_FIELD;
    if (field < FG_JFR_NO_FIELD)
        fg_buffer_add(&event->fields[field], value);

    if (fg_span_is(value, "[") || fg_span_is(value, "{")) {
        event->open_brackets++;
        event->is_in_stack = field == FG_JFR_STACK_TRACE;
    } else if (is_top_level && fg_span_starts_with(value, "\"")) {
        event->string_field = field;
        read_string(event, value);
    }
    return true;
}

static void open_event(struct printed_event *event, struct fg_text_reader *text,
                       struct fg_span line)
{
    text->is_partial |= event->open_brackets > 0;
    text->frames.count = 0;
    fg_text_store(&event->name, fg_span_word(&line));
    for (size_t i = 0; i < FG_COUNT(event->fields); i++)
        event->fields[i].count = 0;
    event->kinds = fg_jfr_kinds_of(fg_buffer_span(&event->name));
    event->stack = (struct fg_jfr_stack_end){0};
    event->open_brackets = 1;
    event->is_in_stack = false;
    event->is_in_string = false;
}

/* JDK 11 prints no line end after a null class loader: "classLoader = null  }". */
static struct fg_span without_null_fields(struct fg_span text)
{
    struct fg_span name;
    struct fg_span value;
    while (split_field(text, &name, &value) && fg_text_skip(&value, "null") && value.length > 0)
        text = fg_span_trim(value);
    return text;
}

/* The event is complete when `open_brackets` returns to 0. */
static bool parse_line(struct printed_event *event, struct fg_text_reader *text,
                       struct fg_span line)
{
    struct fg_span rest = fg_span_trim(line);
    if (opens_event(rest) && (!event->is_in_string || has_known_namespace(rest))) {
        open_event(event, text, rest);
        return true;
    }
    if (rest.length == 0)
        return true;
    if (event->is_in_string && continues_string(event, rest)) {
        if (event->string_field < FG_JFR_NO_FIELD)
            fg_buffer_printf(&event->fields[event->string_field], "\n%.*s",
                             FG_SPAN_ARGUMENTS(rest));
        read_string(event, rest);
        return true;
    }
    event->is_in_string = false;
    if (!event->is_in_stack)
        rest = without_null_fields(rest);
    if (event->open_brackets == 0) {
        bool is_truncated = fg_input_is_unterminated(text->input) && has_known_namespace(rest);
        text->is_partial |= is_truncated;
        return is_truncated || fg_text_skip_line(text, "not part of a JFR event");
    }
    if (!closes_bracket(rest))
        return event->is_in_stack ? read_frame(event, text, rest) : read_field(event, text, rest);
    event->is_in_stack = false;
    event->open_brackets--;
    return true;
}

/* Empty if the event lacks it. */
static struct fg_span field_text(const struct printed_event *event, enum fg_jfr_field field)
{
    return fg_buffer_span(&event->fields[field]);
}

/* jfr writes the decimal separator of its locale, and never groups digits. */
static bool parse_number(struct fg_span text, fg_weight *number)
{
    char copy[32];
    if (text.length > sizeof(copy))
        return false;
    for (size_t i = 0; i < text.length; i++)
        copy[i] = (char)(text.bytes[i] == ',' ? '.' : text.bytes[i]);
    return fg_weight_parse((struct fg_span){copy, text.length}, number);
}

/* "30", "1.5 MB", "10,0 ms" or "1 m 5 s" */
static bool parse_amount(struct fg_span rest, uint64_t *amount)
{
    *amount = 0;
    do {
        fg_weight number;
        if (!parse_number(fg_span_word(&rest), &number))
            return false;
        struct fg_span name = fg_span_word(&rest);
        size_t unit = 0;
        while (unit < FG_COUNT(units) && !fg_span_is(name, units[unit].name))
            unit++;
        if (unit == FG_COUNT(units) || __builtin_mul_overflow(number, units[unit].size, &number) ||
            __builtin_add_overflow(*amount, number / FG_WEIGHT_ONE, amount))
            return false;
    } while (rest.length > 0);
    return true;
}

/* The start in nanoseconds, on a clock whose zone is not known. */
static bool read_time(struct printed_event *event, uint64_t *time)
{
    bool has_date;
    if (!parse_time(field_text(event, FG_JFR_START_TIME), time, &has_date))
        return false;
    if (has_date)
        return true;

    /* Events are printed nearly in order, so a time of day lies in the day that is nearest to the
     * last one. The first day is not day 0, since an event may have begun on the day before. */
    uint64_t earliest = event->clock > DAY / 2 ? event->clock - DAY / 2 : DAY;
    *time += earliest - earliest % DAY;
    if (*time < earliest)
        *time += DAY;
    event->clock = *time;
    return true;
}

static struct fg_thread_text thread_text(const struct printed_event *event, enum fg_jfr_field field)
{
    struct fg_thread_text thread = {.name = field_text(event, field)};
    if (!fg_text_skip(&thread.name, "\""))
        return (struct fg_thread_text){0};
    thread.tid = cut_thread_id(&thread.name);
    if (thread.tid.length == 0)
        fg_text_cut(&thread.name, "\"", NULL);
    return thread;
}

/* Empty unless the field is a string. */
static struct fg_span string_text(const struct printed_event *event, enum fg_jfr_field field)
{
    struct fg_span text = field_text(event, field);
    return fg_text_skip(&text, "\"") && fg_text_cut(&text, "\"", NULL) ? text : fg_span_of("");
}

static bool end_event(struct printed_event *printed)
{
    struct fg_jfr_recording *recording = printed->recording;
    bool is_sample = printed->kinds & FG_JFR_SAMPLE_KINDS;
    /* Any event's stack may show the depth at which jfr print cut them all. */
    struct fg_jfr_event event = {
        .kinds = printed->kinds,
        .state = string_text(printed, FG_JFR_STATE),
        .name = string_text(printed, FG_JFR_NAME),
        .value = string_text(printed, FG_JFR_VALUE),
        .stack = fg_jfr_end_stack(recording, &printed->stack),
    };
    if (!is_sample)
        fg_strings_intern(&recording->other_events, fg_buffer_span(&printed->name));
    if (event.kinds == 0)
        return true;

    for (enum fg_jfr_field field = 0; field < FG_JFR_AMOUNT_COUNT; field++) {
        struct fg_jfr_amount *amount = &event.amounts[field];
        struct fg_span text = field_text(printed, field);
        amount->is_present = text.length > 0;
        amount->is_known = amount->is_present && parse_amount(text, &amount->number);
    }
    event.has_time = is_sample && read_time(printed, &event.time);
    bool is_sampled = field_text(printed, FG_JFR_SAMPLED_THREAD).length > 0;
    struct fg_thread_text thread =
        thread_text(printed, fg_jfr_thread_field(event.kinds, is_sampled));
    event.thread = fg_jfr_name_thread(recording, &thread);
    return fg_jfr_add_event(recording, &event) ||
           fg_text_skip_line(&recording->text,
                             "the end of a JFR event whose weight cannot be read");
}

static bool read_line(void *state, struct fg_span line)
{
    struct printed_event *event = state;
    bool was_open = event->open_brackets > 0;
    if (!parse_line(event, &event->recording->text, line))
        return false;
    return !was_open || event->open_brackets > 0 || end_event(event);
}

bool fg_jfr_read_text(struct fg_jfr_recording *recording)
{
    struct printed_event event = {.recording = recording};
    bool is_read = fg_text_read_lines(&recording->text, read_line, &event);
    recording->text.is_partial |= event.open_brackets > 0;
    fg_buffer_deinit(&event.name);
    for (size_t i = 0; i < FG_COUNT(event.fields); i++)
        fg_buffer_deinit(&event.fields[i]);
    return is_read;
}
