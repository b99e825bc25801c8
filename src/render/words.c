#include "words.h"

#include <inttypes.h>

#include "caption.h"
#include "fg/analyze/fit.h"
#include "paint.h"
#include "xml.h"

/* In pixels. */
#define SWATCH_SIZE 10
#define SWATCH_SPACING 4
#define PANE_PADDING 4

struct text_style {
    const char *name; /* its class in the style sheet */
    unsigned line_height;
    double column_width; /* a generous mean, as the font is proportional */
};

static const struct text_style title_style = {"title", 24, 12};
static const struct text_style subtitle_style = {"subtitle", 19, 7.2};
static const struct text_style caution_style = {"caution", 19, 8};
static const struct text_style legend_style = {"legend", 16, 6};
static const struct text_style pane_style = {"pane", 20, 6};

static void add_line(struct fg_buffer *xml, const struct text_style *style, uint64_t left,
                     uint64_t bottom, struct fg_span line)
{
    fg_buffer_printf(xml, "<text class=\"%s\" x=\"%" PRIu64 "\" y=\"%" PRIu64 "\">", style->name,
                     left, bottom - style->line_height / 3);
    fg_xml_add_text(xml, line);
    fg_buffer_add_text(xml, "</text>\n");
}

/* Adds `text` as wrapped lines, and empties it. */
static void add_paragraph(struct fg_buffer *xml, const struct fg_scene *scene,
                          const struct text_style *style, struct fg_buffer *text, uint64_t *height)
{
    size_t columns =
        (size_t)((double)(scene->options->width - 2 * FG_MARGIN) / style->column_width);
    for (struct fg_span rest = fg_buffer_span(text); rest.length > 0;) {
        *height += style->line_height;
        add_line(xml, style, FG_MARGIN, *height, fg_fit_line(&rest, columns));
    }
    text->count = 0;
}

void fg_add_heading(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    FG_AUTO_BUFFER struct fg_buffer cautions = {0};
    fg_buffer_add_text(xml, "<g id=\"heading\">\n");
    fg_caption_title(&text, scene);
    add_paragraph(xml, scene, &title_style, &text, height);
    if (scene->options->subtitle)
        fg_buffer_add_text(&text, scene->options->subtitle);
    add_paragraph(xml, scene, &subtitle_style, &text, height);
    fg_caption_facts(&text, &cautions, scene);
    add_paragraph(xml, scene, &subtitle_style, &text, height);
    add_paragraph(xml, scene, &caution_style, &cautions, height);
    fg_buffer_add_text(xml, "</g>\n");
}

static uint64_t legend_width(struct fg_span text)
{
    return (uint64_t)((double)fg_columns_of(text) * legend_style.column_width);
}

/* Returns where they end, on the line that ends at `height`; 0 if there are none. */
static uint64_t add_swatches(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height)
{
    const struct fg_key *key = fg_paint_key(scene);
    uint64_t left = 0;
    for (size_t i = 0; i < key->swatches.count; i++) {
        const struct fg_swatch *swatch = &key->swatches.items[i];
        uint64_t width = SWATCH_SIZE + 4 * SWATCH_SPACING + legend_width(swatch->meaning);
        if (i == 0 || left + width > scene->options->width - FG_MARGIN) {
            left = FG_MARGIN;
            *height += legend_style.line_height;
        }
        fg_buffer_printf(xml,
                         "<rect class=\"swatch\" x=\"%" PRIu64 "\" y=\"%" PRIu64
                         "\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"#%06" PRIx32 "\"/>\n",
                         left, *height - SWATCH_SIZE - SWATCH_SPACING, SWATCH_SIZE, SWATCH_SIZE,
                         swatch->colour);
        add_line(xml, &legend_style, left + SWATCH_SIZE + SWATCH_SPACING, *height, swatch->meaning);
        left += width;
    }
    return left > 0 ? left + 3 * SWATCH_SPACING : 0;
}

void fg_add_legend(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height)
{
    if (scene->options->omits_legend)
        return;
    fg_buffer_add_text(xml, "<g id=\"legend\">\n");
    uint64_t left = add_swatches(xml, scene, height);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_caption_legend(&text, scene);
    if (left > 0 && left + legend_width(fg_buffer_span(&text)) <= scene->options->width)
        add_line(xml, &legend_style, left, *height, fg_buffer_span(&text));
    else
        add_paragraph(xml, scene, &legend_style, &text, height);
    fg_buffer_add_text(xml, "</g>\n");
}

void fg_add_pane_caption(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t graph_height,
                         uint64_t *height)
{
    const struct fg_pane *pane = &scene->layout.panes[FG_PANE_VANISHED];
    if (pane->span == 0)
        return;
    fg_buffer_add_text(xml, "<g id=\"panes\">\n<rect class=\"pane\" x=\"");
    fg_xml_add_length(xml, FG_MARGIN + pane->left - PANE_PADDING);
    fg_buffer_add_text(xml, "\" width=\"");
    fg_xml_add_length(xml, pane->width + 2 * PANE_PADDING);
    *height += pane_style.line_height;
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\" height=\"%" PRIu64 "\" rx=\"4\"/>\n",
                     *height - PANE_PADDING / 2, graph_height + 2 * PANE_PADDING);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_caption_vanished(&text, scene);
    add_line(xml, &pane_style, scene->options->width - FG_MARGIN, *height, fg_buffer_span(&text));
    fg_buffer_add_text(xml, "</g>\n");
    *height += PANE_PADDING / 2;
}
