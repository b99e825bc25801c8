/* Writes the SVG document: prepares the profile, lays it out, and then writes the heading, the
 * legend, the boxes and the viewer's script. */
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <strings.h>

#include "fg/base/number.h"
#include "fg/base/utf8.h"
#include "fg/profile/modes.h"
#include "graph.h"
#include "heatmap.h"
#include "xml.h"

/* Between the graph and the captions, in pixels. */
#define GRAPH_SPACING 10

/* The root and the first frames, which are drawn whatever the limit on the height. */
#define FEWEST_ROWS 2

/* The limit of cairo, and so of rsvg-convert. */
#define TALLEST_BITMAP 32767

#define DEFAULT_BACKGROUND 0xfffdf9U
#define FONTS "Inter,'Segoe UI','Helvetica Neue','Liberation Sans',Arial,sans-serif"

static const struct {
    const char *name;
    uint32_t colour;
} backgrounds[] = {
    {"yellow", 0xfdf9e1}, {"blue", 0xeef2fd}, {"green", 0xedf8ec},
    {"grey", 0xf2f2f2},   {"gray", 0xf2f2f2},
};

static const char style[] =
    ".title{font-size:18px;font-weight:600}\n"
    ".subtitle{font-size:13px;fill-opacity:.76}\n"
    ".caution{font-size:13px;font-weight:600}\n"
    ".legend{font-size:11px;fill-opacity:.68}\n"
    ".functions{font-weight:600;fill-opacity:.76}\n"
    ".share,.amount{text-anchor:end}\n"
    ".share{font-weight:600}\n"
    ".amount{fill-opacity:.68}\n"
    "#cuts{opacity:.75}\n"
    "#axis{font-size:11px;fill-opacity:.76}\n"
    "#axis path{fill-opacity:.45}\n"
    "text.pane{font-size:12px;font-weight:600;fill-opacity:.76;text-anchor:end}\n"
    "rect.pane{fill-opacity:.06}\n"
    "#frames text{fill:#24160c}\n"
    ".doubt{font-style:italic;fill-opacity:.75}\n"
    "#frames>:hover>rect{stroke:#24160c}\n";

static const char hatch[] =
    "<defs><pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M0 0h6v6H0z\" fill=\"#e9e5df\"/>"
    "<path d=\"M0 0h2v6H0z\" fill=\"#c3bcb2\"/></pattern></defs>\n";

static void convert(iconv_t converter, struct fg_span name, struct fg_buffer *utf8)
{
    /* A character takes at least one byte in any encoding, and at most four in UTF-8. */
    enum {
        MOST_GROWTH = 4
    };
    char *from = (char *)name.bytes;
    iconv(converter, NULL, NULL, NULL, NULL);
    for (size_t left = name.length; left > 0;) {
        FG_ARRAY_RESERVE(utf8, utf8->count + MOST_GROWTH * (left + MOST_GROWTH));
        char *to = utf8->items + utf8->count;
        size_t room = utf8->capacity - utf8->count;
        bool is_bad = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG;
        utf8->count = (size_t)(to - utf8->items);
        if (is_bad && left > 0) {
            fg_utf8_add(utf8, FG_REPLACEMENT_CHARACTER);
            from++;
            left--;
        }
    }
}

static bool convert_names(struct fg_graph *graph, struct fg_error *error)
{
    const struct fg_profile *profile = graph->profile;
    const char *encoding = graph->options->encoding;
    if (!encoding || strcasecmp(encoding, "UTF-8") == 0)
        return true;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return fg_fail(error, "--encoding: '%s' is not known here; iconv -l lists the names",
                       encoding);

    size_t count = fg_profile_name_count(profile);
    graph->utf8_names = fg_allocate(count, sizeof(*graph->utf8_names));
    FG_AUTO_BUFFER struct fg_buffer utf8 = {0};
    for (fg_name name = 0; name < count; name++) {
        utf8.count = 0;
        convert(converter, fg_profile_text(profile, name), &utf8);
        graph->utf8_names[name] =
            (struct fg_span){fg_arena_copy(&graph->arena, fg_buffer_span(&utf8)), utf8.count};
    }
    iconv_close(converter);
    return true;
}

struct fg_span fg_graph_text(const struct fg_graph *graph, fg_name name)
{
    return graph->utf8_names ? graph->utf8_names[name] : fg_profile_text(graph->profile, name);
}

struct fg_span fg_graph_label(const struct fg_graph *graph, fg_name name)
{
    struct fg_span text = fg_graph_text(graph, name);
    fg_take_annotation(&text);
    return text;
}

