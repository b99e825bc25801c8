#include "sink.h"

#include "fg/base/number.h"
#include "fg/format/name.h"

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

struct fg_named_thread fg_sink_thread(struct fg_sink *sink, const struct fg_thread_text *text)
{
    const struct fg_fold_options *options = sink->options;
    struct fg_buffer *name = &sink->thread_name;
    name->count = 0;
    if (!options->omits_thread_name)
        fg_add_thread_name(name, text->name);
    if (options->shows_pid || options->shows_tid)
        add_id(name, '-', text->pid);
    if (options->shows_tid)
        add_id(name, '/', text->tid);
    else if (options->shows_pid && text->pid.length == 0)
        sink->has_missed_pid = true;

    if (name->count == 0)
        return (struct fg_named_thread){0};
    return (struct fg_named_thread){true, fg_profile_intern(sink->profile, fg_buffer_span(name))};
}

/* Fills the sink's stack, root first, and returns whether the sample was stitched. */
static bool build_stack(struct fg_sink *sink, const struct fg_sink_sample *sample)
{
    bool is_stitched = false;
    size_t count = 0;
    FG_ARRAY_RESERVE(&sink->stack, sample->depth + 1);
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
    if (count == 0)
        sink->stack.items[count++] = fg_profile_intern(sink->profile, fg_span_of("[unknown]"));
    sink->stack.count = count;
    sink->frame_count += sample->depth;
    return is_stitched;
}

bool fg_sink_add(struct fg_sink *sink, const struct fg_sink_sample *sample, struct fg_error *error)
{
    bool is_stitched = build_stack(sink, sample);
    if (!fg_profile_add(sink->profile, sink->stack.items, sink->stack.count, FG_AFTER,
                        sample->weight, error))
        return false;

    struct fg_sink_part *part = &sink->part;
    part->observations += sample->observations;
    part->weight += sample->weight;
    if (is_stitched)
        part->stitched += sample->weight;
    if (sample->has_time) {
        part->first_time = part->has_time ? FG_MIN(part->first_time, sample->time) : sample->time;
        part->last_time = FG_MAX(part->last_time, sample->time);
        part->has_time = true;
    }
    return true;
}

void fg_set_duration_fact(struct fg_facts *facts, uint64_t nanoseconds)
{
    /* Weights count billionths, so nanoseconds are seconds as they stand. */
    uint64_t rounded = nanoseconds - nanoseconds % FG_MILLISECOND;
    if (rounded > 0)
        fg_facts_set_number(facts, "duration", rounded);
}

bool fg_sink_end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                      struct fg_error *error)
{
    struct fg_sink_part part = sink->part;
    sink->part = (struct fg_sink_part){0};

    fg_facts_set_number(facts, "total", part.weight);
    fg_facts_set_number(facts, "samples", fg_weight_of(part.observations));
    if (part.stitched > 0)
        fg_facts_set_number(facts, "stitched", part.stitched);
    if (!fg_facts_get(facts, "duration"))
        fg_set_duration_fact(facts, part.last_time - part.first_time);
    return fg_profile_end_part(sink->profile, facts, origin, sink->log, error);
}

void fg_sink_report(const struct fg_sink *sink)
{
    if (!sink->has_own_stream)
        fg_frame_set_report(&sink->frames, sink->frame_count, sink->log);
    if (sink->has_missed_pid)
        fg_log(sink->log, "the input has no process ids, so --pid shows \"?\"; "
                          "perf script prints them with -F +pid");
}
