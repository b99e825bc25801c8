/* The output of py-spy dump, as text:
 *
 *     Process 4100: python3 kiln.py
 *     Python v3.13.1 (/usr/bin/python3.13)
 *
 *     Thread 4101 (idle): "Thread-1 (fire)"
 *         clock_nanosleep (libc.so.6)
 *         fire (kiln.py:5)
 *             Locals:
 *                 fuel: "oak"
 *
 * or with --json, as an array of threads for each dump. */
#include <strings.h>

#include "../json/detect.h"
#include "fg/profile/script_name.h"
#include "fg/reader/backtrace.h"
#include "fg/reader/json.h"

/* Variables are indented further, each on one line. */
#define FRAME_INDENT 4

/* A dump in JSON is parsed once all its lines are there, since another may follow it. */
#define DOCUMENT_LIMIT ((size_t)128 << 20)

enum activity {
    ACTIVITY_UNKNOWN, /* in a core file */
    ACTIVE,
    IDLE,
};

struct thread {
    bool is_open;
    enum activity activity;
    bool owns_gil;
    struct fg_thread_text text;
};

struct reader {
    struct fg_backtrace_reader dump;
    struct thread thread;
    struct fg_span pid;
    bool is_in_command; /* which runs over several lines for python -c */

    struct fg_buffer document;
    size_t whole_threads; /* the bytes of `document` up to the end of its last whole thread */
};

static bool is_version(struct fg_span line)
{
    return fg_text_skip(&line, "Python v") && fg_text_digits(&line).length > 0 &&
           fg_text_skip(&line, ".") && fg_span_count_digits(line) > 0;
}

static bool parse_process(struct fg_span text, struct fg_span *pid)
{
    if (!fg_text_skip(&text, "Process "))
        return false;
    *pid = fg_text_digits(&text);
    return pid->length > 0 && fg_span_starts_with(text, ":");
}

/* The id is in hexadecimal if it is Python's and not the system's. */
static bool parse_header(struct fg_span text, struct thread *thread)
{
    *thread = (struct thread){.is_open = true};
    if (!fg_text_skip(&text, "Thread ") || fg_span_count_digits(text) == 0)
        return false;
    thread->text.tid = fg_span_take(text, fg_span_identifier_length(text, ""));
    text = fg_span_drop(text, thread->text.tid.length);
    thread->owns_gil = fg_span_starts_with(text, " (active+gil)") || fg_text_skip(&text, " (gil)");
    if (fg_text_skip(&text, " (active+gil)") || fg_text_skip(&text, " (active)"))
        thread->activity = ACTIVE;
    else if (fg_text_skip(&text, " (idle)"))
        thread->activity = IDLE;
    if (!fg_text_skip(&text, ": \""))
        return text.length == 0;
    fg_text_strip(&text, "\"");
    thread->text.name = text;
    return true;
}

/* "name (file:line)" or "name (file)". A C++ name and a path may both hold parentheses. */
static bool split_frame(struct fg_span text, struct fg_span *name, struct fg_span *place)
{
    if (!fg_text_strip(&text, ")"))
        return false;
    size_t depth = 1;
    for (size_t at = text.length; at-- > 2;) {
        depth += text.bytes[at] == ')';
        if (text.bytes[at] == '(' && --depth == 0) {
            *name = fg_span_take(text, at - 1);
            *place = fg_span_drop(text, at + 1);
            return text.bytes[at - 1] == ' ' &&
                   (!fg_span_find(*name, "(") || fg_span_find(*name, ")"));
        }
    }
    return false;
}

static const char *find_header(struct fg_span line)
{
    const char *end = line.bytes + line.length;
    struct fg_span outside = line;
    fg_text_cut(&outside, "\"", NULL);
    struct thread thread;
    const char *found = fg_span_find(outside, "Thread ");
    if (found && parse_header(fg_span_between(found, end), &thread))
        return found;
    struct fg_span pid;
    found = fg_span_find(outside, "Process ");
    if (found && !fg_span_ends_with(fg_span_between(line.bytes, found), "Parent ") &&
        parse_process(fg_span_between(found, end), &pid))
        return found;
    return is_version(line) ? line.bytes : NULL;
}

