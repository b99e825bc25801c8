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
 * SIGQUIT sends a dump to the program's log, so any text may stand between threads. The dumps that
 * Java code prints have other headers, which syntax.c shows, and no line that marks their end. */
#include "syntax.h"

/* For a name that runs over several lines, and for a prefix that is taken from a header. */
#define NAME_LIMIT 4096

#define DATE_LENGTH (sizeof("2026-03-01 12:00:00") - 1)

struct thread {
    struct fg_dumped_thread dumped;
    bool is_open;
    bool is_mixed;
    bool ends_at_entry;
    bool follows_blank; /* which ends the thread, unless more of its lines come */
};

/* How a thread's lines other than its frames start, such as those about locks. */
static const char *const thread_details[] = {
    "- ",
    "java.lang.Thread.State:",
    "Carrying virtual thread",
    "Mounted virtual thread",
    "Locked ownable synchronizers:",
    "Number of locked synchronizers",
    "Locked synchronizers:",
    "owned by ",
    "No compile task",
    "Compiling:",
    "JavaThread state:",
    "Thread: 0x",
    "Could not print lock info:",
    "Error occurred during stack walking:",
};

struct reader {
    struct fg_thread_dump dump;
    struct thread thread;
    struct fg_buffer plain;
    struct fg_buffer unclosed_name; /* lines from an opening quote on, while no thread is open */

    bool is_in_dump;                /* one that has a line at its end */
    struct fg_buffer prefix;        /* what a log puts before each line */
    struct fg_buffer last_lines[2]; /* outside threads; the latest first */
};

/* JDK 21's Thread.dump_to_file prints no "at" before a frame. */
static bool parse_frame(struct fg_span text, enum fg_dump_source source, bool is_mixed,
                        struct fg_frame_text *frame)
{
    return fg_dump_parse_frame(text, is_mixed, frame) ||
           (source == FG_DUMP_TO_FILE && fg_dump_parse_element(text, frame));
}

/* What a log has put before the header of a ThreadInfo, whose dump may have no banner to show it.
 */
static struct fg_span prefix_of(struct fg_span line, const struct fg_dump_header *header)
{
    bool has_prefix = header->source == FG_DUMP_THREAD_INFO && fg_span_find(header->name, "\"") &&
                      fg_text_cut(&line, "\"", NULL) && line.length <= NAME_LIMIT &&
                      fg_span_ends_with(line, " ");
    return has_prefix ? line : fg_span_of("");
}

