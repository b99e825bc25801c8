/* fg-record: samples stacks, and writes them as text while the program runs. */
#include <limits.h>
#include <unistd.h>

#include "fg/base/number.h"
#include "fg/base/options.h"
#include "fg/base/program.h"
#include "fg/record/record.h"

/* As env and timeout do, so that it is not taken for the command's own status. */
const struct fg_program fg_program = {"fg-record", 125};

/* Not 100, to avoid running in lockstep with the program's own timers. */
#define DEFAULT_RATE 99

/* The kernel's timer fires at most every 10 microseconds. */
#define HIGHEST_RATE 100000

#define LONGEST_DURATION (FG_SECOND * 3600 * 24 * 365)

struct options {
    struct fg_record_options record;
    bool wants_off_cpu;
    bool wants_wall;
    bool is_quiet;
};

static const char *const unwind_names[] = {
    [FG_UNWIND_AUTO] = "auto",
    [FG_UNWIND_FRAME_POINTER] = "fp",
    [FG_UNWIND_LIBUNWIND] = "libunwind",
    NULL,
};

/* Ids are separated by commas, as pgrep -d, gives them, or by white space, as pgrep and pidof do.
 */
static bool add_ids(const struct fg_option *option, const char *value, void *field,
                    struct fg_error *error)
{
    (void)option;
    static const char separators[] = ", \t\n";
    struct fg_ids *ids = field;
    value += strspn(value, separators);
    if (*value == '\0')
        return fg_fail(error, "no id was given");
    while (*value) {
        struct fg_span word = {value, strcspn(value, separators)};
        uint64_t id = 0;
        if (!fg_parse_decimal(word, &id) || id == 0 || id > INT_MAX)
            return fg_fail(error, "'%.*s' is not a process or thread id", FG_SPAN_ARGUMENTS(word));
        FG_ARRAY_PUSH(ids, (pid_t)id);
        value += word.length + strspn(value + word.length, separators);
    }
    return true;
}

