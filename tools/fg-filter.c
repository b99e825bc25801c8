/* fg-filter: keeps, drops and merges the stacks and frames of folded text. */
#include "fg/base/program.h"
#include "fg/fold/window_range.h"
#include "fg/profile/folded.h"
#include "fg/profile/windows.h"
#include "fg/render/filter.h"

const struct fg_program fg_program = {"fg-filter", FG_EXIT_TROUBLE};

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_filter filter;
    struct fg_window_range range;
    bool is_plain;
};

static struct fg_step *new_step(const struct fg_option *option, struct fg_filter *filter)
{
    FG_ARRAY_PUSH(&filter->steps,
                  (struct fg_step){(enum fg_step_kind)option->constant, option->name});
    return &FG_ARRAY_LAST(&filter->steps);
}

static bool add_step(const struct fg_option *option, const char *value, void *field,
                     struct fg_error *error)
{
    return fg_set_text(option, value, (void *)&new_step(option, field)->text, error);
}

static bool add_depth_step(const struct fg_option *option, const char *value, void *field,
                           struct fg_error *error)
{
    struct fg_step *step = new_step(option, field);
    return !value || fg_set_number(option, value, &step->depth, error);
}

static bool add_percentage_step(const struct fg_option *option, const char *value, void *field,
                                struct fg_error *error)
{
    struct fg_span text = fg_span_of(value);
    FG_AUTO_FREE char *number =
        fg_format("%.*s", (int)text.length - fg_span_ends_with(text, "%"), value);
    return fg_set_weight(option, number, &new_step(option, field)->percentage, error);
}

#define FIELD(name) .offset = offsetof(struct options, name)
#define STEP(kind) FIELD(filter), .constant = FG_STEP_##kind

static const struct fg_option option_table[] = {
    {.help = "Time, for the windows of fg-fold --every; it applies before any step"},
    {"from", 0, "TIME", "drop the windows before this: 12.34, 1.5m, 04:07:59...", fg_set_time_bound,
     FIELD(range.from)},
    {"to", 0, "TIME", "drop those after it", fg_set_time_bound, FIELD(range.to)},

    {.help = "Steps that choose stacks"},
    {"focus", 0, "RE", "keep the stacks that hold a matching frame", add_step, STEP(FOCUS)},
    {"ignore", 0, "RE", "drop them", add_step, STEP(IGNORE)},

    {.help = "Steps that choose frames"},
    {"show", 0, "RE", "keep only the frames that match", add_step, STEP(SHOW)},
    {"hide", 0, "RE", "drop them", add_step, STEP(HIDE)},
    {"show-from", 0, "RE", "start each stack at its outermost match", add_step, STEP(SHOW_FROM)},
    {"prune-from", 0, "RE", "cut off what the innermost match calls", add_step, STEP(PRUNE_FROM)},
    {"depth", 0, "N", "keep the first N frames of each stack", add_depth_step, STEP(DEPTH),
     .minimum = 1},
    {"min", 0, "PERCENT", "give the weight of narrower frames to their callers",
     add_percentage_step, STEP(MIN), .maximum = 100},
    {"drop-marks", 0, NULL, "drop [truncated], [blocked] and the like, which other steps keep",
     add_step, STEP(DROP_MARKS)},

    {.help = "Steps that merge"},
    {"collapse", 0, "RE", "turn a run of matching frames into its first", add_step, STEP(COLLAPSE)},
    {"rename", 0, "RE=TEXT", "replace each match in a name; $1 is a group", add_step, STEP(RENAME)},
    {"packages", 0, "[DEPTH]", "turn functions into their packages, cut to DEPTH parts",
     add_depth_step, STEP(PACKAGES), .minimum = 1},
    {"no-recursion", 0, NULL, "turn a function that calls itself into one frame", add_step,
     STEP(NO_RECURSION)},
    {"reverse", 0, NULL, "put the leaves first", add_step, STEP(REVERSE)},

    {.help = "Options for all patterns, in any position"},
    {"ignore-case", 'i', NULL, "match either case", fg_set_true,
     FIELD(filter.pattern_options.ignores_case)},
    {"fixed-strings", 'F', NULL, "patterns are plain text, not PCRE2", fg_set_true,
     FIELD(filter.pattern_options.is_literal)},

    {.help = "Input and output"},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, FIELD(folded.never_differential)},
    {"plain", 0, NULL, "leave out the facts line", fg_set_true, FIELD(is_plain)},
    FG_IO_OPTIONS(struct options),
};

