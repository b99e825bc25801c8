/* A perf.data file, read through the whole loop. */
#include "record/loop.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_error error = {0};
    const struct fg_record_options options = {
        .input = io_of((struct fg_span){(const char *)data, size}).inputs[0]};
    struct fg_perf_data *file = fg_perf_data_open(options.input, NULL, &options.log, &error);
    bool is_read = false;
    if (file) {
        FG_AUTO_OUTPUT struct fg_output *output = open_sink();
        struct fg_loop *loop =
            fg_loop_create(&options, (struct fg_loop_inputs){.file = file}, output);
        is_read = fg_loop_run(loop, &error) == FG_LOOP_COMPLETE;
        fg_loop_destroy(loop);
    }
    fg_perf_data_close(file);
    require(is_read || error.message[0] != '\0', "a failure has a message");
    return 0;
}