static bool add_folder(const struct fg_option *option, const char *value, void *field,
                       struct fg_error *error)
{
    (void)option;
    (void)error;
    struct fg_record_options *options = field;
    FG_ARRAY_PUSH(&options->symbol_folders, (char *)value);
    FG_ARRAY_PUSH(&options->symbol_folders, NULL);
    options->symbol_folders.count--;
    return true;
}

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {.help = "What to sample, instead of COMMAND"},
    {"pid", 'p', "PID,...", "running processes, with all their threads and children", add_ids,
     FIELD(record.source.scope.processes)},
    {"tid", 't', "TID,...", "these threads alone", add_ids, FIELD(record.source.scope.threads)},
    {"all-cpus", 'a', NULL, "the whole system", fg_set_true,
     FIELD(record.source.scope.is_whole_system)},
    {"cpu", 'C', "CPUS", "whatever runs on these CPUs (0-3,8)", fg_set_text,
     FIELD(record.source.scope.cpus)},
    {"cgroup", 'G', "CGROUP", "whatever runs in this cgroup, or in one below it", fg_set_text,
     FIELD(record.source.scope.cgroup)},
    {"input", 'i', "FILE", "a recording of perf record; -e chooses among its events", fg_set_text,
     FIELD(record.input)},

    {.help = "Sampling"},
    {"off-cpu", 0, NULL, "record the time spent blocked or waiting for a CPU", fg_set_true,
     FIELD(wants_off_cpu)},
    {"wall", 0, NULL, "record every thread, running or waiting", fg_set_true, FIELD(wants_wall)},
    {"wakers", 0, NULL, "with either, add the stack that ended each wait; needs root", fg_set_true,
     FIELD(record.source.wants_wakers)},
    {"freq", 'F', "HZ", "take HZ samples in each second of CPU time (default 99)", fg_set_number,
     FIELD(record.source.rate), .minimum = 1, .maximum = HIGHEST_RATE},
    {"event", 'e', "EVENT", "sample cycles, page-faults, a tracepoint... instead of time",
     fg_set_text, FIELD(record.source.event)},
    {"count", 'c', "PERIOD", "take a sample every PERIOD events", fg_set_number,
     FIELD(record.source.period), .minimum = 1, .maximum = INT64_MAX},
    {"duration", 'd', "DURATION", "record for DURATION (30, 500ms, 5m), then end the command",
     fg_set_duration, FIELD(record.duration), .minimum = FG_MILLISECOND,
     .maximum = LONGEST_DURATION},
    {"delay", 0, "DURATION", "leave out the first DURATION, which -d does not count",
     fg_set_duration, FIELD(record.delay), .maximum = LONGEST_DURATION},
    {"paused", 0, NULL, "start paused; SIGUSR2 resumes, and SIGUSR1 pauses", fg_set_true,
     FIELD(record.source.starts_paused)},
    {"backend", 0, "SOURCE", "where samples come from: auto, perf, timer or ptrace", fg_set_choice,
     FIELD(record.source.backend), .choices = fg_backend_names},
    {"no-ptrace", 0, NULL, "never stop a thread with ptrace, at a cost in accuracy", fg_set_true,
     FIELD(record.source.avoids_ptrace)},

    {.help = "Stacks"},
    {"unwind", 0, "METHOD", "how to walk stacks: auto, fp or libunwind", fg_set_choice,
     FIELD(record.unwind), .choices = unwind_names},
    {"no-stitch", 0, NULL, "read no more of a stack than its sample holds", fg_set_false,
     FIELD(record.wants_stitching)},
    {"no-inline", 0, NULL, "leave out inlined functions", fg_set_false,
     FIELD(record.symbols.wants_inlined)},
    {"interpreter-frames", 0, NULL, "keep the C frames that run Python, Ruby or PHP", fg_set_true,
     FIELD(record.keeps_interpreter_frames)},
    {"lines", 0, NULL, "give each frame's file and line", fg_set_true,
     FIELD(record.symbols.wants_lines)},
    {"args", 0, NULL, "add each process's arguments, which may hold secrets", fg_set_true,
     FIELD(record.source.wants_arguments)},
    {"symbols", 0, "DIR", "look under DIR too for programs and debug files", add_folder,
     FIELD(record)},
    {"debuginfod", 0, NULL, "download missing debug files from DEBUGINFOD_URLS", fg_set_true,
     FIELD(record.wants_downloads)},
    {NULL, 'g', NULL, "ignored: stacks are always recorded", fg_set_nothing},
    {"call-graph", 0, "MODE", "ignored too; see --unwind", fg_set_nothing},

    {.help = "Output"},
    {"output", 'o', "FILE", "write to FILE, compressed if it ends in .gz or .zst", fg_set_text,
     FIELD(record.output)},
    {"quiet", 'q', NULL, "print errors only", fg_set_true, FIELD(is_quiet)},

    {.help = "For testing fg-record itself"},
    {"save", 0, "FILE", "also save the raw events, with stack memory, in a new FILE", fg_set_text,
     FIELD(record.save)},
    {"replay", 0, "FILE", "make the same samples again from such a FILE", fg_set_text,
     FIELD(record.replay)},
};

static const struct fg_command command = {
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...\n"
             "[OPTION]... -p PID,... | -t TID,... [-- COMMAND...]\n"
             "[OPTION]... -a | -C CPUS | -G CGROUP [-- COMMAND...]\n"
             "[OPTION]... -i perf.data",
    .summary = "Run COMMAND, and sample the stacks of all its threads and children. It needs no\n"
               "frame pointers and no rebuild. When the samples go to standard output, the\n"
               "command's own output goes to standard error. With -p, -t, -a, -C or -G, sample\n"
               "what runs already; a COMMAND then only says for how long. With -i, unwind and\n"
               "name the samples that perf has recorded.",
    .examples = "fg-record -- g++ -O2 -c big.cpp | fg-fold | fg-svg > flame.svg\n"
                "fg-record -F 999 -d 30 -o server.samples.zst ./server\n"
                "fg-record --delay 10 -d 30 -o warm.samples ./server\n"
                "fg-record -p $(pgrep nginx) -d 30 | fg-fold | fg-svg > nginx.svg\n"
                "fg-record --off-cpu -p 4100 -d 30 | fg-fold | fg-svg > waiting.svg\n"
                "fg-record --off-cpu --wakers -p 4100 -d 30 | fg-fold | fg-svg > wakers.svg\n"
                "fg-record --wall -- make | fg-fold | fg-svg > everything.svg\n"
                "fg-record -G nginx.service -e page-faults -o faults.samples -- sleep 10\n"
                "fg-record -i perf.data --symbols build | fg-fold | fg-svg > perf.svg",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
    .stops_at_operand = true,
};

/* `-p $(pgrep app)` leaves all ids but the first as operands, and more options may follow them.
 * Returns the command, which may be empty. */
