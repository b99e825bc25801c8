/* A replay file, replayed through the whole loop: any events, with any answers from the target. */
#include "record/loop.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_error error = {0};
    const char *path = io_of((struct fg_span){(const char *)data, size}).inputs[0];
    struct fg_replay_file *replay = fg_replay_file_open(path, &error);
    bool is_replayed = false;
    if (replay) {
        const struct fg_record_options options = {0};
        FG_AUTO_OUTPUT struct fg_output *output = open_sink();
        struct fg_loop *loop =
            fg_loop_create(&options, (struct fg_loop_inputs){.replay = replay}, output);
        is_replayed = fg_loop_run(loop, &error) == FG_LOOP_COMPLETE;
        fg_loop_destroy(loop);
    }
    fg_replay_file_destroy(replay);
    require(is_replayed || error.message[0] != '\0', "a failure has a message");
    return 0;
}
