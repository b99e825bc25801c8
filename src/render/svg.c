#include "fg/render/svg.h"

#include <inttypes.h>

#include "boxes.h"
#include "fg/base/number.h"
#include "viewer.h"
#include "words.h"
#include "xml.h"

/* Between the graph and the words, in pixels. */
#define GRAPH_SPACING 10

/* The limit of cairo, and so of rsvg-convert. */
#define TALLEST_BITMAP 32767

#define PAPER 0xfffdf9U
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
    "text.pane{font-size:12px;font-weight:600;fill-opacity:.76;text-anchor:end}\n"
    "rect.pane{fill-opacity:.06}\n"
    "#frames text{fill:#24160c}\n"
    ".doubt{font-style:italic;fill-opacity:.75}\n"
    "#frames>:hover>rect{stroke:#24160c}\n";

static const char hatch[] =
    "<defs><pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M0 0h6v6H0z\" fill=\"#e9e5df\"/>"
    "<path d=\"M0 0h2v6H0z\" fill=\"#c3bcb2\"/></pattern></defs>\n";

static bool parse_background(const char *text, uint32_t *colour, struct fg_error *error)
{
    *colour = PAPER;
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

static void add_opening(struct fg_buffer *xml, const struct fg_svg_options *options,
                        uint64_t height, uint32_t background)
{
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
    fg_buffer_add_text(xml, ">\n");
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

/* Adds the words above and below the graph, and gives the graph's top and the picture's height.
 * The legend stays beside the root, which is where reading starts. */
static void add_words(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *graph_top,
                      uint64_t *height)
{
    *height = FG_MARGIN;
    fg_add_heading(xml, scene, height);
    if (scene->options->is_icicle)
        fg_add_legend(xml, scene, height);
    *height += GRAPH_SPACING;
    fg_add_pane_caption(xml, scene, fg_boxes_height(scene), height);
    *graph_top = *height;
    *height += fg_boxes_height(scene) + GRAPH_SPACING;
    if (!scene->options->is_icicle)
        fg_add_legend(xml, scene, height);
    *height += FG_MARGIN / 2;
}

bool fg_svg_write(const struct fg_profile *profile, const struct fg_svg_options *options,
                  struct fg_output *output, const struct fg_log *log, struct fg_error *error)
{
    uint32_t background;
    FG_CLEANUP(fg_scene_deinit) struct fg_scene scene = {0};
    if (!parse_background(options->background, &background, error) ||
        !fg_scene_init(&scene, profile, options, log, error))
        return false;

    /* The opening tag gives the height, which is known only once the words are wrapped. */
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    uint64_t graph_top;
    uint64_t height;
    add_words(&words, &scene, &graph_top, &height);
    if (height > TALLEST_BITMAP)
        fg_log(log,
               "the picture is %" PRIu64 " pixels tall, too tall to convert to a PNG; a browser "
               "can show it, and a lower --height or fg-filter --depth makes it shorter",
               height);
    add_opening(fg_output_buffer(output), options, height, background);
    fg_output_write(output, fg_buffer_span(&words));
    fg_boxes_write(&scene, graph_top, output);
    if (!options->omits_script)
        fg_viewer_write(&scene, output);
    fg_output_write(output, fg_span_of("</svg>\n"));
    return true;
}
