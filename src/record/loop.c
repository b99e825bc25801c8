#include "loop.h"

#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/source/family.h"
#include "fg/source/generated.h"
#include "hold.h"
#include "resources.h"
#include "starvation.h"
#include "summary.h"
#include "walker.h"
#include "writer.h"

/* Progress comes in steps, so this keeps any sample from waiting a whole second. */
#define FLUSH_INTERVAL (FG_SECOND / 2)

/* An idle target gives nothing to write, and so no write that could fail. */
#define READER_INTERVAL (100 * FG_MILLISECOND)

#define DESCRIPTOR_INTERVAL (50 * FG_MILLISECOND)

/* After a search for generated code that found none. */
#define SEARCH_INTERVAL (100 * FG_MILLISECOND)

/* Of one sample: each but the last has led to a new mapping. */
#define MOST_WALKS 4

/* For samples that wait for names: some 10,000 with deep Java stacks. */
#define HOLD_LIMIT ((size_t)128 << 20)

struct fg_loop {
    const struct fg_record_options *options;
    struct fg_source *source;
    struct fg_output *output;
    bool has_reader; /* found at the start, since the output is closed before the summary */
    struct fg_processes *processes;
    struct fg_walker *walker;
    struct fg_symbolizer *symbolizer;
    struct fg_jit *jit;
    struct fg_hold *hold;
    struct fg_writer writer;
    struct fg_tally tally;
    struct fg_starvation starvation;

    struct fg_frames frames;
    struct fg_stack stack;

    uint64_t start;
    uint64_t time; /* nothing older will follow */
    uint64_t next_totals;
    uint64_t next_flush;
    uint64_t next_reader_check;
    uint64_t next_descriptor_check;
    uint64_t next_search;
};

static bool has_reader(const struct fg_record_options *options)
{
    struct stat status;
    return !options->output && fstat(STDOUT_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDOUT_FILENO));
}

struct fg_loop *fg_loop_create(const struct fg_record_options *options, struct fg_source *source,
                               struct fg_output *output)
{
    struct fg_loop *loop = FG_NEW(struct fg_loop);
    loop->options = options;
    loop->source = source;
    loop->output = output;
    loop->has_reader = has_reader(options);
    loop->processes = fg_processes_create();
    if (options->wants_downloads)
        fg_processes_allow_downloads(loop->processes, &options->log);
    loop->walker = fg_walker_create(options);
    loop->symbolizer = fg_symbolizer_create(&options->symbols, &options->log);
    loop->jit = fg_jit_create();
    loop->hold = fg_hold_create(&loop->writer, &loop->tally, HOLD_LIMIT);

    struct fg_stream_header header = {
        .facts = *fg_source_facts(source),
        .command = options->command[0],
        .cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
        .date = fg_clock_read(CLOCK_REALTIME),
        .time = fg_now(),
        .has_lines = options->symbols.wants_lines,
    };
    fg_writer_init(&loop->writer, &header, fg_output_buffer(output));
    loop->start = header.time;
    loop->time = header.time;
    loop->next_totals = header.time + FG_SECOND;
    return loop;
}

void fg_loop_destroy(struct fg_loop *loop)
{
    if (!loop)
        return;
    FG_ARRAY_FREE(&loop->stack.frames);
    FG_ARRAY_FREE(&loop->frames);
    fg_hold_destroy(loop->hold);
    fg_jit_destroy(loop->jit);
    fg_tally_deinit(&loop->tally);
    fg_writer_deinit(&loop->writer);
    fg_symbolizer_destroy(loop->symbolizer);
    fg_walker_destroy(loop->walker);
    fg_processes_destroy(loop->processes);
    free(loop);
}

static void name_frames(struct fg_loop *loop, struct fg_process *process,
                        const struct fg_sample *sample)
{
    loop->stack.frames.count = 0;
    for (size_t index = 0; index < sample->kernel_frame_count; index++) {
        /* A return address may be the first byte of the next function. */
        uint64_t address = sample->kernel_frames[index] - (index > 0 ? 1 : 0);
        struct fg_named_frame named = {fg_symbolize_kernel(loop->symbolizer, address)};
        FG_ARRAY_PUSH(&loop->stack.frames, named);
    }
    for (size_t index = 0; index < loop->frames.count; index++) {
        struct fg_frame frame = loop->frames.items[index];
        struct fg_named_frame named = {.module = frame.module};
        /* Generated code gets its name in the hold. */
        named.location = frame.module ? fg_symbolize(loop->symbolizer, process, frame)
                                      : fg_jit_unnamed(frame.address);
        FG_ARRAY_PUSH(&loop->stack.frames, named);
    }
}