static bool choose_measure(struct fg_graph *graph, struct fg_error *error)
{
    const struct fg_svg_options *options = graph->options;
    graph->measure = fg_measure_of(graph->profile);
    graph->measure.factor = options->factor;
    graph->measure.divisor = options->divisor;
    /* Once multiplied, the weights are no longer in the input's unit. */
    if (options->count_name || options->factor != (fg_weight)FG_WEIGHT_ONE * options->divisor)
        graph->measure.unit = options->count_name;

    fg_weight after = fg_profile_total(graph->profile, FG_AFTER);
    fg_weight before = fg_profile_total(graph->profile, FG_BEFORE);
    if (after == 0 && before == 0)
        return fg_fail(error, "nothing to draw: the profile has no weight");
    if (fg_measure_scale(graph->measure, FG_MAX(FG_MAX(after, before), options->total)) >
        FG_WEIGHT_LIMIT)
        return fg_fail(error, "--factor takes the total past the limit of 2^64-1");
    return true;
}

static const struct fg_profile *keep_copy(struct fg_graph *graph, struct fg_profile *copy)
{
    FG_ARRAY_PUSH(&graph->copies, copy);
    return copy;
}

/* Derives from the input the profile that is drawn. */
static void arrange_stacks(struct fg_graph *graph)
{
    const struct fg_profile *input = graph->original;
    bool is_input_reversed = fg_profile_is_reversed(input);
    graph->is_reversed = is_input_reversed != graph->options->is_reversed;
    graph->callers_first = is_input_reversed ? keep_copy(graph, fg_profile_reverse(input)) : input;

    const struct fg_profile *arranged = graph->callers_first;
    if (fg_profile_is_time_ordered(input)) {
        struct fg_chart chart = fg_chart_of(arranged);
        graph->axis.segments = chart.segments;
        graph->moved_weight = chart.moved_weight;
        if (chart.rearranged)
            arranged = keep_copy(graph, chart.rearranged);
        fg_describe_axis(graph);
    }
    if (!graph->is_reversed)
        graph->profile = arranged;
    else if (is_input_reversed && arranged == graph->callers_first)
        graph->profile = input;
    else
        graph->profile = keep_copy(graph, fg_profile_reverse(arranged));
    graph->callers_first = arranged;
}

/* With the leaves first, a waker's frames come before their "--". */
static bool *find_wakers(const struct fg_profile *profile)
{
    if (!fg_profile_is_reversed(profile) || !fg_profile_has_name(profile, fg_span_of("--")))
        return fg_wakers_of(profile);
    size_t count = fg_profile_node_count(profile);
    bool *is_waker = fg_allocate(count, sizeof(*is_waker));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        is_waker[node] |= fg_span_is(fg_node_text(profile, node), "--");
        is_waker[fg_profile_parent(profile, node)] |= is_waker[node];
    }
    is_waker[FG_ROOT] = false;
    return is_waker;
}

static bool graph_init(struct fg_graph *graph, const struct fg_profile *profile,
                       const struct fg_svg_options *options, const struct fg_log *log,
                       struct fg_error *error)
{
    *graph = (struct fg_graph){.profile = profile, .original = profile, .options = options};
    if (!choose_measure(graph, error) || !convert_names(graph, error))
        return false;
    if (options->attributes_file &&
        !fg_attribute_file_read(&graph->attributes, options->attributes_file, log, error))
        return false;
    arrange_stacks(graph);
    graph->is_off_cpu = fg_is_off_cpu(fg_profile_facts(profile));
    graph->tree = fg_tree_create(graph->profile);
    graph->callers_tree = graph->is_reversed ? fg_tree_create(graph->callers_first) : graph->tree;
    graph->waits = fg_waits_of(graph->profile);
    graph->is_waker = find_wakers(graph->profile);
    if (options->total > 0 && options->total < fg_profile_total(graph->profile, FG_AFTER))
        fg_log(log, "--total is less than the profile's own total, and is ignored");
    fg_lay_out(graph);
    return fg_choose_colours(graph, log, error);
}

static void graph_deinit(struct fg_graph *graph)
{
    FG_ARRAY_FREE(&graph->swatches);
    fg_buffer_deinit(&graph->match_text);
    free(graph->matches);
    fg_palette_map_deinit(&graph->kept_colours);
    free(graph->palette.by_name);
    free(graph->palette.by_node);
    fg_attribute_file_deinit(&graph->attributes);
    free(graph->utf8_names);
    fg_arena_deinit(&graph->arena);
    FG_ARRAY_FREE(&graph->boxes);
    FG_ARRAY_FREE(&graph->cuts);
    free(graph->vanished);
    free(graph->waits);
    free(graph->is_waker);
    if (graph->callers_tree != graph->tree)
        fg_tree_destroy(graph->callers_tree);
    fg_tree_destroy(graph->tree);
    free(graph->axis.caption);
    FG_ARRAY_FREE(&graph->axis.segments);
    for (size_t i = 0; i < graph->copies.count; i++)
        fg_profile_destroy(graph->copies.items[i]);
    FG_ARRAY_FREE(&graph->copies);
}

