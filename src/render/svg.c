#include "fg/render/svg.h"

#include <inttypes.h>

#include "caption.h"
#include "colour.h"
#include "fit.h"
#include "units.h"
#include "xml.h"

/* In pixels. */
#define MARGIN 16
#define GRAPH_SPACING 12
#define ROW_HEIGHT 18
#define BOX_HEIGHT 17
#define LABEL_BASELINE 12
#define LABEL_INSET 3
#define MINIMUM_BOX_WIDTH 0.1

/* A box this wide gives up a sliver, to stand apart from its neighbour. */
#define SPACED_BOX_WIDTH 3.0
#define BOX_SPACING 0.6

/* Labels are in a fixed-width font because its measure is known without the font at hand: the
 * common ones advance by 0.55 to 0.602 of their size. */
#define LABEL_COLUMN_WIDTH (11 * 0.603)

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

struct text_style {
    const char *name; /* its class in the style sheet */
    unsigned line_height;
    double column_width; /* a generous mean, as the font is proportional */
};

static const struct text_style title_style = {"title", 24, 12};
static const struct text_style subtitle_style = {"subtitle", 19, 7.2};
static const struct text_style caution_style = {"caution", 19, 8};
static const struct text_style legend_style = {"legend", 16, 6};

struct picture {
    const struct fg_profile *profile;
    const struct fg_tree *tree;
    const struct fg_svg_options *options;
    const char *unit;
    struct fg_buffer text; /* scratch, for words before they are escaped */
    uint64_t height;       /* so far */
};

/* Adds the scratch text, escaped, and empties it. */
static void flush_text(struct picture *picture, struct fg_buffer *xml)
{
    fg_xml_add_text(xml, fg_buffer_span(&picture->text));
    picture->text.count = 0;
}

/* The same, as wrapped lines at the foot of the picture so far. */
static void flush_paragraph(struct picture *picture, const struct text_style *kind,
                            struct fg_buffer *xml)
{
    size_t columns = (size_t)((double)(picture->options->width - 2 * MARGIN) / kind->column_width);
    for (struct fg_span rest = fg_buffer_span(&picture->text); rest.length > 0;) {
        picture->height += kind->line_height;
        fg_buffer_printf(xml, "<text class=\"%s\" x=\"%d\" y=\"%" PRIu64 "\">", kind->name, MARGIN,
                         picture->height - kind->line_height / 3);
        fg_xml_add_text(xml, fg_fit_line(&rest, columns));
        fg_buffer_add_text(xml, "</text>\n");
    }
    picture->text.count = 0;
}

static void add_heading(struct picture *picture, struct fg_buffer *xml)
{
    if (picture->options->title)
        fg_buffer_add_text(&picture->text, picture->options->title);
    else
        fg_caption_title(&picture->text, picture->profile);
    flush_paragraph(picture, &title_style, xml);
    if (picture->options->subtitle)
        fg_buffer_add_text(&picture->text, picture->options->subtitle);
    flush_paragraph(picture, &subtitle_style, xml);
    fg_caption_subtitle(&picture->text, picture->profile);
    flush_paragraph(picture, &subtitle_style, xml);
    fg_caption_caution(&picture->text, picture->profile, picture->tree);
    flush_paragraph(picture, &caution_style, xml);
}

static void add_measure(struct picture *picture, const char *prefix, const char *name,
                        fg_weight weight, enum fg_side side, struct fg_buffer *xml)
{
    fg_buffer_printf(xml, "\n%s%s ", prefix, name);
    fg_add_amount(&picture->text, weight, picture->unit);
    fg_buffer_add_text(&picture->text, ", ");
    fg_add_share(&picture->text, weight, fg_profile_total(picture->profile, side));
    flush_text(picture, xml);
}

static void add_side(struct picture *picture, const char *prefix, fg_node node, enum fg_side side,
                     struct fg_buffer *xml)
{
    add_measure(picture, prefix, "total", fg_tree_total(picture->tree, node, side), side, xml);
    add_measure(picture, prefix, "self", fg_profile_self(picture->profile, node, side), side, xml);
}

static void add_tooltip(struct picture *picture, fg_node node, struct fg_span name,
                        struct fg_buffer *xml)
{
    fg_buffer_add_text(xml, "<title>");
    fg_xml_add_text(xml, name);
    if (fg_profile_is_differential(picture->profile)) {
        add_side(picture, "before: ", node, FG_BEFORE, xml);
        add_side(picture, "after: ", node, FG_AFTER, xml);
    } else {
        add_side(picture, "", node, FG_AFTER, xml);
    }
    fg_buffer_add_text(xml, "</title>");
}