static bool is_proof(struct fg_span header, struct fg_span next)
{
    struct thread thread;
    struct fg_span name;
    struct fg_span place;
    if (parse_header(header, &thread))
        return thread.activity != ACTIVITY_UNKNOWN && fg_text_indent(next) == FRAME_INDENT &&
               split_frame(next, &name, &place);
    return is_version(header) ? parse_header(next, &thread) : is_version(next);
}

static const char *const states[] = {"active", "gil", "idle", NULL};

static const struct fg_backtrace_syntax syntax = {
    .find_header = find_header, .is_proof = is_proof, .states = states};

static bool recognises(struct fg_head head)
{
    if (!head.is_all)
        return false;
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    return fg_json_keys_match(&keys, "[].", "thread_id owns_gil frames") ||
           fg_backtrace_recognises(head, &syntax);
}

/* Python numbers its threads: "Thread-7 (fire)", "ThreadPoolExecutor-0_3". */
static struct fg_span pool_name(struct fg_buffer *text, struct fg_span name)
{
    struct fg_span pool = name;
    struct fg_span target = fg_span_of("");
    bool has_target = fg_span_ends_with(name, ")") && fg_text_cut(&pool, " (", &target);
    if (fg_text_cut_number(&pool, "-", "").length == 0)
        fg_text_cut_number(&pool, "_", "");
    fg_buffer_add(text, pool);
    fg_buffer_add_text(text, has_target ? " (" : "");
    fg_buffer_add(text, target);
    return pool.length > 0 ? fg_buffer_span(text) : name;
}

static bool end_thread(struct reader *reader)
{
    struct thread *thread = &reader->thread;
    struct fg_text_reader *text = &reader->dump.text;
    const struct fg_read_options *options = text->sink->options;
    if (!thread->is_open)
        return true;
    thread->is_open = false;
    if (thread->activity == ACTIVITY_UNKNOWN && options->thread_states &&
        strcasecmp(options->thread_states, "gil") != 0)
        return fg_fail(text->error,
                       "%s: the dump of a core file does not say which threads are active; "
                       "--thread-state can only be gil",
                       text->sink->origin);

    FG_AUTO_BUFFER struct fg_buffer pool = {0};
    struct fg_backtrace_thread added = {.text = thread->text, .count = 1};
    if (!options->shows_tid && added.text.name.length > 0)
        added.text.name = pool_name(&pool, added.text.name);
    if (thread->activity != ACTIVITY_UNKNOWN)
        added.states[0] = fg_span_of(thread->activity == IDLE ? "idle" : "active");
    if (thread->activity == IDLE)
        fg_backtrace_push_leaf(&reader->dump, fg_span_of("[blocked]"));
    else if (thread->owns_gil)
        added.states[1] = fg_span_of("gil");
    return fg_backtrace_add(&reader->dump, &added);
}

struct frame {
    struct fg_span name;
    struct fg_span file; /* or the module, for a native frame that has no line */
    struct fg_span line;
    struct fg_span module;
    bool is_native;
};

static void push_frame(struct reader *reader, struct frame frame)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    FG_AUTO_BUFFER struct fg_buffer source = {0};
    if (frame.line.length > 0)
        fg_buffer_printf(&source, "%.*s:%.*s", FG_SPAN_ARGUMENTS(frame.file),
                         FG_SPAN_ARGUMENTS(frame.line));
    struct fg_frame_text text = {.source = fg_buffer_span(&source), .module = frame.module};
    if (!frame.is_native) {
        fg_buffer_printf(&name, "%s%.*s:%.*s", fg_script_prefix(FG_SCRIPT_PYTHON),
                         FG_SPAN_ARGUMENTS(frame.name), FG_SPAN_ARGUMENTS(frame.file));
        text.symbol = fg_buffer_span(&name);
        text.is_final = true;
    } else if (fg_text_skip(&frame.name, "0x")) {
        text.address = frame.name;
    } else {
        text.symbol = frame.name;
    }
    fg_backtrace_push(&reader->dump, text);
}

