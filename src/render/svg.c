#include "fg/render/svg.h"

#include <inttypes.h>

#include "boxes.h"
#include "words.h"

/* Between the graph and the words, in pixels. */
#define GRAPH_SPACING 12

static const char style[] =
    "<style>\n"
    "text{font-family:Inter,'Segoe UI','Helvetica Neue','Liberation Sans',Arial,sans-serif}\n"
    ".title{font-size:18px;font-weight:600;fill:#1f1b16}\n"
    ".subtitle{font-size:13px;fill:#57504a}\n"
    ".caution{font-size:13px;font-weight:600;fill:#a8350f}\n"
    ".legend{font-size:11px;fill:#6f675f}\n"
    "#frames text{font-family:'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace;"
    "font-size:11px;fill:#24160c}\n"
    "#frames g:hover rect{stroke:#24160c;stroke-width:1}\n"
    "</style>\n";

static void add_opening(struct fg_buffer *xml, uint64_t width, uint64_t height)
{
    fg_buffer_printf(xml,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRIu64
                     "\" height=\"%" PRIu64 "\" viewBox=\"0 0 %" PRIu64 " %" PRIu64 "\">\n"
                     "%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fffdf9\"/>\n",
                     width, height, width, height, style);
}

bool fg_svg_write(const struct fg_profile *profile, const struct fg_svg_options *options,
                  struct fg_output *output, struct fg_error *error)
{
    FG_CLEANUP(fg_scene_deinit) struct fg_scene scene = {0};
    if (!fg_scene_init(&scene, profile, options, error))
        return false;

    /* The opening tag gives the height, which is known only once the words are wrapped. */
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    uint64_t height = FG_MARGIN;
    fg_add_heading(&words, &scene, &height);
    uint64_t graph_top = height + GRAPH_SPACING;
    height = graph_top + fg_boxes_height(&scene) + GRAPH_SPACING / 2;
    fg_add_legend(&words, &scene, &height);

    add_opening(fg_output_buffer(output), options->width, height + FG_MARGIN / 2);
    fg_output_write(output, fg_buffer_span(&words));
    fg_boxes_write(&scene, graph_top, output);
    fg_output_write(output, fg_span_of("</svg>\n"));
    return true;
}
