/* The pstack of Debian and Ubuntu, which is not a script around gdb. It follows frame pointers, and
 * prints the words above each as if they were arguments:
 *
 *     4100: ./kiln --hot
 *     (No symbols found in /lib/libc.so.6)
 *     0x08048436: stoke + 0x12 (1, bffff9a4, 0) + 20
 *     0x08048460: main + 0x1a (1, bffff9a4)
 *
 * With LinuxThreads, "----- Thread 4101 -----" stands above each thread. */
#include "fg/reader/backtrace.h"

struct reader {
    struct fg_backtrace_reader dump;
    struct fg_backtrace_thread thread;
};

static bool parse_process(struct fg_span text, struct fg_span *pid)
{
    *pid = fg_text_digits(&text);
    return pid->length > 0 && fg_span_starts_with(text, ": ");
}

static bool parse_thread(struct fg_span text, struct fg_span *tid)
{
    *tid = text;
    return fg_text_unwrap(tid, "----- Thread ", " -----") && fg_span_is_digits(*tid);
}

static bool parse_frame(struct fg_span text, struct fg_frame_text *frame)
{
    struct fg_span hex = fg_span_word(&text);
    if (!fg_text_strip(&hex, ":") || !fg_backtrace_parse_address(hex, &hex))
        return false;
    struct fg_span name = fg_span_word(&text);
    /* No line end follows the frame at which it fails. */
    if (fg_span_starts_with(name, "????")) {
        *frame = (struct fg_frame_text){.address = hex};
        return true;
    }
    *frame = (struct fg_frame_text){.symbol = name, .address = hex};
    return name.length > 0 && (text.length == 0 || fg_span_starts_with(text, " + 0x") ||
                               fg_span_starts_with(text, " ("));
}

static const char *find_header(struct fg_span line)
{
    struct fg_span pid;
    return parse_process(line, &pid) ? line.bytes : NULL;
}

static bool is_proof(struct fg_span header, struct fg_span next)
{
    (void)header;
    struct fg_span tid;
    struct fg_frame_text frame;
    return fg_span_starts_with(next, "(No symbols found") || parse_thread(next, &tid) ||
           parse_frame(next, &frame);
}

static const struct fg_backtrace_syntax syntax = {.find_header = find_header, .is_proof = is_proof};

static bool recognises(struct fg_head head)
{
    return fg_backtrace_recognises(head, &syntax);
}

/* Most code has no frame pointers, so a last frame with no name is where pstack lost its way. */
static bool end_thread(void *state)
{
    struct reader *reader = state;
    struct fg_backtrace_reader *dump = &reader->dump;
    if (dump->frames.count == 0)
        return true;
    size_t depth = dump->frames.count;
    while (dump->frames.count > 0 && FG_ARRAY_LAST(&dump->frames).symbol.length == 0)
        dump->frames.count--;
    bool is_whole = fg_backtrace_is_whole(dump);
    dump->frames.count = depth;
    if (!is_whole)
        fg_backtrace_push_gap(dump);
    return fg_backtrace_add(dump, &reader->thread);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_thread_text *thread = &reader->thread.text;
    struct fg_span id;
    struct fg_frame_text frame;
    bool is_process = parse_process(line, &id);
    if (is_process || parse_thread(line, &id)) {
        if (!end_thread(reader))
            return false;
        thread->tid = fg_text_copy(&reader->dump.text, id);
        thread->pid = is_process ? thread->tid : thread->pid;
    } else if (thread->tid.length > 0 && parse_frame(line, &frame)) {
        fg_backtrace_push(&reader->dump, frame);
    } else if (reader->dump.frames.count > 0 && fg_span_starts_with(line, "0x")) {
        fg_backtrace_push_gap(&reader->dump);
        return fg_text_skip_line(&reader->dump.text, "not a frame of pstack");
    }
    return true;
}

static bool read_pstack(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {
        .dump = {.text = {.sink = sink, .input = input, .error = error}, .syntax = &syntax},
        .thread.count = 1};
    sink->why_no_module =
        "this pstack prints no modules; eu-stack -m does, and needs no frame pointers";
    return fg_backtrace_read(&reader.dump, read_line, end_thread, &reader);
}

const struct fg_format fg_format_pstack = {
    .name = "pstack",
    .description = "backtraces of Debian's pstack",
    .recognises = recognises,
    .read = read_pstack,
};
