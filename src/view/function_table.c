/* Sorts the functions, and formats only the rows that are seen. */
#include "function_table.h"

#include "boxes.h"
#include "captions.h"
#include "fg/render/amount.h"

#define FIGURE_COUNT 4
#define LEAST_FIGURE_WIDTH 7

/* By whether the profile is a differential. */
static const char *const headings[][FIGURE_COUNT] = {
    {"SELF", "SELF%", "TOTAL", "TOTAL%"},
    {"SELF", "CHANGE", "TOTAL", "CHANGE"},
};

struct function_key {
    fg_weight weights[2];
    uint32_t rank;
    fg_name name;
};

static int compare_keys(const void *left, const void *right)
{
    const struct function_key *a = left;
    const struct function_key *b = right;
    for (size_t i = 0; i < FG_COUNT(a->weights); i++)
        if (a->weights[i] != b->weights[i])
            return FG_COMPARE(b->weights[i], a->weights[i]);
    return FG_COMPARE(a->rank, b->rank);
}

void fg_function_table_fill(struct fg_function_table *table, struct fg_explorer *explorer,
                            bool is_by_total)
{
    const struct fg_function_sides *functions = fg_call_index_functions(&explorer->index);
    const bool *matches = explorer->matches.by_name;
    FG_ARRAY(struct function_key) keys = {0};
    for (fg_name name = 0; name < fg_profile_name_count(explorer->index.profile); name++) {
        const struct fg_function_sides *function = &functions[name];
        if ((matches && !matches[name]) ||
            function->total[FG_AFTER] + function->total[FG_BEFORE] == 0)
            continue;
        struct function_key key = {.rank = fg_tree_rank(explorer->index.tree, name), name};
        key.weights[is_by_total] = fg_size_of_change(function->self);
        key.weights[!is_by_total] = fg_size_of_change(function->total);
        FG_ARRAY_PUSH(&keys, key);
    }
    FG_ARRAY_SORT(&keys, compare_keys);
    table->names.count = 0;
    for (size_t i = 0; i < keys.count; i++)
        FG_ARRAY_PUSH(&table->names, keys.items[i].name);
    FG_ARRAY_FREE(&keys);
}

static void set_figure(struct fg_buffer *text, struct fg_explorer *explorer, fg_name name,
                       size_t column)
{
    const struct fg_profile *profile = explorer->index.profile;
    const struct fg_function_sides *function = &fg_call_index_functions(&explorer->index)[name];
    const fg_weight *weights = column < 2 ? function->self : function->total;
    text->count = 0;
    if (column % 2 == 0)
        fg_add_compact_amount(text, weights[FG_AFTER], fg_measure_of(profile).unit);
    else if (fg_profile_is_differential(profile))
        fg_add_absolute_change(text, explorer, weights);
    else
        fg_add_share(text, weights[FG_AFTER], fg_whole_of(explorer, FG_AFTER));
}

void fg_function_table_add_lines(struct fg_buffer *lines, const struct fg_function_table *table,
                                 struct fg_explorer *explorer, size_t first, size_t count,
                                 struct fg_display display)
{
    size_t end = FG_MIN(first + count, table->names.count);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    size_t widths[FIGURE_COUNT];
    size_t used = 0;
    for (size_t column = 0; column < FIGURE_COUNT; column++) {
        widths[column] = LEAST_FIGURE_WIDTH;
        for (size_t i = first; i < end; i++) {
            set_figure(&text, explorer, table->names.items[i], column);
            widths[column] = FG_MAX(widths[column], text.count);
        }
        fg_buffer_printf(lines, "%*s ", (int)widths[column],
                         headings[fg_shows_differential(explorer)][column]);
        used += widths[column] + 1;
    }
    fg_buffer_add_text(lines, " FUNCTION\n");
    for (size_t i = first; i < end; i++) {
        for (size_t column = 0; column < FIGURE_COUNT; column++) {
            set_figure(&text, explorer, table->names.items[i], column);
            fg_buffer_printf(lines, "%*s ", (int)widths[column], fg_buffer_text(&text));
        }
        fg_buffer_add_byte(lines, ' ');
        fg_add_fitted(lines, fg_shown_name(explorer, table->names.items[i]), display,
                      display.width - FG_MIN(used + 1, display.width));
        fg_buffer_add_byte(lines, '\n');
    }
}
