/* perf empties the buffer of each CPU in turn, and then writes FINISHED_ROUND. So the records are
 * out of order, but none after a round is older than the newest of the round before it. The files
 * of a folder have no rounds. Each is one CPU's, so the one that is furthest behind is read next.
 */
#include "fg/perf/data.h"

#include <inttypes.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/base/perf_event_name.h"
#include "fg/event/mapped_file.h"
#include "file.h"
#include "read_ahead.h"
#include "translate.h"

/* Two rounds of the default buffers on 256 CPUs. Past it, events go on as they are ordered so far.
 */
#define ORDER_LIMIT ((size_t)256 << 20)

/* A record may be interrupted by a later one on its own CPU, and so be written after it. */
#define DISORDER_ON_ONE_CPU FG_MILLISECOND

#define PROGRESS_INTERVAL (100 * FG_MILLISECOND)

#define EVENTS_SHOWN 8

/* As a stream's time: nothing more is read from it. */
#define ENDED UINT64_MAX

struct fg_perf_data {
    const struct fg_log *log;
    struct fg_perf_file file;
    struct fg_perf_translator translator;
    struct fg_perf_data_facts facts;
    struct fg_buffer event_name; /* these three hold texts of the facts */
    struct fg_buffer host;
    struct fg_buffer release;

    FG_ARRAY(uint64_t) stream_times; /* the latest that was read from each */
    size_t current;                  /* the stream to read */
    uint64_t round_time;             /* the latest before the last round ended */
    uint64_t horizon;                /* nothing older will be read */
    uint64_t first_time;             /* the earliest that was read; 0 while none was */
    bool has_ended;
    bool has_failed;
    struct fg_error error;
    bool has_noted_mappings;

    /* It has all of the above until the events end. NULL for the pipe form, where a read can wait.
     */
    struct fg_read_ahead *ahead;
    struct fg_event *event; /* the last that was taken */
    bool is_given;
    struct fg_event progress;
    uint64_t time; /* of the last that was given */
    bool has_given_all;
};

static void choose_stream(struct fg_perf_data *data)
{
    const uint64_t *times = data->stream_times.items;
    for (size_t index = 0; index < data->stream_times.count; index++)
        if (times[index] < times[data->current])
            data->current = index;
    uint64_t least = times[data->current];
    if (least == ENDED || data->has_failed) {
        data->has_ended = true;
        fg_perf_translator_finish(&data->translator);
    } else if (data->stream_times.count > 1) {
        data->horizon = least - FG_MIN(least, DISORDER_ON_ONE_CPU);
    }
}

static void read_record(struct fg_perf_data *data)
{
    struct fg_perf_stream *stream = &data->file.streams.items[data->current];
    uint64_t *latest = &data->stream_times.items[data->current];
    struct fg_perf_record record;
    uint64_t time = 0;
    enum fg_read status = fg_perf_stream_next(stream, &record, &data->error);
    data->has_failed = status == FG_READ_FAILED ||
                       (status == FG_READ_MORE && !fg_perf_translate(&data->translator, stream,
                                                                     &record, &time, &data->error));
    data->file.is_cut |= stream->is_cut;
    *latest = status == FG_READ_MORE ? FG_MAX(*latest, FG_MIN(time, ENDED - 1)) : ENDED;
    if (time > 0 && (data->first_time == 0 || time < data->first_time))
        data->first_time = time;
    if (status == FG_READ_MORE && record.header.type == FG_RECORD_FINISHED_ROUND) {
        data->horizon = data->round_time;
        data->round_time = data->translator.latest;
    }
    choose_stream(data);
}

static bool must_stop_reading(const struct fg_perf_data *data)
{
    return data->has_ended || data->translator.order.size > ORDER_LIMIT;
}

static bool is_oldest_final(const struct fg_perf_data *data)
{
    const struct fg_order *order = &data->translator.order;
    return order->heap.count > 0 && order->heap.items[0].time <= data->horizon &&
           !fg_perf_translator_awaits_chain(&data->translator);
}

/* A listed build id is that of the last file at its path, and it takes a pass over the recording to
 * learn which that was. There is no need while each mapped file is still at its path. */
static void note_mappings_for(struct fg_perf_data *data, const struct fg_event *event)
{
    if (data->has_noted_mappings || event->kind != FG_EVENT_MAP || event->map.inode == 0 ||
        fg_build_ids_find(&data->file.header.build_ids, &event->map).size == 0)
        return;
    FG_AUTO_CLOSE int descriptor = fg_mapped_inode_open(&event->map);
    data->has_noted_mappings = descriptor < 0;
    if (data->has_noted_mappings)
        fg_perf_file_note_mappings(&data->file);
}

