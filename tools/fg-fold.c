/* fg-fold: samples in, folded stacks out. */
#include "fg/base/program.h"
#include "fg/format/fold.h"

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

static const struct fg_option option_table[] = {
    {.help = "Threads"},
    {"pid", 0, NULL, "add the process id to each thread's name", fg_set_true,
     FIELD(fold.shows_pid)},
    {"tid", 0, NULL, "add the process and thread ids", fg_set_true, FIELD(fold.shows_tid)},
    {"no-comm", 0, NULL, "leave thread names out", fg_set_true, FIELD(fold.omits_thread_name)},

    {.help = "Frames"},
    {"kernel", 0, NULL, "mark kernel frames with _[k]", fg_set_true, FIELD(fold.marks_kernel)},
    {"jit", 0, NULL, "mark JIT frames with _[j]", fg_set_true, FIELD(fold.marks_jit)},
    {"all", 0, NULL, "both, mark inlined frames with _[i], and keep [stitched]", fg_set_true,
     FIELD(fold.marks_all)},
    {"addrs", 0, NULL, "show the address of a frame that has no symbol", fg_set_true,
     FIELD(fold.shows_addresses)},
    {"srcline", 0, NULL, "add file and line, from perf script -F +srcline", fg_set_true,
     FIELD(fold.shows_source)},
    {"no-demangle", 0, NULL, "leave C++, Rust and D symbols mangled", fg_set_true,
     FIELD(fold.keeps_mangled)},

    {.help = "Weights"},
    {"event-filter", 0, "EVENT", "fold this event instead of the first one met", fg_set_text,
     FIELD(fold.event)},
    {"sample-type", 0, "TYPE", "of a pprof profile's values, fold this one", fg_set_text,
     FIELD(fold.sample_type)},
    {"thread-state", 0, "STATE,...", "of a Java thread dump, keep the threads in these states",
     fg_set_text, FIELD(fold.thread_states)},
    {"weight", 0, "period|samples", "weigh a sample by its period (default), or as one",
     fg_set_choice, FIELD(fold.weighing), .choices = weighings},
    {"no-diff", 0, NULL, "never take folded input for a differential", fg_set_true,
     FIELD(fold.folded.never_differential)},

    {.help = "Output"},
    {"plain", 0, NULL, "leave out the facts line", fg_set_true, FIELD(is_plain)},
    FG_IO_OPTIONS(struct options),
};

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Fold the samples of fg-record or perf script into one line for each distinct\n"
               "stack, or merge files that are folded already.",
    .examples = "fg-record -- make | fg-fold | fg-svg > flame.svg\n"
                "perf script --header | fg-fold --all -o perf.folded\n"
                "fg-fold host1.folded host2.folded.zst > fleet.folded",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

int main(int argc, char **argv)
{
    struct options options = {0};
    fg_options_parse_io(&command, argc, argv, &options, &options.io);
    struct fg_error error = {0};

    /* Opened first, so that a bad path is reported before a long recording and not after it. */
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options.io.output, FG_OUTPUT_ATOMIC, &error);
    if (!output)
        return fg_report(&error);

    FG_AUTO_PROFILE struct fg_profile *profile = fg_fold(&options.io, &options.fold, &error);
    if (!profile)
        return fg_report(&error);
    fg_folded_write(profile, options.is_plain, output);
    if (!fg_output_finish(output, &error))
        return fg_report(&error);
    return fg_finish(FG_EXIT_DONE);
}
