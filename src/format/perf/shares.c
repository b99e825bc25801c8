#include "shares.h"

#include <pthread.h>
#include <stdatomic.h>

#include "fg/base/processors.h"

enum {
    /* A helper names every frame anew, and its tree has to be merged: less would not repay that. */
    SMALLEST_SHARE = 4 << 20,

    /* Left to the first reader, since warnings, prompts and the last totals gather at the end. */
    TAIL_SIZE = 256 << 10,

    /* How far to look for the end of a sample. */
    SEARCH_SIZE = 128 << 10,
};

/* What a helper is told of the recording; nothing else in it changes how a sample is read. */
struct supposition {
    bool is_own;
    bool shows_source;
    bool weights_are_samples;
    struct fg_buffer event;
};

struct crew {
    const struct fg_input *input;
    const struct fg_fold_options *options;
    const char *label;
    struct supposition supposition;
    atomic_bool is_dismissed;
};

struct share {
    struct fg_file_extent extent;
    struct crew *crew;
    pthread_t thread;
    bool has_thread;

    /* The helper's own, until it has been joined. */
    struct fg_log log;
    struct fg_error error;
    struct fg_sink sink;
    struct fg_perf_reader reader;
    struct fg_buffer totals;
    bool is_read;
};

typedef FG_ARRAY(struct share) share_list;

static void prepare(struct share *share)
{
    const struct crew *crew = share->crew;
    share->log.is_strict = true;
    fg_sink_init(&share->sink, fg_profile_create(), crew->options, &share->log);
    share->sink.label = crew->label;
    fg_perf_reader_init(&share->reader, &share->sink, fg_input_name(crew->input), &share->error);
    share->reader.has_headers = true;
    share->reader.has_times = true;

    struct fg_perf_recording *recording = &share->reader.recording;
    recording->is_own = crew->supposition.is_own;
    recording->shows_source = crew->supposition.shows_source;
    recording->weights_are_samples = crew->supposition.weights_are_samples;
    recording->totals_aside = &share->totals;
    fg_perf_events_admit(&recording->events, fg_buffer_span(&crew->supposition.event), 0);
}

static void *help(void *argument)
{
    struct share *share = argument;
    struct fg_perf_reader *reader = &share->reader;
    prepare(share);
    FG_AUTO_INPUT struct fg_input *input =
        fg_input_open_extent(share->crew->input, share->extent, NULL);
    enum fg_read status = FG_READ_MORE;
    while (status == FG_READ_MORE && !reader->warning.has_come && !share->crew->is_dismissed)
        status = fg_perf_reader_advance(reader, input);
    share->is_read = status == FG_READ_END && fg_perf_reader_is_between_samples(reader);
    return NULL;
}

static bool holds(const struct supposition *supposition, const struct fg_perf_reader *reader)
{
    const struct fg_perf_recording *recording = &reader->recording;
    return fg_perf_reader_is_between_samples(reader) && fg_perf_can_share(reader) &&
           supposition->is_own == recording->is_own &&
           supposition->shows_source == recording->shows_source &&
           supposition->weights_are_samples == recording->weights_are_samples &&
           fg_span_equals(fg_buffer_span(&supposition->event), recording->events.kept);
}

static bool read_alone(struct fg_perf_reader *reader, const struct share *share)
{
    FG_AUTO_INPUT struct fg_input *input =
        fg_input_open_extent(share->crew->input, share->extent, reader->recording.sink->log);
    enum fg_read status = FG_READ_MORE;
    while (status == FG_READ_MORE)
        status = fg_perf_reader_advance(reader, input);
    return status == FG_READ_END;
}

/* Gives `reader` what the share holds, one way or the other. Its helper has been joined. */
static bool take(struct fg_perf_reader *reader, struct share *share)
{
    /* A total that passes its limit is found again by reading alone, which can name the line. */
    if (!share->is_read || !holds(&share->crew->supposition, reader) ||
        share->reader.sample.has_bare_frames != reader->sample.has_bare_frames ||
        !fg_sink_absorb(reader->recording.sink, &share->sink, &share->error))
        return read_alone(reader, share);
    reader->line_number += share->reader.line_number;
    reader->sample.has_modules |= share->reader.sample.has_modules;
    return fg_perf_recording_absorb(&reader->recording, &share->reader.recording, reader->error);
}