static void add_label(struct picture *picture, const struct fg_box *box, uint64_t top,
                      struct fg_span name, struct fg_buffer *xml)
{
    double room = box->width - 2 * LABEL_INSET;
    if (room < LABEL_COLUMN_WIDTH)
        return;
    fg_fit_label(&picture->text, name, (size_t)(room / LABEL_COLUMN_WIDTH));
    if (picture->text.count == 0)
        return;
    fg_buffer_add_text(xml, "<text x=\"");
    fg_xml_add_length(xml, MARGIN + box->left + LABEL_INSET);
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\">", top + LABEL_BASELINE);
    flush_text(picture, xml);
    fg_buffer_add_text(xml, "</text>");
}

static void add_box(struct picture *picture, const struct fg_box *box, uint64_t top,
                    struct fg_buffer *xml)
{
    struct fg_span name = fg_span_of("all");
    uint32_t colour = FG_COLOUR_NEUTRAL;
    if (box->node != FG_ROOT) {
        name = fg_profile_text(picture->profile, fg_profile_name(picture->profile, box->node));
        colour = fg_colour_of(name);
    }
    bool is_spaced = box->width >= SPACED_BOX_WIDTH;

    fg_buffer_add_text(xml, "<g>");
    add_tooltip(picture, box->node, name, xml);
    fg_buffer_add_text(xml, "<rect x=\"");
    fg_xml_add_length(xml, MARGIN + box->left);
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\" width=\"", top);
    fg_xml_add_length(xml, is_spaced ? box->width - BOX_SPACING : box->width);
    fg_buffer_printf(xml, "\" height=\"%d\" fill=\"#%06" PRIx32 "\"%s/>", BOX_HEIGHT, colour,
                     is_spaced ? " rx=\"2\"" : "");
    add_label(picture, box, top, name, xml);
    fg_buffer_add_text(xml, "</g>\n");
}

static void add_opening(const struct picture *picture, struct fg_buffer *xml)
{
    uint64_t width = picture->options->width;
    fg_buffer_printf(xml,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRIu64
                     "\" height=\"%" PRIu64 "\" viewBox=\"0 0 %" PRIu64 " %" PRIu64 "\">\n"
                     "%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fffdf9\"/>\n",
                     width, picture->height, width, picture->height, style);
}

bool fg_svg_write(const struct fg_profile *profile, const struct fg_svg_options *options,
                  struct fg_output *output, struct fg_error *error)
{
    if (fg_profile_total(profile, FG_AFTER) == 0)
        return fg_fail(error, "nothing to draw: the profile%s has no weight",
                       fg_profile_is_differential(profile) ? " after the change" : "");

    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(profile);
    FG_AUTO_LAYOUT struct fg_layout layout =
        fg_layout_make(profile, tree, (double)(options->width - 2 * MARGIN), MINIMUM_BOX_WIDTH);
    struct picture picture = {profile, tree, options, .height = MARGIN,
                              .unit = fg_facts_get(fg_profile_facts(profile), "unit")};

    /* The opening tag gives the height, which is known only once the words are wrapped. */
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    add_heading(&picture, &words);
    uint64_t bottom = picture.height + GRAPH_SPACING + (uint64_t)layout.row_count * ROW_HEIGHT;
    picture.height = bottom + GRAPH_SPACING / 2;
    fg_caption_legend(&picture.text, profile, &layout);
    flush_paragraph(&picture, &legend_style, &words);
    picture.height += MARGIN / 2;

    struct fg_buffer *xml = fg_output_buffer(output);
    add_opening(&picture, xml);
    fg_buffer_add(xml, fg_buffer_span(&words));
    fg_buffer_add_text(xml, "<g id=\"frames\">\n");
    for (size_t i = 0; i < layout.boxes.count && fg_output_advance(output); i++) {
        const struct fg_box *box = &layout.boxes.items[i];
        add_box(&picture, box, bottom - (uint64_t)(box->depth + 1) * ROW_HEIGHT, xml);
    }
    fg_buffer_add_text(xml, "</g>\n</svg>\n");
    fg_buffer_deinit(&picture.text);
    return true;
}
