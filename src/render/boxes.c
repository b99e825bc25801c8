#include "boxes.h"

#include <inttypes.h>

#include "fg/analyze/fit.h"
#include "paint.h"
#include "tooltip.h"
#include "xml.h"

/* In pixels. */
#define LABEL_INSET 3

/* A box this wide gives up a sliver, to stand apart from its neighbour. */
#define SPACED_BOX_WIDTH 3.0
#define BOX_SPACING 0.6

/* Labels are in a fixed-width font because its measure is known without the font at hand: the
 * common ones advance by 0.55 to 0.602 of their size. Another font gets the mean of a wide one. */
#define LABEL_FONTS "'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace"
#define FIXED_FONT_WIDTH 0.603
#define OTHER_FONT_WIDTH 0.62

/* From the middle of a small letter down to its baseline, as a share of the font's size. */
#define BASELINE_DROP 0.33

struct place {
    double left;
    double width;
    uint64_t top;
    uint64_t height;
};

static double column_width(const struct fg_svg_options *options)
{
    double usual = options->font ? OTHER_FONT_WIDTH : FIXED_FONT_WIDTH;
    return options->font_size * (options->font_width > 0 ? options->font_width : usual);
}

static void add_label(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box,
                      struct place place, bool is_slanted)
{
    double columns = (place.width - 2 * LABEL_INSET) / column_width(scene->options);
    if (columns < 1 || (double)place.height + 2 < scene->options->font_size)
        return;
    FG_AUTO_BUFFER struct fg_buffer label = {0};
    fg_fit_label(&label, fg_scene_name(scene, box->node), (size_t)FG_MIN(columns, 1e9));
    if (label.count == 0)
        return;
    fg_buffer_add_text(xml, "<text x=\"");
    fg_xml_add_length(xml, place.left + LABEL_INSET);
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\"%s>",
                     place.top + (uint64_t)((double)place.height / 2 +
                                            BASELINE_DROP * scene->options->font_size + 0.5),
                     is_slanted ? " class=\"doubt\"" : "");
    fg_xml_add_text(xml, fg_buffer_span(&label));
    fg_buffer_add_text(xml, "</text>");
}

/* Each band is drawn from the box's left edge, over the next, so the first is the box's outline. */
static void add_bands(struct fg_buffer *xml, const struct fg_paint *paint, struct place place)
{
    bool is_spaced = place.width >= SPACED_BOX_WIDTH;
    double whole = is_spaced ? place.width - BOX_SPACING : place.width;
    double width = whole;
    for (size_t band = paint->count; band-- > 0; width -= whole * paint->bands[band].share) {
        fg_buffer_add_text(xml, "<rect x=\"");
        fg_xml_add_length(xml, place.left);
        fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\" width=\"", place.top);
        fg_xml_add_length(xml, FG_MAX(width, 0));
        fg_buffer_printf(xml, "\" height=\"%" PRIu64 "\" fill=\"", place.height);
        if (paint->bands[band].colour == FG_COLOUR_HATCHED)
            fg_buffer_add_text(xml, "url(#hatch)");
        else
            fg_buffer_printf(xml, "#%06" PRIx32, paint->bands[band].colour);
        fg_buffer_add_text(xml, is_spaced ? "\" rx=\"2\"/>" : "\"/>");
    }
}

static void add_box(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box,
                    struct place place)
{
    static const struct fg_attributes none = {.others = ""};
    const struct fg_attributes *attributes = fg_scene_attributes(scene, box->node);
    attributes = attributes ? attributes : &none;
    fg_buffer_add_text(xml, attributes->href ? "<a" : "<g");
    if (attributes->href) {
        fg_xml_add_attribute(xml, "href", attributes->href);
        /* Otherwise a link would open within the <object> that holds the picture. */
        fg_xml_add_attribute(xml, "target", attributes->target ? attributes->target : "_top");
    }
    fg_buffer_printf(xml, "%s><title>", attributes->others);
    if (attributes->title)
        fg_xml_add_text(xml, fg_span_of(attributes->title));
    else
        fg_add_tooltip(xml, scene, box);
    fg_buffer_add_text(xml, "</title>");

    struct fg_paint paint = fg_paint_box(scene, box);
    add_bands(xml, &paint, place);
    add_label(xml, scene, box, place, paint.is_doubtful);
    fg_buffer_add_text(xml, attributes->href ? "</a>\n" : "</g>\n");
}

uint64_t fg_boxes_height(const struct fg_scene *scene)
{
    return scene->layout.row_count * scene->options->row_height;
}

static struct place place_of(const struct fg_scene *scene, const struct fg_box *box, uint64_t top)
{
    const struct fg_pane *pane = &scene->layout.panes[box->pane];
    uint64_t row_height = scene->options->row_height;
    uint64_t row =
        scene->options->is_icicle ? box->depth : scene->layout.row_count - 1 - box->depth;
    return (struct place){
        .left = FG_MARGIN + pane->left + fg_pane_pixels(pane, box->start),
        .width = fg_pane_pixels(pane, box->size),
        .top = top + row * row_height,
        .height = FG_MAX(row_height - 1, 1),
    };
}

void fg_boxes_write(const struct fg_scene *scene, uint64_t top, struct fg_output *output)
{
    struct fg_buffer *xml = fg_output_buffer(output);
    fg_buffer_add_text(xml, "<g id=\"frames\" font-size=\"");
    fg_xml_add_length(xml, scene->options->font_size);
    fg_buffer_add_text(xml,
                       scene->options->font ? "\">\n" : "\" font-family=\"" LABEL_FONTS "\">\n");
    for (size_t i = 0; i < scene->layout.boxes.count && fg_output_advance(output); i++) {
        const struct fg_box *box = &scene->layout.boxes.items[i];
        add_box(xml, scene, box, place_of(scene, box, top));
    }
    fg_buffer_add_text(xml, "</g>\n");
}
