/* Works out the facts of each recording in perf script text. fg-record states them in its header
 * and its running totals. For perf they come from the output of --header, the name of the event and
 * the periods of the samples. Only one event is kept, and the others are counted for a message. */
#include "recording.h"

#include "fg/base/number.h"
#include "fg/base/pairs.h"
#include "fg/base/perf_event_name.h"
#include "fg/profile/modes.h"

/* The kernel's timers fire 10 microseconds apart at least, so a smaller number is a count. */
#define LEAST_CLOCK_PERIOD 1000

#define EVENTS_SHOWN 8

static bool should_keep(struct fg_perf_recording *recording, struct fg_span name)
{
    const char *wanted = recording->sink->options->event;
    if (wanted && !fg_perf_event_is_wanted(wanted, name))
        return false;
    if (!recording->kept_event.bytes)
        recording->kept_event = name;
    return fg_perf_events_count_the_same(recording->kept_event, name);
}

bool fg_perf_recording_count_event(struct fg_perf_recording *recording, struct fg_span name,
                                   uint64_t samples)
{
    if (recording->events.count == 0 ||
        !fg_span_equals(fg_strings_get(&recording->event_names, recording->latest_event), name))
        recording->latest_event =
            fg_strings_intern(&recording->event_names, name.bytes ? name : fg_span_of(""));
    if (recording->latest_event == recording->events.count) {
        bool is_kept = should_keep(
            recording, fg_strings_get(&recording->event_names, recording->latest_event));
        FG_ARRAY_PUSH(&recording->events, (struct fg_perf_event_count){.is_kept = is_kept});
    }
    struct fg_perf_event_count *event = &recording->events.items[recording->latest_event];
    event->samples += samples;
    return event->is_kept;
}

/* Adds "1 page-faults sample, 20 cs samples" for the events that were not kept. */
static void list_dropped_events(const struct fg_perf_recording *recording, struct fg_buffer *list)
{
    size_t dropped = 0;
    for (uint32_t id = 0; id < recording->events.count; id++) {
        struct fg_perf_event_count event = recording->events.items[id];
        if (event.is_kept || ++dropped > EVENTS_SHOWN)
            continue;
        struct fg_span name = fg_strings_get(&recording->event_names, id);
        fg_buffer_add_text(list, dropped > 1 ? ", " : "");
        fg_add_grouped(list, event.samples);
        fg_buffer_printf(list, " %s sample%s", name.length > 0 ? name.bytes : "unlabelled",
                         event.samples == 1 ? "" : "s");
    }
    if (dropped > EVENTS_SHOWN)
        fg_buffer_printf(list, " and those of %zu more events", dropped - EVENTS_SHOWN);
}

static void describe(void *context, struct fg_facts *facts);

static bool release_waits(void *context, struct fg_error *error)
{
    struct fg_perf_recording *recording = context;
    return fg_open_waits_release(&recording->open_waits, recording->sink, error);
}

void fg_perf_recording_init(struct fg_perf_recording *recording, struct fg_sink *sink)
{
    *recording = (struct fg_perf_recording){
        .sink = sink,
        .shows_source = sink->options->shows_source,
        .least_period = UINT64_MAX,
    };
    sink->stream = (struct fg_sink_stream){describe, release_waits, recording};
}

void fg_perf_recording_deinit(struct fg_perf_recording *recording)
{
    if (recording->sink->timeline)
        recording->sink->timeline->reset(recording->sink);
    fg_open_waits_deinit(&recording->open_waits);
    fg_facts_deinit(&recording->facts);
    fg_strings_deinit(&recording->event_names);
    FG_ARRAY_FREE(&recording->events);
    fg_buffer_deinit(&recording->event_lines);
    fg_buffer_deinit(&recording->deferred_totals);
}

/* What follows the first `label` in `text`; empty if there is none. */
static struct fg_span text_after(struct fg_span text, const char *label)
{
    struct fg_span after = fg_span_of("");
    fg_text_cut(&text, label, &after);
    return after;
}

static bool read_stream_header(struct fg_perf_recording *recording, struct fg_span pairs,
                               struct fg_error *error)
{
    if (!fg_perf_recording_end(recording, error))
        return false;
    recording->is_fg_record = true;
    for (struct fg_span key, value; fg_pairs_next(&pairs, &key, &value);) {
        if (fg_span_is(key, "v") && !fg_span_is(value, "1"))
            return fg_fail(error, "%s: sample stream of version %.*s; it needs a newer fg-fold",
                           recording->sink->origin, FG_SPAN_ARGUMENTS(value));
        if (fg_span_is(key, "time"))
            recording->has_start_time = fg_parse_seconds(value, &recording->start_time);
        else if (fg_span_is(key, "lines"))
            recording->shows_source |= fg_span_is(value, "1");
        else if (!fg_span_is(key, "v"))
            fg_set_encoded_fact(&recording->facts, key, value);
        recording->has_wakers |= fg_span_is(key, "wakers") && fg_span_is(value, "1");
        if (fg_span_is(key, "unit"))
            recording->weights_are_samples = fg_unit_named(value)->quantity == FG_QUANTITY_SAMPLES;
    }