static void release(struct share *share)
{
    fg_perf_reader_deinit(&share->reader);
    fg_sink_deinit(&share->sink);
    fg_profile_destroy(share->sink.profile);
    fg_buffer_deinit(&share->totals);
}

static bool take_all(struct fg_perf_reader *reader, struct crew *crew, share_list *shares)
{
    /* A thread that cannot be had only leaves its share to the first reader. */
    for (size_t i = 1; i < shares->count; i++) {
        struct share *share = &shares->items[i];
        share->has_thread = pthread_create(&share->thread, NULL, help, share) == 0;
    }
    for (size_t i = 0; i < shares->count; i++) {
        struct share *share = &shares->items[i];
        if (share->has_thread)
            pthread_join(share->thread, NULL);
        if (!crew->is_dismissed && !take(reader, share))
            crew->is_dismissed = true;
        if (share->has_thread)
            release(share);
    }
    return !crew->is_dismissed;
}

/* Moves `position` on to just after a blank line, if one is near. */
static bool find_cut(const struct fg_input *whole, uint64_t *position)
{
    static const char *const blank_lines[] = {"\n\n", "\n\r\n"};
    struct fg_file_extent extent = {*position, *position + SEARCH_SIZE};
    FG_AUTO_INPUT struct fg_input *input = fg_input_open_extent(whole, extent, NULL);
    struct fg_error error = {0};
    struct fg_span text;
    if (!fg_input_peek(input, SEARCH_SIZE, &text, &error))
        return false;
    for (size_t i = 0; i < FG_COUNT(blank_lines); i++) {
        const char *found = fg_span_find(text, blank_lines[i]);
        if (found) {
            *position += (size_t)(found - text.bytes) + strlen(blank_lines[i]);
            return true;
        }
    }
    return false;
}

static void divide(struct crew *crew, struct fg_file_extent rest, share_list *shares)
{
    uint64_t size = rest.end - rest.start;
    if (size < TAIL_SIZE + 2 * SMALLEST_SHARE)
        return;
    size -= TAIL_SIZE;
    uint64_t jobs = crew->options->jobs > 0 ? crew->options->jobs : fg_usable_processors();
    uint64_t count = FG_MIN(jobs, size / SMALLEST_SHARE);
    uint64_t start = rest.start;
    for (uint64_t i = 1; i <= count; i++) {
        uint64_t end = rest.start + size / count * i;
        if (!find_cut(crew->input, &end))
            continue;
        FG_ARRAY_PUSH(shares, (struct share){.extent = {start, end}, .crew = crew});
        start = end;
    }
}

bool fg_perf_can_share(const struct fg_perf_reader *reader)
{
    const struct fg_sink *sink = reader->recording.sink;
    return reader->has_times && reader->recording.events.kept.bytes && !sink->options->is_chart &&
           !fg_divides_time(sink->options) && !fg_profile_is_time_ordered(sink->profile);
}

bool fg_perf_read_shares(struct fg_perf_reader *reader, struct fg_input *input)
{
    const struct fg_perf_recording *recording = &reader->recording;
    struct fg_file_extent rest;
    if (!fg_input_extent(input, &rest))
        return true;
    struct crew crew = {
        .input = input,
        .options = recording->sink->options,
        .label = recording->sink->label,
        .supposition = {recording->is_own, recording->shows_source, recording->weights_are_samples},
    };
    fg_buffer_add(&crew.supposition.event, recording->events.kept);
    share_list shares = {0};
    divide(&crew, rest, &shares);
    bool is_read = shares.count < 2 ||
                   (take_all(reader, &crew, &shares) &&
                    fg_input_skip_to(input, FG_ARRAY_LAST(&shares).extent.end, reader->error));
    FG_ARRAY_FREE(&shares);
    fg_buffer_deinit(&crew.supposition.event);
    return is_read;
}
