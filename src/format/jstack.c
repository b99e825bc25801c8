/* HotSpot's thread dumps, from jstack, jcmd Thread.print or SIGQUIT. Each thread of each dump is
 * one sample:
 *
 *     2026-03-01 12:00:00
 *     Full thread dump OpenJDK 64-Bit Server VM (17.0.15+6 mixed mode):
 *
 *     "main" #1 prio=5 os_prio=0 tid=0x00007f9a98018250 nid=0x19e runnable
 *        java.lang.Thread.State: RUNNABLE
 *     <tab>at Kiln.main(Kiln.java:12)
 *
 *     JNI global refs: 6, weak refs: 0
 */
#include <strings.h>

#include "text/reader.h"

/* The default of MaxJavaStackTraceDepth, at which a stack stops with no sign of it. */
#define DEPTH_LIMIT 1024

static const char *const states[] = {"NEW",     "RUNNABLE",      "BLOCKED",
                                     "WAITING", "TIMED_WAITING", "TERMINATED"};

/* Lines within a thread that are not frames. */
static const char *const remarks[] = {"- ",         "No compile task",
                                      "Compiling:", "JavaThread state:",
                                      "Thread: ",   "Locked ownable synchronizers:"};

struct reader {
    struct fg_text_reader text;
    unsigned kept_states; /* a bit for each; the bit after them is for a thread that states none */
    bool is_in_dump;
    bool is_in_thread;
    bool follows_blank; /* which ends the open thread, unless more of its frames come */
    unsigned state;
    size_t carrier_depth; /* frames before those of a mounted virtual thread */
    bool has_time;
    uint64_t time;
    uint64_t thread_count; /* with frames, whatever their state */
    uint64_t kept_count;
    struct fg_buffer name;
    struct fg_buffer pid;
    struct fg_buffer tid;
};

static bool is_banner(struct fg_span line)
{
    return fg_span_starts_with(line, "Full thread dump ") &&
           fg_span_ends_with(fg_span_trim(line), ":");
}

/* The report of a deadlock repeats stacks, under a name alone. */
static bool is_thread(struct fg_span line)
{
    return fg_span_starts_with(line, "\"") && fg_span_find(line, " tid=0x");
}

static bool is_evidence(struct fg_span line)
{
    return is_banner(line) || (is_thread(line) && fg_span_find(line, " nid="));
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_line(head, is_evidence);
}

static unsigned find_state(struct fg_span name)
{
    unsigned state = 0;
    while (state < FG_COUNT(states) && (name.length != strlen(states[state]) ||
                                        strncasecmp(name.bytes, states[state], name.length) != 0))
        state++;
    return state;
}

static bool choose_states(struct reader *reader)
{
    const char *list = reader->text.sink->options->thread_states;
    reader->kept_states = list ? 0 : ~0U;
    for (struct fg_span rest = fg_span_of(list ? list : ""); rest.length > 0;) {
        struct fg_span name = fg_span_trim(fg_span_split(&rest, ','));
        unsigned state = find_state(name);
        if (state == FG_COUNT(states))
            return fg_fail(reader->text.error,
                           "--thread-state: no state is called \"%.*s\"; choose from RUNNABLE, "
                           "BLOCKED, WAITING and TIMED_WAITING",
                           FG_SPAN_ARGUMENTS(name));
        reader->kept_states |= 1U << state;
    }
    return true;
}

/* The workers of a pool differ only in a last number. */
static struct fg_span without_number(struct fg_span name)
{
    size_t length = name.length;
    while (length > 0 && fg_is_digit(name.bytes[length - 1]))
        length--;
    bool is_numbered = length > 1 && length < name.length && name.bytes[length - 1] == '-';
    return is_numbered ? fg_span_take(name, length - 1) : name;
}

static void begin_thread(struct reader *reader, struct fg_span line)
{
    const char *quote = fg_span_find_last(line, '"');
    struct fg_span name = fg_span_between(line.bytes + 1, FG_MAX(quote, line.bytes + 1));
    reader->name.count = 0;
    fg_buffer_add(&reader->name,
                  reader->text.sink->options->shows_tid ? name : without_number(name));

    /* The system's id for the thread is hexadecimal in older versions and decimal in newer. */
    struct fg_span rest;
    reader->tid.count = 0;
    if (fg_text_cut(&line, " nid=", &rest)) {
        struct fg_span id = fg_span_word(&rest);
        uint64_t number;
        if (fg_span_starts_with(id, "0x") ? fg_parse_hex(id, &number)
                                          : fg_parse_decimal(id, &number))
            fg_buffer_add_decimal(&reader->tid, number);
    }
    reader->is_in_thread = true;
    reader->state = FG_COUNT(states);
    reader->carrier_depth = 0;
    reader->text.frames.count = 0;
}

