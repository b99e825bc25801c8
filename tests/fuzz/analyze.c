/* Folded text and its facts through fg-filter, fg-top, fg-diff and fg-pprof. A byte chooses the
 * program, and a byte its options. For fg-diff, form feeds separate the runs. */
#include "fg/format/pprof.h"
#include "fg/profile/folded.h"
#include "fg/render/filter.h"
#include "fg/report/diff.h"
#include "fg/report/dot.h"
#include "fg/report/top.h"
#include "support/fuzz.h"

#define MOST_RUNS 6

static struct fg_profile *load(struct fg_span text)
{
    struct fg_io_options io = io_of(text);
    struct fg_error error = {0};
    return fg_folded_load(&io, &(struct fg_folded_options){0}, &error);
}

static void add_step(struct fg_filter *filter, unsigned kind)
{
    struct fg_step step = {kind % FG_STEP_KIND_COUNT, "step", .depth = 2, fg_weight_of(20)};
    if (step.kind <= FG_STEP_RENAME)
        step.text = step.kind == FG_STEP_RENAME ? "a(.?)=$1" : "a|trunc";
    FG_ARRAY_PUSH(&filter->steps, step);
}

static void run_filter(struct fg_span text, uint8_t choices, struct fg_output *output)
{
    FG_CLEANUP(fg_filter_deinit) struct fg_filter filter = {0};
    add_step(&filter, choices & 15);
    add_step(&filter, choices >> 4);
    struct fg_error error = {0};
    require(fg_filter_prepare(&filter, &error), "the steps are sound");
    FG_AUTO_PROFILE struct fg_profile *profile = load(text);
    if (!profile)
        return;
    fg_weight total = fg_profile_total(profile, FG_AFTER);
    require(fg_filter_apply(&filter, &profile, &error), "the steps apply");
    fg_filter_log(&filter, profile, &(struct fg_log){0});
    require(fg_profile_total(profile, FG_AFTER) <= total, "a filter adds no weight");
    if (fg_profile_is_empty(profile))
        return;
    fg_folded_write_reversed(profile, false, output);
    fg_folded_write(profile, false, output);
}

static struct fg_grid_style style_of(uint8_t choices)
{
    return (struct fg_grid_style){choices >> 4 & 3, choices & 64 ? 40 : 0};
}

static void draw_graph(const struct fg_profile *profile, const struct fg_top_options *options,
                       struct fg_output *output)
{
    struct fg_error error = {0};
    FG_CLEANUP(fg_call_graph_deinit) struct fg_call_graph graph = {0};
    FG_CLEANUP(fg_top_deinit) struct fg_top top;
    if (fg_top_init(&top, profile, options, &error) && fg_top_call_graph(&top, &graph, &error))
        fg_write_dot(&top, &graph, output);
}

static void run_top(struct fg_span text, uint8_t choices, struct fg_output *output)
{
    static const char *const source_folders[] = {"src/base"};
    struct fg_error error = {0};
    FG_AUTO_PATTERN struct fg_pattern *pattern =
        fg_pattern_create(fg_span_of("a"), (struct fg_pattern_options){0}, &error);
    struct fg_top_options options = {.view = (choices & 7) % (FG_TOP_CALL_GRAPH + 1),
                                     .order = (choices >> 3) % 3,
                                     .grouping = (choices >> 3) / 3 % 3,
                                     .rows = choices & 128 ? 2 : 0,
                                     .pattern = pattern,
                                     .source_folders = source_folders,
                                     .source_folder_count = FG_COUNT(source_folders)};
    FG_AUTO_PROFILE struct fg_profile *profile = load(text);
    if (profile && options.view == FG_TOP_CALL_GRAPH) {
        draw_graph(profile, &options, output);
        return;
    }
    FG_AUTO_GRID struct fg_grid *grid = profile ? fg_top_tabulate(profile, &options, &error) : NULL;
    if (grid)
        fg_grid_write(grid, fg_profile_facts(profile), style_of(choices), output, NULL);
}

static void run_diff(struct fg_span text, uint8_t choices, struct fg_output *output)
{
    FG_AUTO_DIFF struct fg_diff diff = {{choices & 1, choices & 2, choices & 4, choices & 8}};
    struct fg_error error = {0};
    struct fg_log log = {0};
    for (int run = 0; run < 2 || (text.length > 0 && run < MOST_RUNS); run++) {
        struct fg_profile *profile = load(fg_span_split(&text, '\f'));
        if (!profile ||
            !fg_diff_add_run(&diff, run % 2 ? FG_AFTER : FG_BEFORE, profile, "run", &error))
            return;
    }
    fg_diff_align(&diff, &log);
    FG_AUTO_COMPARISON struct fg_comparison comparison = {0};
    fg_diff_compare(&diff, &comparison);
    fg_diff_write_report(&comparison, style_of(choices), 0, output, &log);
    FG_AUTO_GATE struct fg_gate gate;
    fg_gate_init(&gate, &comparison, 5);
    fg_gate_log(&gate, &log);
    FG_AUTO_PROFILE struct fg_profile *merged = fg_diff_merge(&diff, &error);
    if (merged)
        fg_folded_write(merged, false, output);
}

static void run_pprof(struct fg_span text, uint8_t choices, struct fg_output *output)
{
    struct fg_error error = {0};
    struct fg_pprof_options options = {.rounds = choices & 1};
    FG_AUTO_PROFILE struct fg_profile *profile = load(text);
    if (profile && !fg_pprof_write(profile, &options, output, &(struct fg_log){0}, &error))
        require(error.message[0] != '\0', "a failure has a message");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const programs[])(struct fg_span, uint8_t, struct fg_output *) = {
        run_filter, run_top, run_diff, run_pprof};
    struct fg_span rest = {(const char *)data, size};
    size_t program = take_byte(&rest) % FG_COUNT(programs);
    uint8_t choices = take_byte(&rest);
    FG_AUTO_OUTPUT struct fg_output *output = open_sink();
    programs[program](rest, choices, output);
    return 0;
}