static char **parse_options(int argc, char **argv, struct options *options)
{
    struct fg_scope *scope = &options->record.source.scope;
    for (;;) {
        size_t threads = scope->threads.count;
        int next = fg_options_parse(&command, argc, argv, options);
        if (!fg_scope_has_ids(scope) || strcmp(argv[next - 1], "--") == 0)
            return argv + next;
        uint64_t last = 0;
        bool are_threads =
            scope->processes.count == 0 || (scope->threads.count > threads &&
                                            fg_parse_decimal(fg_span_of(argv[next - 1]), &last) &&
                                            last == (uint64_t)FG_ARRAY_LAST(&scope->threads));
        struct fg_ids *ids = are_threads ? &scope->threads : &scope->processes;
        int first = next;
        struct fg_error error = {0};
        for (; next < argc && fg_is_digit(argv[next][0]); next++)
            if (!add_ids(NULL, argv[next], ids, &error))
                fg_usage_error("%s; put -- before a command", error.message);
        if (next == first)
            return argv + next;
        argc -= next - 1;
        argv += next - 1;
        optind = 0;
    }
}

/* Those that act on running processes. */
static bool has_live_options(const struct fg_record_options *options)
{
    const struct fg_source_options *source = &options->source;
    return source->mode != FG_MODE_CPU || source->backend != FG_BACKEND_AUTO ||
           source->wants_wakers || source->wants_arguments || source->avoids_ptrace ||
           source->is_rate_chosen || source->period > 0 || source->starts_paused ||
           options->duration > 0 || !options->wants_stitching ||
           options->keeps_interpreter_frames || options->save;
}

static bool has_stack_options(const struct fg_record_options *options)
{
    return options->unwind != FG_UNWIND_AUTO || !options->symbols.wants_inlined ||
           options->symbols.wants_lines || options->wants_downloads ||
           options->symbol_folders.count > 0;
}

static void check_combination(const struct fg_record_options *options)
{
    const struct fg_source_options *source = &options->source;
    bool has_ids = fg_scope_has_ids(&source->scope);
    bool is_wide = fg_scope_is_wide(&source->scope);
    bool has_subject = options->command[0] || has_ids || is_wide;
    if (options->replay && (has_subject || has_live_options(options) ||
                            has_stack_options(options) || source->event || options->input))
        fg_usage_error("--replay takes the command and the options from its file; "
                       "only -o and -q go with it");
    if (options->input && (has_subject || has_live_options(options)))
        fg_usage_error("-i reads what perf has sampled already; only -e, --unwind, --no-inline, "
                       "--lines, --symbols, --debuginfod, -o and -q go with it");
    if (!has_subject && !options->replay && !options->input)
        fg_usage_error("no command to record, and none of -p, -t, -a, -C, -G and -i");
    if (has_ids && is_wide)
        fg_usage_error("-p and -t cannot be combined with -a, -C or -G");
    if (source->wants_wakers && source->mode == FG_MODE_CPU)
        fg_usage_error("--wakers says who ended each wait, so it needs --off-cpu or --wall");
    if (source->is_rate_chosen && source->period > 0)
        fg_usage_error("-F and -c both say how often to sample; give one");
}

static enum fg_mode choose_mode(const struct options *options)
{
    const struct fg_source_options *source = &options->record.source;
    if (!options->wants_off_cpu && !options->wants_wall)
        return FG_MODE_CPU;
    if (options->wants_off_cpu && options->wants_wall)
        fg_usage_error("--wall includes all that --off-cpu records; give one");
    if (source->event || source->period > 0)
        fg_usage_error("%s measures time, so it cannot be combined with %s",
                       options->wants_wall ? "--wall" : "--off-cpu", source->event ? "-e" : "-c");
    return options->wants_wall ? FG_MODE_WALL : FG_MODE_OFF_CPU;
}

int main(int argc, char **argv)
{
    struct options options = {.record = {.wants_stitching = true, .symbols.wants_inlined = true}};
    struct fg_source_options *source = &options.record.source;
    options.record.command = parse_options(argc, argv, &options);
    options.record.log.stream = options.is_quiet ? NULL : stderr;
    source->is_rate_chosen = source->rate > 0;
    if (!source->is_rate_chosen)
        source->rate = DEFAULT_RATE;
    source->mode = choose_mode(&options);
    if (source->starts_paused && options.record.delay > 0)
        fg_usage_error("--delay and --paused both say when to begin; give one");
    source->starts_paused |= options.record.delay > 0;
    check_combination(&options.record);

    int status = fg_record(&options.record);
    FG_ARRAY_FREE(&source->scope.processes);
    FG_ARRAY_FREE(&source->scope.threads);
    FG_ARRAY_FREE(&options.record.symbol_folders);
    return status;
}
