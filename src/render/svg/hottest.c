/* Lists, under the heading, the functions with the most self weight in the whole profile, or with
 * the greatest change in it. A function that is scattered over many thin boxes shows only here. */
#include <inttypes.h>
#include <math.h>

#include "fg/profile/modes.h"
#include "fg/render/elide.h"
#include "graph.h"
#include "xml.h"

/* In pixels. */
#define FONT_SIZE 11
#define CHARACTER_WIDTH (FONT_SIZE * FG_FIXED_FONT_WIDTH)
#define CAPTION_HEIGHT 26
#define CAPTION_CHARACTER_WIDTH 6.6
#define LINE_HEIGHT 16
#define BASELINE_RISE 4
#define NARROWEST_COLUMN 440.0
#define WIDEST_COLUMN 720.0
#define COLUMN_SPACING 24
#define CELL_SPACING 8
#define BAR_HEIGHT 9

#define BAR_SHARE_OF_COLUMN 0.1
#define MOST_COLUMNS 4

/* In characters. The amounts are left out if they would leave less for the names. */
#define SHORTEST_NAME 16

struct entry {
    fg_weight size; /* the self weight, or how much it changed */
    fg_weight self[FG_SIDE_COUNT];
    struct fg_span text;
    fg_name name;
};

struct entries {
    struct entry *items;
    size_t count;
    size_t capacity;
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->size != b->size ? FG_COMPARE(b->size, a->size) : fg_span_compare(a->text, b->text);
}

/* As fg-top has it: with its annotation, which may be all that tells two entries apart. */
static struct fg_span text_of(const struct fg_graph *graph, fg_name name)
{
    struct fg_span text = fg_graph_text(graph, name);
    return text.length > 0 ? text : fg_span_of("[nameless]");
}

static void keep_greatest(struct entries *entries, size_t limit)
{
    FG_ARRAY_SORT(entries, compare_entries);
    entries->count = FG_MIN(entries->count, limit);
}

static struct entries rank_functions(const struct fg_graph *graph)
{
    const struct fg_profile *profile = graph->callers_first;
    FG_AUTO_FREE fg_weight *after = fg_self_weights_of(profile, FG_AFTER);
    FG_AUTO_FREE fg_weight *before =
        fg_profile_is_differential(profile) ? fg_self_weights_of(profile, FG_BEFORE) : NULL;
    size_t limit = graph->options->function_count;
    struct entries entries = {0};
    fg_weight least = 1;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        fg_weight old = before ? before[name] : 0;
        fg_weight size = FG_MAX(after[name], old) - FG_MIN(after[name], old);
        if (size < least)
            continue;
        FG_ARRAY_PUSH(&entries,
                      (struct entry){size, {after[name], old}, text_of(graph, name), name});
        /* There may be millions of names, which are never all sorted. */
        if (entries.count == 2 * limit) {
            keep_greatest(&entries, limit);
            least = FG_ARRAY_LAST(&entries).size;
        }
    }
    keep_greatest(&entries, limit);
    return entries;
}

struct list {
    const struct fg_graph *graph;
    struct entries entries;
    struct fg_function_weight *functions; /* by name, if colours show states; otherwise NULL */

    /* In pixels, from a column's left edge. */
    double share_right;
    double amount_right; /* 0 if there is no room for the amounts */
    double bar_left;
    double bar_width;
    double name_left;
    double width;
};

static void add_sign(struct fg_buffer *text, const struct list *list, const struct entry *entry)
{
    if (fg_profile_is_differential(list->graph->profile))
        fg_buffer_add_text(text, entry->self[FG_AFTER] > entry->self[FG_BEFORE] ? "+" : "\u2212");
}

static void describe_share(struct fg_buffer *text, const struct list *list,
                           const struct entry *entry)
{
    const struct fg_pane *panes = list->graph->panes;
    text->count = 0;
    add_sign(text, list, entry);
    fg_add_share(text, entry->size,
                 panes[panes[FG_PANE_MAIN].span > 0 ? FG_PANE_MAIN : FG_PANE_VANISHED].span);
}

static void describe_amount(struct fg_buffer *text, const struct list *list,
                            const struct entry *entry)
{
    struct fg_measure measure = list->graph->measure;
    text->count = 0;
    add_sign(text, list, entry);
    fg_add_rounded_amount(text, fg_measure_scale(measure, entry->size), measure.unit);
}

static void lay_out_column(struct list *list)
{
    size_t share_length = 0;
    size_t amount_length = 0;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = 0; i < list->entries.count; i++) {
        describe_share(&text, list, &list->entries.items[i]);
        share_length = FG_MAX(share_length, fg_columns_of(fg_buffer_span(&text)));
        describe_amount(&text, list, &list->entries.items[i]);
        amount_length = FG_MAX(amount_length, fg_columns_of(fg_buffer_span(&text)));
    }
    list->share_right = (double)share_length * CHARACTER_WIDTH;
    list->amount_right = list->share_right + CELL_SPACING + (double)amount_length * CHARACTER_WIDTH;
    list->bar_width = BAR_SHARE_OF_COLUMN * list->width;
    if (list->amount_right + list->bar_width + 2 * CELL_SPACING + SHORTEST_NAME * CHARACTER_WIDTH >
        list->width)
        list->amount_right = 0;
    list->bar_left = fmax(list->share_right, list->amount_right) + CELL_SPACING;
    list->name_left = list->bar_left + list->bar_width + CELL_SPACING;
}

