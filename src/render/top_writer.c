#include "top_writer.h"

#include "summary.h"

void fg_top_start_grid(struct fg_top_writer *writer, const struct fg_column *columns, size_t count)
{
    const struct fg_top *top = writer->top;
    writer->grid = fg_grid_create(columns, count);
    fg_describe_measure(&writer->text, top->profile, fg_measure_of(top->profile));
    if (top->original > top->total)
        fg_add_clause(&writer->text, "shares are of %s",
                      top->options->is_relative ? "what was kept" : "the original");
    fg_grid_add_note(writer->grid, "%s", fg_buffer_text(&writer->text));
    writer->text.count = 0;

    FG_AUTO_BUFFER struct fg_buffer cautions = {0};
    FG_AUTO_BUFFER struct fg_buffer remarks = {0};
    fg_describe_quality(&cautions, &remarks, top->profile, top->tree);
    if (fg_profile_is_reversed(top->profile))
        fg_add_clause(&cautions, "The stacks are reversed, so self is that of the outermost frames "
                                 "and callers are shown as callees");
    if (cautions.count > 0)
        fg_grid_add_note(writer->grid, "Caution: %s", fg_buffer_text(&cautions));
    fg_grid_add_note(writer->grid, "%s", fg_buffer_text(&remarks));
    if (top->hides_wakers)
        fg_grid_add_note(writer->grid, "Wakers are left out; --tree and --explain show them");
    else if (top->has_wakers && top->options->view == FG_TOP_TREE)
        fg_grid_add_note(writer->grid, "Beyond -- is the stack of the thread that ended the wait");
    if (top->total == 0)
        fg_grid_add_note(writer->grid, "No stacks");
}

void fg_top_add_weight(const struct fg_top_writer *writer, fg_weight weight)
{
    fg_grid_add_weight(writer->grid, weight, writer->unit);
    fg_grid_add_share(writer->grid, weight, writer->top->whole);
}
