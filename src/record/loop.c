/* Each event updates the target. A sample is then unwound (walker.c), named (naming.c, runtime/),
 * queued if a JIT name is still to come (pending.c), and written (writer.c). A progress event
 * drives all that is periodic: flushing, lines of totals, and requests to JVMs.
 *
 * What is written depends only on the events and on the target's answers, and so can be replayed.
 */
#include "loop.h"

#include "fg/base/number.h"
#include "fg/runtime/runtimes.h"
#include "naming.h"
#include "pending.h"
#include "resources.h"
#include "summary.h"
#include "titles.h"
#include "walker.h"
#include "writer.h"

/* Progress events are up to 100 ms apart, so this keeps any sample from waiting a whole second. */
#define FLUSH_INTERVAL (FG_SECOND / 2)

/* An idle target gives nothing to write, and so no write that could fail. */
#define READER_INTERVAL (100 * FG_MILLISECOND)

#define DESCRIPTOR_INTERVAL (50 * FG_MILLISECOND)

/* After a search for JIT code that found none. */
#define SEARCH_INTERVAL (100 * FG_MILLISECOND)

/* A sample is unwound again each time that its walk reveals a new mapping. */
#define MOST_WALKS 4

/* For samples that wait for names: some 10,000 with deep Java stacks. */
#define PENDING_LIMIT ((size_t)128 << 20)

struct fg_loop {
    const struct fg_record_options *options;
    struct fg_loop_inputs inputs;
    struct fg_output *output;
    struct fg_setup setup;

    struct fg_target *target;
    struct fg_walker *walker;
    struct fg_symbolizer *symbolizer;
    struct fg_jit *jit;
    struct fg_runtimes *runtimes;
    struct fg_pending *pending;
    struct fg_titles titles;
    struct fg_writer writer;
    struct fg_statistics statistics;

    struct fg_frames frames;
    struct fg_stack stack;
    struct fg_event saved_event; /* see without_arguments */
    struct fg_buffer saved_stack;

    uint64_t time;  /* nothing older will follow */
    bool has_begun; /* the header has been written */
    bool is_paused;
    uint64_t change_time; /* of the start, or of the last pause or resume */
    uint64_t paused;      /* in all, before that */
    uint64_t recorded;    /* likewise */
    uint64_t next_totals;
    uint64_t next_flush;
    uint64_t next_reader_check;
    uint64_t next_descriptor_check;
    uint64_t next_search;
};

/* A recording that starts paused begins when it is first resumed. */
static void begin(struct fg_loop *loop, uint64_t time)
{
    loop->has_begun = true;
    loop->setup.date += time - loop->setup.time;
    loop->setup.time = time;
    fg_writer_init(&loop->writer, &loop->setup, fg_output_buffer(loop->output));
}

struct fg_loop *fg_loop_create(const struct fg_record_options *options,
                               struct fg_loop_inputs inputs, struct fg_output *output)
{
    struct fg_loop *loop = FG_NEW(struct fg_loop);
    *loop = (struct fg_loop){options, inputs, output};
    loop->target = fg_target_create(inputs.replay, &options->log);
    if (options->wants_downloads)
        fg_target_allow_downloads(loop->target);
    fg_target_use_symbol_folders(loop->target, inputs.folders);
    if (inputs.file)
        fg_target_use_recording(loop->target, fg_perf_data_facts(inputs.file));
    loop->titles.target = loop->target;
    loop->jit = fg_jit_create(loop->target, options->symbols.wants_lines);
    loop->setup = fg_setup_of(options, &inputs);
    struct fg_runtime_options runtime_options = {
        loop->setup.symbols, loop->setup.facts.recorded_time, loop->setup.keeps_interpreter_frames,
        .keeps_memory = options->save != NULL, loop->setup.has_tids};
    loop->runtimes = fg_runtimes_create(loop->target, fg_language_plans(options->source.language),
                                        runtime_options);
    loop->walker = fg_walker_create(&loop->setup, loop->target);
    loop->symbolizer = fg_symbolizer_create(&loop->setup.symbols, loop->target);
    loop->pending = fg_pending_create(&loop->writer, &loop->statistics, PENDING_LIMIT);
    loop->is_paused = loop->setup.starts_paused;
    if (!loop->is_paused)
        begin(loop, loop->setup.time);
    loop->time = loop->change_time = loop->setup.time;
    loop->next_totals = loop->setup.time + FG_SECOND;
    return loop;
}