static struct fg_event *make_event(void *context)
{
    struct fg_perf_data *data = context;
    const struct fg_order *order = &data->translator.order;
    struct fg_event *event = NULL;
    while (!event) {
        while (!must_stop_reading(data) && !is_oldest_final(data))
            read_record(data);
        if (order->heap.count == 0)
            return NULL;
        note_mappings_for(data, order->heap.items[0].event);
        event = fg_perf_translator_take(&data->translator);
    }
    return event;
}

/* It is one word, as the stream's samples need. */
static const char *name_event(struct fg_perf_data *data, struct fg_perf_event_name parts)
{
    struct fg_buffer *name = &data->event_name;
    for (size_t index = 0; index < parts.base.length; index++) {
        char byte = parts.base.bytes[index];
        fg_buffer_add_byte(name, byte > ' ' && byte < '\x7f' ? byte : '_');
    }
    for (const char *scope = FG_SCOPE_MODIFIERS; *scope; scope++)
        if (fg_span_find_last(parts.modifiers, *scope))
            fg_buffer_printf(name, "%s%c", name->count == parts.base.length ? ":" : "", *scope);
    return fg_buffer_text(name);
}

/* Whether perf ran a command, and recorded nothing else. */
static bool has_command(const struct fg_perf_header *header)
{
    return header->events.items[0].attributes.enable_on_exec;
}

static void gather_facts(struct fg_perf_data *data, const char *path)
{
    const struct fg_perf_translator *translator = &data->translator;
    const struct fg_perf_header *header = &data->file.header;
    const struct fg_recorded_event *event = &header->events.items[translator->chosen];
    const struct perf_event_attr *attributes = &event->attributes;
    struct fg_perf_event_name parts = fg_split_perf_event_name(fg_span_of(event->name));
    struct fg_perf_event_meaning meaning = fg_perf_event_meaning(parts.base);
    uint64_t time = FG_MIN(data->first_time, translator->latest);
    fg_buffer_add_text(&data->host, header->host ?: "");
    fg_buffer_add_text(&data->release, header->release ?: "");
    data->facts = (struct fg_perf_data_facts){
        .mode = meaning.mode ?: "event",
        .event = name_event(data, parts),
        .unit = translator->counts_samples ? "samples" : meaning.unit ?: "events",
        .command = has_command(header) ? translator->command : "",
        .rate = attributes->freq ? attributes->sample_freq : 0,
        .period = attributes->freq ? 0 : attributes->sample_period,
        .cpus = header->cpus,
        .time = time,
        .date = header->date_less_time != 0 ? header->date_less_time + time : 0,
        .callers = fg_callers_of(event),
        .is_foreign = translator->is_foreign,
        .is_monotonic = attributes->use_clockid && attributes->clockid == CLOCK_MONOTONIC,
        .host = fg_buffer_text(&data->host),
        .release = fg_buffer_text(&data->release),
        .path = path,
        .status = data->file.status,
.created = data->file.created,
    };
    data->time = data->progress.time = time;
}

/* What went wrong after the first samples is reported after them. */
static bool read_start(struct fg_perf_data *data, struct fg_error *error)
{
    struct fg_perf_translator *translator = &data->translator;
    FG_ARRAY_EXTEND(&data->stream_times, data->file.streams.count);
    /* The kernel names no idle thread. */
    fg_order_add(&translator->order,
                 &(struct fg_event){FG_EVENT_NAME, .name = "swapper", .is_unverified = true}, 0);
    if (data->file.header.events.count > 0 && !fg_perf_translator_choose(translator, error))
        return fg_fail_at(error, "%s", data->file.name);
    while (!must_stop_reading(data) &&
           (translator->all_samples == 0 || data->first_time > data->horizon))
        read_record(data);
    if (data->has_failed && translator->samples == 0) {
        *error = data->error;
        return false;
    }
    return fg_perf_translator_choose(translator, error) || fg_fail_at(error, "%s", data->file.name);
}

