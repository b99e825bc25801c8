#include "boxes.h"

#include <inttypes.h>

#include "fit.h"
#include "paint.h"
#include "tooltip.h"
#include "xml.h"

/* In pixels. */
#define ROW_HEIGHT 18
#define BOX_HEIGHT 17
#define LABEL_BASELINE 12
#define LABEL_INSET 3

/* A box this wide gives up a sliver, to stand apart from its neighbour. */
#define SPACED_BOX_WIDTH 3.0
#define BOX_SPACING 0.6

/* Labels are in a fixed-width font because its measure is known without the font at hand: the
 * common ones advance by 0.55 to 0.602 of their size. */
#define LABEL_COLUMN_WIDTH (11 * 0.603)

static void add_label(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box,
                      uint64_t top)
{
    double room = box->width - 2 * LABEL_INSET;
    if (room < LABEL_COLUMN_WIDTH)
        return;
    FG_AUTO_BUFFER struct fg_buffer label = {0};
    fg_fit_label(&label, fg_scene_name(scene, box->node), (size_t)(room / LABEL_COLUMN_WIDTH));
    if (label.count == 0)
        return;
    fg_buffer_add_text(xml, "<text x=\"");
    fg_xml_add_length(xml, FG_MARGIN + box->left + LABEL_INSET);
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\">", top + LABEL_BASELINE);
    fg_xml_add_text(xml, fg_buffer_span(&label));
    fg_buffer_add_text(xml, "</text>");
}

/* Each band is drawn from the box's left edge, over the next, so the first is the box's outline. */
static void add_bands(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box,
                      uint64_t top)
{
    struct fg_paint paint = fg_paint_box(scene, box);
    bool is_spaced = box->width >= SPACED_BOX_WIDTH;
    double whole = is_spaced ? box->width - BOX_SPACING : box->width;
    double width = whole;
    for (size_t band = paint.count; band-- > 0; width -= whole * paint.bands[band].share) {
        fg_buffer_add_text(xml, "<rect x=\"");
        fg_xml_add_length(xml, FG_MARGIN + box->left);
        fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\" width=\"", top);
        fg_xml_add_length(xml, FG_MAX(width, 0));
        fg_buffer_printf(xml, "\" height=\"%d\" fill=\"#%06" PRIx32 "\"%s/>", BOX_HEIGHT,
                         paint.bands[band].colour, is_spaced ? " rx=\"2\"" : "");
    }
}

uint64_t fg_boxes_height(const struct fg_scene *scene)
{
    return (uint64_t)scene->layout.row_count * ROW_HEIGHT;
}

void fg_boxes_write(const struct fg_scene *scene, uint64_t top, struct fg_output *output)
{
    struct fg_buffer *xml = fg_output_buffer(output);
    fg_buffer_add_text(xml, "<g id=\"frames\">\n");
    for (size_t i = 0; i < scene->layout.boxes.count && fg_output_advance(output); i++) {
        const struct fg_box *box = &scene->layout.boxes.items[i];
        uint64_t box_top = top + fg_boxes_height(scene) - (uint64_t)(box->depth + 1) * ROW_HEIGHT;
        fg_buffer_add_text(xml, "<g><title>");
        fg_add_tooltip(xml, scene, box);
        fg_buffer_add_text(xml, "</title>");
        add_bands(xml, scene, box, box_top);
        add_label(xml, scene, box, box_top);
        fg_buffer_add_text(xml, "</g>\n");
    }
    fg_buffer_add_text(xml, "</g>\n");
}