    struct fg_sink *sink = recording->sink;
    sink->stream.has_checkpoints = true;
    sink->stream.has_intervals = fg_unit_of(&recording->facts)->size == FG_MICROSECOND &&
                                 sink->options->weighing == FG_WEIGH_PERIOD;
    if (!recording->has_start_time)
        return true;
    const char *start = fg_facts_get(&recording->facts, "start");
    sink->stream.has_date = start && fg_parse_utc(fg_span_of(start), &sink->stream.date);
    sink->stream.dated_time = recording->start_time;
    return !sink->timeline || sink->timeline->begin(sink, recording->start_time, error) ||
           fg_fail_at(error, "%s", sink->origin);
}

static bool read_running_totals(struct fg_perf_recording *recording, struct fg_span pairs,
                                struct fg_error *error)
{
    uint64_t lost_before = recording->lost_weight;
    uint64_t time_before = recording->latest_time;
    bool was_paused = recording->is_paused;
    recording->is_fg_record = true;
    for (struct fg_span key, value; fg_pairs_next(&pairs, &key, &value);) {
        uint64_t number;
        if (fg_span_is(key, "lost") && fg_parse_decimal(value, &number))
            recording->lost_weight = FG_MAX(lost_before, number);
        if (fg_span_is(key, "time"))
            fg_parse_seconds(value, &recording->latest_time);
        else if ((fg_span_is(key, "lost") || fg_span_is(key, "unsampled")) && fg_is_decimal(value))
            fg_set_encoded_fact(&recording->facts, key, value);
        else if (fg_span_is(key, "paused"))
            recording->is_paused = fg_span_is(value, "1");
        else if (fg_span_is(key, "end"))
            recording->has_end = fg_span_is(value, "1");
    }
    if (was_paused && recording->latest_time > time_before)
        recording->paused_time += recording->latest_time - time_before;
    struct fg_sink *sink = recording->sink;
    sink->stream.is_paused = recording->is_paused;
    if (sink->timeline && !sink->timeline->checkpoint(sink, recording->latest_time,
                                                      recording->lost_weight - lost_before, error))
        return false;
    return !recording->has_end || fg_perf_recording_end(recording, error);
}

static void read_perf_header_line(struct fg_perf_recording *recording, struct fg_span line)
{
    uint64_t cpus;
    if (fg_span_starts_with(line, "# event : ")) {
        fg_add_line(&recording->event_lines, line);
    } else if (fg_parse_decimal(text_after(line, "# nrcpus online : "), &cpus)) {
        fg_facts_set_number(&recording->facts, "cpus", fg_weight_of(cpus));
    } else if (fg_span_starts_with(line, "# cmdline : ")) {
        /* Without "--", finding the command would need a table of all perf's options. */
        struct fg_span command = text_after(line, " -- ");
        command = fg_span_base_name(fg_span_word(&command));
        if (command.length > 0)
            fg_facts_set(&recording->facts, "command", command);
    }
}

bool fg_perf_recording_read_comment(struct fg_perf_recording *recording, struct fg_span line,
                                    struct fg_error *error)
{
    line = fg_span_trim(line);
    bool is_totals = fg_span_starts_with(line, FG_RECORD_PREFIX "time=");
    if (recording->is_chunk) {
        if (!recording->is_fg_record || !is_totals || fg_span_find(line, "end="))
            return fg_fail(error, "this comment may change how the lines after it are read");
        fg_add_line(&recording->deferred_totals, line);
        return true;
    }
    if (fg_span_starts_with(line, FG_RECORD_PREFIX "v="))
        return read_stream_header(recording, line, error);
    if (is_totals)
        return read_running_totals(recording, line, error);
    if (fg_span_starts_with(line, "# captured on"))
        return fg_perf_recording_end(recording, error);
    read_perf_header_line(recording, line);
    return true;
}

static void count_lost(struct fg_perf_recording *recording, uint64_t samples)
{
    if (__builtin_add_overflow(recording->lost_samples, samples, &recording->lost_samples))
        recording->lost_samples = UINT64_MAX;
}

