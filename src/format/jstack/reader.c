/* HotSpot's thread dumps. Each thread of each dump is one sample:
 *
 *     2026-03-01 12:00:00
 *     Full thread dump OpenJDK 64-Bit Server VM (17.0.15+6 mixed mode):
 *
 *     "main" #1 prio=5 os_prio=0 tid=0x00007f9a98018250 nid=0x19e runnable
 *        java.lang.Thread.State: RUNNABLE
 *     <tab>at Kiln.main(Kiln.java:12)
 *
 *     JNI global refs: 6, weak refs: 0
 *
 * SIGQUIT sends a dump to the program's log, so any text may stand between threads. */
#include "fg/reader/text.h"
#include "syntax.h"

/* The default of MaxJavaStackTraceDepth, at which the JVM stops a stack with no sign of it. */
#define DEPTH_LIMIT 1024

/* For a name that runs over several lines. */
#define NAME_LIMIT 4096

#define DATE_LENGTH (sizeof("2026-03-01 12:00:00") - 1)

struct thread {
    bool is_open;
    bool is_mixed;
    bool is_carrier;
    bool is_truncated;
    bool ends_at_entry;
    bool follows_blank;   /* which ends the thread, unless more of its lines come */
    bool is_from_agent;   /* printed by the Serviceability Agent, which has no depth limit */
    unsigned states;      /* those that it may be in */
    size_t carrier_depth; /* frames before those of a mounted virtual thread */
    uint64_t tid;
    struct fg_span name;
};

/* How a thread's lines other than its frames start, such as those about locks. */
static const char *const thread_details[] = {
    "- ",
    "java.lang.Thread.State:",
    "Carrying virtual thread",
    "Mounted virtual thread",
    "Locked ownable synchronizers:",
    "No compile task",
    "Compiling:",
    "JavaThread state:",
    "Thread: 0x",
    "Could not print lock info:",
    "Error occurred during stack walking:",
};

struct reader {
    struct fg_text_reader text;
    unsigned kept_states; /* 0 keeps all threads */
    struct thread thread;
    struct fg_buffer unclosed_name; /* lines from an opening quote on, while no thread is open */

    bool is_in_dump;
    struct fg_span prefix;          /* what a log puts before each line */
    struct fg_buffer last_lines[2]; /* outside threads; the latest first */
    struct fg_span pid;
    bool has_time;
    uint64_t time;

    uint64_t thread_count; /* with frames, whatever their state */
    uint64_t kept_count;
    uint64_t hidden_count; /* virtual threads that were running, and whose frames are not shown */
};

/* A header alone may be a quotation, so a line of its thread has to follow. */
static bool starts_thread(struct fg_span line, struct fg_span next)
{
    struct fg_dump_header header;
    struct fg_frame_text frame;
    if (fg_text_indent(line) > 0 || !fg_dump_parse_header(line, &header) ||
        (header.name.length > 0 && !fg_span_starts_with(line, "\"")))
        return false;
    return fg_dump_parse_frame(next, header.is_mixed, &frame) ||
           fg_span_starts_with(next, "java.lang.Thread.State:") ||
           fg_span_starts_with(next, "Carrying virtual thread");
}

/* Java libraries copy the banner into dumps of their own format, so a thread header must follow. */
static bool has_banner_and_thread(struct fg_head head)
{
    bool has_banner = false;
    struct fg_span prefix;
    struct fg_dump_header header;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        if (!has_banner)
            has_banner = fg_dump_is_banner(line, &prefix);
        else if (fg_dump_parse_header(fg_span_trim(fg_dump_without_prefix(line, prefix)), &header))
            return true;
    }
    return false;
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_pair(head, starts_thread) || has_banner_and_thread(head);
}

static bool choose_states(struct reader *reader)
{
    const char *list = reader->text.sink->options->thread_states;
    if (!list)
        return true;
    struct fg_span rest = fg_span_of(list);
    do {
        struct fg_span name = fg_span_trim(fg_span_split(&rest, ','));
        if (fg_dump_state(name) == 0)
            return fg_fail(reader->text.error,
                           "--thread-state: no state is called \"%.*s\"; choose from RUNNABLE, "
                           "BLOCKED, WAITING and TIMED_WAITING",
                           FG_SPAN_ARGUMENTS(name));
        reader->kept_states |= fg_dump_state(name);
    } while (rest.length > 0);
    return true;
}

