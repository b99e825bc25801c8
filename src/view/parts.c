/* The reading thread hands over whole profiles, and shares nothing else with the rest. */
#include "parts.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "fg/analyze/window_store.h"
#include "fg/base/descriptor.h"

#define UNTAKEN_LIMIT ((size_t)16 << 20)

static bool load_stream(struct fg_view_options *options, fg_part_taker *take, void *context,
                        struct fg_error *error)
{
    struct fg_log *log = &options->io.log;
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(options->io.inputs[0], log, error);
    for (bool is_first = true; input; is_first = false) {
        FG_AUTO_PROFILE struct fg_profile *profile = fg_profile_create();
        if (options->folded.keeps_time_order)
            fg_profile_keep_time_order(profile);
        enum fg_read status =
            fg_folded_read_window(profile, input, &options->folded, log, is_first, error);
        if (status != FG_READ_MORE)
            return status == FG_READ_END;
        if (fg_profile_is_differential(profile))
            return fg_fail(error, "%s: a differential has no windows; leave out --live",
                           fg_input_name(input));
        struct fg_folded_part part = {profile, .is_live = true};
        profile = NULL;
        if (!take(context, part, error))
            return false;
    }
    return false;
}

bool fg_view_load_parts(struct fg_view_options *options, fg_part_taker *take, void *context,
                        struct fg_error *error)
{
    if (options->is_live)
        return load_stream(options, take, context, error);
    if (!options->folded.keeps_time_order)
        return fg_folded_load_parts(&options->io, &options->folded, take, context, error);
    struct fg_profile *chart = fg_folded_load(&options->io, &options->folded, error);
    return chart && take(context, (struct fg_folded_part){chart, .is_alone = true}, error);
}

struct fg_part_reader {
    pthread_t thread;
    struct fg_view_options options;
    char *messages; /* of the log's stream */
    size_t messages_length;
    int wake;

    pthread_mutex_t lock; /* protects the rest */
    pthread_cond_t has_room;
    struct fg_part_batch batch;
    size_t untaken;
    bool is_stopped;
};

static void destroy(struct fg_part_reader *reader)
{
    for (size_t i = 0; i < reader->batch.parts.count; i++)
        fg_profile_destroy(reader->batch.parts.items[i].profile);
    FG_ARRAY_FREE(&reader->batch.parts);
    fg_buffer_deinit(&reader->batch.messages);
    if (reader->options.io.log.stream)
        fclose(reader->options.io.log.stream);
    free(reader->messages);
    pthread_cond_destroy(&reader->has_room);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

/* With the lock held. */
static void announce(struct fg_part_reader *reader)
{
    FILE *stream = reader->options.io.log.stream;
    if (stream && fflush(stream) == 0) {
        fg_buffer_add(&reader->batch.messages,
                      (struct fg_span){reader->messages, reader->messages_length});
        rewind(stream);
    }
    if (!reader->is_stopped)
        (void)!write(reader->wake, "", 1);
}

static bool hand_over(void *context, struct fg_folded_part part, struct fg_error *error)
{
    struct fg_part_reader *reader = context;
    size_t footprint = fg_profile_footprint(part.profile);
    pthread_mutex_lock(&reader->lock);
    while (reader->untaken > UNTAKEN_LIMIT && !reader->is_stopped)
        pthread_cond_wait(&reader->has_room, &reader->lock);
    FG_ARRAY_PUSH(&reader->batch.parts, part);
    reader->untaken += footprint;
    announce(reader);
    bool is_wanted = !reader->is_stopped;
    pthread_mutex_unlock(&reader->lock);
    return is_wanted || fg_fail(error, "the rest of the input is not wanted");
}

/* The screen may stay open for long after an error, and the writer must not block all that time. */
static void hang_up_standard_input(void)
{
    FG_AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
}

static void *read_parts(void *argument)
{
    struct fg_part_reader *reader = argument;
    struct fg_error error = {0};
    bool is_read = fg_view_load_parts(&reader->options, hand_over, reader, &error);
    if (!is_read)
        hang_up_standard_input();
    pthread_mutex_lock(&reader->lock);
    reader->batch.has_ended = true;
    reader->batch.has_failed = !is_read;
    reader->batch.error = error;
    announce(reader);
    bool is_abandoned = reader->is_stopped;
    pthread_mutex_unlock(&reader->lock);
    if (is_abandoned)
        destroy(reader);
    return NULL;
}

struct fg_part_reader *fg_part_reader_start(const struct fg_view_options *options, int wake,
                                            struct fg_error *error)
{
    struct fg_part_reader *reader = FG_NEW(struct fg_part_reader);
    reader->options = *options;
    reader->wake = wake;
    struct fg_log *log = &reader->options.io.log;
    if (log->stream && !(log->stream = open_memstream(&reader->messages, &reader->messages_length)))
        fg_out_of_memory();
    pthread_mutex_init(&reader->lock, NULL);
    pthread_cond_init(&reader->has_room, NULL);

    /* A fault must still reach its handler, which restores the terminal. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigset_t old_mask;
    sigfillset(&blocked);
    for (size_t i = 0; i < FG_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &old_mask);
    int failure = pthread_create(&reader->thread, NULL, read_parts, reader);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    if (!failure)
        return reader;
    destroy(reader);
    fg_error_set(error, failure, "cannot start a thread to read the input");
    return NULL;
}

struct fg_part_batch fg_part_reader_take(struct fg_part_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    struct fg_part_batch batch = reader->batch;
    reader->batch = (struct fg_part_batch){.has_ended = batch.has_ended};
    reader->untaken = 0;
    pthread_cond_signal(&reader->has_room);
    pthread_mutex_unlock(&reader->lock);
    return batch;
}

void fg_part_reader_stop(struct fg_part_reader *reader)
{
    if (!reader)
        return;
    pthread_t thread = reader->thread;
    pthread_mutex_lock(&reader->lock);
    reader->is_stopped = true;
    bool has_ended = reader->batch.has_ended;
    pthread_cond_signal(&reader->has_room);
    pthread_mutex_unlock(&reader->lock);
    if (!has_ended) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    destroy(reader);
}