void fg_perf_recording_read_record(struct fg_perf_recording *recording,
                                   const struct fg_perf_header *header)
{
    uint64_t lost;
    struct fg_span count = text_after(header->record, "PERF_RECORD_LOST lost ");
    if (!fg_parse_decimal(fg_span_trim(count), &lost))
        return;
    count_lost(recording, lost);
    if (recording->sink->timeline)
        recording->sink->timeline->lose(recording->sink, header->time, header->time, lost);
}

bool fg_perf_recording_merge(struct fg_perf_recording *recording,
                             const struct fg_perf_recording *chunk, struct fg_error *error)
{
    for (uint32_t id = 0; id < chunk->events.count; id++)
        fg_perf_recording_count_event(recording, fg_strings_get(&chunk->event_names, id),
                                      chunk->events.items[id].samples);
    count_lost(recording, chunk->lost_samples);
    recording->is_partial |= chunk->is_partial;
    recording->with_period += chunk->with_period;
    recording->least_period = FG_MIN(recording->least_period, chunk->least_period);
    recording->greatest_period = FG_MAX(recording->greatest_period, chunk->greatest_period);
    recording->period_sum += chunk->period_sum;
    recording->with_chain += chunk->with_chain;
    for (struct fg_span lines = fg_buffer_span(&chunk->deferred_totals); lines.length > 0;)
        if (!read_running_totals(recording, fg_span_split(&lines, '\n'), error))
            return false;
    return true;
}

static bool weighs_periods(const struct fg_perf_recording *recording)
{
    /* fg-record's weight for an overrun timer is a number of samples already. */
    return recording->sink->options->weighing == FG_WEIGH_PERIOD || recording->weights_are_samples;
}

fg_weight fg_perf_recording_weigh(struct fg_perf_recording *recording, bool has_period,
                                  uint64_t period)
{
    if (!has_period)
        return FG_WEIGHT_ONE;
    recording->with_period++;
    recording->period_sum += period;
    recording->least_period = FG_MIN(recording->least_period, period);
    recording->greatest_period = FG_MAX(recording->greatest_period, period);
    return fg_weight_of(weighs_periods(recording) ? period : 1);
}

/* The frequency that perf's header gives the event, or 0. */
static uint64_t declared_rate(const struct fg_perf_recording *recording)
{
    struct fg_span lines = fg_buffer_span(&recording->event_lines);
    while (lines.length > 0) {
        struct fg_span line = fg_span_split(&lines, '\n');
        struct fg_span name = text_after(line, "name = ");
        struct fg_span frequency = text_after(line, "sample_freq } = ");
        uint64_t rate;
        if (fg_span_equals(fg_span_split(&name, ','), recording->kept_event) &&
            fg_span_find(line, ", freq = 1") &&
            fg_parse_decimal(fg_span_split(&frequency, ','), &rate))
            return rate;
    }
    return 0;
}

/* Sets the mode, event, unit and rate of a recording that has no header from fg-record. */
static void infer_facts(const struct fg_perf_recording *recording, struct fg_facts *facts)
{
    struct fg_span event = fg_split_perf_event_name(recording->kept_event).base;
    struct fg_perf_event_meaning known = fg_perf_event_meaning(event);
    if (event.length > 0)
        fg_facts_set(facts, "event", event);
    if (known.mode)
        fg_facts_set(facts, "mode", fg_span_of(known.mode));

    uint64_t period = recording->greatest_period;
    bool are_counts =
        recording->with_period == 0 || (known.is_clock && period < LEAST_CLOCK_PERIOD);
    bool names_unit = event.length > 0 && !fg_span_find(event, ":") && !fg_span_find(event, "/");
    struct fg_span unit = names_unit ? event : fg_span_of("events");
    if (are_counts || known.unit)
        unit = fg_span_of(are_counts ? "samples" : known.unit);
    fg_facts_set(facts, "unit", unit);

    uint64_t rate = declared_rate(recording);
    if (rate == 0 && known.is_clock && !are_counts && period == recording->least_period)
        rate = (FG_SECOND + period / 2) / period;
    if (rate > 0)
        fg_facts_set_number(facts, "rate", fg_weight_of(rate));
}

/* count * numerator / denominator, to the nearest whole number and at most the largest weight. */
static fg_weight scale(fg_weight count, fg_weight numerator, fg_weight denominator)
{
    long double scaled = (long double)count * (long double)numerator / (long double)denominator;
    return scaled < 0x1p63L ? fg_weight_of((uint64_t)(scaled + 0.5L)) : FG_WEIGHT_LIMIT;
}

