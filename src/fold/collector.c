/* Turns each sample into a stack of names (file label, thread, frames), adds it to the profile, and
 * keeps the totals for the facts line. For a flame chart the stacks still go into a merged tree; a
 * list of the samples, sorted at the end, gives their order. */
#include "collector.h"

#include "fg/reader/name.h"

struct fg_chart_sample {
    fg_weight weight;
    uint64_t time;
    size_t sequence;
    uint32_t thread; /* its index in `chart_threads` */
    fg_node node;
};

static void add_id(struct fg_buffer *name, char separator, struct fg_span id)
{
    if (name->count > 0)
        fg_buffer_add_byte(name, separator);
    fg_add_thread_name(name, id.length > 0 ? id : fg_span_of("?"));
}

/* A thread can change its name, so the name identifies it only if it has no id. */
static uint32_t thread_identity(struct fg_collector *collector, const struct fg_thread_text *text)
{
    struct fg_buffer *key = &collector->thread_name;
    key->count = 0;
    fg_buffer_add(key, text->pid);
    fg_buffer_add_byte(key, '/');
    fg_buffer_add(key, text->tid.length > 0 ? text->tid : text->name);
    return fg_hash_span(fg_buffer_span(key));
}

static struct fg_named_thread name_thread(struct fg_sink *sink, const struct fg_thread_text *text)
{
    struct fg_collector *collector = fg_collector_of(sink);
    const struct fg_fold_options *options = collector->options;
    struct fg_named_thread thread = {.identity =
                                         options->is_chart ? thread_identity(collector, text) : 0};
    struct fg_buffer *name = &collector->thread_name;
    name->count = 0;
    if (!options->omits_thread_name)
        fg_add_thread_name(name, text->name);
    if (options->shows_pid || options->read.shows_tid)
        add_id(name, '-', text->pid);
    if (options->read.shows_tid)
        add_id(name, '/', text->tid);
    collector->sink.frames.features |= (text->name.length > 0 ? FG_HAS_THREAD_NAME : 0) |
                                       (text->pid.length > 0 ? FG_HAS_PID : 0) |
                                       (text->tid.length > 0 ? FG_HAS_TID : 0);

    thread.is_shown = name->count > 0;
    if (thread.is_shown)
        thread.name = fg_profile_intern(collector->profile, fg_buffer_span(name));
    return thread;
}

/* Gives each inlined frame the module of the frame that it lies in. `names` are the sample's.
 * perf also marks as inlined a function whose symbol is an alias; no caller shares that
 * one's address, and its module stays unknown. */
static void add_host_modules(struct fg_collector *collector, const struct fg_sink_sample *sample,
                             fg_name *names, const fg_name *end)
{
    const struct fg_frame_origin *host = NULL;
    for (size_t left = sample->depth; left > 0 && names < end; left--) {
        const struct fg_named_frame *frame = sample->frames[left - 1];
        if (!frame->origin || !frame->origin->needs_host)
            host = frame->origin;
        else if (host && fg_span_equals(host->address, frame->origin->address))
            for (uint32_t i = 0; i < frame->name_count; i++)
                names[i] = fg_frame_set_qualify(&collector->sink.frames, host->module, names[i]);
        names += frame->name_count;
    }
}

