/* fg-pprof: writes folded stacks as a pprof profile. */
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
    {"round", 0, NULL, "make weights with fractions whole, keeping the total", fg_set_true,
     FIELD(pprof.rounds)},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, FIELD(folded.never_differential)},
    FG_IO_OPTIONS(struct options),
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
    return profile && fg_pprof_write(profile, &options->pprof, output, &options->io.log, error) &&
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