struct fg_span fg_graph_name(const struct fg_graph *graph, fg_node node)
{
    if (node == FG_ROOT)
        return fg_span_of("all");
    return fg_graph_label(graph, fg_profile_name(graph->profile, node));
}

struct fg_span fg_graph_title(const struct fg_graph *graph, fg_name name)
{
    bool is_root = name == fg_profile_name(graph->profile, FG_ROOT);
    return is_root ? fg_graph_name(graph, FG_ROOT) : fg_graph_label(graph, name);
}

const struct fg_attributes *fg_graph_attributes(const struct fg_graph *graph, fg_name name)
{
    const struct fg_attributes *attributes =
        fg_attributes_of(&graph->attributes, fg_profile_text(graph->profile, name));
    return attributes ? attributes
                      : fg_attributes_of(&graph->attributes, fg_graph_title(graph, name));
}

static bool parse_background(const char *text, uint32_t *colour, struct fg_error *error)
{
    *colour = DEFAULT_BACKGROUND;
    if (!text)
        return true;
    for (size_t i = 0; i < FG_COUNT(backgrounds); i++) {
        *colour = backgrounds[i].colour;
        if (strcmp(text, backgrounds[i].name) == 0)
            return true;
    }
    uint64_t number = 0;
    if (text[0] != '#' || strlen(text) != strlen("#rrggbb") || (text[2] | 0x20) == 'x' ||
        !fg_parse_hex(fg_span_of(text + 1), &number))
        return fg_fail(error, "--bgcolors: '%s' is not yellow, blue, green, grey or #rrggbb", text);
    *colour = (uint32_t)number;
    return true;
}

static bool is_dark(uint32_t colour)
{
    /* The weights of luma, in tenths. */
    return 3 * (colour >> 16) + 6 * (colour >> 8 & 0xff) + (colour & 0xff) < 10 * 0x80;
}

static void add_opening(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t height,
                        uint32_t background)
{
    const struct fg_svg_options *options = graph->options;
    fg_buffer_printf(xml,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRIu64
                     "\" height=\"%" PRIu64 "\" viewBox=\"0 0 %" PRIu64 " %" PRIu64
                     "\" fill=\"%s\"",
                     options->width, height, options->width, height,
                     is_dark(background) ? "#f5f0e8" : "#1f1b16");
    FG_AUTO_FREE char *fonts =
        options->font ? fg_format("%s,sans-serif", options->font) : fg_duplicate(FONTS);
    fg_xml_add_attribute(xml, "font-family", fonts);
    FG_AUTO_BUFFER struct fg_buffer title = {0};
    fg_describe_title(&title, graph);
    fg_buffer_add_text(xml, ">\n<title>");
    fg_xml_add_text(xml, fg_buffer_span(&title));
    fg_buffer_add_text(xml, "</title>\n");
    if (options->notes) {
        fg_buffer_add_text(xml, "<desc>");
        fg_xml_add_text(xml, fg_span_of(options->notes));
        fg_buffer_add_text(xml, "</desc>\n");
    }
    fg_buffer_printf(xml, "<style>\n%s.caution{fill:%s}\n</style>\n%s", style,
                     is_dark(background) ? "#ffab88" : "#a8350f", hatch);
    fg_buffer_printf(
        xml, "<rect id=\"background\" width=\"100%%\" height=\"100%%\" fill=\"#%06" PRIx32 "\"/>\n",
        background);
}

/* The captions, and the heights in pixels that follow from them. */
struct page {
    struct fg_buffer xml;
    uint64_t graph_top;
    uint64_t height;
};

/* Adds what is around the rows, which stay to be written. The legend is beside the root, which is
 * where reading starts. */
