/* Every reader. A byte forces a format, or leaves it to be detected; a byte of options follows. */
#include "fg/fold/fold.h"
#include "fg/format/table.h"
#include "support/fuzz.h"

/* The name on line `number` of the list of formats, from 1; or NULL. */
static char *format_name(unsigned number)
{
    struct fg_buffer list = {0};
    fg_list_formats(&list);
    struct fg_span rest = fg_buffer_span(&list);
    struct fg_span line = fg_span_of("");
    for (; number > 0; number--)
        line = fg_span_split(&rest, '\n');
    struct fg_span word = fg_span_word(&line);
    char *name = word.length > 0 ? fg_format("%.*s", (int)word.length, word.bytes) : NULL;
    fg_buffer_deinit(&list);
    return name;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span rest = {(const char *)data, size};
    FG_AUTO_FREE char *format = format_name(take_byte(&rest) % 32);
    uint8_t choices = take_byte(&rest);
    struct fg_fold_options options = {
        .input_format = format,
        .read.shows_tid = choices & 1,
        .read.shows_addresses = choices & 2,
        .read.shows_source = choices & 4,
        .read.marks_all = choices & 8,
        .read.shows_modules = choices & 128,
        .is_chart = choices & 16,
        .read.weighing = choices & 32 ? FG_WEIGH_SAMPLES : FG_WEIGH_PERIOD,
        .from = {.is_set = choices & 64, .nanoseconds = 1000},
    };
    struct fg_io_options io = io_of(rest);
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile = fg_fold(&io, &options, &error);
    require(profile || error.message[0] != '\0', "a failure has a message");
    if (profile) {
        FG_AUTO_OUTPUT struct fg_output *output = open_sink();
        fg_folded_write(profile, false, output);
    }
    return 0;
}
