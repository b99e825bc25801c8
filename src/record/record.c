/* The course of a run: find the command, open a source and the output, let the command go, run the
 * loop, and then wait for the command and choose the exit status. */
#include "fg/record/record.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/program.h"
#include "fg/runtime/planner.h"
#include "fg/tasks/arguments.h"
#include "interpreted.h"
#include "loop.h"
#include "resources.h"
#include "supervisor.h"

#define STATUS_TERMINATED (128 + SIGTERM)

/* A signal for a whole pipeline may end the reader before it reaches us, as when sudo relays it. */
#define SIGNAL_DELAY (50 * FG_MILLISECOND)

struct run {
    struct fg_record_options options; /* with a name for the command, if none is sampled */
    char *name[2];
    struct fg_named_tasks *targets;
    struct fg_launch *launch;
    struct fg_language_reader language;
    struct fg_planner *planner;
    struct fg_loop_inputs inputs;
    struct fg_output *output;
    struct fg_loop *loop;
    bool has_started;
    int fatal_signal; /* to die of after cleaning up, or 0 */
};

static bool is_file(const char *path, const struct stat *file)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev &&
           named.st_ino == file->st_ino && !S_ISCHR(named.st_mode);
}

/* It may be so under another name, such as /dev/stdout. */
static bool is_standard_output(const char *path)
{
    struct stat standard;
    return !path || strcmp(path, "-") == 0 ||
           (fstat(STDOUT_FILENO, &standard) == 0 && is_file(path, &standard));
}

static bool open_output(struct run *run, struct fg_error *error)
{
    const struct fg_record_options *options = &run->options;
    const char *replay_path = options->save ? options->save : options->replay;
    struct stat replay;
    if (replay_path && options->output && stat(replay_path, &replay) == 0 &&
        is_file(options->output, &replay))
        return fg_fail(error, "%s is the replay file; give -o another name", options->output);
    if (run->inputs.file && options->output &&
        is_file(options->output, &fg_perf_data_facts(run->inputs.file)->status))
        return fg_fail(error, "%s is the input; give -o another name", options->output);
    run->output = fg_output_open(options->output, FG_OUTPUT_STREAM, error);
    return run->output != NULL;
}

static int report_launch_failure(const struct fg_error *error)
{
    fg_report(error);
    return fg_launch_failure_status(error);
}

/* Says why the recording stopped, even under -q. Returns false, having said nothing, where a closed
 * pipe is expected: the whole pipeline was signalled, or there is no command to account for. */
static bool report_failure(const struct run *run, struct fg_supervisor *supervisor,
                           bool is_pipe_closed, const struct fg_error *error)
{
    if (is_pipe_closed && !run->launch)
        return false;
    if (is_pipe_closed)
        nanosleep(&(struct timespec){.tv_nsec = SIGNAL_DELAY}, NULL);
    struct fg_outcome outcome = fg_supervisor_peek(supervisor);
    if (is_pipe_closed && outcome.stop_signal != 0)
        return false;
    const struct fg_log errors = {.stream = stderr};
    if (outcome.has_command_ended)
        fg_log(&errors, "%s", error->message);
    else
        fg_log(&errors, "%s; recording has stopped, waiting for the command (pid %d) to finish",
               error->message, fg_launch_pid(run->launch));
    return true;
}

static void report_command_end(const struct fg_log *log, const char *preface,
                               struct fg_outcome outcome)
{
    static const char *const causes[] = {
        [FG_LIMIT_DURATION] = "the time limit (-d) was reached",
        [FG_LIMIT_TARGETS] = "the sampled processes and threads have exited",
    };
    if (outcome.limit == FG_LIMIT_NONE)
        fg_log(log, "%sthe command ended with status %d", preface, outcome.status);
    else if (outcome.status == STATUS_TERMINATED)
        fg_log(log, "%s%s, so the command was ended with SIGTERM", preface, causes[outcome.limit]);
    else
        fg_log(log, "%s%s, so the command was sent SIGTERM; it ended with status %d", preface,
               causes[outcome.limit], outcome.status);
}

/* The command may run for hours yet, so all that served the recording is given up first. */
static struct fg_outcome wait_for_command(struct run *run, struct fg_supervisor *supervisor)
{
    fg_loop_destroy(run->loop);
    run->loop = NULL;
    fg_output_destroy(run->output);
    run->output = NULL;
    fg_source_detach(run->inputs.source);
    struct fg_outcome outcome = fg_supervisor_finish(supervisor);
    if (outcome.stop_signal == SIGINT)
        run->fatal_signal = SIGINT;
    return outcome;
}

static int conclude(struct run *run, struct fg_supervisor *supervisor)
{
    struct fg_outcome outcome = wait_for_command(run, supervisor);
    if (outcome.limit == FG_LIMIT_NONE)
        return outcome.status;
    report_command_end(&run->options.log, "", outcome);
    return outcome.status == STATUS_TERMINATED ? 0 : outcome.status;
}

/* Our failure is no reason to end the command, whose work may be worth more than its profile. */
static int conclude_after_failure(struct run *run, struct fg_supervisor *supervisor,
                                  bool is_pipe_closed, const struct fg_error *error)
{
    fg_source_stop(run->inputs.source);
    bool was_reported = report_failure(run, supervisor, is_pipe_closed, error);
    /* An interrupt overrides this, since that is what a shell must see. */
    if (is_pipe_closed)
        run->fatal_signal = SIGPIPE;
    struct fg_outcome outcome = wait_for_command(run, supervisor);
    /* Our status hides the command's, and its output may have buried the first message. */
    if (was_reported && run->launch && outcome.stop_signal != SIGINT)
        report_command_end(&(struct fg_log){.stream = stderr}, "the recording failed; ", outcome);
    return fg_program.trouble_status;
}