/* The limit applies to a carrier's frames and to those of its virtual thread separately. */
static void mark_depth_limit(struct reader *reader)
{
    const struct thread *thread = &reader->thread;
    if (!thread->is_from_agent && reader->text.frames.count - thread->carrier_depth == DEPTH_LIMIT)
        fg_text_push_truncated(&reader->text);
}

static bool add_thread(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    const struct thread *thread = &reader->thread;
    mark_depth_limit(reader);
    /* A virtual thread's frames are printed after its carrier's, but are called by them. */
    fg_text_reverse(text, 0, thread->carrier_depth);
    fg_text_reverse(text, thread->carrier_depth, text->frames.count);
    fg_text_reverse(text, 0, text->frames.count);
    if (thread->is_truncated || (thread->is_mixed && !thread->ends_at_entry))
        fg_text_push_truncated(text);
    reader->kept_count++;
    reader->hidden_count += thread->is_carrier && thread->carrier_depth == 0;

    FG_AUTO_BUFFER struct fg_buffer tid = {0};
    if (thread->tid > 0)
        fg_buffer_add_decimal(&tid, thread->tid);
    /* The workers of a pool differ only in a last number. */
    struct fg_span pool = thread->name;
    if (!text->sink->options->shows_tid)
        fg_text_cut_number(&pool, "-", "");
    struct fg_thread_text named = {pool.length > 0 ? pool : thread->name, reader->pid,
                                   fg_buffer_span(&tid)};
    struct fg_sink_sample sample = {.weight = FG_WEIGHT_ONE,
                                    .observations = 1,
                                    .has_time = reader->has_time,
                                    .time = reader->time};
    return fg_text_add(text, &named, sample);
}

static bool end_thread(struct reader *reader)
{
    struct thread *thread = &reader->thread;
    bool has_frames = thread->is_open && reader->text.frames.count > 0;
    thread->is_open = false;
    reader->thread_count += has_frames;
    if (!has_frames || (reader->kept_states && !(reader->kept_states & thread->states)))
        return true;
    if (reader->kept_states && thread->states & ~reader->kept_states)
        return fg_fail(reader->text.error,
                       "%s: this dump does not tell BLOCKED, WAITING and TIMED_WAITING apart; give "
                       "--thread-state all three or none of them",
                       reader->text.sink->origin);
    return add_thread(reader);
}

/* A thread that no blank line ends, at the end of the text or at the start of another dump, may be
 * truncated. Only its outermost frame can then show that it is complete. */
static bool end_dump(struct reader *reader)
{
    struct thread *thread = &reader->thread;
    bool is_complete =
        thread->follows_blank || thread->is_mixed || (thread->ends_at_entry && !thread->is_carrier);
    reader->text.is_partial |= reader->is_in_dump;
    reader->is_in_dump = false;
    if (thread->is_open && !is_complete) {
        reader->text.is_partial |= reader->text.frames.count > 0;
        thread->is_open = false;
    }
    return end_thread(reader);
}

/* Takes the name from the line of its closing quote, and from earlier lines if it began there. */
static void read_name(struct reader *reader, struct fg_span last_part)
{
    struct fg_span name = fg_buffer_span(&reader->unclosed_name);
    bool is_closed = name.length == 0 || fg_span_find_last(name, '"') > name.bytes;
    if (is_closed && fg_span_starts_with(last_part, "\""))
        reader->unclosed_name.count = 0;
    fg_buffer_add(&reader->unclosed_name, last_part);

    struct fg_span quoted = fg_buffer_span(&reader->unclosed_name);
    name = quoted;
    fg_text_cut(&quoted, "\"", &name);
    reader->thread.name = fg_text_copy(&reader->text, name);
    reader->unclosed_name.count = 0;
}

static bool begin_thread(struct reader *reader, const struct fg_dump_header *header)
{
    /* In a mixed dump, a Java thread has a second header. */
    struct thread *thread = &reader->thread;
    bool is_mixed =
        header->is_mixed || (thread->is_mixed && thread->tid == header->tid && thread->states == 0);
    if (!end_thread(reader))
        return false;
    *thread = (struct thread){
        .is_open = true, .is_mixed = is_mixed, .states = header->states, .tid = header->tid};
    if (header->is_mixed || header->states)
        reader->unclosed_name.count = 0;
    read_name(reader, header->name);
    reader->text.frames.count = 0;
    return true;
}