/* A header alone may be a quotation, so a line of its thread has to follow. */
static bool starts_thread(struct fg_span line, struct fg_span next)
{
    struct fg_dump_header header;
    struct fg_frame_text frame;
    FG_AUTO_BUFFER struct fg_buffer plain = {0};
    line = fg_plain_line(&plain, line);
    if (fg_text_indent(line) > 0 || !fg_dump_parse_header(line, &header) ||
        (header.source == FG_DUMP_JVM && header.name.length > 0 &&
         !fg_span_starts_with(line, "\"")))
        return false;
    FG_AUTO_BUFFER struct fg_buffer plain_next = {0};
    next = fg_span_trim(
        fg_dump_without_prefix(fg_plain_line(&plain_next, next), prefix_of(line, &header)));
    return parse_frame(next, header.source, header.is_mixed, &frame) ||
           fg_span_starts_with(next, "- waiting ") ||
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

static bool end_thread(struct reader *reader)
{
    struct thread *thread = &reader->thread;
    if (!thread->is_open)
        return true;
    thread->is_open = false;
    thread->dumped.is_truncated |= thread->is_mixed && !thread->ends_at_entry;
    return fg_thread_dump_add(&reader->dump, &thread->dumped);
}

/* A thread that no blank line ends, at the end of the text or at the start of another dump, may be
 * truncated. Only its outermost frame can then show that it is complete. */
static bool end_dump(struct reader *reader)
{
    struct thread *thread = &reader->thread;
    bool awaits_virtual_thread = thread->dumped.is_carrier && thread->dumped.source == FG_DUMP_JVM;
    bool is_complete = thread->follows_blank || thread->is_mixed || thread->dumped.is_truncated ||
                       (thread->ends_at_entry && !awaits_virtual_thread);
    reader->dump.text.is_partial |= reader->is_in_dump;
    reader->is_in_dump = false;
    if (thread->is_open && !is_complete) {
        reader->dump.text.is_partial |= reader->dump.text.frames.count > 0;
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
    reader->thread.dumped.name = fg_text_copy(&reader->dump.text, name);
    reader->unclosed_name.count = 0;
}

static bool begin_thread(struct reader *reader, const struct fg_dump_header *header)
{
    /* In a mixed dump, a Java thread has a second header. */
    struct thread *thread = &reader->thread;
    bool is_mixed = header->is_mixed || (thread->is_mixed && thread->dumped.tid == header->tid &&
                                         thread->dumped.states == 0);
    if (!end_thread(reader))
        return false;
    *thread = (struct thread){
        .dumped = {.source = header->source, .states = header->states, .tid = header->tid},
        .is_open = true,
        .is_mixed = is_mixed};
    if (header->source == FG_DUMP_AGENT || header->source == FG_DUMP_TO_FILE)
        reader->unclosed_name.count = 0;
    /* Java libraries copy the JVM's banner, but not its last line. */
    if (header->source == FG_DUMP_THREAD_INFO)
        reader->is_in_dump = false;
    read_name(reader, header->name);
    reader->dump.text.frames.count = 0;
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

static void read_frame(struct reader *reader, struct fg_span text, struct fg_frame_text frame)
{
    struct thread *thread = &reader->thread;
    thread->follows_blank = false;
    /* The agent prints the same header as the JVM. */
    if (thread->dumped.source == FG_DUMP_JVM &&
        (thread->is_mixed || !fg_span_starts_with(text, "at ")))
        thread->dumped.source = FG_DUMP_AGENT;
    if (thread->is_mixed)
        thread->ends_at_entry |= is_native_entry(frame.symbol);
    else
        thread->ends_at_entry = fg_java_is_entry(frame.symbol) ||
                                fg_span_is(frame.symbol, "java.lang.VirtualThread.run");
    fg_thread_dump_push(&reader->dump, &thread->dumped, frame);
}

static bool read_thread_detail(struct reader *reader, struct fg_span text)
{
    struct fg_dumped_thread *thread = &reader->thread.dumped;
    if (fg_text_skip(&text, "java.lang.Thread.State:")) {
        thread->states = fg_dump_state(fg_span_word(&text));
    } else if (fg_span_starts_with(text, "Carrying virtual thread")) {
        thread->is_carrier = true;
        thread->states = FG_STATE_RUNNABLE;
    } else if (fg_span_starts_with(text, "Mounted virtual thread")) {
        fg_thread_dump_mount(&reader->dump, thread);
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
        reader->thread.dumped.is_truncated = true;
        if (!end_thread(reader))
            return false;
    }
    return fg_text_skip_line(&reader->dump.text, "not a line of a Java thread's stack");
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
    reader->dump.time = time;
    reader->dump.has_time = true;
    struct fg_span rest = fg_span_trim(fg_dump_without_prefix(
        fg_buffer_span(&reader->last_lines[1]), fg_buffer_span(&reader->prefix)));
    struct fg_span digits = fg_text_digits(&rest);
    if (digits.length > 0 && fg_span_is(rest, ":"))
        reader->dump.pid = fg_text_copy(&reader->dump.text, digits);
}

/* Thread.dump_to_file starts with the process id and the time, each on a line of its own. */
static bool is_file_preamble(const struct reader *reader, struct fg_span text, uint64_t *time)
{
    return fg_span_ends_with(text, "Z") && fg_is_decimal(fg_buffer_span(&reader->last_lines[1])) &&
           fg_parse_utc(text, time);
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
    if (name->count > 0 || fg_span_starts_with(text, "\"") || fg_dump_starts_numbered_name(text))
        fg_add_line(name, text);
}

/* In Thread.dump_to_file, the last line of a name does not show by itself that it is a header. The
 * result points into `joined`. */
static bool parse_header(const struct reader *reader, struct fg_span text, struct fg_buffer *joined,
                         struct fg_dump_header *header)
{
    if (fg_dump_parse_header(text, header))
        return true;
    if (!fg_dump_starts_numbered_name(fg_buffer_span(&reader->unclosed_name)))
        return false;
    fg_buffer_add(joined, fg_buffer_span(&reader->unclosed_name));
    fg_buffer_add(joined, text);
    return fg_dump_parse_header(fg_buffer_span(joined), header);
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
        reader->dump.pid = fg_text_copy(&reader->dump.text, fg_text_digits(&text));
        return true;
    }
    if (text.length == DATE_LENGTH && fg_parse_utc(text, &time)) {
        if (!end_dump(reader))
            return false;
        read_preamble(reader);
        return true;
    }
    if (is_file_preamble(reader, text, &time)) {
        if (!end_dump(reader))
            return false;
        reader->dump.pid = fg_text_copy(&reader->dump.text, fg_buffer_span(&reader->last_lines[1]));
        reader->dump.time = time;
        reader->dump.has_time = true;
        return true;
    }
    bool awaits_name = thread->is_mixed && reader->dump.text.frames.count == 0;
    if (thread->is_open && !thread->follows_blank && !awaits_name &&
        (reader->dump.text.frames.count > 0 || !fg_span_starts_with(text, "\"")))
        return read_stray_line(reader, text);
    gather_name(reader, text);
    return end_thread(reader);
}

/* Such a frame is a logged exception's, unless it is within a dump or, where nothing marks the ends
 * of a dump, below what starts like a header. */
static bool read_loose_frame(struct reader *reader)
{
    struct fg_span above = fg_buffer_span(&reader->last_lines[0]);
    enum fg_dump_source source = reader->thread.dumped.source;
    bool is_lost = reader->is_in_dump ||
                   (source == FG_DUMP_THREAD_INFO && fg_span_starts_with(above, "\"")) ||
                   (source == FG_DUMP_TO_FILE && fg_dump_starts_numbered_name(above));
    reader->unclosed_name.count = 0;
    return !is_lost || fg_text_skip_line(&reader->dump.text, "a frame of no thread");
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct thread *thread = &reader->thread;
    line = fg_plain_line(&reader->plain, line);
    struct fg_span text =
        fg_span_trim(fg_dump_without_prefix(line, fg_buffer_span(&reader->prefix)));
    if (text.length == 0) {
        thread->follows_blank = true;
        gather_name(reader, text);
        return true;
    }

    struct fg_frame_text frame;
    bool is_frame = parse_frame(text, thread->dumped.source, thread->is_mixed, &frame);
    if (thread->is_open && is_frame) {
        read_frame(reader, text, frame);
        return true;
    }
    if (thread->is_open && FG_STARTS_WITH_ANY(text, thread_details))
        return read_thread_detail(reader, text);
    /* ThreadInfo.toString() prints this in place of the frames after the eighth. */
    if (thread->is_open && thread->dumped.source == FG_DUMP_THREAD_INFO &&
        fg_span_starts_with(text, "...")) {
        thread->dumped.is_truncated = true;
        return true;
    }
    if (is_frame)
        return read_loose_frame(reader);
    if (fg_input_is_unterminated(reader->dump.text.input) &&
        !fg_span_starts_with(text, "JNI global ref"))
        return true;

    struct fg_dump_header header;
    struct fg_span prefix;
    FG_AUTO_BUFFER struct fg_buffer joined = {0};
    if (parse_header(reader, text, &joined, &header)) {
        prefix = prefix_of(line, &header);
        if (prefix.length > 0)
            fg_text_store(&reader->prefix, prefix);
        return begin_thread(reader, &header);
    }
    if (!fg_dump_is_banner(line, &prefix)) {
        remember_line(reader, line);
        return read_other_line(reader, text);
    }
    if (!end_dump(reader))
        return false;
    reader->is_in_dump = true;
    reader->unclosed_name.count = 0;
    fg_text_store(&reader->prefix, prefix);
    read_preamble(reader);
    return true;
}

static bool read_jstack(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.dump.text = {.sink = sink, .input = input, .error = error}};
    bool is_done = fg_thread_dump_begin(&reader.dump) &&
                   fg_text_read_lines(&reader.dump.text, read_line, &reader) && end_dump(&reader) &&
                   fg_thread_dump_end(&reader.dump);
    fg_buffer_deinit(&reader.plain);
    fg_buffer_deinit(&reader.prefix);
    fg_buffer_deinit(&reader.unclosed_name);
    fg_buffer_deinit(&reader.last_lines[0]);
    fg_buffer_deinit(&reader.last_lines[1]);
    fg_text_reader_deinit(&reader.dump.text);
    return is_done;
}

const struct fg_format fg_format_jstack = {
    .name = "jstack",
    .description = "Java thread dumps",
    .selectors = FG_SELECT_THREAD_STATE,
    .recognises = recognises,
    .read = read_jstack,
};