static bool end_thread(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    bool has_frames = reader->is_in_thread && text->frames.count > 0;
    reader->is_in_thread = false;
    reader->thread_count += has_frames;
    if (!has_frames || !(reader->kept_states & 1U << reader->state))
        return true;

    reader->kept_count++;
    fg_text_move_inward(text, reader->carrier_depth);
    if (text->frames.count == DEPTH_LIMIT)
        fg_text_push_truncated(text);
    struct fg_thread_text thread = {fg_buffer_span(&reader->name), fg_buffer_span(&reader->pid),
                                    fg_buffer_span(&reader->tid)};
    struct fg_sink_sample sample = {.weight = FG_WEIGHT_ONE,
                                    .observations = 1,
                                    .has_time = reader->has_time,
                                    .time = reader->time};
    return fg_text_add(text, &thread, sample);
}

/* "java.lang.Thread.run(java.base@17/Thread.java:840)" */
static void take_frame(struct reader *reader, struct fg_span text)
{
    struct fg_frame_text frame = {.symbol = text, .code = FG_CODE_JIT};
    struct fg_span place;
    if (fg_text_cut(&frame.symbol, "(", &place) && reader->text.sink->options->shows_source &&
        fg_text_cut(&place, ")", NULL) && fg_span_find(place, ":"))
        frame.source = fg_span_base_name(place);
    fg_text_push(&reader->text, &frame);
}

static bool is_remark(struct fg_span text)
{
    for (size_t i = 0; i < FG_COUNT(remarks); i++)
        if (fg_span_starts_with(text, remarks[i]))
            return true;
    return false;
}

static bool take_thread_line(struct reader *reader, struct fg_span text)
{
    if (fg_text_skip(&text, "at ")) {
        take_frame(reader, text);
    } else if (fg_text_skip(&text, "java.lang.Thread.State:")) {
        reader->state = find_state(fg_span_word(&text));
    } else if (fg_span_starts_with(text, "Carrying virtual thread")) {
        reader->state = find_state(fg_span_of("RUNNABLE"));
    } else if (fg_span_starts_with(text, "Mounted virtual thread")) {
        reader->carrier_depth = reader->text.frames.count;
    } else if (!is_remark(text)) {
        return fg_text_skip_line(&reader->text, "not a line of a Java thread's stack");
    }
    return true;
}

/* The date is local to a zone that the dump does not name, so it serves only as a clock. */
static bool take_preamble(struct reader *reader, struct fg_span text)
{
    uint64_t number;
    if (fg_span_ends_with(text, ":") &&
        fg_parse_decimal(fg_span_take(text, text.length - 1), &number)) {
        reader->pid.count = 0;
        fg_buffer_add_decimal(&reader->pid, number);
        return true;
    }
    if (text.length != strlen("2026-03-01 12:00:00") || !fg_parse_utc(text, &number))
        return false;
    reader->has_time = true;
    reader->time = number;
    return true;
}

static bool take_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_span text = fg_span_trim(line);
    if (text.length == 0) {
        reader->follows_blank = reader->text.frames.count > 0;
        return true;
    }
    bool goes_on =
        fg_text_indent(line) > 0 && (fg_span_starts_with(text, "at ") || is_remark(text) ||
                                     fg_span_starts_with(text, "Mounted virtual thread"));
    if (reader->follows_blank && !goes_on && !end_thread(reader))
        return false;
    reader->follows_blank = false;
    if (fg_span_starts_with(line, "JNI global ref")) {
        reader->is_in_dump = false;
        return end_thread(reader);
    }
    if (fg_input_is_unterminated(reader->text.input))
        return true;
    if (take_preamble(reader, text) || is_banner(line)) {
        /* A thread that is still open was cut off by the next dump. */
        reader->is_in_thread = false;
        if (is_banner(line)) {
            reader->text.is_cut |= reader->is_in_dump;
            reader->is_in_dump = true;
        }
        return true;
    }
    if (is_thread(line)) {
        if (!end_thread(reader))
            return false;
        begin_thread(reader, line);
        return true;
    }

    /* Between threads stands whatever else the program has written. */
    if (fg_text_indent(line) == 0 && reader->text.frames.count == 0)
        reader->is_in_thread = false;
    return !reader->is_in_thread || take_thread_line(reader, text);
}

static bool end_dumps(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    if (reader->follows_blank && !end_thread(reader))
        return false;
    text->is_cut |= reader->is_in_dump || (reader->is_in_thread && text->frames.count > 0);
    if (reader->kept_count < reader->thread_count)
        fg_facts_set_number(&text->facts, "of", fg_weight_of(reader->thread_count));
    if (reader->kept_count == 0 && reader->thread_count > 0)
        fg_buffer_printf(&text->sink->why_empty, "no thread is %s; try without --thread-state",
                         text->sink->options->thread_states);
    return fg_text_end_part(text);
}

static bool read_jstack(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.text = {.sink = sink, .input = input, .error = error}};
    fg_text_set_measure(&reader.text, "wall", "thread-dump", "samples");
    bool is_done = choose_states(&reader) && fg_text_read_lines(&reader.text, take_line, &reader) &&
                   end_dumps(&reader);
    fg_buffer_deinit(&reader.name);
    fg_buffer_deinit(&reader.pid);
    fg_buffer_deinit(&reader.tid);
    fg_text_reader_deinit(&reader.text);
    return is_done;
}

const struct fg_format fg_format_jstack = {
    .name = "jstack",
    .description = "Java thread dumps",
    .recognises = recognises,
    .read = read_jstack,
};
