/* fg-pprof: writes folded stacks as a pprof profile. */
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/program.h"
#include "fg/format/pprof.h"
#include "fg/profile/folded.h"

const struct fg_program fg_program = {"fg-pprof", FG_EXIT_TROUBLE};

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_pprof_options pprof;
};

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {"round", 0, NULL, "round weights to integers, keeping the total", fg_set_true,
     FIELD(pprof.rounds)},
    {"no-diff", 0, NULL, "never read the input as a differential", fg_set_true,
     FIELD(folded.never_differential)},
    FG_IO_OPTIONS_WITH(struct options, "write to FILE, gzipped whatever its name"),
};

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Writes folded stacks as a pprof profile, for go tool pprof, Pyroscope or Parca.\n"
               "The profile is always gzipped, so its name cannot end in .zst.",
    .examples = "fg-record -- ./server | fg-fold | fg-pprof -o cpu.pb.gz\n"
                "fg-pprof hosts/*.folded > fleet.pb.gz",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

/* A file's modification time gives the same output on every run, and is closer to the time of the
 * recording than the present is. */
static void date_by_inputs(const struct fg_io_options *io, struct fg_pprof_options *pprof)
{
    pprof->date = fg_clock_read(CLOCK_REALTIME) / FG_SECOND * FG_SECOND;
    pprof->date_origin = "now";
    for (size_t i = 0; i < io->input_count; i++) {
        struct stat file;
        int failure = strcmp(io->inputs[i], "-") == 0 ? fstat(STDIN_FILENO, &file)
                                                      : stat(io->inputs[i], &file);
        if (!failure && S_ISREG(file.st_mode) && file.st_mtime > 0 &&
            (uint64_t)file.st_mtime <= pprof->date / FG_SECOND) {
            pprof->date = (uint64_t)file.st_mtime * FG_SECOND;
            pprof->date_origin = "by the input's modification time";
        }
    }
}

static bool choose_date(struct options *options, struct fg_error *error)
{
    const char *epoch = getenv("SOURCE_DATE_EPOCH");
    if (!epoch || !*epoch) {
        date_by_inputs(&options->io, &options->pprof);
        return true;
    }
    uint64_t seconds;
    if (!fg_parse_decimal(fg_span_of(epoch), &seconds) || seconds > INT64_MAX / FG_SECOND)
        return fg_fail(error, "SOURCE_DATE_EPOCH: '%s' is not a time in whole seconds since 1970",
                       epoch);
    options->pprof.date = seconds * FG_SECOND;
    options->pprof.date_origin = "by SOURCE_DATE_EPOCH";
    return true;
}

static bool convert(struct options *options, struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return false;
    if (fg_output_is_terminal(output))
        return fg_fail(error, "a pprof profile is binary, and not for a terminal; use -o FILE");
    FG_AUTO_PROFILE struct fg_profile *profile =
        fg_folded_load(&options->io, &options->folded, error);
    return profile && choose_date(options, error) &&
           fg_pprof_write(profile, &options->pprof, output, &options->io.log, error) &&
           fg_output_finish(output, error);
}

int main(int argc, char **argv)
{
    struct options options = {0};
    fg_options_parse_io(&command, argc, argv, &options, &options.io);
    if (options.io.output && fg_span_ends_with(fg_span_of(options.io.output), ".zst"))
        fg_usage_error("%s: a pprof profile is always gzipped; end its name in .pb.gz",
                       options.io.output);
    struct fg_error error = {0};
    return convert(&options, &error) ? fg_finish(FG_EXIT_DONE) : fg_report(&error);
}