/* The Serviceability Agent often fails to unwind native frames, without reporting it. */
static bool is_native_entry(struct fg_span symbol)
{
    /* Parts of names, since older versions do not demangle. */
    static const char *const entries[] = {"thread_native_entry", "java_start", "JavaMain",
                                          "__libc_start_"};
    for (size_t i = 0; i < FG_COUNT(entries); i++)
        if (fg_span_find(symbol, entries[i]))
            return true;
    return fg_span_is(symbol, "start_thread");
}

/* No state is printed for a carrier. It runs, unless its virtual thread is pinned to it. */
static void infer_carrier_state(struct thread *thread, struct fg_span method)
{
    if (fg_span_is(method, "java.lang.VirtualThread.parkOnCarrierThread") ||
        fg_span_is(method, "java.lang.Object.wait0"))
        thread->states = FG_STATE_WAITING;
    else if (thread->states == FG_STATE_WAITING &&
             fg_span_is(method, "java.lang.VirtualThread.parkNanos"))
        thread->states = FG_STATE_TIMED_WAITING;
}

static void read_frame(struct reader *reader, struct fg_span text, struct fg_frame_text frame)
{
    struct thread *thread = &reader->thread;
    thread->follows_blank = false;
    thread->is_from_agent = thread->is_mixed || !fg_span_starts_with(text, "at ");
    if (thread->is_mixed)
        thread->ends_at_entry |= is_native_entry(frame.symbol);
    else
        thread->ends_at_entry = fg_java_is_entry(frame.symbol);
    if (thread->is_carrier)
        infer_carrier_state(thread, frame.symbol);
    fg_text_push(&reader->text, frame);
}

static bool read_thread_detail(struct reader *reader, struct fg_span text)
{
    struct thread *thread = &reader->thread;
    if (fg_text_skip(&text, "java.lang.Thread.State:")) {
        thread->states = fg_dump_state(fg_span_word(&text));
    } else if (fg_span_starts_with(text, "Carrying virtual thread")) {
        thread->is_carrier = true;
        thread->states = FG_STATE_RUNNABLE;
    } else if (fg_span_starts_with(text, "Mounted virtual thread")) {
        mark_depth_limit(reader);
        thread->carrier_depth = reader->text.frames.count;
        thread->is_carrier = true;
        thread->states = FG_STATE_RUNNABLE;
    } else if (thread->is_carrier && fg_span_starts_with(text, "- waiting to lock")) {
        thread->states = FG_STATE_BLOCKED;
    } else if (fg_span_starts_with(text, "Error occurred during stack walking:")) {
        thread->is_truncated = true;
        return end_thread(reader);
    }
    return true;
}

/* The frames of an exception that is logged in the middle of a stack look like its own. */
static bool read_stray_line(struct reader *reader, struct fg_span text)
{
    if (fg_span_find(text, "Exception") || fg_span_find(text, "Error") ||
        fg_span_find(text, "Throwable")) {
        reader->thread.is_truncated = true;
        if (!end_thread(reader))
            return false;
    }
    return fg_text_skip_line(&reader->text, "not a line of a Java thread's stack");
}

/* Above the banner are the date and, from jcmd, "4100:". The dump does not name its time zone, so
 * the date gives only relative times. */
static void read_preamble(struct reader *reader)
{
    struct fg_span date = fg_buffer_span(&reader->last_lines[0]);
    uint64_t time;
    if (date.length < DATE_LENGTH ||
        !fg_parse_utc(fg_span_drop(date, date.length - DATE_LENGTH), &time))
        return;
    reader->time = time;
    reader->has_time = true;
    struct fg_span rest = fg_span_trim(
        fg_dump_without_prefix(fg_buffer_span(&reader->last_lines[1]), reader->prefix));
    struct fg_span digits = fg_text_digits(&rest);
    if (digits.length > 0 && fg_span_is(rest, ":"))
        reader->pid = fg_text_copy(&reader->text, digits);
}

static void remember_line(struct reader *reader, struct fg_span line)
{
    struct fg_buffer reused = reader->last_lines[1];
    fg_text_store(&reused, fg_span_trim(line));
    reader->last_lines[1] = reader->last_lines[0];
    reader->last_lines[0] = reused;
}