void fg_loop_destroy(struct fg_loop *loop)
{
    if (!loop)
        return;
    FG_ARRAY_FREE(&loop->stack.frames);
    FG_ARRAY_FREE(&loop->frames);
    fg_buffer_deinit(&loop->saved_stack);
    fg_titles_deinit(&loop->titles);
    fg_pending_destroy(loop->pending);
    fg_jit_destroy(loop->jit);
    fg_runtimes_destroy(loop->runtimes);
    fg_statistics_deinit(&loop->statistics);
    fg_writer_deinit(&loop->writer);
    fg_symbolizer_destroy(loop->symbolizer);
    fg_walker_destroy(loop->walker);
    fg_target_destroy(loop->target);
    free(loop);
}

static bool advance_output(struct fg_loop *loop, struct fg_error *error)
{
    return fg_output_advance(loop->output) || fg_output_flush(loop->output, error);
}

static void apply(struct fg_loop *loop, const struct fg_event *event)
{
    fg_jit_apply(loop->jit, event);
    fg_target_apply(loop->target, event);
    /* A runtime's frames are in its memory, which perf.data lacks. */
    if (!loop->inputs.file)
        fg_runtimes_apply(loop->runtimes, event);
    if (loop->setup.has_arguments)
        fg_titles_apply(&loop->titles, event);
}

/* A source that polls for mappings notices new JIT code when a sample lands in it. If the code only
 * calls other code, the first sign of it is an unknown return address in a walk. */
static bool add_missing_jit_mapping(struct fg_loop *loop, const struct fg_event *sample)
{
    uint64_t address = fg_walker_stray_address(loop->walker);
    if (loop->stack.stop != FG_UNWIND_CORRUPT || address == 0 || sample->time < loop->next_search)
        return false;
    struct fg_event map;
    if (!fg_target_find_anonymous_code(loop->target, sample, address, &map)) {
        loop->next_search = sample->time + SEARCH_INTERVAL;
        return false;
    }
    apply(loop, &map);
    return true;
}

static void unwind(struct fg_loop *loop, const struct fg_event *event)
{
    fg_walker_set_runtime(loop->walker,
                          fg_jit_keeps_frame_pointers(fg_jit_find(loop->jit, event->pid)),
                          fg_runtimes_stepper(loop->runtimes));
    size_t tries = 0;
    do
        fg_walker_walk(loop->walker, fg_target_process(loop->target, event->pid), event,
                       &loop->frames, &loop->stack);
    while (++tries < MOST_WALKS && add_missing_jit_mapping(loop, event));
}

static void add_stack(struct fg_loop *loop, const struct fg_event *event)
{
    fg_name_frames(loop->symbolizer, loop->walker, &event->sample, &loop->frames, &loop->stack);
    loop->stack.is_goroutine = loop->stack.is_idle = false;
    fg_runtimes_name_frames(loop->runtimes, &loop->stack);
    if (fg_is_waker(&event->sample))
        fg_trim_waker(&loop->stack, &event->sample);
    bool has_arguments = loop->setup.has_arguments && event->pid > 0;
    loop->stack.arguments = has_arguments ? fg_titles_frame(&loop->titles, event) : NULL;
    struct fg_jit_process *jit = fg_jit_find(loop->jit, event->pid);
    /* A sample with no user stack may come when the process and its runtimes have gone. */
    if (loop->frames.count > 0)
        fg_jit_set_read(jit, fg_runtimes_read_memory(loop->runtimes));
    loop->stack.has_read_runtime = fg_runtimes_read_memory(loop->runtimes);
    const char *thread_name = fg_runtimes_thread_name(loop->runtimes);
    if (!thread_name)
        thread_name = fg_target_thread_name(loop->target, event->pid, event->tid);
    fg_pending_sample(loop->pending, event, thread_name, &loop->stack, jit);
}

