/* The output of elfutils' eu-stack. With -a, -m, -b and -s, a frame has all of these parts:
 *
 *     PID 4100 - process
 *     TID 4101:
 *     #1  0x00007f27ba889403 - 1 Kiln::stoke(int) - /srv/kiln
 *         [f87f3a7b85ecfce76226e7540bdc6dff59f799d7]@0x7f27ba7ff000+0x8a402
 *         /src/kiln.cc:102:14
 *
 * That a stack is cut goes to standard error, which may or may not be part of the text. */
#include "fg/reader/backtrace.h"
#include "fg/reader/name.h"

/* The default of -n, now and in older versions. */
#define DEPTH_LIMIT 256
#define OLD_DEPTH_LIMIT 2048

struct reader {
    struct fg_backtrace_reader dump;
    struct fg_backtrace_thread thread; /* its count is 0 if none is open */
    uint64_t next_number;
    bool is_truncated;
    bool follows_frame;
    bool has_modules;
};

static const char *const roots[] = {"_start", "__clone", "__clone3"};

static bool parse_header(struct fg_span text, struct fg_span *tid)
{
    *tid = text;
    return fg_text_unwrap(tid, "TID ", ":") && fg_span_is_digits(*tid);
}

static bool parse_process(struct fg_span text, struct fg_span *pid)
{
    if (!fg_text_skip(&text, "PID "))
        return false;
    *pid = fg_text_digits(&text);
    return fg_span_is(text, " - process") || fg_span_is(text, " - core");
}

static bool parse_frame(struct fg_span text, uint64_t *number, struct fg_frame_text *frame)
{
    *frame = (struct fg_frame_text){0};
    if (!fg_text_skip(&text, "#") || !fg_parse_decimal(fg_text_digits(&text), number))
        return false;
    struct fg_span word = fg_span_word(&text);
    if (!fg_backtrace_is_padded(word) || !fg_backtrace_parse_address(word, &frame->address))
        return false;
    if (fg_span_is(text, " - 1") || fg_span_starts_with(text, " - 1 "))
        fg_text_skip(&text, " - 1");
    fg_text_cut(&text, " - ", &frame->module);
    /* "[vdso: 4100]" would differ from one process to the next. */
    if (fg_span_starts_with(frame->module, "[vdso"))
        frame->module = fg_span_of("[vdso]");
    fg_text_strip(&frame->module, " (deleted)");
    frame->symbol = fg_without_type_and_version(fg_span_trim(text));
    return true;
}

static const char *find_header(struct fg_span line)
{
    struct fg_span id;
    const char *end = line.bytes + line.length;
    const char *found = fg_span_find(line, "TID ");
    if (found && parse_header(fg_span_between(found, end), &id))
        return found;
    found = fg_span_find(line, "PID ");
    return found && parse_process(fg_span_between(found, end), &id) ? found : NULL;
}

static bool is_proof(struct fg_span header, struct fg_span next)
{
    struct fg_span tid;
    uint64_t number;
    struct fg_frame_text frame;
    return parse_header(header, &tid) && parse_frame(next, &number, &frame) && number == 0;
}

static const struct fg_backtrace_syntax syntax = {.find_header = find_header, .is_proof = is_proof};

static bool recognises(struct fg_head head)
{
    return fg_backtrace_recognises(head, &syntax);
}

static bool end_thread(void *state)
{
    struct reader *reader = state;
    struct fg_backtrace_reader *dump = &reader->dump;
    if (reader->thread.count == 0)
        return true;
    /* eu-stack also reports the limit for a stack that just fits. */
    struct fg_span last =
        dump->frames.count > 0 ? FG_ARRAY_LAST(&dump->frames).symbol : fg_span_of("");
    bool is_at_limit = reader->next_number == DEPTH_LIMIT || reader->next_number == OLD_DEPTH_LIMIT;
    if ((reader->is_truncated && !FG_IS_ANY(last, roots)) || !fg_backtrace_is_whole(dump) ||
        (is_at_limit && last.length == 0))
        fg_backtrace_push_gap(dump);
    bool is_added = fg_backtrace_add(dump, &reader->thread);
    reader->thread.count = 0;
    reader->next_number = 0;
    reader->is_truncated = false;
    return is_added;
}

