/* Draws the graph without colour on a canvas, and writes that out with its captions. */
#include "text.h"

#include "boxes.h"
#include "captions.h"
#include "fg/base/program.h"
#include "fg/render/summary.h"
#include "function_table.h"
#include "parts.h"

/* A graph may have 100,000 rows. */
#define ROWS_AT_ONCE 256

/* In a narrower box no label fits. */
#define LABELLED_WIDTH 4

struct text_writer {
    struct fg_output *output;
    struct fg_explorer *explorer;
    struct fg_display display;
    struct fg_buffer words;
    struct fg_narrow_marks marks; /* in any graph so far */
};

static void write_paragraph(struct text_writer *writer)
{
    fg_add_wrapped(fg_output_buffer(writer->output), fg_buffer_span(&writer->words),
                   writer->display.width);
    writer->words.count = 0;
}

static void write_blank_line(struct text_writer *writer)
{
    fg_output_write(writer->output, fg_span_of("\n"));
}

static void write_heading(struct text_writer *writer)
{
    struct fg_explorer *explorer = writer->explorer;
    struct fg_buffer *words = &writer->words;
    fg_caption_title(words, explorer);
    write_paragraph(writer);
    fg_caption_measure(words, explorer);
    const char *offset = fg_facts_get(fg_profile_facts(explorer->index.profile), "window");
    if (offset)
        fg_add_clause(words, "window at %s s", offset);
    write_paragraph(writer);
    fg_caption_cautions(words, explorer);
    write_paragraph(writer);
    fg_buffer_add(words, fg_buffer_span(&explorer->remarks));
    write_paragraph(writer);
    if (explorer->layout.zoom->parent || explorer->place.kind == FG_FLAME_FUNCTION) {
        fg_buffer_add(words, fg_frame_label(explorer, explorer->layout.zoom));
        fg_caption_frame(words, explorer, explorer->layout.zoom);
        write_paragraph(writer);
    }
    if (explorer->search.count > 0) {
        fg_add_clause(words, "Search for %s", fg_buffer_text(&explorer->search));
        fg_caption_matches(words, explorer);
        write_paragraph(writer);
    }
}

/* The furthest row in one direction that is worth printing: one past the last with a label, or the
 * last with a match. */
static int32_t furthest_row(const struct fg_explorer *explorer, int step)
{
    const struct fg_layout *layout = &explorer->layout;
    int32_t furthest = 0;
    for (size_t i = 0; i < layout->tiles.count; i++) {
        const struct fg_tile *tile = &layout->tiles.items[i];
        if (tile->end - tile->start >= LABELLED_WIDTH)
            furthest = FG_MAX(furthest, tile->frame->row * step + 1);
        if (tile->hides_match || fg_is_match(&explorer->matches, tile->frame))
            furthest = FG_MAX(furthest, tile->frame->row * step);
    }
    return FG_MIN(furthest, step > 0 ? layout->last_row : -layout->first_row);
}

struct graph_end {
    int32_t row;
    int32_t omitted;
    bool is_limited;
};

static struct graph_end find_end(const struct fg_explorer *explorer, int step)
{
    const struct fg_layout *layout = &explorer->layout;
    int32_t all = step > 0 ? layout->last_row : -layout->first_row;
    int32_t worthwhile = furthest_row(explorer, step);
    int32_t depth = (int32_t)explorer->options->depth;
    int32_t kept = FG_MIN(worthwhile, depth ? FG_MAX(layout->zoom->row * step, 0) + depth : all);
    /* A note would take a line too. */
    if (depth == 0 || (all - kept <= 1 && kept == worthwhile))
        kept = all;
    return (struct graph_end){kept * step, all - kept, kept < worthwhile};
}

static void write_omission(struct text_writer *writer, struct graph_end end)
{
    if (end.omitted == 0)
        return;
    fg_buffer_printf(&writer->words, "(%d more %s%s; see %s)", end.omitted,
                     end.omitted == 1 ? "row" : "rows", end.is_limited ? "" : " with no labels",
                     end.is_limited ? "--depth" : "--zoom");
    write_paragraph(writer);
}