static bool take_sample(struct fg_loop *loop, const struct fg_event *event, struct fg_error *error)
{
    if (loop->setup.facts.recorded_time == FG_MODE_CPU)
        fg_count_run_queue_time(&loop->statistics, loop->target, event);
    event = fg_runtimes_begin_sample(loop->runtimes, event);
    unwind(loop, event);
    size_t wanted_copy = fg_walker_wanted_copy(loop->walker, &event->sample, &loop->stack);
    if (loop->inputs.source && wanted_copy > 0)
        fg_source_request_stack(loop->inputs.source, event->pid, wanted_copy);
    add_stack(loop, event);
    return advance_output(loop, error);
}

static void take_runtime_sample(void *context, const struct fg_event *event)
{
    struct fg_loop *loop = context;
    event = fg_runtimes_begin_sample(loop->runtimes, event);
    unwind(loop, event);
    add_stack(loop, event);
}

static bool release_samples(struct fg_loop *loop, bool may_wait, struct fg_error *error)
{
    while (fg_pending_release(loop->pending, may_wait))
        if (!advance_output(loop, error))
            return false;
    return true;
}

static bool take_progress(struct fg_loop *loop, const struct fg_event *event,
                          struct fg_error *error)
{
    uint64_t time = event->time;
    loop->time = FG_MAX(loop->time, time);
    if (time >= loop->next_descriptor_check)
        loop->next_descriptor_check =
            fg_warn_of_descriptors(&loop->options->log) ? UINT64_MAX : time + DESCRIPTOR_INTERVAL;
    if (time >= loop->next_reader_check) {
        loop->next_reader_check = time + READER_INTERVAL;
        if (!fg_output_check_reader(loop->output, error))
            return false;
    }
    if (loop->is_paused)
        return release_samples(loop, true, error) && fg_output_flush(loop->output, error);
    fg_runtimes_poll(loop->runtimes, event, false, take_runtime_sample, loop);
    if (!advance_output(loop, error) || !release_samples(loop, true, error))
        return false;
    bool has_waits = loop->setup.facts.recorded_time != FG_MODE_CPU;
    if (has_waits ? event->has_all_waits : time >= loop->next_totals) {
        fg_pending_totals(loop->pending, time, loop->statistics.lost);
        loop->next_totals = time + FG_SECOND - (time - loop->change_time) % FG_SECOND;
    } else if (time < loop->next_flush) {
        return true;
    }
    loop->next_flush = time + FLUSH_INTERVAL;
    return fg_output_flush(loop->output, error);
}

/* Ends the stretch of recorded or paused time that began at the last change. */
static void end_stretch(struct fg_loop *loop)
{
    if (!loop->is_paused)
        fg_runtimes_poll(loop->runtimes, &(struct fg_event){FG_EVENT_PROGRESS, loop->time}, true,
                         take_runtime_sample, loop);
    *(loop->is_paused ? &loop->paused : &loop->recorded) += loop->time - loop->change_time;
    loop->change_time = loop->time;
}

static bool take_pause(struct fg_loop *loop, const struct fg_event *event, struct fg_error *error)
{
    loop->time = FG_MAX(loop->time, event->time);
    end_stretch(loop);
    loop->is_paused = event->is_paused;
    loop->next_totals = loop->time + FG_SECOND;
    if (loop->has_begun)
        fg_pending_pause(loop->pending, loop->time, loop->statistics.lost, loop->is_paused);
    else
        begin(loop, loop->time);
    return fg_output_flush(loop->output, error);
}

/* A sample may have been under way as the recording resumed. */
static bool is_from_pause(const struct fg_loop *loop, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_SAMPLE && loop->paused > 0 &&
        loop->setup.facts.recorded_time == FG_MODE_CPU &&
        event->time - event->sample.delay < loop->change_time)
        return true;
    return loop->is_paused && event->kind == FG_EVENT_SAMPLE;
}

