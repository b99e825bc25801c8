#include "top_writer.h"

#include "fg/render/summary.h"

static void add_note(struct fg_buffer *notes, const char *before, const char *text)
{
    if (*text == '\0')
        return;
    fg_buffer_printf(notes, "%s%s", before, text);
    fg_buffer_add_byte(notes, '\0');
}

void fg_top_describe(const struct fg_top *top, struct fg_buffer *notes)
{
    FG_AUTO_BUFFER struct fg_buffer measure = {0};
    fg_describe_measure(&measure, top->profile, fg_measure_of(top->profile));
    if (top->original > top->total)
        fg_add_clause(&measure, "shares are of %s",
                      top->options->is_relative ? "what was kept" : "the original");
    add_note(notes, "", fg_buffer_text(&measure));

    FG_AUTO_BUFFER struct fg_buffer cautions = {0};
    FG_AUTO_BUFFER struct fg_buffer remarks = {0};
    fg_describe_quality(&cautions, &remarks, top->profile, top->tree);
    if (fg_profile_is_reversed(top->profile))
        fg_add_clause(&cautions, "The stacks are reversed, so self is that of the outermost frames "
                                 "and callers are shown as callees");
    add_note(notes, "Caution: ", fg_buffer_text(&cautions));
    add_note(notes, "", fg_buffer_text(&remarks));
    if (top->hides_wakers)
        add_note(notes, "", "Wakers are left out; --tree and --explain show them");
    else if (top->has_wakers && top->options->view == FG_TOP_TREE)
        add_note(notes, "", "Beyond -- is the stack of the thread that ended the wait");
    if (top->total == 0)
        add_note(notes, "", "No stacks");
}

void fg_top_start_grid(struct fg_top_writer *writer, const struct fg_column *columns, size_t count)
{
    writer->grid = fg_grid_create(columns, count);
    FG_AUTO_BUFFER struct fg_buffer notes = {0};
    fg_top_describe(writer->top, &notes);
    for (struct fg_span rest = fg_buffer_span(&notes); rest.length > 0;)
        fg_grid_add_note(writer->grid, "%s", fg_span_split(&rest, '\0').bytes);
}

void fg_top_add_weight(const struct fg_top_writer *writer, fg_weight weight)
{
    fg_grid_add_weight(writer->grid, weight, writer->unit);
    fg_grid_add_share(writer->grid, weight, writer->top->whole);
}

void fg_top_add_weights(const struct fg_top_writer *writer,
                        const struct fg_function_weight *weights)
{
    const struct fg_function_weight row = weights ? *weights : (struct fg_function_weight){0};
    const fg_weight amounts[] = {row.self, row.total};
    for (size_t i = 0; i < FG_COUNT(amounts); i++) {
        if (weights) {
            fg_top_add_weight(writer, amounts[i]);
        } else {
            fg_grid_add_number(writer->grid, ".", "0");
            fg_grid_add_number(writer->grid, ".", "0");
        }
    }
    const fg_weight waits[] = {row.total_wait.blocked, row.total_wait.runnable,
                               row.self_wait.blocked, row.self_wait.runnable};
    for (size_t i = 0; i < FG_COUNT(waits); i++) {
        if (writer->top->has_unknown_states)
            fg_grid_add_number(writer->grid, "-", NULL);
        else if (weights)
            fg_grid_add_weight(writer->grid, waits[i], writer->unit);
        else
            fg_grid_add_number(writer->grid, ".", "0");
    }
}

void fg_top_note_omissions(const struct fg_top_writer *writer, struct fg_top_count count,
                           const char *things)
{
    if (count.selected != count.all)
        fg_grid_add_note(writer->grid, "Showing %zu of %zu %s", count.selected, count.all, things);
}