static bool advance_output(struct fg_loop *loop, struct fg_error *error)
{
    return fg_output_advance(loop->output) || fg_output_flush(loop->output, error);
}

static void apply(struct fg_loop *loop, const struct fg_event *event)
{
    fg_jit_apply(loop->jit, event);
    fg_processes_apply(loop->processes, event);
}

/* Code that is only ever a caller shows itself to no one but the walk. */
static bool learn_generated_code(struct fg_loop *loop, const struct fg_event *sample)
{
    uint64_t address = fg_walker_stray_address(loop->walker);
    if (loop->stack.stop != FG_UNWIND_CORRUPT || address == 0 || sample->time < loop->next_search)
        return false;
    struct fg_event map;
    if (!fg_find_generated_code(sample, address, &map)) {
        loop->next_search = sample->time + SEARCH_INTERVAL;
        return false;
    }
    apply(loop, &map);
    return true;
}

static bool take_sample(struct fg_loop *loop, const struct fg_event *event, struct fg_error *error)
{
    if (loop->options->source.mode == FG_MODE_CPU)
        fg_starvation_observe(&loop->starvation, event);
    struct fg_process *process;
    size_t tries = 0;
    do {
        process = fg_processes_get(loop->processes, event->pid);
        fg_walker_walk(loop->walker, process, event, &loop->frames, &loop->stack);
    } while (++tries < MOST_WALKS && learn_generated_code(loop, event));
    name_frames(loop, process, &event->sample);
    const char *thread_name = fg_processes_thread_name(loop->processes, event->pid, event->tid);
    fg_hold_sample(loop->hold, event, thread_name, &loop->stack,
                   fg_jit_find(loop->jit, event->pid));
    return advance_output(loop, error);
}

static bool release_samples(struct fg_loop *loop, bool may_wait, struct fg_error *error)
{
    while (fg_hold_release(loop->hold, may_wait))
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
    if (!release_samples(loop, true, error))
        return false;
    bool has_waits = loop->options->source.mode != FG_MODE_CPU;
    if (has_waits ? event->is_settled : time >= loop->next_totals) {
        fg_hold_totals(loop->hold, time, loop->tally.lost);
        loop->next_totals = time + FG_SECOND - (time - loop->start) % FG_SECOND;
    } else if (time < loop->next_flush) {
        return true;
    }
    loop->next_flush = time + FLUSH_INTERVAL;
    return fg_output_flush(loop->output, error);
}

static bool take_event(struct fg_loop *loop, const struct fg_event *event, struct fg_error *error)
{
    apply(loop, event);
    fg_tally_event(&loop->tally, event);
    if (event->kind == FG_EVENT_SAMPLE)
        return take_sample(loop, event, error);
    if (event->kind == FG_EVENT_PROGRESS)
        return take_progress(loop, event, error);
    return true;
}

enum fg_loop_end fg_loop_run(struct fg_loop *loop, struct fg_error *error)
{
    for (const struct fg_event *event; (event = fg_source_next(loop->source));)
        if (!take_event(loop, event, error))
            return FG_LOOP_WRITE_FAILED;
    fg_jit_finish(loop->jit);
    if (!release_samples(loop, false, error))
        return FG_LOOP_WRITE_FAILED;

    /* A source that polls sees no forks. */
    if (loop->options->source.launch)
        fg_add_living_orphans(loop->options->source.launch, &loop->tally.children);
    struct fg_summary summary = {
        .facts = *fg_source_facts(loop->source),
        .tally = &loop->tally,
        .elapsed = loop->time - loop->start,
        .unwind = loop->options->unwind,
        .scope = loop->options->source.scope,
        .has_reader = loop->has_reader,
    };
    bool is_whole = fg_source_finish(loop->source, &summary.totals, error);
    summary.starved_time = fg_starvation_time(&loop->starvation, summary.totals.cpu_time);
    uint64_t unsampled;
    if (fg_summary_unsampled(&summary, &unsampled))
        fg_writer_set_unsampled(&loop->writer, unsampled);
    fg_write_totals(&loop->writer, loop->time, loop->tally.lost, is_whole);
    if (!fg_output_finish(loop->output, error))
        return FG_LOOP_WRITE_FAILED;
    /* Its advice on an empty profile would hide the real cause. */
    if (is_whole || loop->tally.samples > 0)
        fg_summary_print(&summary, &loop->options->log);
    fg_warn_of_memory(&loop->options->log);
    fg_jit_advise(loop->jit, &loop->options->log);
    return is_whole ? FG_LOOP_COMPLETE : FG_LOOP_SOURCE_FAILED;
}