static int sample(struct run *run)
{
    const struct fg_record_options *options = &run->options;
    struct fg_error error = {0};
    fg_supervisor_block_signals();
    run->loop = fg_loop_create(options, run->inputs, run->output);
    if (run->launch && !fg_launch_release(run->launch, &error))
        return report_launch_failure(&error);
    struct fg_limits limits = {run->launch, run->targets, options->duration,
                               options->source.starts_paused, options->delay};
    struct fg_supervisor *supervisor =
        fg_supervisor_start(run->inputs.source, limits, &options->log, &error);
    if (!supervisor)
        return fg_report(&error);

    run->has_started = true;
    enum fg_loop_end end = fg_loop_run(run->loop, &error);
    if (end == FG_LOOP_COMPLETE)
        return conclude(run, supervisor);
    bool is_pipe_closed = end == FG_LOOP_WRITE_FAILED && error.number == EPIPE;
    return conclude_after_failure(run, supervisor, is_pipe_closed, &error);
}

/* With -p, -t, -a, -C or -G, a command is not sampled: it only says how long to record. */
static bool choose_what_to_sample(struct run *run, struct fg_error *error)
{
    struct fg_source_options *source = &run->options.source;
    source->log = &run->options.log;
    source->reads_deep_stacks = run->options.wants_stitching;
    if (!fg_scope_has_ids(&source->scope) && !fg_scope_is_wide(&source->scope)) {
        source->launch = run->launch;
        return true;
    }
    run->targets = fg_named_tasks_find(&source->scope, error);
    if (!run->targets)
        return false;
    run->name[0] = fg_named_tasks_name(run->targets);
    run->options.command = run->name;
    return !run->launch || fg_launch_hold(run->launch, NULL, NULL, error);
}

/* On the source's thread, which is not held up as the loop may be. */
static void observe(void *context, const struct fg_event *event)
{
    struct run *run = context;
    fg_planner_take(run->planner, event);
    if (run->options.source.wants_arguments)
        fg_arguments_prepare(event);
}

static void prepare_plans(struct run *run)
{
    struct fg_record_options *options = &run->options;
    run->language.plans = fg_plans_create();
    run->planner = fg_planner_create(
        run->language.plans, (struct fg_runtime_options){options->symbols, options->source.mode,
                                                         .author = FG_PLANNED_EARLY,
                                                         .keeps_memory = options->save != NULL});
    options->source.language = &run->language;
    options->source.is_interpreted = fg_is_interpreted(&options->source);
    options->source.observer = (struct fg_queue_observer){observe, run};
}

/* The output is opened last, so that a recording that cannot start leaves an older one alone. */
static int record(struct run *run, const struct fg_record_options *options)
{
    struct fg_error error = {0};
    fg_fill_closed_descriptors();
    if (options->command[0]) {
        run->launch =
            fg_launch_create(options->command, is_standard_output(options->output), &error);
        if (!run->launch)
            return report_launch_failure(&error);
    }
    fg_supervisor_block_pause_signals();
    fg_prepare_resources();
    if (!fg_check_descriptors(&error) || !choose_what_to_sample(run, &error))
        return fg_report(&error);
    prepare_plans(run);
    run->inputs.source = fg_source_open(&run->options.source, &error);
    if (!run->inputs.source || !fg_check_descriptors(&error))
        return fg_report(&error);
    if (options->save && !(run->inputs.replay = fg_replay_file_create(options->save, &error)))
        return fg_report(&error);
    return open_output(run, &error) ? sample(run) : fg_report(&error);
}

/* With -i or --replay. */
static int read_file(struct run *run, const struct fg_record_options *options)
{
    struct fg_error error = {0};
    fg_fill_closed_descriptors();
    fg_prepare_resources();
    if (options->input)
        run->inputs.file =
            fg_perf_data_open(options->input, options->source.event, &options->log, &error);
    else
        run->inputs.replay = fg_replay_file_open(options->replay, &error);
    if (!(run->inputs.file || run->inputs.replay) || !open_output(run, &error))
        return fg_report(&error);
    run->loop = fg_loop_create(options, run->inputs, run->output);
    return fg_loop_run(run->loop, &error) == FG_LOOP_COMPLETE ? fg_finish(0) : fg_report(&error);
}

int fg_record(const struct fg_record_options *options)
{
    struct run run = {.options = *options};
    struct fg_error error = {0};
    if (options->symbol_folders.count > 0 &&
        !(run.inputs.folders = fg_symbol_folders_create(options->symbol_folders.items, &error)))
        return fg_report(&error);
    int status =
        options->input || options->replay ? read_file(&run, options) : record(&run, options);
    fg_loop_destroy(run.loop);
    fg_perf_data_close(run.inputs.file);
    fg_symbol_folders_destroy(run.inputs.folders);
    if (options->save && run.inputs.replay && !run.has_started)
        unlink(options->save);
    fg_replay_file_destroy(run.inputs.replay);
    fg_output_destroy(run.output);
    fg_source_close(run.inputs.source);
    fg_planner_destroy(run.planner);
    fg_language_reader_deinit(&run.language);
    fg_plans_destroy(run.language.plans);
    fg_launch_destroy(run.launch);
    fg_named_tasks_destroy(run.targets);
    if (run.fatal_signal != 0)
        fg_die_of_signal(run.fatal_signal);
    return status;
}
