#include "fg/record/record.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/program.h"
#include "loop.h"
#include "resources.h"
#include "supervisor.h"

#define STATUS_TERMINATED (128 + SIGTERM)

/* A signal for a whole pipeline may end the reader before it reaches us, as when sudo relays it. */
#define SIGNAL_DELAY (50 * FG_MILLISECOND)

struct recording {
    struct fg_record_options options; /* with a name for the command, if none is sampled */
    char *name[2];
    struct fg_targets *targets;
    struct fg_launch *launch;
    struct fg_source *source;
    struct fg_output *output;
    struct fg_loop *loop;
    int fatal_signal; /* to die of after cleaning up, or 0 */
};

/* It may be so under another name, such as /dev/stdout. */
static bool is_standard_output(const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return true;
    struct stat named;
    struct stat standard;
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           named.st_dev == standard.st_dev && named.st_ino == standard.st_ino &&
           !S_ISCHR(named.st_mode);
}

static int report_launch_failure(const struct fg_error *error)
{
    fg_report(error);
    return fg_launch_failure_status(error);
}

/* Says why the recording stopped, even under -q. Returns false, having said nothing, where a closed
 * pipe is no news: the whole pipeline was signalled, or there is no command to account for. */
static bool report_failure(const struct recording *recording, struct fg_supervisor *supervisor,
                           bool is_pipe_closed, const struct fg_error *error)
{
    if (is_pipe_closed && !recording->launch)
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
               error->message, fg_launch_pid(recording->launch));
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
static struct fg_outcome wait_for_command(struct recording *recording,
                                          struct fg_supervisor *supervisor)
{
    fg_loop_destroy(recording->loop);
    recording->loop = NULL;
    fg_output_destroy(recording->output);
    recording->output = NULL;
    fg_source_detach(recording->source);
    struct fg_outcome outcome = fg_supervisor_finish(supervisor);
    if (outcome.stop_signal == SIGINT)
        recording->fatal_signal = SIGINT;
    return outcome;
}

static int conclude(struct recording *recording, struct fg_supervisor *supervisor)
{
    struct fg_outcome outcome = wait_for_command(recording, supervisor);
    if (outcome.limit == FG_LIMIT_NONE)
        return outcome.status;
    report_command_end(&recording->options.log, "", outcome);
    return outcome.status == STATUS_TERMINATED ? 0 : outcome.status;
}

/* Our failure is no reason to end the command, whose work may be worth more than its profile. */
static int conclude_after_failure(struct recording *recording, struct fg_supervisor *supervisor,
                                  bool is_pipe_closed, const struct fg_error *error)
{
    fg_source_stop(recording->source);
    bool was_reported = report_failure(recording, supervisor, is_pipe_closed, error);
    /* An interrupt overrides this, since that is what a shell must see. */
    if (is_pipe_closed)
        recording->fatal_signal = SIGPIPE;
    struct fg_outcome outcome = wait_for_command(recording, supervisor);
    /* Our status hides the command's, and its output may have buried the first message. */
    if (was_reported && recording->launch && outcome.stop_signal != SIGINT)
        report_command_end(&(struct fg_log){.stream = stderr}, "the recording failed; ", outcome);
    return fg_program.trouble_status;
}

static int run(struct recording *recording)
{
    const struct fg_record_options *options = &recording->options;
    struct fg_error error = {0};
    fg_supervisor_block_signals();
    recording->loop = fg_loop_create(options, recording->source, recording->output);
    if (recording->launch && !fg_launch_release(recording->launch, &error))
        return report_launch_failure(&error);
    struct fg_limits limits = {recording->launch, recording->targets, options->duration};
    struct fg_supervisor *supervisor =
        fg_supervisor_start(recording->source, limits, &options->log, &error);
    if (!supervisor)
        return fg_report(&error);

    enum fg_loop_end end = fg_loop_run(recording->loop, &error);
    if (end == FG_LOOP_COMPLETE)
        return conclude(recording, supervisor);
    bool is_pipe_closed = end == FG_LOOP_WRITE_FAILED && error.number == EPIPE;
    return conclude_after_failure(recording, supervisor, is_pipe_closed, &error);
}

/* Beside a scope, a command is not the source's business: it only says how long to record. */
static bool choose_subject(struct recording *recording, struct fg_error *error)
{
    struct fg_source_options *source = &recording->options.source;
    source->log = &recording->options.log;
    if (!fg_scope_has_ids(&source->scope) && !fg_scope_is_wide(&source->scope)) {
        source->launch = recording->launch;
        return true;
    }
    recording->targets = fg_targets_find(&source->scope, error);
    if (!recording->targets)
        return false;
    recording->name[0] = fg_targets_name(recording->targets);
    recording->options.command = recording->name;
    return !recording->launch || fg_launch_hold(recording->launch, NULL, NULL, error);
}

/* The output is opened last, so that a recording that cannot start leaves an older one alone. */
static int record(struct recording *recording, const struct fg_record_options *options)
{
    struct fg_error error = {0};
    fg_fill_closed_descriptors();
    if (options->command[0]) {
        recording->launch =
            fg_launch_create(options->command, is_standard_output(options->output), &error);
        if (!recording->launch)
            return report_launch_failure(&error);
    }
    fg_prepare_resources();
    if (!fg_check_descriptors(&error) || !choose_subject(recording, &error))
        return fg_report(&error);
    recording->source = fg_source_open(&recording->options.source, &error);
    if (!recording->source || !fg_check_descriptors(&error))
        return fg_report(&error);
    recording->output = fg_output_open(options->output, FG_OUTPUT_STREAM, &error);
    if (!recording->output)
        return fg_report(&error);
    return run(recording);
}

int fg_record(const struct fg_record_options *options)
{
    struct recording recording = {.options = *options};
    int status = record(&recording, options);
    fg_loop_destroy(recording.loop);
    fg_output_destroy(recording.output);
    fg_source_close(recording.source);
    fg_launch_destroy(recording.launch);
    fg_targets_destroy(recording.targets);
    if (recording.fatal_signal != 0)
        fg_die_of_signal(recording.fatal_signal);
    return status;
}
