#include "fg/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/program.h"
#include "loop.h"
#include "supervisor.h"

struct recording {
    struct fg_launch *launch;
    struct fg_source *source;
    struct fg_output *output;
    struct fg_loop *loop;
    bool was_interrupted;
};

/* Otherwise one of our own descriptors would take a closed one's number, and be written to. The
 * stand-in refuses writes, and the command finds the descriptor closed, as it was. */
static void fill_closed_descriptors(void)
{
    int descriptor = 0;
    do
        descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

/* There are two events for each CPU, and a file for each module. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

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

static int run_command(struct recording *recording, const struct fg_record_options *options)
{
    struct fg_error error = {0};
    fg_supervisor_block_signals();
    recording->loop = fg_loop_create(options, recording->source, recording->output);
    if (!fg_launch_release(recording->launch, &error))
        return report_launch_failure(&error);
    struct fg_supervisor *supervisor = fg_supervisor_start(
        recording->source, recording->launch, options->duration, &options->log, &error);
    if (!supervisor)
        return fg_report(&error);

    bool is_recorded = fg_loop_run(recording->loop, &error);
    /* The reader need not wait while the command ends. */
    fg_output_destroy(recording->output);
    recording->output = NULL;
    struct fg_outcome outcome = fg_supervisor_finish(supervisor);
    recording->was_interrupted = outcome.was_interrupted;
    /* Ctrl-C may have ended the reader first, and it is the interrupt that a shell must see. */
    if (is_recorded || (outcome.was_interrupted && error.number == EPIPE))
        return outcome.status;
    return fg_report(&error);
}

/* The output is opened last, so that a recording that cannot start leaves an older one alone. */
static int record(struct recording *recording, const struct fg_record_options *options)
{
    struct fg_error error = {0};
    fill_closed_descriptors();
    recording->launch =
        fg_launch_create(options->command, is_standard_output(options->output), &error);
    if (!recording->launch)
        return report_launch_failure(&error);
    raise_descriptor_limit();

    struct fg_source_options source_options = options->source;
    source_options.launch = recording->launch;
    source_options.log = &options->log;
    recording->source = fg_source_open(&source_options, &error);
    if (!recording->source)
        return fg_report(&error);
    recording->output = fg_output_open(options->output, FG_OUTPUT_STREAM, &error);
    if (!recording->output)
        return fg_report(&error);
    return run_command(recording, options);
}

int fg_record(const struct fg_record_options *options)
{
    struct recording recording = {0};
    int status = record(&recording, options);
    fg_loop_destroy(recording.loop);
    fg_output_destroy(recording.output);
    fg_source_close(recording.source);
    fg_launch_destroy(recording.launch);
    if (recording.was_interrupted)
        fg_die_of_signal(SIGINT);
    return status;
}