/* The text does not say which frames --native added. A script may have any name, so a frame that
 * has a line is Python's unless it shows another language. */
static bool is_native(const struct frame *frame)
{
    static const char *const sources[] = {
        ".c",   ".h",   ".cc",  ".cpp", ".cxx", ".hh",  ".hpp", ".hxx", ".tcc", ".inc",
        ".inl", ".ipp", ".src", ".s",   ".S",   ".rs",  ".go",  ".zig", ".cu",  ".m",
        ".mm",  ".f",   ".F",   ".f90", ".F90", ".pyx", ".pxd", ".pxi",
    };
    if (frame->line.length == 0)
        return !fg_span_ends_with(frame->file, ".py") && !fg_span_starts_with(frame->file, "<") &&
               !fg_span_is(frame->name, "<module>");
    return FG_ENDS_WITH_ANY(frame->file, sources) || fg_span_find(frame->name, "::");
}

static bool read_text_frame(struct reader *reader, struct fg_span text)
{
    struct frame frame = {0};
    if (!split_frame(text, &frame.name, &frame.file)) {
        fg_backtrace_push_gap(&reader->dump);
        return fg_text_skip_line(&reader->dump.text, "not a frame of py-spy");
    }
    frame.line = fg_text_cut_number(&frame.file, ":", "");
    frame.is_native = is_native(&frame);
    if (frame.is_native && frame.line.length == 0 && !fg_span_is(frame.file, "?"))
        frame.module = frame.file;
    push_frame(reader, frame);
    return true;
}

static void read_json_frame(struct reader *reader, struct fg_json *json)
{
    struct frame frame = {.name = fg_span_of(""), .file = fg_span_of("")};
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "name"))
            frame.name = fg_json_intern(json);
        else if (fg_json_key_is(json, "filename"))
            frame.file = fg_json_intern(json);
        else if (fg_json_key_is(json, "module"))
            frame.module = fg_json_intern(json);
        else if (fg_json_key_is(json, "line") && fg_json_integer(json) > 0)
            frame.line = fg_json_intern(json);
    }
    frame.is_native = frame.module.length > 0 || fg_span_is(frame.file, "?");
    push_frame(reader, frame);
}

static void read_json_thread(struct reader *reader, struct fg_json *json)
{
    struct thread *thread = &reader->thread;
    *thread = (struct thread){.is_open = true};
    bool is_active = false;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "pid") && fg_json_integer(json) > 0)
            thread->text.pid = fg_json_intern(json);
        else if (fg_json_key_is(json, "os_thread_id") ||
                 (fg_json_key_is(json, "thread_id") && thread->text.tid.length == 0))
            thread->text.tid = fg_json_intern(json);
        else if (fg_json_key_is(json, "thread_name"))
            thread->text.name = fg_json_intern(json);
        else if (fg_json_key_is(json, "active"))
            is_active = json->value.type == FG_JSON_TRUE;
        else if (fg_json_key_is(json, "owns_gil"))
            thread->owns_gil = json->value.type == FG_JSON_TRUE;
        else if (fg_json_key_is(json, "frames"))
            for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
                read_json_frame(reader, json);
    }
    /* In a core file, every thread is called active and has no process id. */
    if (!is_active || thread->text.pid.length > 0)
        thread->activity = is_active ? ACTIVE : IDLE;
}

static bool read_document(struct reader *reader)
{
    struct fg_text_reader *text = &reader->dump.text;
    struct fg_error error = {0};
    struct fg_log strict = {.is_strict = true};
    FG_AUTO_JSON struct fg_json json;
    fg_json_open_text(&json, fg_buffer_span(&reader->document), &strict, &error);
    for (unsigned array = fg_json_array(&json); fg_json_next(&json, array);) {
        read_json_thread(reader, &json);
        if (!end_thread(reader))
            return false;
    }
    bool is_read = fg_json_finish(&json, false);
    reader->document.count = reader->whole_threads = 0;
    return is_read ||
           fg_fail(text->error, "%s:%llu: the dump that ends here is not valid JSON",
                   text->sink->origin, (unsigned long long)fg_input_line_number(text->input));
}