static void gather_name(struct reader *reader, struct fg_span text)
{
    struct fg_buffer *name = &reader->unclosed_name;
    if (name->count > NAME_LIMIT)
        name->count = 0;
    if (name->count > 0 || fg_span_starts_with(text, "\""))
        fg_add_line(name, text);
}

/* A line that is neither a header nor one of an open thread's. */
static bool read_other_line(struct reader *reader, struct fg_span text)
{
    struct thread *thread = &reader->thread;
    uint64_t time;
    if (fg_span_starts_with(text, "JNI global ref")) {
        reader->is_in_dump = false;
        return end_thread(reader);
    }
    if (fg_text_skip(&text, "Attaching to process ID ")) {
        if (!end_dump(reader))
            return false;
        reader->pid = fg_text_copy(&reader->text, fg_text_digits(&text));
        return true;
    }
    if (text.length == DATE_LENGTH && fg_parse_utc(text, &time)) {
        if (!end_dump(reader))
            return false;
        read_preamble(reader);
        return true;
    }
    bool awaits_name = thread->is_mixed && reader->text.frames.count == 0;
    if (thread->is_open && !thread->follows_blank && !awaits_name &&
        (reader->text.frames.count > 0 || !fg_span_starts_with(text, "\"")))
        return read_stray_line(reader, text);
    gather_name(reader, text);
    return end_thread(reader);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct thread *thread = &reader->thread;
    struct fg_span text = fg_span_trim(fg_dump_without_prefix(line, reader->prefix));
    if (text.length == 0) {
        thread->follows_blank = true;
        gather_name(reader, text);
        return true;
    }

    struct fg_frame_text frame;
    bool is_frame = fg_dump_parse_frame(text, thread->is_mixed, &frame);
    if (thread->is_open && is_frame) {
        read_frame(reader, text, frame);
        return true;
    }
    if (thread->is_open && FG_STARTS_WITH_ANY(text, thread_details))
        return read_thread_detail(reader, text);
    if (is_frame) {
        reader->unclosed_name.count = 0;
        return !reader->is_in_dump || fg_text_skip_line(&reader->text, "a frame of no thread");
    }
    if (fg_input_is_unterminated(reader->text.input) &&
        !fg_span_starts_with(text, "JNI global ref"))
        return true;

    struct fg_dump_header header;
    struct fg_span prefix;
    if (fg_dump_parse_header(text, &header))
        return begin_thread(reader, &header);
    if (!fg_dump_is_banner(line, &prefix)) {
        remember_line(reader, line);
        return read_other_line(reader, text);
    }
    if (!end_dump(reader))
        return false;
    reader->is_in_dump = true;
    reader->unclosed_name.count = 0;
    reader->prefix = fg_text_copy(&reader->text, prefix);
    read_preamble(reader);
    return true;
}

static bool end_dumps(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    if (!end_dump(reader))
        return false;
    if (reader->kept_count < reader->thread_count)
        fg_facts_set_number(&text->facts, "of", fg_weight_of(reader->thread_count));
    if (reader->thread_count == 0)
        fg_buffer_add_text(&text->sink->why_empty, "no thread in it has a whole stack");
    else if (reader->kept_count == 0)
        fg_buffer_printf(&text->sink->why_empty,
                         "no thread is shown as %s; try without --thread-state",
                         text->sink->options->thread_states);
    if (reader->hidden_count > 0)
        fg_sink_log(
            text->sink,
            "%llu of %llu stacks end where a virtual thread begins, since this JVM does not "
            "print its frames; JFR records them",
            (unsigned long long)reader->hidden_count, (unsigned long long)reader->kept_count);
    return fg_text_end_part(text);
}

static bool read_jstack(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.text = {.sink = sink, .input = input, .error = error}};
    fg_set_event_facts(&reader.text.facts, "wall", "thread-dump", "samples");
    bool is_done = choose_states(&reader) && fg_text_read_lines(&reader.text, read_line, &reader) &&
                   end_dumps(&reader);
    fg_buffer_deinit(&reader.unclosed_name);
    fg_buffer_deinit(&reader.last_lines[0]);
    fg_buffer_deinit(&reader.last_lines[1]);
    fg_text_reader_deinit(&reader.text);
    return is_done;
}

const struct fg_format fg_format_jstack = {
    .name = "jstack",
    .description = "Java thread dumps",
    .selectors = FG_SELECT_THREAD_STATE,
    .recognises = recognises,
    .read = read_jstack,
};
