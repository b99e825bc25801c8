#include "sink.h"

#include "fg/base/number.h"
#include "fg/format/name.h"
#include "series.h"
#include "unnamed.h"

/* Few enough to take a few megabytes, and enough that a steady program's are never made twice. */
#define NAMES_KEPT 16384

void fg_sink_init(struct fg_sink *sink, struct fg_profile *profile,
                  const struct fg_fold_options *options, struct fg_log *log)
{
    *sink = (struct fg_sink){
        .profile = profile,
        .options = options,
        .log = log,
        .frames = {.profile = profile, .options = options},
    };
}

void fg_sink_deinit(struct fg_sink *sink)
{
    fg_frame_set_deinit(&sink->frames);
    fg_timeline_deinit(&sink->timeline);
    fg_chart_deinit(&sink->chart);
    fg_strings_deinit(&sink->notes);
    fg_buffer_deinit(&sink->why_outside);
    fg_buffer_deinit(&sink->why_empty);
    fg_buffer_deinit(&sink->thread_name);
    FG_ARRAY_FREE(&sink->stack);
}

static void add_id(struct fg_buffer *name, char separator, struct fg_span id)
{
    if (name->count > 0)
        fg_buffer_add_byte(name, separator);
    fg_add_thread_name(name, id.length > 0 ? id : fg_span_of("?"));
}

/* A thread can change its name, so that counts only where there is no id. */
static uint32_t identify(struct fg_sink *sink, const struct fg_thread_text *text)
{
    struct fg_buffer *key = &sink->thread_name;
    key->count = 0;
    fg_buffer_add(key, text->pid);
    fg_buffer_add_byte(key, '/');
    fg_buffer_add(key, text->tid.length > 0 ? text->tid : text->name);
    return fg_hash_span(fg_buffer_span(key));
}

struct fg_named_thread fg_sink_thread(struct fg_sink *sink, const struct fg_thread_text *text)
{
    const struct fg_fold_options *options = sink->options;
    struct fg_named_thread thread = {.identity = options->is_chart ? identify(sink, text) : 0};
    struct fg_buffer *name = &sink->thread_name;
    name->count = 0;
    if (!options->omits_thread_name)
        fg_add_thread_name(name, text->name);
    if (options->shows_pid || options->shows_tid)
        add_id(name, '-', text->pid);
    if (options->shows_tid)
        add_id(name, '/', text->tid);
    sink->frames.traits |= (text->name.length > 0 ? FG_HAS_THREAD_NAME : 0) |
                           (text->pid.length > 0 ? FG_HAS_PID : 0) |
                           (text->tid.length > 0 ? FG_HAS_TID : 0);

    thread.is_shown = name->count > 0;
    if (thread.is_shown)
        thread.name = fg_profile_intern(sink->profile, fg_buffer_span(name));
    return thread;
}

/* Fills the sink's stack, root first, and returns whether the sample was stitched. */
static bool build_stack(struct fg_sink *sink, const struct fg_sink_sample *sample)
{
    bool is_stitched = false;
    size_t count = 0;
    FG_ARRAY_RESERVE(&sink->stack, sample->depth + 2);
    if (sink->label)
        sink->stack.items[count++] = fg_profile_intern(sink->profile, fg_span_of(sink->label));
    if (sample->thread.is_shown)
        sink->stack.items[count++] = sample->thread.name;

    for (size_t left = sample->depth; left > 0 && count <= FG_DEPTH_LIMIT; left--) {
        const struct fg_named_frame *frame = sample->frames[left - 1];
        if (frame->unnamed_count)
            ++*frame->unnamed_count;
        is_stitched |= frame->is_stitch;
        if (frame->name_count == 1) {
            sink->stack.items[count++] = frame->names[0];
            continue;
        }
        FG_ARRAY_RESERVE(&sink->stack, count + frame->name_count + left);
        memcpy(sink->stack.items + count, frame->names, frame->name_count * sizeof(fg_name));
        count += frame->name_count;
    }

    /* Folded text cannot give weight to a stack of nothing. */
    if (count == (sink->label ? 1 : 0))
        sink->stack.items[count++] = fg_profile_intern(sink->profile, fg_span_of("[unknown]"));
    sink->stack.count = count;
    sink->frame_count += sample->depth;
    sink->frames.traits |= FG_HAS_SAMPLE;
    return is_stitched;
}

static void count_time(struct fg_sink_part *part, uint64_t time)
{
    part->first_time = part->has_time ? FG_MIN(part->first_time, time) : time;
    part->last_time = FG_MAX(part->last_time, time);
    part->has_time = true;
}

void fg_sink_count(struct fg_sink_part *part, struct fg_tally tally)
{
    part->observations += tally.observations;
    part->weight += tally.weight;
    if (tally.is_stitched)
        part->stitched += tally.weight;
    if (tally.has_time)
        count_time(part, tally.time);
}

