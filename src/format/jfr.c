/* Java Flight Recorder. The recording is binary, and is read as the JDK's own tool prints it:
 *
 *     jdk.ExecutionSample {
 *       sampledThread = "main" (javaThreadId = 1)
 *       stackTrace = [
 *         Kiln.fire(int) line: 12
 *         ...
 *       ]
 *     }
 */
#include "text/reader.h"

#define COMMAND "jfr print --events jdk.ExecutionSample --stack-depth 2048 FILE | fg-fold"

struct reader {
    struct fg_text_reader text;
    bool is_in_sample;
    bool is_in_stack;
    struct fg_buffer name;
    struct fg_buffer tid;
};

static bool is_recording(struct fg_span bytes)
{
    static const char magic[] = "FLR";
    return bytes.length >= sizeof(magic) && memcmp(bytes.bytes, magic, sizeof(magic)) == 0;
}

static bool opens_sample(struct fg_span line)
{
    return fg_span_is(fg_span_trim(line), "jdk.ExecutionSample {");
}

static bool recognises(struct fg_head head)
{
    return is_recording(head.bytes) || fg_head_has_line(head, opens_sample);
}

/* What follows the opening quote of: "main" (javaThreadId = 1) */
static void take_thread(struct reader *reader, struct fg_span name)
{
    struct fg_span id;
    if (fg_text_cut(&name, "\" (javaThreadId = ", &id) && fg_text_cut(&id, ")", NULL)) {
        fg_text_cut(&id, ",", NULL);
        fg_buffer_add(&reader->tid, id);
    }
    fg_buffer_add(&reader->name, name);
}

static void take_frame(struct reader *reader, struct fg_span text)
{
    struct fg_frame_text frame = {.symbol = text, .code = FG_CODE_JIT};
    struct fg_span number;
    if (fg_text_cut(&frame.symbol, " line: ", &number) && reader->text.sink->options->shows_source)
        frame.source = number;
    fg_text_cut(&frame.symbol, "(", NULL);
    if (fg_span_is(text, "..."))
        fg_text_push_truncated(&reader->text);
    else if (text.length > 0)
        fg_text_push(&reader->text, &frame);
}

static bool end_sample(struct reader *reader)
{
    struct fg_thread_text thread = {.name = fg_buffer_span(&reader->name),
                                    .tid = fg_buffer_span(&reader->tid)};
    reader->is_in_sample = false;
    return fg_text_add(&reader->text, &thread,
                       (struct fg_sink_sample){.weight = FG_WEIGHT_ONE, .observations = 1});
}

static bool take_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_span text = fg_span_trim(line);
    if (opens_sample(line)) {
        reader->text.is_cut |= reader->is_in_sample;
        reader->is_in_sample = true;
        reader->is_in_stack = false;
        reader->text.frames.count = 0;
        reader->name.count = 0;
        reader->tid.count = 0;
    } else if (!reader->is_in_sample) {
        return true;
    } else if (fg_span_is(text, "}")) {
        return end_sample(reader);
    } else if (fg_span_is(text, "stackTrace = [") || fg_span_is(text, "]")) {
        reader->is_in_stack = text.length > 1;
    } else if (reader->is_in_stack) {
        take_frame(reader, text);
    } else if (fg_text_skip(&text, "sampledThread = \"")) {
        take_thread(reader, text);
    }
    return true;
}

static bool read_jfr(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct fg_span start;
    if (!fg_input_peek(input, sizeof("FLR"), &start, error))
        return false;
    if (is_recording(start))
        return fg_fail(error, "%s: this is a binary JFR recording; turn it into text first: %s",
                       fg_input_name(input), COMMAND);

    struct reader reader = {.text = {.sink = sink, .input = input, .error = error}};
    fg_text_set_measure(&reader.text, "cpu", "jdk.ExecutionSample", "samples");
    bool is_done = fg_text_read_lines(&reader.text, take_line, &reader);
    reader.text.is_cut |= reader.is_in_sample;
    is_done = is_done && fg_text_end_part(&reader.text);
    fg_buffer_deinit(&reader.name);
    fg_buffer_deinit(&reader.tid);
    fg_text_reader_deinit(&reader.text);
    return is_done;
}

const struct fg_format fg_format_jfr = {
    .name = "jfr",
    .description = "the text of jfr print",
    .recognises = recognises,
    .read = read_jfr,
};