/* Fills `collector->stack`, and returns whether the sample was stitched. */
static bool build_stack(struct fg_collector *collector, const struct fg_sink_sample *sample)
{
    bool is_stitched = false;
    size_t count = 0;
    FG_ARRAY_RESERVE(&collector->stack, sample->depth + 2);
    if (collector->label)
        collector->stack.items[count++] =
            fg_profile_intern(collector->profile, fg_span_of(collector->label));
    if (sample->thread.is_shown)
        collector->stack.items[count++] = sample->thread.name;

    size_t first_frame = count;
    for (size_t left = sample->depth; left > 0 && count <= FG_DEPTH_LIMIT; left--) {
        const struct fg_named_frame *frame = sample->frames[left - 1];
        if (frame->unsymbolized_count)
            ++*frame->unsymbolized_count;
        is_stitched |= frame->is_stitch;
        if (frame->name_count == 1) {
            collector->stack.items[count++] = frame->names[0];
            continue;
        }
        FG_ARRAY_RESERVE(&collector->stack, count + frame->name_count + left);
        memcpy(collector->stack.items + count, frame->names, frame->name_count * sizeof(fg_name));
        count += frame->name_count;
    }
    if (collector->options->read.shows_modules)
        add_host_modules(collector, sample, collector->stack.items + first_frame,
                         collector->stack.items + count);

    /* Folded text cannot hold an empty stack. */
    if (count == (collector->label ? 1 : 0))
        collector->stack.items[count++] =
            fg_profile_intern(collector->profile, fg_span_of("[unknown]"));
    collector->stack.count = count;
    collector->frame_count += sample->depth;
    collector->sink.frames.features |= FG_HAS_SAMPLE;
    return is_stitched;
}

static void count_time(struct fg_sink_part *part, uint64_t time)
{
    part->first_time = part->has_time ? FG_MIN(part->first_time, time) : time;
    part->last_time = FG_MAX(part->last_time, time);
    part->has_time = true;
}

void fg_collector_count(struct fg_collector *collector, const struct fg_sample_info *info)
{
    struct fg_sink_part *part = &collector->sink.part;
    part->observations += info->observations;
    part->weight += info->weight;
    if (info->is_stitched)
        part->stitched += info->weight;
    if (info->has_time)
        count_time(part, info->time);
}

/* Fails if an option needs timestamps, which this input lacks. */
static bool allow_untimed(const struct fg_collector *collector, struct fg_error *error)
{
    const struct fg_fold_options *options = collector->options;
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
                           needs[i].name, collector->format_description);
    return true;
}

bool fg_collector_prepare(struct fg_collector *collector, const struct fg_sink_sample *sample,
                          struct fg_sample_info *info, struct fg_error *error)
{
    if (!sample->has_time && !allow_untimed(collector, error))
        return false;
    *info = (struct fg_sample_info){
        .weight = sample->weight,
        .observations = sample->observations,
        .time = sample->time,
        .thread = sample->thread.identity,
        .has_time = sample->has_time,
        .is_stitched = build_stack(collector, sample),
    };
    return true;
}

bool fg_collector_add(struct fg_collector *collector, const struct fg_sample_info *info,
                      struct fg_error *error)
{
    const fg_name *stack = collector->stack.items;
    size_t depth = collector->stack.count;
    if (!fg_profile_add(collector->profile, stack, depth, FG_AFTER, info->weight, error))
        return false;
    fg_collector_count(collector, info);
    if (collector->options->is_chart && info->weight > 0) {
        /* Recordings never share a thread, since their clocks are unrelated. */
        struct fg_map *threads = &collector->chart_threads;
        const struct fg_map_entry *thread =
            fg_map_put(threads, (uint64_t)collector->part_count << 32 | info->thread);
        struct fg_chart_sample sample = {info->weight, info->time, collector->chart.count,
                                         (uint32_t)(thread - threads->entries.items),
                                         fg_profile_place(collector->profile, stack, depth)};
        FG_ARRAY_PUSH(&collector->chart, sample);
    }
    return true;
}

/* Flattened because it runs for every sample. */
__attribute__((flatten)) static bool
add_sample(struct fg_sink *sink, const struct fg_sink_sample *sample, struct fg_error *error)
{
    struct fg_collector *collector = fg_collector_of(sink);
    struct fg_sample_info info;
    return fg_collector_prepare(collector, sample, &info, error) &&
           fg_collector_add(collector, &info, error);
}

static bool add_folded(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct fg_collector *collector = fg_collector_of(sink);
    if (!allow_untimed(collector, error))
        return fg_fail_at(error, "%s", sink->origin);
    const struct fg_read_options *read = sink->options;
    if (collector->options->omits_thread_name || collector->options->shows_pid || read->shows_tid ||
        read->shows_addresses || read->shows_source || read->marks_kernel || read->marks_jit ||
        read->marks_all || read->shows_modules || read->event || read->weighing != FG_WEIGH_PERIOD)
        fg_sink_log(sink, "already folded, so the options for names, events and weights "
                          "do not apply to it");
    collector->has_folded_input = true;
    struct fg_folded_options options = collector->options->folded;
    options.label = collector->label;
    return fg_folded_read(collector->profile, input, &options, sink->log, error);
}