struct fg_perf_data *fg_perf_data_open(const char *path, const char *event,
                                       const struct fg_log *log, struct fg_error *error)
{
    struct fg_perf_data *data = FG_NEW(struct fg_perf_data);
    data->log = log;
    data->translator = (struct fg_perf_translator){&data->file.header, event};
    if (!fg_perf_file_open(&data->file, path, log, error) || !read_start(data, error)) {
        fg_perf_data_close(data);
        return NULL;
    }
    gather_facts(data, path);
    if (data->file.whole && !(data->ahead = fg_read_ahead_start(make_event, data, error))) {
        fg_perf_data_close(data);
        return NULL;
    }
    return data;
}

void fg_perf_data_close(struct fg_perf_data *data)
{
    if (!data)
        return;
    if (data->ahead)
        fg_read_ahead_destroy(data->ahead);
    else
        free(data->event);
    fg_perf_translator_deinit(&data->translator);
    fg_perf_file_close(&data->file);
    fg_buffer_deinit(&data->event_name);
    fg_buffer_deinit(&data->host);
    fg_buffer_deinit(&data->release);
    FG_ARRAY_FREE(&data->stream_times);
    free(data);
}

const struct fg_perf_data_facts *fg_perf_data_facts(const struct fg_perf_data *data)
{
    return &data->facts;
}

static void take_event(struct fg_perf_data *data)
{
    if (!data->ahead)
        free(data->event);
    data->event = data->ahead ? fg_read_ahead_next(data->ahead) : make_event(data);
    if (data->event)
        data->event->time = data->time = FG_MAX(data->time, data->event->time);
}

static const struct fg_event *give_progress(struct fg_perf_data *data)
{
    data->progress = (struct fg_event){FG_EVENT_PROGRESS, data->time};
    return &data->progress;
}

const struct fg_event *fg_perf_data_next(struct fg_perf_data *data)
{
    if (data->has_given_all)
        return NULL;
    if (data->is_given || !data->event) {
        take_event(data);
    }
    data->has_given_all = !data->event;
    data->is_given = data->event && data->time - data->progress.time < PROGRESS_INTERVAL;
    return data->is_given ? data->event : give_progress(data);
}

bool fg_perf_data_finish(const struct fg_perf_data *data, bool *is_cut, struct fg_error *error)
{
    *is_cut = data->file.is_cut;
    if (data->has_failed)
        *error = data->error;
    return !data->has_failed;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void advise_on_other_events(const struct fg_perf_data *data)
{
    const struct fg_perf_header *header = &data->file.header;
    FG_AUTO_BUFFER struct fg_buffer list = {0};
    size_t count = 0;
    for (size_t index = 0; index < header->events.count; index++) {
        const struct fg_recorded_event *event = &header->events.items[index];
        if (event->is_chosen || event->samples == 0 || ++count > EVENTS_SHOWN)
            continue;
        fg_buffer_add_text(&list, count > 1 ? ", " : "");
        fg_add_grouped(&list, event->samples);
        fg_buffer_printf(&list, " sample%s of %s", plural(event->samples), event->name);
    }
    if (count > EVENTS_SHOWN)
        fg_buffer_printf(&list, ", and those of %zu more events", count - EVENTS_SHOWN);
    if (count > 0)
        fg_log(data->log, "left out %s%s", fg_buffer_text(&list),
               data->translator.wanted ? "" : "; choose another event with -e");
}

void fg_perf_data_advise(const struct fg_perf_data *data)
{
    const struct fg_perf_translator *counts = &data->translator;
    uint64_t lost = FG_MAX(counts->lost_records, counts->lost_samples);
    advise_on_other_events(data);
    if (counts->all_samples == 0 && !data->file.header.has_trace)
        fg_log(data->log, "%s has no samples", data->file.name);
    if (data->file.header.has_trace)
        fg_log(data->log,
               "its hardware trace is not decoded; perf inject --itrace makes samples of it");
    if (counts->unknown_samples > 0)
        fg_log(data->log, "left out %" PRIu64 " sample%s of no event that the recording lists",
               counts->unknown_samples, plural(counts->unknown_samples));
    if (lost > 0)
        fg_log(data->log,
               "perf lost %" PRIu64 " record%s, so some names may be missing or wrong; record with "
               "a larger -m or a lower -F",
               lost, plural(lost));
    if (counts->throttles > 0)
        fg_log(data->log,
               "the kernel throttled the sampling %" PRIu64 " time%s; record with a lower -F",
               counts->throttles, plural(counts->throttles));
    if (data->file.is_cut)
        fg_log(data->log, "%s stops short of its end, so the profile is marked partial",
               data->file.name);
}