/* With -i, a function that is inlined has the address of its host, as has one that calls itself.
 * Only the names can tell these apart. */
static void read_frame(struct reader *reader, uint64_t number, struct fg_frame_text frame)
{
    struct fg_backtrace_reader *dump = &reader->dump;
    if (number > reader->next_number)
        fg_backtrace_push_gap(dump);
    if (dump->frames.count > 0) {
        struct fg_frame_text *callee = &FG_ARRAY_LAST(&dump->frames);
        callee->is_inlined = fg_span_equals(callee->address, frame.address) &&
                             !fg_span_equals(callee->symbol, frame.symbol);
    }
    fg_backtrace_push(dump, frame);
    reader->has_modules |= frame.module.length > 0;
    reader->next_number = number + 1;
    reader->follows_frame = true;
}

/* "kiln.cc:102:14" or "kiln.cc:102" */
static void read_source(struct reader *reader, struct fg_span text)
{
    struct fg_span file = text;
    if (fg_text_cut_number(&file, ":", "").length == 0)
        return;
    struct fg_span without_column = file;
    if (fg_text_cut_number(&file, ":", "").length > 0)
        text = without_column;
    FG_ARRAY_LAST(&reader->dump.frames).source =
        fg_text_copy(&reader->dump.text, fg_span_base_name(text));
}

/* "eu-stack: tid 4101: shown max number of frames (256, use -n 0 for unlimited)", or
 * "eu-stack: dwfl_thread_getframes tid 4101 at 0x401000 in kiln: No DWARF information found" */
static bool reports_cut(const struct reader *reader, struct fg_span line)
{
    struct fg_span rest;
    return (fg_text_cut(&line, "stack: tid ", &rest) ||
            fg_text_cut(&line, "stack: dwfl_thread_getframes tid ", &rest)) &&
           fg_span_equals(fg_text_digits(&rest), reader->thread.text.tid);
}

/* For a last line that has no line end. A frame with no name is named after its library. */
static bool may_be_cut(struct fg_frame_text frame)
{
    if (frame.symbol.length > 0)
        return !FG_IS_ANY(frame.symbol, roots);
    return frame.module.length == 0 || fg_text_cut_number(&frame.module, ".so.", "").length == 0;
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_text_reader *text = &reader->dump.text;
    struct fg_span trimmed = fg_span_trim(line);
    struct fg_span id;
    if (parse_process(trimmed, &id)) {
        bool is_ended = end_thread(reader);
        reader->thread.text.pid = fg_text_copy(text, id);
        return is_ended;
    }
    if (parse_header(trimmed, &id)) {
        bool is_ended = end_thread(reader);
        reader->thread.text.tid = fg_text_copy(text, id);
        reader->thread.count = 1;
        reader->follows_frame = false;
        return is_ended;
    }
    if (reader->thread.count == 0 || trimmed.length == 0)
        return true;

    uint64_t number;
    struct fg_frame_text frame;
    bool is_frame = parse_frame(trimmed, &number, &frame);
    bool seems_frame = fg_backtrace_seems_frame(trimmed);
    if (seems_frame && fg_input_is_unterminated(text->input) && may_be_cut(frame)) {
        text->is_partial = reader->is_truncated = true;
    } else if (is_frame && number < reader->next_number) {
        return end_thread(reader) && fg_text_skip_line(text, "a frame of no thread");
    } else if (is_frame) {
        read_frame(reader, number, frame);
    } else if (seems_frame) {
        reader->follows_frame = false;
        return fg_text_skip_line(text, "not a frame of eu-stack");
    } else if (reader->follows_frame && fg_text_indent(line) > 0) {
        read_source(reader, trimmed);
    } else {
        reader->follows_frame = false;
        reader->is_truncated |= reports_cut(reader, line);
    }
    return true;
}

static bool read_eu_stack(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {
        .dump = {.text = {.sink = sink, .input = input, .error = error}, .syntax = &syntax}};
    bool is_done = fg_backtrace_read(&reader.dump, read_line, end_thread, &reader);
    if (!reader.has_modules)
        sink->why_no_module = "eu-stack prints the module of each frame only with -m";
    return is_done;
}

const struct fg_format fg_format_eu_stack = {
    .name = "eu-stack",
    .description = "backtraces of eu-stack",
    .recognises = recognises,
    .read = read_eu_stack,
};