/* Of a dump that stops short, the whole threads are kept. */
static bool end_cut_document(struct reader *reader)
{
    if (reader->document.count == 0)
        return true;
    reader->dump.text.is_partial = true;
    reader->document.count = reader->whole_threads;
    if (reader->whole_threads == 0)
        return true;
    fg_buffer_add_byte(&reader->document, ']');
    return read_document(reader);
}

static bool starts_document(struct fg_span line)
{
    return fg_span_is(line, "[") || fg_span_starts_with(line, "[{\"");
}

/* py-spy indents by two columns for each level. A tool such as jq may put a dump on one line. */
static bool read_json_line(struct reader *reader, struct fg_span line)
{
    struct fg_text_reader *text = &reader->dump.text;
    if (starts_document(line) && !(end_thread(reader) && end_cut_document(reader)))
        return false;
    if (reader->document.count + line.length >= DOCUMENT_LIMIT)
        return fg_fail(text->error, "%s:%llu: a dump passes the limit of 128 MiB",
                       text->sink->origin, (unsigned long long)fg_input_line_number(text->input));
    if (fg_span_is(line, "  }") || fg_span_is(line, "  },"))
        reader->whole_threads = reader->document.count + strlen("  }");
    fg_add_line(&reader->document, line);
    return fg_text_indent(line) > 0 || !fg_span_ends_with(line, "]") || read_document(reader);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_text_reader *text = &reader->dump.text;
    struct fg_span pid;
    if (reader->is_in_command && !is_version(line) && !parse_process(line, &pid))
        return true;
    reader->is_in_command = false;
    if (reader->document.count > 0 || starts_document(line))
        return read_json_line(reader, line);

    if (parse_process(line, &pid)) {
        reader->pid = fg_text_copy(text, pid);
        reader->is_in_command = true;
        return end_thread(reader);
    }
    struct thread thread;
    if (!parse_header(line, &thread))
        return !reader->thread.is_open || fg_text_indent(line) != FRAME_INDENT ||
               read_text_frame(reader, fg_span_trim(line));
    if (!end_thread(reader))
        return false;
    if (fg_input_is_unterminated(text->input)) {
        text->is_partial = true;
        return true;
    }
    thread.text.pid = reader->pid;
    thread.text.tid = fg_text_copy(text, thread.text.tid);
    if (thread.text.name.length > 0)
        thread.text.name = fg_text_copy(text, thread.text.name);
    reader->thread = thread;
    return true;
}

/* Nothing marks the end of a dump. Only an outermost frame shows that the last stack is whole. */
static bool finish(void *state)
{
    static const char *const roots[] = {
        "py::<module>:", "py::_bootstrap:", "py::__bootstrap:", "py::_run_module_as_main:"};
    struct reader *reader = state;
    struct fg_backtrace_reader *dump = &reader->dump;
    if (reader->thread.is_open && dump->frames.count == 0)
        fg_backtrace_push_gap(dump);
    if (reader->thread.is_open &&
        (dump->text.may_be_truncated || fg_input_is_cut(dump->text.input))) {
        bool has_root = dump->frames.count > 0 &&
                        (FG_STARTS_WITH_ANY(FG_ARRAY_LAST(&dump->frames).symbol, roots) ||
                         fg_backtrace_is_whole(dump));
        dump->text.is_partial |= !has_root;
        if (!has_root)
            fg_backtrace_push_gap(dump);
    }
    return end_thread(reader) && end_cut_document(reader);
}

static bool read_py_spy(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {
        .dump = {.text = {.sink = sink, .input = input, .error = error}, .syntax = &syntax}};
    bool is_done = fg_backtrace_read(&reader.dump, read_line, finish, &reader);
    fg_buffer_deinit(&reader.document);
    return is_done;
}

const struct fg_format fg_format_py_spy = {
    .name = "py-spy",
    .description = "the text and JSON of py-spy dump",
    .selectors = FG_SELECT_THREAD_STATE,
    .recognises = recognises,
    .read = read_py_spy,
};
