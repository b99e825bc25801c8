/* Parses the text of `jfr print` one line at a time, keeping the fields that the reader needs. jfr
 * does not escape strings, so a string is taken to continue until a line shows that it has
 * ended. */
#include "event.h"

#define DAY (86400 * FG_SECOND)

static const char *const field_names[FG_JFR_NO_FIELD] = {
    [FG_JFR_START_TIME] = "startTime",
    [FG_JFR_SAMPLED_THREAD] = "sampledThread",
    [FG_JFR_EVENT_THREAD] = "eventThread",
    [FG_JFR_THREAD] = "thread",
    [FG_JFR_STATE] = "state",
    [FG_JFR_DURATION] = "duration",
    [FG_JFR_SAMPLING_PERIOD] = "samplingPeriod",
    [FG_JFR_SAMPLES] = "samples",
    [FG_JFR_TIME_SPAN] = "timeSpan",
    [FG_JFR_LOST_SAMPLES] = "lostSamples",
    [FG_JFR_WEIGHT] = "weight",
    [FG_JFR_TLAB_SIZE] = "tlabSize",
    [FG_JFR_ALLOCATION_SIZE] = "allocationSize",
    [FG_JFR_NAME] = "name",
    [FG_JFR_VALUE] = "value",
};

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

void fg_jfr_event_deinit(struct fg_jfr_event *event)
{
    fg_buffer_deinit(&event->name);
    for (size_t i = 0; i < FG_COUNT(event->fields); i++)
        fg_buffer_deinit(&event->fields[i]);
}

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

bool fg_jfr_has_event(struct fg_head head)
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

/* async-profiler writes a native function as a method, at line 0, of a class that is named after
 * its library or has no name. It gives the kernel's functions one argument, of class k. */
static enum fg_code code_of(struct fg_span method, struct fg_span arguments, struct fg_span line)
{
    if (!fg_span_is(line, "0"))
        return FG_CODE_JIT;
    bool has_no_class = fg_span_starts_with(method, ".");
    if (fg_span_is(arguments, "(k)") && has_no_class)
        return FG_CODE_KERNEL;
    bool is_native = has_no_class || fg_span_find(method, ".so.") || fg_span_find(method, ".so ") ||
                     fg_span_find(method, ".dylib.") || fg_span_find(method, "::");
    return is_native && fg_span_is(arguments, "()") ? FG_CODE_NATIVE : FG_CODE_JIT;
}

static void push_frame(struct fg_text_reader *text, struct fg_frame_text frame)
{
    FG_AUTO_BUFFER struct fg_buffer joined = {0};
    struct fg_span function;
    if (frame.code != FG_CODE_JIT && fg_text_cut(&frame.symbol, " (deleted)", &function)) {
        fg_buffer_add(&joined, frame.symbol);
        fg_buffer_add(&joined, function);
        frame.symbol = fg_buffer_span(&joined);
    }
    if (fg_span_is(frame.symbol, ".unknown"))
        frame.symbol = fg_span_of("[unknown]");
    else if (frame.symbol.length > 1)
        fg_text_skip(&frame.symbol, ".");
    fg_text_push(text, frame);
}

/* "Kiln.fire(int, String) line: 30". A C++ name may hold parentheses; the arguments hold none. */
static bool read_frame(struct fg_jfr_event *event, struct fg_text_reader *text, struct fg_span rest)
{
    if (fg_span_is(rest, "...")) {
        event->has_ellipsis = true;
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

    event->depth++;
    if (!event->keeps_frames)
        return true;
    struct fg_frame_text frame = {
        .symbol = method,
        .code = code_of(method, fg_span_drop(rest, method.length), line),
    };
    event->ends_at_entry = fg_java_is_entry(method);
    event->ends_in_callee =
        frame.code == FG_CODE_JIT && !event->ends_at_entry && !fg_span_ends_with(method, ".run");
    if (!fg_span_is(line, "0"))
        frame.source = line;
    push_frame(text, frame);
    return true;
}

/* A thread's name certainly ends at its id. Any other string may end at a quote at the end of a
 * line, and only the next line shows whether it did. */
static void read_string(struct fg_jfr_event *event, struct fg_span text)
{
    event->follows_quote = fg_span_ends_with(text, "\"");
    event->is_in_string = cut_thread_id(&text).length == 0;
}

static bool closes_bracket(struct fg_span text)
{
    return fg_span_is(text, "}") || fg_span_is(text, "]") || fg_span_is(text, "},");
}

static bool continues_string(const struct fg_jfr_event *event, struct fg_span text)
{
    struct fg_span name;
    struct fg_span value;
    return !event->follows_quote || !(closes_bracket(text) || split_field(text, &name, &value));
}

static bool read_field(struct fg_jfr_event *event, struct fg_text_reader *text, struct fg_span rest)
{
    struct fg_span name;
    struct fg_span value;
    bool is_top_level = event->open_brackets == 1;
    if (!split_field(rest, &name, &value)) {
        if (is_top_level)
            return fg_text_skip_line(text, "not a field of a JFR event");
        value = rest; /* an element of an array */
    }

    enum fg_jfr_field field = is_top_level ? 0 : FG_JFR_NO_FIELD;
    while (field < FG_JFR_NO_FIELD && !fg_span_is(name, field_names[field]))
        field++;
    if (field < FG_JFR_NO_FIELD)
        fg_buffer_add(&event->fields[field], value);

    if (fg_span_is(value, "[") || fg_span_is(value, "{")) {
        event->open_brackets++;
        event->is_in_stack = is_top_level && fg_span_is(name, "stackTrace");
    } else if (is_top_level && fg_span_starts_with(value, "\"")) {
        event->string_field = field;
        read_string(event, value);
    }
    return true;
}

static void open_event(struct fg_jfr_event *event, struct fg_text_reader *text, struct fg_span line)
{
    text->is_partial |= event->open_brackets > 0;
    text->frames.count = 0;
    fg_text_store(&event->name, fg_span_word(&line));
    for (size_t i = 0; i < FG_COUNT(event->fields); i++)
        event->fields[i].count = 0;
    event->keeps_frames = event->is_sample(event);
    event->depth = 0;
    event->has_ellipsis = false;
    event->ends_in_callee = false;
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

bool fg_jfr_parse_line(struct fg_jfr_event *event, struct fg_text_reader *text, struct fg_span line)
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

struct fg_span fg_jfr_field(const struct fg_jfr_event *event, enum fg_jfr_field field)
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
bool fg_jfr_amount(const struct fg_jfr_event *event, enum fg_jfr_field field, uint64_t *amount)
{
    struct fg_span rest = fg_jfr_field(event, field);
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

bool fg_jfr_time(struct fg_jfr_event *event, uint64_t *time)
{
    bool has_date;
    if (!parse_time(fg_jfr_field(event, FG_JFR_START_TIME), time, &has_date))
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

struct fg_thread_text fg_jfr_thread(const struct fg_jfr_event *event, enum fg_jfr_field field)
{
    struct fg_thread_text thread = {.name = fg_jfr_field(event, field)};
    if (!fg_text_skip(&thread.name, "\""))
        return (struct fg_thread_text){0};
    thread.tid = cut_thread_id(&thread.name);
    if (thread.tid.length == 0)
        fg_text_cut(&thread.name, "\"", NULL);
    return thread;
}