bool fg_sink_keep(struct fg_sink *sink, struct fg_tally tally, struct fg_error *error)
{
    if (!fg_profile_add(sink->profile, sink->stack.items, sink->stack.count, FG_AFTER, tally.weight,
                        error))
        return false;
    fg_sink_count(&sink->part, tally);
    if (sink->options->is_chart && tally.weight > 0) {
        struct fg_chart_sample sample = {tally.weight, tally.time, .thread = tally.thread};
        sample.node = fg_profile_place(sink->profile, sink->stack.items, sink->stack.count);
        fg_chart_add(&sink->chart, sample);
    }
    return true;
}

bool fg_sink_allow_untimed(const struct fg_sink *sink, struct fg_error *error)
{
    const struct fg_fold_options *options = sink->options;
    const struct {
        bool is_given;
        const char *name;
    } needs[] = {
        {options->is_chart, "flamechart"},
        {options->from.is_set, "from"},
        {options->to.is_set, "to"},
        {options->every > 0, "every"},
    };
    for (size_t i = 0; i < FG_COUNT(needs); i++)
        if (needs[i].is_given)
            return fg_fail(error, "--%s needs timestamps, and this input (%s) has none",
                           needs[i].name, sink->format_description);
    return true;
}

bool fg_sink_add(struct fg_sink *sink, const struct fg_sink_sample *sample, struct fg_error *error)
{
    if (!sample->has_time && !fg_sink_allow_untimed(sink, error))
        return false;
    struct fg_tally tally = {
        .weight = sample->weight,
        .observations = sample->observations,
        .time = sample->time,
        .thread = sample->thread.identity,
        .has_time = sample->has_time,
        .is_stitched = build_stack(sink, sample),
    };
    /* A stack that is too deep is refused now, while the reader can say where it is. */
    if (fg_divides_time(sink->options) && sink->stack.count <= FG_DEPTH_LIMIT)
        return fg_timeline_add(sink, tally, error);
    return fg_sink_keep(sink, tally, error);
}

bool fg_sink_absorb(struct fg_sink *sink, const struct fg_sink *other, struct fg_error *error)
{
    if (!fg_profile_absorb(sink->profile, other->profile, error))
        return false;
    const struct fg_sink_part *part = &other->part;
    sink->part.observations += part->observations;
    sink->part.weight += part->weight;
    sink->part.stitched += part->stitched;
    if (part->has_time) {
        count_time(&sink->part, part->first_time);
        count_time(&sink->part, part->last_time);
    }
    fg_frame_set_absorb(&sink->frames, &other->frames);
    sink->frame_count += other->frame_count;
    return true;
}

void fg_set_duration_fact(struct fg_facts *facts, uint64_t nanoseconds)
{
    /* Weights count billionths, so nanoseconds are seconds as they stand. */
    uint64_t rounded = nanoseconds - nanoseconds % FG_MILLISECOND;
    if (rounded > 0)
        fg_facts_set_number(facts, "duration", rounded);
}

bool fg_sink_settle_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                         struct fg_error *error)
{
    struct fg_sink_part part = sink->part;
    sink->part = (struct fg_sink_part){0};
    sink->chart.part++;

    fg_facts_set_number(facts, "total", part.weight);
    /* A source that has added its samples up may not say how many they were. */
    if (part.observations > 0 || part.weight == 0)
        fg_facts_set_number(facts, "samples", fg_weight_of(part.observations));
    if (part.stitched > 0)
        fg_facts_set_number(facts, "stitched", part.stitched);
    if (!fg_facts_get(facts, "duration"))
        fg_set_duration_fact(facts, part.last_time - part.first_time);
    return fg_profile_complete_facts(sink->profile, facts, origin, error) &&
           fg_profile_end_part(sink->profile, facts, origin, sink->log, error);
}

bool fg_sink_end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                      struct fg_error *error)
{
    return fg_divides_time(sink->options) ? fg_timeline_end(sink, facts, error)
                                          : fg_sink_settle_part(sink, facts, origin, error);
}

bool fg_sink_forget_names(struct fg_sink *sink)
{
    if (!sink->series || sink->series->window_count == sink->windows_checked ||
        sink->timeline.held.count > 0)
        return false;
    sink->windows_checked = sink->series->window_count;
    if (fg_profile_name_count(sink->profile) + sink->frames.frames.count <= NAMES_KEPT)
        return false;

    /* The tallies of unnamed frames go with the names. */
    fg_sink_report(sink);
    sink->frame_count = 0;
    unsigned traits = sink->frames.traits;
    fg_frame_set_deinit(&sink->frames);
    sink->frames = (struct fg_frame_set){sink->profile, sink->options, .traits = traits};
    fg_profile_forget_names(sink->profile);
    return true;
}

void fg_sink_report(const struct fg_sink *sink)
{
    if (!sink->has_own_stream && !sink->had_own_stream)
        fg_report_unnamed(&sink->frames, sink->frame_count, sink->log);
}

void fg_sink_note(struct fg_sink *sink, struct fg_span note)
{
    size_t said = fg_strings_count(&sink->notes);
    if (fg_strings_intern(&sink->notes, note) == said)
        fg_log(sink->log, "%s: %.*s", sink->origin, FG_SPAN_ARGUMENTS(note));
}
