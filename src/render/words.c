#include "words.h"

#include <inttypes.h>

#include "fg/analyze/describe.h"
#include "fg/base/number.h"
#include "fit.h"
#include "paint.h"
#include "xml.h"

/* In pixels. */
#define SWATCH_SIZE 10
#define SWATCH_SPACING 4

struct text_style {
    const char *name; /* its class in the style sheet */
    unsigned line_height;
    double column_width; /* a generous mean, as the font is proportional */
};

static const struct text_style title_style = {"title", 24, 12};
static const struct text_style subtitle_style = {"subtitle", 19, 7.2};
static const struct text_style caution_style = {"caution", 19, 8};
static const struct text_style legend_style = {"legend", 16, 6};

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

static void add_default_title(struct fg_buffer *text, const struct fg_profile *profile)
{
    const char *kind = fg_time_kind(profile);
    fg_buffer_printf(text, "%s%s %s", kind ? kind : "", kind ? " flame" : "Flame",
                     fg_profile_is_time_ordered(profile) ? "chart" : "graph");
    const char *command = fg_facts_get(fg_profile_facts(profile), "command");
    if (command && *command && strcmp(command, "mixed") != 0)
        fg_buffer_printf(text, " of %s", command);
}

void fg_add_heading(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (scene->options->title)
        fg_buffer_add_text(&text, scene->options->title);
    else
        add_default_title(&text, scene->profile);
    add_paragraph(xml, scene, &title_style, &text, height);
    if (scene->options->subtitle)
        fg_buffer_add_text(&text, scene->options->subtitle);
    add_paragraph(xml, scene, &subtitle_style, &text, height);
    fg_describe_measure(&text, scene->profile);
    add_paragraph(xml, scene, &subtitle_style, &text, height);

    if (fg_profile_is_differential(scene->profile))
        fg_add_clause(&text, "Differential: only the profile after the change is drawn, so code "
                             "that vanished is absent; tooltips give both sides");
    fg_describe_cautions(&text, scene->profile, scene->tree);
    add_paragraph(xml, scene, &caution_style, &text, height);
}

static void add_swatches(struct fg_buffer *xml, const struct fg_scene *scene,
                         const struct fg_key *key, uint64_t *height)
{
    uint64_t left = FG_MARGIN;
    for (size_t i = 0; i < key->count; i++) {
        struct fg_span meaning = fg_span_of(key->swatches[i].meaning);
        uint64_t width = SWATCH_SIZE + 4 * SWATCH_SPACING +
                         (uint64_t)((double)meaning.length * legend_style.column_width);
        if (i == 0 || left + width > scene->options->width - FG_MARGIN) {
            left = FG_MARGIN;
            *height += legend_style.line_height;
        }
        fg_buffer_printf(xml,
                         "<rect class=\"swatch\" x=\"%" PRIu64 "\" y=\"%" PRIu64
                         "\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"#%06" PRIx32 "\"/>",
                         left, *height - SWATCH_SIZE - SWATCH_SPACING, SWATCH_SIZE, SWATCH_SIZE,
                         key->swatches[i].colour);
        fg_buffer_add_byte(xml, '\n');
        add_line(xml, &legend_style, left + SWATCH_SIZE + SWATCH_SPACING, *height, meaning);
        left += width;
    }
}

void fg_add_legend(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height)
{
    struct fg_key key = fg_paint_key(scene);
    add_swatches(xml, scene, &key, height);

    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_clause(&text, "Width is share of the total");
    fg_add_clause(&text, "callers are below");
    fg_add_clause(&text, fg_profile_is_time_ordered(scene->profile) ? "time runs left to right"
                                                                    : "order is by name, not time");
    fg_add_clause(&text, key.count > 0 ? "each box is divided by what its thread was doing"
                                       : "colour only tells neighbours apart");
    size_t narrow_count = scene->layout.narrow_count;
    if (narrow_count > 0) {
        fg_add_clause(&text, "");
        fg_add_grouped(&text, narrow_count);
        fg_buffer_printf(&text, " %s too narrow to draw",
                         narrow_count == 1 ? "frame is" : "frames are");
    }
    add_paragraph(xml, scene, &legend_style, &text, height);
}