/* `lost` is in the unit of the weights. Lost samples are assumed to have the mean weight. */
static void set_lost_fact(const struct fg_perf_recording *recording, struct fg_facts *facts)
{
    const struct fg_sink *sink = recording->sink;
    const struct fg_sink_part *part = &sink->part;
    bool has_timeline = sink->timeline != NULL;
    if (recording->lost_samples > 0 && part->observations > 0) {
        uint64_t samples = has_timeline ? sink->stream.lost : recording->lost_samples;
        fg_facts_set_number(facts, "lost",
                            scale(samples, part->weight, fg_weight_of(part->observations)));
    } else if (recording->is_fg_record && (has_timeline || fg_facts_get(facts, "lost"))) {
        uint64_t lost = has_timeline ? sink->stream.lost : recording->lost_weight;
        bool is_scaled = !weighs_periods(recording) && recording->period_sum > 0;
        fg_facts_set_number(facts, "lost",
                            is_scaled ? scale(lost, recording->with_period, recording->period_sum)
                                      : fg_weight_of(lost));
    }
}

static void describe(void *context, struct fg_facts *facts)
{
    const struct fg_perf_recording *recording = context;
    fg_facts_copy(facts, &recording->facts);
    if (!fg_facts_get(facts, "unit") && recording->kept_event.bytes)
        infer_facts(recording, facts);
    if (!weighs_periods(recording))
        fg_facts_set(facts, "unit", fg_span_of("samples"));
    set_lost_fact(recording, facts);

    /* An explicit 0 keeps the sum known when this is merged with a stitched profile. */
    if (recording->is_fg_record)
        fg_facts_set_number(facts, "stitched", 0);
    recording->sink->is_from_fg_record |= recording->is_fg_record;
    uint64_t end = FG_MAX(recording->latest_time, recording->sink->part.last_time);
    end -= FG_MIN(end, recording->paused_time);
    if (recording->has_start_time && end > recording->start_time)
        fg_set_duration_fact(facts, end - recording->start_time);
    if (recording->is_partial || (recording->is_fg_record && !recording->has_end))
        fg_facts_set(facts, "partial", fg_span_of("1"));
}

static void report_dropped_events(const struct fg_perf_recording *recording)
{
    struct fg_sink *sink = recording->sink;
    FG_AUTO_BUFFER struct fg_buffer dropped = {0};
    list_dropped_events(recording, &dropped);
    if (dropped.count == 0)
        return;
    if (!recording->kept_event.bytes) {
        sink->why_empty.count = 0;
        fg_buffer_printf(&sink->why_empty, "no samples of %s, only %s; check --event-filter",
                         sink->options->event, fg_buffer_text(&dropped));
    } else {
        fg_sink_log(sink, "kept %s and dropped %s%s",
                    recording->kept_event.length > 0 ? recording->kept_event.bytes
                                                     : "unlabelled samples",
                    fg_buffer_text(&dropped),
                    sink->options->event ? "" : "; choose another event with --event-filter");
    }
}

static void report_problems(const struct fg_perf_recording *recording, const struct fg_facts *facts)
{
    const struct fg_sink *sink = recording->sink;
    uint64_t samples = sink->part.observations;
    if (samples > 0 && recording->with_chain == 0 && !recording->is_fg_record)
        fg_sink_log(sink, "the recording has no call chains; record with -g, and keep ip and sym "
                          "among the fields of perf script");
    if (recording->with_period < samples && recording->greatest_period > 1 &&
        weighs_periods(recording))
        fg_sink_log(sink, "only some samples have a period, so the others weigh 1; "
                          "--weight=samples treats them alike");
    if (recording->lost_samples > 0)
        fg_sink_log(sink, "perf lost %llu records; record with a larger -m or a lower -F",
                    (unsigned long long)recording->lost_samples);
    if (samples > 0 && fg_facts_get(facts, "partial"))
        fg_sink_log(sink, "the recording stops short of its end, so the profile is marked partial");
}

bool fg_perf_recording_end(struct fg_perf_recording *recording, struct fg_error *error)
{
    struct fg_sink *sink = recording->sink;
    if (!fg_open_waits_release(&recording->open_waits, sink, error) ||
        (sink->timeline && !sink->timeline->flush(sink, error)))
        return false;
    report_dropped_events(recording);

    /* A recording of fg-record with no samples still counts towards the duration. */
    bool is_idle = recording->has_start_time && recording->events.count == 0;
    bool is_done = true;
    if (sink->part.observations > 0 || is_idle || sink->stream.has_sample) {
        FG_AUTO_FACTS struct fg_facts facts = {0};
        describe(recording, &facts);
        report_problems(recording, &facts);
        is_done = fg_sink_end_part(sink, &facts, recording->sink->origin, error);
    }
    fg_perf_recording_deinit(recording);
    fg_perf_recording_init(recording, sink);
    return is_done;
}
