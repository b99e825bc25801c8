/* Binary JFR. A byte of options comes first. A plain file is read in two passes and any other input
 * in one, so the recording is also read through gzip, and both must give the same total. */
#include <zlib.h>

#include "fg/fold/fold.h"
#include "support/fuzz.h"

/* Zero if it is refused. */
static fg_weight fold(struct fg_span content, const struct fg_fold_options *options)
{
    struct fg_io_options io = io_of(content);
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile = fg_fold(&io, options, &error);
    require(profile || error.message[0] != '\0', "a failure has a message");
    if (!profile)
        return 0;
    FG_AUTO_OUTPUT struct fg_output *output = open_sink();
    fg_folded_write(profile, false, output);
    return fg_profile_total(profile, FG_AFTER);
}

static void add_gzip(struct fg_buffer *packed, struct fg_span content)
{
    z_stream stream = {.next_in = (Bytef *)(uintptr_t)content.bytes,
                       .avail_in = (uInt)content.length};
    require(deflateInit2(&stream, Z_NO_COMPRESSION, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) ==
                Z_OK,
            "zlib starts");
    FG_ARRAY_RESERVE(packed, deflateBound(&stream, content.length));
    stream.next_out = (Bytef *)packed->items;
    stream.avail_out = (uInt)packed->capacity;
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END, "zlib finishes");
    packed->count = stream.total_out;
    deflateEnd(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const types[] = {NULL, "wall", "alloc", "park"};
    struct fg_span rest = {(const char *)data, size};
    uint8_t choices = take_byte(&rest);
    if (!fg_span_starts_with(rest, "FLR"))
        return 0;
    struct fg_fold_options options = {
        .input_format = "jfr",
        .read.sample_type = types[choices & 3],
        .read.shows_tid = choices & 4,
        .read.shows_source = choices & 8,
        .is_chart = choices & 16,
        .read.weighing = choices & 32 ? FG_WEIGH_SAMPLES : FG_WEIGH_PERIOD,
        .from = {.is_set = choices & 64, .nanoseconds = 1000},
    };
    FG_AUTO_BUFFER struct fg_buffer packed = {0};
    add_gzip(&packed, rest);
    require(fold(rest, &options) == fold(fg_buffer_span(&packed), &options),
            "one pass gives what two do");
    return 0;
}
