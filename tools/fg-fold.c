/* fg-fold: samples in, folded stacks out. */
#include "fg/base/number.h"
#include "fg/base/program.h"
#include "fg/fold/fold.h"
#include "fg/format/table.h"
#include "fg/profile/modes.h"

const struct fg_program fg_program = {"fg-fold", FG_EXIT_TROUBLE};

struct options {
    struct fg_io_options io;
    struct fg_fold_options fold;
    bool is_plain;
};

#define FIELD(member) .offset = offsetof(struct options, member)

static const char *const weighings[] = {
    [FG_WEIGH_PERIOD] = "period",
    [FG_WEIGH_SAMPLES] = "samples",
    NULL,
};

static bool set_mode(const struct fg_option *option, const char *value, void *field,
                     struct fg_error *error)
{
    int index;
    return fg_set_choice(option, value, &index, error) &&
           fg_set_text(option, fg_mode_names[index], field, error);
}

static bool set_unit(const struct fg_option *option, const char *value, void *field,
                     struct fg_error *error)
{
    if (*value == '\0')
        return fg_fail(error, "it needs a unit, such as samples, us or bytes");
    return fg_set_text(option, value, field, error);
}

static bool set_input_format(const struct fg_option *option, const char *value, void *field,
                             struct fg_error *error)
{
    if (!fg_format_named(value))
        return fg_fail(error, "no format is called '%s'; --list-formats shows them", value);
    return fg_set_text(option, value, field, error);
}

/* Exits at once, as --help does, so that it needs no input. */
static bool list_formats(const struct fg_option *option, const char *value, void *field,
                         struct fg_error *error)
{
    (void)option;
    (void)value;
    (void)field;
    struct fg_output *output = fg_output_open(NULL, FG_OUTPUT_STREAM, error);
    fg_list_formats(fg_output_buffer(output));
    bool is_written = fg_output_finish(output, error);
    fg_output_destroy(output);
    exit(is_written ? FG_EXIT_DONE : fg_report(error));
}

static const struct fg_option option_table[] = {
    {.help = "Input"},
    {"input-format", 0, "NAME", "read this format, whatever the content looks like",
     set_input_format, FIELD(fold.input_format)},
    {"list-formats", 0, NULL, "list the formats that can be read", list_formats},
    {"unit", 0, "UNIT", "the weights' unit, for input that does not say", set_unit,
     FIELD(fold.unit)},
    {"mode", 0, "cpu|off-cpu|wall", "what was measured, for input that does not say", set_mode,
     FIELD(fold.read.mode), .choices = fg_mode_names},
    {"label-files", 0, NULL, "put each file's name at the root of its stacks", fg_set_true,
     FIELD(fold.labels_files)},
    {"jobs", 'j', "N", "read a large file on N threads (default: one per processor)", fg_set_number,
     FIELD(fold.jobs), .minimum = 1, .maximum = 1024},

    {.help = "Time"},
    {"flamechart", 0, NULL, "keep each thread's samples in time order", fg_set_true,
     FIELD(fold.is_chart)},
    {"from", 0, "TIME", "start this long after the first sample, or at a clock time",
     fg_set_time_bound, FIELD(fold.from)},
    {"to", 0, "TIME", "stop there", fg_set_time_bound, FIELD(fold.to)},
    {"every", 0, "DURATION", "write a profile this often; -o takes strftime's %F, %H...",
     fg_set_duration, FIELD(fold.every), .minimum = FG_MILLISECOND},

    {.help = "Threads"},
    {"pid", 0, NULL, "add the process id to each thread's name", fg_set_true,
     FIELD(fold.shows_pid)},
    {"tid", 0, NULL, "add the process and thread ids", fg_set_true, FIELD(fold.read.shows_tid)},
    {"no-comm", 0, NULL, "leave thread names out", fg_set_true, FIELD(fold.omits_thread_name)},

    {.help = "Frames"},
    {"kernel", 0, NULL, "mark kernel frames with _[k]", fg_set_true, FIELD(fold.read.marks_kernel)},
    {"jit", 0, NULL, "mark JIT frames with _[j]", fg_set_true, FIELD(fold.read.marks_jit)},
    {"all", 0, NULL, "both, mark inlined frames with _[i], and keep [stitched]", fg_set_true,
     FIELD(fold.read.marks_all)},
    {"addrs", 0, NULL, "show the address of a frame that has no symbol", fg_set_true,
     FIELD(fold.read.shows_addresses)},
    {"srcline", 0, NULL, "add file and line, where the input has them", fg_set_true,
     FIELD(fold.read.shows_source)},
    {"modules", 0, NULL, "name frames module`function, for fg-top --by module", fg_set_true,
     FIELD(fold.read.shows_modules)},
    {"no-demangle", 0, NULL, "leave C++, Rust and D symbols mangled", fg_set_true,
     FIELD(fold.read.keeps_mangled)},

    {.help = "Weights"},
    {"event-filter", 0, "EVENT", "fold this event instead of the first in the input", fg_set_text,
     FIELD(fold.read.event)},
    {"sample-type", 0, "TYPE",
     "fold this sample type of a pprof, speedscope, JFR, Firefox or Trace Event file", fg_set_text,
     FIELD(fold.read.sample_type)},
    {"thread-state", 0, "STATE,...", "keep a thread dump's threads in these states", fg_set_text,
     FIELD(fold.read.thread_states)},
    {"weight", 0, "period|samples", "weigh a sample by its period (default), or as one",
     fg_set_choice, FIELD(fold.read.weighing), .choices = weighings},
    {"no-diff", 0, NULL, "never read folded input as a differential", fg_set_true,
     FIELD(fold.folded.never_differential)},

    {.help = "Output"},
    {"plain", 0, NULL, "leave out the facts line", fg_set_true, FIELD(is_plain)},
    FG_IO_OPTIONS(struct options),
};

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Fold the samples of fg-record, perf script or another profiler into one line\n"
               "for each distinct stack, or merge files that are folded already.",
    .examples = "fg-record -- make | fg-fold | fg-svg > flame.svg\n"
                "perf script --header | fg-fold --all -o perf.folded\n"
                "fg-fold --flamechart --from 20 --to 25 app.samples | fg-svg > chart.svg\n"
                "fg-fold --from 04:07:59 --to 04:08:30 app.samples | fg-top\n"
                "fg-record -p PID | fg-fold --every 60 -o 'profiles/%F/%H%M%S.folded.zst'\n"
                "fg-fold host1.folded host2.folded.zst > fleet.folded",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

static bool fold(struct options *options, struct fg_error *error)
{
    if (options->fold.every > 0)
        return fg_fold_windows(&options->io, &options->fold, options->is_plain, error);

    /* Opened first, so that a bad path is reported before a long recording and not after it. */
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    FG_AUTO_PROFILE struct fg_profile *profile =
        output ? fg_fold(&options->io, &options->fold, error) : NULL;
    if (!profile)
        return false;
    fg_folded_write(profile, options->is_plain, output);
    return fg_output_finish(output, error);
}

int main(int argc, char **argv)
{
    struct options options = {0};
    fg_options_parse_io(&command, argc, argv, &options, &options.io);
    struct fg_error error = {0};
    if (!fg_check_time_bounds(&options.fold.from, &options.fold.to, &error))
        fg_usage_error("%s", error.message);
    return fold(&options, &error) ? fg_finish(FG_EXIT_DONE) : fg_report(&error);
}
