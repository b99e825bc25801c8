/* Takes a run's setup and ending from its source, and passes them through the replay file. */
#include "run_info.h"

#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"

#define SETUP(...) FG_FIELD(struct fg_setup, __VA_ARGS__)
#define ENDING(...) FG_FIELD(struct fg_ending, __VA_ARGS__)

static const struct fg_field setup_fields[] = {
    SETUP(facts.backend, FG_FIELD_TEXT),
    SETUP(facts.mode, FG_FIELD_TEXT),
    SETUP(facts.event, FG_FIELD_TEXT),
    SETUP(facts.unit, FG_FIELD_TEXT),
    SETUP(facts.rate),
    SETUP(facts.period),
    SETUP(facts.has_shrunk_buffers),
    SETUP(facts.sees_kernel),
    SETUP(facts.choice, .highest = FG_BACKEND_COUNT - 1),
    SETUP(facts.recorded_time, .highest = FG_MODE_WALL),
    SETUP(facts.unsampled_cause, FG_FIELD_TEXT),
    SETUP(command, FG_FIELD_TEXT),
    SETUP(cpus),
    SETUP(date),
    SETUP(time),
    SETUP(symbols.wants_inlined),
    SETUP(symbols.wants_lines),
    SETUP(unwind, .highest = FG_UNWIND_LIBUNWIND),
    SETUP(wants_stitching),
    SETUP(has_ids),
    SETUP(is_wide),
    SETUP(has_reader),
    SETUP(keeps_interpreter_frames),
    SETUP(has_tids),
    SETUP(has_wakers),
    SETUP(starts_paused),
    SETUP(has_arguments),
};

static const struct fg_field ending_fields[] = {
    ENDING(totals.cpu_time),       ENDING(totals.event_count),
    ENDING(totals.lost_at_origin), ENDING(totals.lost_in_queue),
    ENDING(totals.lost_changes),   ENDING(totals.throttles),
    ENDING(totals.stops),          ENDING(totals.doubtful_calls),
    ENDING(living_children),       ENDING(is_whole),
    ENDING(totals.lost_wakers),
};

static bool has_reader(const struct fg_record_options *options)
{
    struct stat status;
    return !options->output && fstat(STDOUT_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDOUT_FILENO));
}

static struct fg_setup setup_of_file(const struct fg_record_options *options,
                                     const struct fg_perf_data_facts *file)
{
    return (struct fg_setup){
        .facts = {"perf.data", file->mode, file->event, file->unit, file->rate, file->period,
                  .sees_kernel = true},
        .recording = file,
        .command = file->command,
        .cpus = file->cpus,
        .date = file->date,
        .time = file->time,
        .symbols = options->symbols,
        .unwind = options->unwind,
        .is_wide = !file->command[0],
    };
}

struct fg_setup fg_setup_of(const struct fg_record_options *options,
                            const struct fg_loop_inputs *inputs)
{
    if (inputs->file)
        return setup_of_file(options, fg_perf_data_facts(inputs->file));
    struct fg_source *source = inputs->source;
    struct fg_setup setup = {0};
    if (source)
        setup = (struct fg_setup){
            .facts = *fg_source_facts(source),
            .command = options->command[0],
            .cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
            .date = fg_clock_read(CLOCK_REALTIME),
            .time = fg_now(),
            .symbols = options->symbols,
            .unwind = options->unwind,
            .wants_stitching = options->wants_stitching,
            .keeps_interpreter_frames = options->keeps_interpreter_frames,
            .has_wakers = options->source.wants_wakers,
            .starts_paused = options->source.starts_paused,
            .has_arguments = options->source.wants_arguments,
            .has_ids = fg_scope_has_ids(&options->source.scope),
            .has_tids = options->source.scope.threads.count > 0,
            .is_wide = fg_scope_is_wide(&options->source.scope),
            .has_reader = has_reader(options),
        };
    fg_replay_file_fields(inputs->replay, (struct fg_question){FG_ASK_SETUP}, &setup, setup_fields,
                          FG_COUNT(setup_fields));
    return setup;
}

struct fg_ending fg_ending_of(const struct fg_record_options *options,
                              const struct fg_loop_inputs *inputs, struct fg_map *children,
                              struct fg_error *error)
{
    struct fg_ending ending = {0};
    /* A source that polls may have missed the forks of the orphans that we adopted. */
    if (options->source.launch)
        fg_add_living_orphans(options->source.launch, children);
    ending.living_children = inputs->file ? 0 : children->entries.count;
    if (inputs->source)
        ending.is_whole = fg_source_finish(inputs->source, &ending.totals, error);
    else if (inputs->file)
        ending.is_whole = fg_perf_data_finish(inputs->file, &ending.is_cut, error);
    else
        fg_error_set(error, 0, "the source failed while this replay file was being saved");
    fg_replay_file_fields(inputs->replay, (struct fg_question){FG_ASK_ENDING}, &ending,
                          ending_fields, FG_COUNT(ending_fields));
    return ending;
}
