/* fg-record: samples a command's stacks, and writes them as text while it runs. */
#include "fg/base/number.h"
#include "fg/base/options.h"
#include "fg/base/program.h"
#include "fg/record/record.h"

/* As env and timeout do, so that it is not taken for the command's own status. */
const struct fg_program fg_program = {"fg-record", 125};

/* Not 100, so as not to keep step with the program's own timers. */
#define DEFAULT_RATE 99

/* The kernel's timer fires at most every 10 microseconds. */
#define HIGHEST_RATE 100000

#define LONGEST_DURATION (FG_SECOND * 3600 * 24 * 365)

struct options {
    struct fg_record_options record;
    bool is_quiet;
};

static const char *const unwind_names[] = {
    [FG_UNWIND_AUTO] = "auto",
    [FG_UNWIND_FRAME_POINTER] = "fp",
    [FG_UNWIND_LIBUNWIND] = "libunwind",
    NULL,
};

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {.help = "Sampling"},
    {"freq", 'F', "HZ", "take HZ samples in each second of CPU time (default 99)", fg_set_number,
     FIELD(record.source.rate), .minimum = 1, .maximum = HIGHEST_RATE},
    {"duration", 'd', "DURATION", "stop after DURATION (30, 500ms, 5m), and end the command",
     fg_set_duration, FIELD(record.duration), .minimum = FG_MILLISECOND,
     .maximum = LONGEST_DURATION},
    {"backend", 0, "SOURCE", "where samples come from: auto, perf, timer or ptrace", fg_set_choice,
     FIELD(record.source.backend), .choices = fg_backend_names},

    {.help = "Stacks"},
    {"unwind", 0, "METHOD", "how to walk stacks: auto, fp or libunwind", fg_set_choice,
     FIELD(record.unwind), .choices = unwind_names},
    {"no-stitch", 0, NULL, "never complete a deep stack by inference", fg_set_false,
     FIELD(record.wants_stitching)},
    {"no-inline", 0, NULL, "leave out inlined functions", fg_set_false,
     FIELD(record.symbols.wants_inlined)},
    {"lines", 0, NULL, "give each frame's file and line", fg_set_true,
     FIELD(record.symbols.wants_lines)},
    {"debuginfod", 0, NULL, "download missing debug files from DEBUGINFOD_URLS", fg_set_true,
     FIELD(record.wants_downloads)},
    {NULL, 'g', NULL, "ignored: stacks are always recorded", fg_set_nothing},
    {"call-graph", 0, "MODE", "ignored too; see --unwind", fg_set_nothing},

    {.help = "Output"},
    {"output", 'o', "FILE", "write to FILE, compressed if it ends in .gz or .zst", fg_set_text,
     FIELD(record.output)},
    {"quiet", 'q', NULL, "print errors only", fg_set_true, FIELD(is_quiet)},
};

static const struct fg_command command = {
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
    .summary = "Run COMMAND, and sample the stacks of all its threads and children. It needs no\n"
               "frame pointers and no rebuild. When the samples go to standard output, the\n"
               "command's own output goes to standard error.",
    .examples = "fg-record -- g++ -O2 -c big.cpp | fg-fold | fg-svg > flame.svg\n"
                "fg-record -F 999 -d 30 -o server.samples.zst ./server",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
    .stops_at_operand = true,
};

int main(int argc, char **argv)
{
    struct options options = {
        .record = {.source.rate = DEFAULT_RATE,
                   .wants_stitching = true,
                   .symbols.wants_inlined = true},
    };
    int first_operand = fg_options_parse(&command, argc, argv, &options);
    if (first_operand == argc)
        fg_usage_error("no command to record");
    options.record.command = argv + first_operand;
    options.record.log.stream = options.is_quiet ? NULL : stderr;
    return fg_record(&options.record);
}
