/* Recordings of Java Flight Recorder and of async-profiler: the binary file, or the text that
 * `jfr print` makes of it. */
#include "chunk.h"

static bool recognises(struct fg_head head)
{
    return fg_jfr_starts_chunk(head.bytes) || fg_jfr_is_text(head);
}

static bool read_jfr(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct fg_span start;
    if (!fg_input_peek(input, FG_JFR_MAGIC_SIZE, &start, error))
        return false;
    struct fg_jfr_recording recording = {.text = {.sink = sink, .input = input, .error = error},
                                         .is_binary = fg_jfr_starts_chunk(start)};
    bool is_done = (recording.is_binary ? fg_jfr_read_binary : fg_jfr_read_text)(&recording) &&
                   fg_jfr_fold(&recording);
    fg_jfr_recording_deinit(&recording);
    return is_done;
}

const struct fg_format fg_format_jfr = {
    .name = "jfr",
    .description = "a JFR recording, or the text of jfr print",
    .selectors = FG_SELECT_SAMPLE_TYPE,
    .recognises = recognises,
    .read = read_jfr,
};
