/* fg-diff: compares profiles from before and after a change. */
#include "fg/base/program.h"
#include "fg/profile/folded.h"
#include "fg/report/diff.h"
#include "fg/report/screen.h"

const struct fg_program fg_program = {"fg-diff", FG_EXIT_TROUBLE};

#define DEFAULT_TEXT_ROWS 30
#define ROWS_NOT_GIVEN UINT64_MAX

struct run_file {
    const char *path;
    enum fg_side side;
};

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_diff_options diff;
    FG_ARRAY(struct run_file) inputs;
    bool is_plain;
    bool is_report;
    int format;
    uint64_t rows;
    double limit; /* negative if there is no gate */
};

/* The option has no offset, so `field` is all the options. */
static bool add_input(const struct fg_option *option, const char *value, void *field,
                      struct fg_error *error)
{
    struct options *options = field;
    for (size_t i = 0; i < options->inputs.count; i++) {
        const struct run_file *other = &options->inputs.items[i];
        if (strcmp(other->path, value) != 0)
            continue;
        if (strcmp(value, "-") == 0)
            return fg_fail(error, "standard input can be read only once");
        if (other->side == (enum fg_side)option->constant)
            return fg_fail(error, "%s is given twice, but is only one run", value);
    }
    FG_ARRAY_PUSH(&options->inputs, (struct run_file){value, (enum fg_side)option->constant});
    return true;
}

static bool set_percentage(const struct fg_option *option, const char *value, void *field,
                           struct fg_error *error)
{
    struct fg_span text = fg_span_of(value);
    FG_AUTO_FREE char *number =
        fg_format("%.*s", (int)text.length - fg_span_ends_with(text, "%"), value);
    return fg_set_real(option, number, field, error);
}

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {.help = "What is compared"},
    {"before", 0, "FILE", "a run from before the change; repeat it for several", add_input,
     .constant = FG_BEFORE},
    {"after", 0, "FILE", "a run from after it", add_input, .constant = FG_AFTER},
    {"normalize", 'n', NULL, "compare shares, not amounts", fg_set_true,
     FIELD(diff.compares_shares)},
    {"strip-hex", 's', NULL, "replace addresses in names with 0x...", fg_set_true,
     FIELD(diff.strips_addresses)},
    {"merge-generated", 'g', NULL, "ignore .cold, .isra.0, lambda numbers and the like",
     fg_set_true, FIELD(diff.merges_generated)},

    {.help = "Report and gate"},
    {"report", 0, NULL, "list the changes, and tell them from noise", fg_set_true,
     FIELD(is_report)},
    {"format", 0, "FORMAT", "of the report: text, markdown, json or csv", fg_set_choice,
     FIELD(format), .choices = fg_grid_format_names},
    {"rows", 0, "COUNT", "of the report (30 in text and Markdown); 0 is all", fg_set_number,
     FIELD(rows), .maximum = UINT32_MAX},
    {"fail-above", 0, "PERCENT",
     "exit 1 if anything grew by more than this share of the baseline, and 2 if that cannot be "
     "told, as when one run a side is slower all over",
     set_percentage, FIELD(limit), .maximum = 1000000},
    {"counts", 0, NULL, "weights of no stated unit are numbers of samples", fg_set_true,
     FIELD(diff.assumes_counts)},

    {.help = "Input and output"},
    {"plain", 0, NULL, "leave out the facts line", fg_set_true, FIELD(is_plain)},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, FIELD(folded.never_differential)},
    FG_IO_OPTIONS(struct options),
};