static void write_rows(struct text_writer *writer, int32_t first, int32_t last)
{
    bool is_upright = writer->explorer->options->is_upright;
    FG_AUTO_CANVAS struct fg_canvas canvas = {0};
    for (int32_t done = 0; done <= last - first; done += ROWS_AT_ONCE) {
        int32_t count = FG_MIN(last - first + 1 - done, ROWS_AT_ONCE);
        struct fg_viewport viewport = {
            0, (size_t)count, is_upright ? last + 1 - done - count : first + done, is_upright};
        fg_canvas_reset(&canvas, (struct fg_display){writer->display.width, viewport.height});
        fg_draw_tiles(&canvas, viewport, writer->explorer, false);
        for (size_t row = 0; row < viewport.height; row++) {
            fg_canvas_add_row(fg_output_buffer(writer->output), &canvas, row);
            write_blank_line(writer);
        }
    }
}

static void write_graph(struct text_writer *writer)
{
    struct fg_explorer *explorer = writer->explorer;
    fg_lay_out_tiles(&explorer->layout);
    write_blank_line(writer);
    if (explorer->layout.tiles.count == 0) {
        fg_caption_emptiness(&writer->words, explorer);
        write_paragraph(writer);
        return;
    }
    for (size_t i = 0; i < explorer->layout.tiles.count; i++) {
        const struct fg_tile *tile = &explorer->layout.tiles.items[i];
        writer->marks.has_match |= tile->hides_match;
        writer->marks.has_crowd |= tile->kind == FG_TILE_CROWD && !tile->hides_match;
        writer->marks.has_trace |= tile->kind == FG_TILE_TRACE && !tile->hides_match;
    }
    struct graph_end ends[] = {find_end(explorer, -1), find_end(explorer, 1)};
    write_omission(writer, ends[explorer->options->is_upright]);
    write_rows(writer, ends[0].row, ends[1].row);
    write_omission(writer, ends[!explorer->options->is_upright]);
}

/* What is gone has no width after. */
static void write_graph_before(struct text_writer *writer)
{
    struct fg_explorer *explorer = writer->explorer;
    fg_explorer_arrange(explorer, explorer->order, FG_BEFORE);
    if (!explorer->is_zoom_missing) {
        write_blank_line(writer);
        fg_buffer_add_text(&writer->words, "As it was before, with the ");
        fg_add_rounded_amount(&writer->words, explorer->index.gone,
                              fg_measure_of(explorer->index.profile).unit);
        fg_buffer_add_text(&writer->words, " in frames that are gone:");
        write_paragraph(writer);
        write_graph(writer);
    }
    fg_explorer_arrange(explorer, explorer->order, FG_AFTER);
}

static void write_legend(struct text_writer *writer)
{
    const struct fg_explorer *explorer = writer->explorer;
    const struct fg_flame_shape *shape = &explorer->flame->shape;
    struct fg_buffer *words = &writer->words;
    bool are_above = (shape->kind == FG_FLAME_INVERTED) == explorer->options->is_upright;
    write_blank_line(writer);
    fg_add_clause(words, "Width is share of the %s",
                  explorer->layout.zoom->parent      ? "zoom"
                  : shape->kind == FG_FLAME_FUNCTION ? "function"
                                                     : "total");
    if (fg_shows_differential(explorer))
        fg_buffer_add_text(words, shape->side == FG_AFTER ? " after" : " before");
    fg_add_clause(words, "callers are %s", are_above ? "above" : "below");
    if (shape->order == FG_FLAME_BY_TIME)
        fg_add_clause(words, "time runs left to right");
    else
        fg_add_clause(words, "order is by %s, not time", fg_view_order_names[shape->order]);
    write_paragraph(writer);
    struct fg_legend legend = fg_legend_of(explorer, writer->display);
    fg_legend_add_marks(&legend, writer->display, writer->marks);
    for (size_t i = 0; i < legend.count; i++)
        fg_add_clause(words, "'%c' %s", legend.entries[i].character, legend.entries[i].meaning);
    write_paragraph(writer);
}