bool fg_collector_end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                           struct fg_error *error)
{
    struct fg_collector *collector = fg_collector_of(sink);
    struct fg_sink_part part = sink->part;
    sink->part = (struct fg_sink_part){0};
    collector->part_count++;

    fg_facts_set_number(facts, "total", part.weight);
    /* A profiler that has added its samples up may not say how many there were. */
    if (part.observations > 0 || part.weight == 0)
        fg_facts_set_number(facts, "samples", fg_weight_of(part.observations));
    if (part.stitched > 0)
        fg_facts_set_number(facts, "stitched", part.stitched);
    if (!fg_facts_get(facts, "duration"))
        fg_set_duration_fact(facts, part.last_time - part.first_time);
    return fg_profile_complete_facts(collector->profile, facts, origin, error) &&
           fg_profile_end_part(collector->profile, facts, origin, sink->log, error);
}

bool fg_collector_merge(struct fg_collector *collector, const struct fg_collector *other,
                        struct fg_error *error)
{
    if (!fg_profile_absorb(collector->profile, other->profile, error))
        return false;
    const struct fg_sink_part *part = &other->sink.part;
    collector->sink.part.observations += part->observations;
    collector->sink.part.weight += part->weight;
    collector->sink.part.stitched += part->stitched;
    if (part->has_time) {
        count_time(&collector->sink.part, part->first_time);
        count_time(&collector->sink.part, part->last_time);
    }
    fg_frame_set_merge(&collector->sink.frames, &other->sink.frames);
    collector->frame_count += other->frame_count;
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const struct fg_chart_sample *a = left;
    const struct fg_chart_sample *b = right;
    if (a->thread != b->thread)
        return FG_COMPARE(a->thread, b->thread);
    return a->time != b->time ? FG_COMPARE(a->time, b->time) : FG_COMPARE(a->sequence, b->sequence);
}

void fg_collector_order_chart(struct fg_collector *collector)
{
    if (!collector->options->is_chart)
        return;
    fg_map_deinit(&collector->chart_threads);
    FG_ARRAY_SORT(&collector->chart, compare_samples);
    FG_ARRAY(struct fg_run) runs = {0};
    for (size_t i = 0; i < collector->chart.count; i++) {
        const struct fg_chart_sample *sample = &collector->chart.items[i];
        if (runs.count == 0 || FG_ARRAY_LAST(&runs).node != sample->node)
            FG_ARRAY_PUSH(&runs, (struct fg_run){.node = sample->node});
        FG_ARRAY_LAST(&runs).weights[FG_AFTER] += sample->weight;
    }
    FG_ARRAY_FREE(&collector->chart);
    fg_profile_arrange(collector->profile, runs.items, runs.count);
    FG_ARRAY_FREE(&runs);
}

void fg_collector_init(struct fg_collector *collector, struct fg_profile *profile,
                       const struct fg_fold_options *options, struct fg_log *log)
{
    *collector = (struct fg_collector){.options = options, .profile = profile};
    collector->sink = (struct fg_sink){
        .options = &options->read,
        .log = log,
        .frames = {.profile = profile, .options = &options->read},
        .name_thread = name_thread,
        .add = add_sample,
        .end_part = fg_collector_end_part,
        .add_folded = add_folded,
    };
}

void fg_collector_deinit(struct fg_collector *collector)
{
    fg_frame_set_deinit(&collector->sink.frames);
    fg_buffer_deinit(&collector->sink.why_empty);
    fg_buffer_deinit(&collector->why_outside);
    FG_ARRAY_FREE(&collector->stack);
    FG_ARRAY_FREE(&collector->chart);
    fg_map_deinit(&collector->chart_threads);
    fg_buffer_deinit(&collector->thread_name);
    fg_strings_deinit(&collector->notes);
}