static const struct fg_command command = {
    .usage = "[OPTION]... BEFORE AFTER\n"
             "[OPTION]... --before FILE... --after FILE...",
    .summary = "Compares folded profiles: as a differential for fg-svg, as a report that tells\n"
               "change from noise, or as a gate against regressions.",
    .examples = "fg-diff old.folded new.folded | fg-svg > change.svg\n"
                "fg-diff -n --report monday.folded friday.folded\n"
                "fg-diff --fail-above 5 --before=old{1,2,3} --after=new{1,2,3}",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

static void add_operands(struct options *options, char **operands, int count)
{
    if (options->inputs.count > 0 && count > 0)
        fg_usage_error("%s: with --before and --after, each file needs its own option",
                       operands[0]);
    if (count == 2) {
        if (strcmp(operands[0], "-") == 0 && strcmp(operands[1], "-") == 0)
            fg_usage_error("standard input can be read only once");
        FG_ARRAY_PUSH(&options->inputs, (struct run_file){operands[0], FG_BEFORE});
        FG_ARRAY_PUSH(&options->inputs, (struct run_file){operands[1], FG_AFTER});
    }
    bool has_side[FG_SIDE_COUNT] = {0};
    for (size_t i = 0; i < options->inputs.count; i++)
        has_side[options->inputs.items[i].side] = true;
    if (!has_side[FG_BEFORE] || !has_side[FG_AFTER])
        fg_usage_error("give two profiles, BEFORE and AFTER, or both --before and --after");
}

static void parse_options(int argc, char **argv, struct options *options)
{
    *options = (struct options){.format = -1, .rows = ROWS_NOT_GIVEN, .limit = -1};
    int first = fg_options_parse(&command, argc, argv, options);
    add_operands(options, argv + first, argc - first);
    options->io.log.stream = options->io.is_quiet ? NULL : stderr;
    options->is_report |=
        options->format >= 0 || options->rows != ROWS_NOT_GIVEN || options->limit >= 0;
    /* A line that was skipped may be the regression. */
    options->io.log.is_strict |= options->limit >= 0;
    options->diff.ignores_lines = options->limit >= 0;
    options->format = FG_MAX(options->format, FG_GRID_TEXT);
    if (options->rows == ROWS_NOT_GIVEN)
        options->rows = fg_grid_is_for_people(options->format) ? DEFAULT_TEXT_ROWS : 0;
}

static bool load(struct options *options, struct fg_diff *diff, struct fg_error *error)
{
    for (size_t i = 0; i < options->inputs.count; i++) {
        const struct run_file *input = &options->inputs.items[i];
        options->io.inputs = &input->path;
        options->io.input_count = 1;
        struct fg_profile *profile = fg_folded_load(&options->io, &options->folded, error);
        const char *origin = strcmp(input->path, "-") == 0 ? "standard input" : input->path;
        if (!profile || !fg_diff_add_run(diff, input->side, profile, origin, error))
            return false;
    }
    fg_diff_align(diff, &options->io.log);
    return true;
}

static bool report(const struct options *options, const struct fg_diff *diff,
                   struct fg_output *output, int *status, struct fg_error *error)
{
    static const int statuses[] = {[FG_VERDICT_PASSED] = FG_EXIT_DONE,
                                   [FG_VERDICT_REGRESSED] = FG_EXIT_NEGATIVE,
                                   [FG_VERDICT_UNDECIDED] = FG_EXIT_TROUBLE};
    FG_AUTO_COMPARISON struct fg_comparison comparison = {0};
    fg_diff_compare(diff, &comparison);
    struct fg_grid_style style = {(enum fg_grid_format)options->format,
                                  fg_screen_width(options->io.output)};
    fg_diff_write_report(&comparison, style, options->rows, output, &options->io.log);
    if (!fg_output_finish(output, error))
        return false;
    if (options->limit < 0)
        return true;
    FG_AUTO_GATE struct fg_gate gate;
    fg_gate_init(&gate, &comparison, options->limit);
    /* The cause of a failure is an error, which --quiet does not hide. */
    fg_gate_log(&gate, &(struct fg_log){stderr});
    *status = statuses[gate.verdict];
    return true;
}

static bool compare(struct options *options, int *status, struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    FG_AUTO_DIFF struct fg_diff diff = {options->diff};
    if (!output || !load(options, &diff, error))
        return false;
    if (options->is_report)
        return report(options, &diff, output, status, error);
    FG_AUTO_PROFILE struct fg_profile *merged = fg_diff_merge(&diff, error);
    if (!merged)
        return false;
    fg_folded_write(merged, options->is_plain, output);
    return fg_output_finish(output, error);
}

int main(int argc, char **argv)
{
    struct options options;
    parse_options(argc, argv, &options);
    struct fg_error error = {0};
    int status = FG_EXIT_DONE;
    bool is_done = compare(&options, &status, &error);
    FG_ARRAY_FREE(&options.inputs);
    return is_done ? fg_finish(status) : fg_report(&error);
}