static void add_cell(struct fg_buffer *xml, const char *class, double x, uint64_t bottom,
                     const struct fg_buffer *text)
{
    fg_buffer_printf(xml, "<text class=\"%s\" x=\"", class);
    fg_xml_add_length(xml, x);
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\">", bottom - BASELINE_RISE);
    fg_xml_add_text(xml, fg_buffer_span(text));
    fg_buffer_add_text(xml, "</text>");
}

static void add_entry(struct fg_buffer *xml, const struct list *list, const struct entry *entry,
                      double left, uint64_t bottom)
{
    fg_buffer_add_text(xml, "<g class=\"function\"><title>");
    fg_xml_add_text(xml, entry->text);
    fg_add_tooltip_line(xml, list->graph, "self", entry->self);
    fg_buffer_add_text(xml, "</title>");

    FG_AUTO_BUFFER struct fg_buffer text = {0};
    describe_share(&text, list, entry);
    add_cell(xml, "share", left + list->share_right, bottom, &text);
    if (list->amount_right > 0) {
        describe_amount(&text, list, entry);
        add_cell(xml, "amount", left + list->amount_right, bottom, &text);
    }
    struct fg_wait wait =
        list->functions ? list->functions[entry->name].self_wait : (struct fg_wait){0};
    struct fg_paint paint = fg_paint_function(list->graph, entry->name, entry->self, wait);
    double length = list->bar_width * (double)entry->size / (double)list->entries.items[0].size;
    fg_add_bands(xml, &paint,
                 (struct fg_rectangle){left + list->bar_left, fmax(length, 1),
                                       bottom - BASELINE_RISE - BAR_HEIGHT + 1, BAR_HEIGHT});
    text.count = 0;
    fg_elide_name(&text, entry->text,
                  (size_t)fmax(0, (list->width - list->name_left) / CHARACTER_WIDTH));
    add_cell(xml, "name", left + list->name_left, bottom, &text);
    fg_buffer_add_text(xml, "</g>\n");
}

static void add_caption(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height)
{
    const struct fg_facts *facts = fg_profile_facts(graph->profile);
    bool is_time = fg_timed_mode_of(facts)->name || fg_unit_of(facts)->quantity == FG_QUANTITY_TIME;
    bool is_differential = fg_profile_is_differential(graph->profile);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_printf(&text, "%s self %s", is_differential ? "Greatest changes in" : "Most",
                     is_time ? "time" : "weight");
    if (is_differential)
        fg_buffer_printf(&text, ", as a share of the total %s",
                         graph->panes[FG_PANE_MAIN].span > 0 ? "after" : "before");
    *height += CAPTION_HEIGHT - LINE_HEIGHT;
    for (struct fg_span rest = fg_buffer_span(&text); rest.length > 0;) {
        *height += LINE_HEIGHT;
        fg_buffer_printf(xml, "<text class=\"functions\" x=\"%d\" y=\"%" PRIu64 "\">", FG_MARGIN,
                         *height - BASELINE_RISE - 1);
        fg_xml_add_text(xml, fg_wrap_line(&rest, (size_t)(graph->width / CAPTION_CHARACTER_WIDTH)));
        fg_buffer_add_text(xml, "</text>\n");
    }
}

void fg_add_hottest(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height)
{
    if (graph->options->function_count == 0)
        return;
    struct list list = {graph, rank_functions(graph)};
    size_t count = list.entries.count;
    if (count == 0)
        return;
    if (graph->colours_by_state)
        list.functions = fg_functions_of(graph->callers_first);

    double room = graph->width + COLUMN_SPACING;
    size_t column_count = (size_t)fmax(1, fmin(room / NARROWEST_COLUMN, MOST_COLUMNS));
    size_t line_count = (count + column_count - 1) / column_count;
    double pitch = fmin(room / (double)column_count, WIDEST_COLUMN);
    list.width = pitch - COLUMN_SPACING;
    lay_out_column(&list);

    fg_buffer_printf(xml, "<g id=\"functions\" font-size=\"%d\">\n", FONT_SIZE);
    add_caption(xml, graph, height);
    fg_buffer_add_text(xml, "<g font-family=\"" FG_FIXED_FONTS "\">\n");
    for (size_t i = 0; i < count; i++) {
        size_t column = i / line_count;
        add_entry(xml, &list, &list.entries.items[i], FG_MARGIN + (double)column * pitch,
                  *height + (i % line_count + 1) * LINE_HEIGHT);
    }
    fg_buffer_add_text(xml, "</g>\n</g>\n");
    *height += line_count * LINE_HEIGHT;
    free(list.functions);
    FG_ARRAY_FREE(&list.entries);
}