static const struct fg_command command = {
    .usage = "[STEP | OPTION]... [FILE]...",
    .summary = "Filters folded stacks and merges them again. Steps apply in the order given.",
    .examples = "fg-filter --show '^com[./]acme' app.folded | fg-top\n"
                "fg-filter --show-from handle --no-recursion app.folded | fg-svg > a.svg\n"
                "fg-filter --from 12.34 --to 12.56 windows.folded | fg-svg > stall.svg\n"
                "fg-filter --rename '^(pool-\\d+)-thread-\\d+=$1' --min 0.1 app.folded",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

struct job {
    struct options *options;
    struct fg_output *output;
    struct fg_profile *latest; /* the last result, which gives the messages their unit */
    bool is_reversed;
    bool has_stacks;
    bool has_written;
    bool is_in_range; /* the last window was */
};

static bool filter_part(void *context, struct fg_folded_part part, struct fg_error *error)
{
    struct job *job = context;
    fg_profile_destroy(job->latest);
    job->latest = part.profile;
    if (!fg_filter_apply(&job->options->filter, &job->latest, error))
        return false;
    job->has_stacks |= !fg_profile_is_empty(job->latest);

    if (job->is_reversed)
        fg_profile_note_reversal(job->latest);
    if (!part.is_alone)
        fg_folded_write_facts(job->latest, job->output);
    bool omits_facts = job->options->is_plain || !part.is_alone;
    if (job->is_reversed)
        fg_folded_write_reversed(job->latest, omits_facts, job->output);
    else
        fg_folded_write(job->latest, omits_facts, job->output);

    /* Idle windows from a file wait in the buffer, so that nothing is written if no stack is left.
     */
    if (part.is_alone || !(part.is_live || job->has_stacks))
        return true;
    job->has_written = true;
    return fg_output_flush(job->output, error);
}

static bool filter_part_in_range(void *context, struct fg_folded_part part, struct fg_error *error)
{
    struct job *job = context;
    const struct fg_facts *facts = fg_profile_facts(part.profile);
    /* It says only that the input stopped after the last window. */
    bool is_cut = fg_profile_is_empty(part.profile) && !fg_facts_get(facts, "window");
    bool is_done = is_cut || fg_window_range_holds(&job->options->range, facts,
                                                   &job->options->io.log, &job->is_in_range, error);
    if (is_done && job->is_in_range)
        return filter_part(job, part, error);
    fg_profile_destroy(part.profile);
    return is_done;
}

/* The windows of `whole` that lie in the range, merged. */
static struct fg_profile *merge_range(struct options *options, const struct fg_profile *whole,
                                      struct fg_error *error)
{
    size_t count = fg_profile_marked_count(whole);
    bool is_inside;
    bool is_done = count > 0 || fg_window_range_holds(&options->range, &(struct fg_facts){0}, NULL,
                                                      &is_inside, error);
    struct fg_profile *merged = fg_profile_create();
    for (size_t i = 0; is_done && i < count; i++) {
        FG_AUTO_PROFILE struct fg_profile *window = fg_profile_extract_marked(whole, i);
        const struct fg_facts *facts = fg_profile_facts(window);
        is_done =
            fg_window_range_holds(&options->range, facts, &options->io.log, &is_inside, error) &&
            (!is_inside || (fg_profile_absorb(merged, window, error) &&
                            fg_profile_end_part(merged, facts, "a window", NULL, error)));
    }
    if (is_done)
        return merged;
    fg_profile_destroy(merged);
    return NULL;
}

static fg_part_taker *part_taker(const struct options *options)
{
    return fg_window_range_is_set(&options->range) ? filter_part_in_range : filter_part;
}

/* For --min, which needs the total of all the input, and --plain, which cannot mark windows. */
static bool filter_whole(struct job *job, struct fg_error *error)
{
    struct options *options = job->options;
    bool has_range = fg_window_range_is_set(&options->range);
    options->folded.keeps_windows = !options->is_plain || has_range;
    options->folded.live_warning =
        options->is_plain ? NULL
                          : "--min is a share of all the windows, so it waits for the end of the "
                            "input; to watch a stream, use fg-top --live --min";
    FG_AUTO_PROFILE struct fg_profile *whole =
        fg_folded_load(&options->io, &options->folded, error);
    FG_AUTO_PROFILE struct fg_profile *in_range =
        whole && has_range ? merge_range(options, whole, error) : NULL;
    struct fg_profile **chosen = has_range ? &in_range : &whole;
    if (!*chosen)
        return false;
    size_t count = fg_profile_marked_count(whole);
    if (count == 0 || options->is_plain) {
        struct fg_folded_part part = {*chosen, .is_alone = true};
        *chosen = NULL;
        return filter_part(job, part, error);
    }

    bool is_done = fg_filter_fix_widths(&options->filter, *chosen, error);
    for (size_t i = 0; is_done && i < count; i++)
        is_done = part_taker(options)(
            job, (struct fg_folded_part){fg_profile_extract_marked(whole, i)}, error);
    return is_done;
}

static int filter(struct options *options, struct fg_error *error)
{
    struct job job = {options, .is_reversed = fg_filter_take_reversal(&options->filter)};
    if (!fg_filter_prepare(&options->filter, error))
        return FG_EXIT_TROUBLE;
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return FG_EXIT_TROUBLE;
    job.output = output;
    bool is_done = options->is_plain || fg_filter_needs_whole(&options->filter)
                       ? filter_whole(&job, error)
                       : fg_folded_load_parts(&options->io, &options->folded, part_taker(options),
                                              &job, error);
    /* After a failure in mid-stream, a pattern might yet have matched. */
    if (is_done)
        fg_filter_log(&options->filter, job.latest, &options->io.log);
    fg_profile_destroy(job.latest);
    if (!is_done)
        return FG_EXIT_TROUBLE;
    if (fg_window_range_log_miss(&options->range, &options->io.log))
        return FG_EXIT_NEGATIVE;
    if (!job.has_stacks) {
        fg_log(&options->io.log, "no stacks are left%s",
               job.has_written ? " in any window" : ", so nothing was written");
        return FG_EXIT_NEGATIVE;
    }
    return fg_output_finish(output, error) ? FG_EXIT_DONE : FG_EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    struct options options = {0};
    fg_options_parse_io(&command, argc, argv, &options, &options.io);
    struct fg_error error = {0};
    if (!fg_check_time_bounds(&options.range.from, &options.range.to, &error))
        fg_usage_error("%s", error.message);
    int status = filter(&options, &error);
    fg_filter_deinit(&options.filter);
    return status == FG_EXIT_TROUBLE ? fg_report(&error) : fg_finish(status);
}