static void surround_rows(struct page *page, const struct fg_graph *graph)
{
    bool is_icicle = graph->options->is_icicle;
    uint64_t cut_height = graph->cuts.count > 0 ? FG_CUT_HEIGHT : 0;
    uint64_t graph_height = graph->row_count * graph->row_height + cut_height;
    page->height += is_icicle ? GRAPH_SPACING / 2 : 0;
    if (is_icicle)
        fg_add_legend(&page->xml, graph, &page->height);
    page->height += is_icicle ? GRAPH_SPACING / 2 : GRAPH_SPACING;
    if (is_icicle)
        fg_add_axis(&page->xml, graph, &page->height);
    fg_add_pane_caption(&page->xml, graph, graph_height, &page->height);
    page->graph_top = page->height + (is_icicle ? 0 : cut_height);
    page->height += graph_height;
    if (!is_icicle)
        fg_add_axis(&page->xml, graph, &page->height);
    page->height += GRAPH_SPACING;
    if (!is_icicle)
        fg_add_legend(&page->xml, graph, &page->height);
    page->height += FG_MARGIN / 2;
}

/* Takes at least `excess` pixels from the graph, or as many as it can: by lowering the rows while
 * the options allow it, and then by cutting. Returns false if it can take none. */
static bool shorten(struct fg_graph *graph, uint64_t excess)
{
    uint64_t lowest = graph->options->lowest_row_height;
    if (lowest > 0 && graph->row_height > lowest) {
        graph->row_height--;
        return true;
    }
    if (graph->row_count <= FEWEST_ROWS)
        return false;
    uint64_t rows = (excess + graph->row_height - 1) / graph->row_height;
    fg_cut_towers(graph, graph->row_count - (uint32_t)FG_MIN(rows, graph->row_count - FEWEST_ROWS));
    return true;
}

/* A cut lengthens the legend, which may call for a lower cut, so this repeats until all fits. */
static void lay_out_page(struct page *page, struct fg_graph *graph)
{
    const struct fg_svg_options *options = graph->options;
    page->height = FG_MARGIN;
    fg_add_heading(&page->xml, graph, &page->height);
    fg_add_hottest(&page->xml, graph, &page->height);
    if (options->cuts_hairlines)
        fg_cut_towers(graph, fg_rows_worth_drawing(graph));

    size_t top_length = page->xml.count;
    uint64_t top_height = page->height;
    do {
        page->xml.count = top_length;
        page->height = top_height;
        surround_rows(page, graph);
    } while (options->maximum_height > 0 && page->height > options->maximum_height &&
             shorten(graph, page->height - options->maximum_height));
}

static bool write_heat_map(const struct fg_graph *graph, uint32_t background,
                           struct fg_output *output, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer xml = {0};
    uint64_t height = FG_MARGIN;
    fg_add_heading(&xml, graph, &height);
    if (!fg_add_heat_map(&xml, graph, is_dark(background), &height, error))
        return false;
    add_opening(fg_output_buffer(output), graph, height + FG_MARGIN / 2, background);
    if (!graph->options->omits_script) {
        fg_viewer_write(graph, output);
        /* The viewer takes its flame graph's key and font from these. */
        fg_buffer_add_text(&xml, "<g display=\"none\">\n");
        fg_add_legend(&xml, graph, &height);
        fg_buffer_add_text(&xml, "<g id=\"frames\" font-family=\"" FG_FIXED_FONTS "\"/>\n</g>\n");
    }
    fg_buffer_add_text(&xml, "</svg>\n");
    fg_output_write(output, fg_buffer_span(&xml));
    return true;
}

bool fg_svg_write(const struct fg_profile *profile, const struct fg_svg_options *options,
                  struct fg_output *output, const struct fg_log *log, struct fg_error *error)
{
    uint32_t background;
    FG_CLEANUP(graph_deinit) struct fg_graph graph = {0};
    if (!parse_background(options->background, &background, error) ||
        !graph_init(&graph, profile, options, log, error))
        return false;
    if (options->is_heat_map)
        return write_heat_map(&graph, background, output, error);

    /* The opening tag gives the height, which is known only once the captions are wrapped. */
    struct page page = {0};
    lay_out_page(&page, &graph);
    if (page.height > TALLEST_BITMAP)
        fg_log(log,
               "the picture is %" PRIu64 " pixels tall, too tall to convert to a PNG; a browser "
               "can show it, and a lower --maxheight or --height makes it shorter",
               page.height);
    else if (options->maximum_height > 0 && page.height > options->maximum_height)
        fg_log(log,
               "the text and the first two rows need %" PRIu64 " pixels, more than the %" PRIu64
               " of --maxheight",
               page.height, options->maximum_height);
    add_opening(fg_output_buffer(output), &graph, page.height, background);
    if (!options->omits_script)
        fg_viewer_write(&graph, output);
    fg_output_write(output, fg_buffer_span(&page.xml));
    fg_buffer_deinit(&page.xml);
    fg_boxes_write(&graph, page.graph_top, output);
    fg_cuts_write(&graph, page.graph_top, output);
    fg_output_write(output, fg_span_of("</svg>\n"));
    return true;
}