static bool take_event(struct fg_loop *loop, const struct fg_event *event, struct fg_error *error)
{
    if (is_from_pause(loop, event))
        return true;
    if (!loop->is_paused)
        fg_runtimes_poll_ending(loop->runtimes, event, take_runtime_sample, loop);
    apply(loop, event);
    if (!loop->is_paused || event->kind != FG_EVENT_LOST)
        fg_count_event(&loop->statistics, event);
    if (event->kind == FG_EVENT_PAUSE)
        return take_pause(loop, event, error);
    if (event->kind == FG_EVENT_SAMPLE)
        return take_sample(loop, event, error);
    if (event->kind == FG_EVENT_PROGRESS)
        return take_progress(loop, event, error);
    return true;
}

/* The arguments and the environment hold secrets, and no frame. The copy keeps its size. */
static const struct fg_event *without_arguments(struct fg_loop *loop, const struct fg_event *event)
{
    const struct fg_sample *sample = &event->sample;
    size_t size = fg_size_below_arguments(sample);
    if (size == sample->stack_size)
        return event;
    loop->saved_stack.count = 0;
    fg_buffer_add(&loop->saved_stack, (struct fg_span){(const char *)sample->stack, size});
    FG_ARRAY_EXTEND(&loop->saved_stack, sample->stack_size);
    loop->saved_event = *event;
    loop->saved_event.sample.stack = (const unsigned char *)loop->saved_stack.items;
    return &loop->saved_event;
}

static const struct fg_event *next_event(struct fg_loop *loop)
{
    if (loop->inputs.file)
        return fg_perf_data_next(loop->inputs.file);
    const struct fg_event *event = loop->inputs.source ? fg_source_next(loop->inputs.source) : NULL;
    if (event && event->kind == FG_EVENT_SAMPLE && loop->inputs.replay &&
        !loop->setup.has_arguments)
        event = without_arguments(loop, event);
    return fg_replay_file_event(loop->inputs.replay, event);
}

enum fg_loop_end fg_loop_run(struct fg_loop *loop, struct fg_error *error)
{
    for (const struct fg_event *event; (event = next_event(loop));)
        if (!take_event(loop, event, error))
            return FG_LOOP_WRITE_FAILED;
    uint64_t end = loop->is_paused && loop->has_begun ? loop->change_time : loop->time;
    end_stretch(loop);
    bool was_never_resumed = !loop->has_begun;
    if (was_never_resumed)
        begin(loop, end);
    fg_jit_finish(loop->jit);
    if (!release_samples(loop, false, error))
        return FG_LOOP_WRITE_FAILED;

    struct fg_summary summary = {
        .setup = loop->setup,
        .ending = fg_ending_of(loop->options, &loop->inputs, &loop->statistics.children, error),
        .statistics = &loop->statistics,
        .target = loop->target,
        .elapsed = loop->recorded,
        .paused = loop->paused,
    };
    /* If only --save has failed, the sample stream is still whole. */
    bool is_whole = (loop->inputs.source || fg_replay_file_check(loop->inputs.replay, error)) &&
                    summary.ending.is_whole;
    uint64_t unsampled;
    if (fg_summary_unsampled(&summary, &unsampled))
        fg_writer_set_unsampled(&loop->writer, unsampled);
    fg_write_totals(&loop->writer, end, loop->statistics.lost, is_whole && !summary.ending.is_cut);
    if (!fg_output_finish(loop->output, error))
        return FG_LOOP_WRITE_FAILED;
    /* Its advice on an empty profile would hide the real cause. */
    if (was_never_resumed && is_whole)
        fg_summary_print_unbegun(&summary, &(struct fg_log){.stream = stderr});
    else if (is_whole || loop->statistics.samples > 0)
        fg_summary_print(&summary, &loop->options->log);
    if (loop->inputs.file)
        fg_perf_data_advise(loop->inputs.file);
    fg_replay_file_warn(loop->inputs.replay, &loop->options->log);
    fg_warn_of_memory(&loop->options->log);
    fg_runtimes_advise(loop->runtimes, &loop->options->log);
    fg_jit_advise(loop->jit, &loop->options->log);
    return is_whole && fg_replay_file_check(loop->inputs.replay, error) ? FG_LOOP_COMPLETE
                                                                        : FG_LOOP_SOURCE_FAILED;
}