static void write_functions(struct text_writer *writer)
{
    struct fg_explorer *explorer = writer->explorer;
    struct fg_function_table table = {0};
    if (explorer->options->function_count > 0)
        fg_function_table_fill(&table, explorer, false);
    if (table.names.count > 0) {
        write_blank_line(writer);
        fg_add_clause(&writer->words, "The %sfunctions with the %s, in the whole profile:",
                      explorer->matches.by_name ? "matching " : "",
                      fg_shows_differential(explorer) ? "greatest change in self" : "most self");
        write_paragraph(writer);
        fg_function_table_add_lines(fg_output_buffer(writer->output), &table, explorer, 0,
                                    explorer->options->function_count, writer->display);
    }
    FG_ARRAY_FREE(&table.names);
}

void fg_write_text_graph(struct fg_output *output, struct fg_explorer *explorer)
{
    struct text_writer writer = {output, explorer, {explorer->options->width}};
    explorer->layout.width = writer.display.width;
    write_heading(&writer);
    write_graph(&writer);
    if (explorer->index.gone > 0 && explorer->side == FG_AFTER)
        write_graph_before(&writer);
    if (!fg_profile_is_empty(explorer->index.profile))
        write_legend(&writer);
    write_functions(&writer);
    fg_buffer_deinit(&writer.words);
}

struct printer {
    const struct fg_view_options *options;
    struct fg_output *output;
    bool has_printed;
    bool has_no_match;
};

static bool print_part(void *context, struct fg_folded_part part, struct fg_error *error)
{
    struct printer *printer = context;
    const struct fg_view_options *options = printer->options;
    FG_CLEANUP(fg_explorer_deinit) struct fg_explorer explorer;
    fg_explorer_init(&explorer, options);
    if (!fg_window_store_add(&explorer.windows, part.profile, false, error))
        return false;
    fg_explorer_update(&explorer);
    if (explorer.search.count > 0 && !explorer.matches.by_name) {
        *error = explorer.search_error;
        return fg_fail_at(error, "--search");
    }
    if (printer->has_printed)
        fg_output_write(printer->output, fg_span_of("\n"));
    printer->has_printed = true;

    FG_AUTO_BUFFER struct fg_buffer wanted = {0};
    fg_caption_wanted(&wanted, &explorer);
    if (explorer.wanted_error.message[0])
        return fg_fail(error, "%s", fg_buffer_text(&wanted));
    if (wanted.count == 0) {
        fg_write_text_graph(printer->output, &explorer);
    } else if (options->is_live) {
        fg_add_wrapped(fg_output_buffer(printer->output), fg_buffer_span(&wanted), options->width);
    } else {
        fg_log(&options->io.log, "%s", fg_buffer_text(&wanted));
        printer->has_no_match = true;
    }
    return !options->is_live || fg_output_flush(printer->output, error);
}

int fg_view_print(struct fg_view_options *options, struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(
        options->io.output, options->is_live ? FG_OUTPUT_STREAM : FG_OUTPUT_ATOMIC, error);
    if (!output)
        return FG_EXIT_TROUBLE;
    struct printer printer = {options, output};
    if (options->is_live) {
        if (!fg_view_load_parts(options, print_part, &printer, error))
            return FG_EXIT_TROUBLE;
    } else {
        struct fg_profile *profile = fg_folded_load(&options->io, &options->folded, error);
        if (!profile || !print_part(&printer, (struct fg_folded_part){profile}, error))
            return FG_EXIT_TROUBLE;
    }
    if (printer.has_no_match)
        return FG_EXIT_NEGATIVE;
    return fg_output_finish(output, error) ? FG_EXIT_DONE : FG_EXIT_TROUBLE;
}
