#include "fg/record/record.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/program.h"
#include "fg/source/suspension.h"
#include "loop.h"
#include "resources.h"
#include "supervisor.h"

struct recording {
    struct fg_record_options options; /* with a name for the command, if none is sampled */
    char *name[2];
    struct fg_targets *targets;
    struct fg_launch *launch;
    struct fg_source *source;
    struct fg_output *output;
    struct fg_loop *loop;
    bool was_interrupted;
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
    /* After a failed write the source still runs, and sees to that until it ends. */
    if (end != FG_LOOP_WRITE_FAILED)
        fg_suspension_allow();
    /* The reader need not wait while the command ends. */
    fg_output_destroy(recording->output);
    recording->output = NULL;
    struct fg_outcome outcome = fg_supervisor_finish(supervisor, end == FG_LOOP_SOURCE_FAILED);
    recording->was_interrupted = outcome.was_interrupted;
    /* Ctrl-C may have ended the reader first, and it is the interrupt that a shell must see. */
    if (end == FG_LOOP_COMPLETE || (outcome.was_interrupted && error.number == EPIPE))
        return outcome.status;
    return fg_report(&error);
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
    fg_suspension_defer();
    recording->source = fg_source_open(&recording->options.source, &error);
    if (!recording->source || !fg_check_descriptors(&error))
        return fg_report(&error);
    if (!fg_source_facts(recording->source)->stops_targets)
        fg_suspension_allow();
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
    if (recording.was_interrupted)
        fg_die_of_signal(SIGINT);
    return status;
}
