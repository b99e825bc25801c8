/* Embeds the interactive viewer (../viewer): its settings, the profile, its style and its script.
 */
#include <inttypes.h>
#include <zlib.h>

#include "fg/profile/windows.h"
#include "paint.h"
#include "payload.h"
#include "xml.h"

/* viewer.mk makes these from the .js and .css files. */
extern const unsigned char fg_viewer_script[];
extern const unsigned char fg_viewer_style[];

/* Higher levels take twice as long, and save a few percent. */
#define COMPRESSION_LEVEL 4

static void add_text_setting(struct fg_buffer *xml, const char *name, const char *text)
{
    if (text)
        fg_xml_add_attribute(xml, name, text);
}

static void add_flag_setting(struct fg_buffer *xml, const char *name, bool is_set)
{
    add_text_setting(xml, name, is_set ? "" : NULL);
}

static void add_weight_setting(struct fg_buffer *xml, const char *name, fg_weight weight)
{
    fg_buffer_printf(xml, " %s=\"", name);
    fg_add_weight(xml, weight);
    fg_buffer_add_byte(xml, '"');
}

static void add_measure_settings(struct fg_buffer *xml, const struct fg_graph *graph)
{
    add_weight_setting(xml, "data-whole", graph->panes[FG_PANE_MAIN].span);
    fg_weight original;
    if (fg_facts_get_number(fg_profile_facts(graph->original), "of", &original))
        add_weight_setting(xml, "data-original", original);
    add_weight_setting(xml, "data-factor", graph->measure.factor);
    fg_buffer_printf(xml, " data-divisor=\"%" PRIu64 "\"", graph->measure.divisor);
    add_text_setting(xml, "data-unit", graph->measure.unit);
    add_flag_setting(xml, "data-off-cpu", graph->is_off_cpu);

    FG_AUTO_BUFFER struct fg_buffer caption = {0};
    fg_buffer_add_text(&caption, graph->axis.caption ? graph->axis.caption : "");
    fg_describe_moves(&caption, graph);
    add_text_setting(xml, "data-axis-caption", fg_buffer_text(&caption));
    fg_buffer_printf(xml, " data-axis-seconds=\"%.15g\"", graph->axis.seconds);
    uint64_t date;
    if (fg_profile_windows_date(graph->callers_first, &date))
        fg_buffer_printf(xml, " data-epoch=\"%" PRIu64 "\"", date / 1000000);
}

static void add_colour_settings(struct fg_buffer *xml, const struct fg_graph *graph)
{
    add_text_setting(xml, "data-colouring", fg_colouring_of(graph)->name);
    add_text_setting(xml, "data-colour-summary", graph->colour_summary);
    fg_buffer_printf(xml, " data-change-colours=\"%06" PRIx32 " %06x %06" PRIx32 "\"",
                     fg_colour_of_change(graph, true), FG_COLOUR_UNCHANGED,
                     fg_colour_of_change(graph, false));
    if (graph->matches)
        fg_buffer_printf(xml, " data-highlight=\"%06x\"", FG_COLOUR_MATCH);
    add_text_setting(xml, "data-background", graph->options->background);
}

static void add_settings(struct fg_buffer *xml, const struct fg_graph *graph, fg_weight quantum)
{
    const struct fg_svg_options *options = graph->options;
    fg_buffer_printf(
        xml, "<metadata id=\"fg-settings\" data-row-height=\"%" PRIu64 "\" data-font-size=\"%g\"",
        options->row_height, options->font_size);
    add_weight_setting(xml, "data-quantum", quantum);
    add_measure_settings(xml, graph);
    add_colour_settings(xml, graph);
    add_text_setting(xml, "data-name-type", options->name_type);
    add_flag_setting(xml, "data-icicle", options->is_icicle);
    add_flag_setting(xml, "data-reversed", graph->is_reversed);
    fg_buffer_add_text(xml, "/>\n");
}

/* What --nameattr gives, in the order of the names. */
static void add_extras(struct fg_buffer *xml, const struct fg_graph *graph)
{
    size_t count = graph->attributes.entries.count > 0 ? fg_profile_name_count(graph->profile) : 0;
    FG_AUTO_FREE const struct fg_attributes **extras = fg_allocate(count, sizeof(void *));
    for (fg_name name = 0; name < count; name++)
        extras[fg_tree_rank(graph->tree, name)] = fg_graph_attributes(graph, name);
    for (size_t rank = 0; rank < count; rank++) {
        if (!extras[rank])
            continue;
        fg_buffer_printf(xml, "<metadata class=\"fg-extra\" data-name=\"%zu\"", rank);
        add_text_setting(xml, "data-link", extras[rank]->href);
        add_text_setting(xml, "data-target", extras[rank]->target);
        add_text_setting(xml, "data-note", extras[rank]->title);
        fg_buffer_add_text(xml, "/>\n");
    }
}

static void add_base64(struct fg_buffer *xml, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < count; i++) {
        bits = bits << 8 | bytes[i];
        for (bit_count += 8; bit_count >= 6; bit_count -= 6)
            fg_buffer_add_byte(xml, digits[bits >> (bit_count - 6) & 63]);
    }
    /* A browser needs no padding. */
    if (bit_count > 0)
        fg_buffer_add_byte(xml, digits[bits << (6 - bit_count) & 63]);
}

static void add_profile(struct fg_buffer *xml, struct fg_span payload)
{
    uLongf length = compressBound(payload.length);
    FG_AUTO_FREE unsigned char *packed = fg_allocate(length, 1);
    if (compress2(packed, &length, (const Bytef *)payload.bytes, payload.length,
                  COMPRESSION_LEVEL) != Z_OK)
        fg_out_of_memory();
    fg_buffer_add_text(xml, "<metadata id=\"fg-profile\">");
    /* libxml2, which rsvg-convert uses, refuses a text node of ten million bytes. */
    enum {
        PART_LENGTH = 3 << 20
    };
    for (size_t done = 0; done < length; done += PART_LENGTH) {
        fg_buffer_add_text(xml, done > 0 ? "<!---->" : "");
        add_base64(xml, packed + done, FG_MIN(length - done, PART_LENGTH));
    }
    fg_buffer_add_text(xml, "</metadata>\n");
}

void fg_viewer_write(const struct fg_graph *graph, struct fg_output *output)
{
    struct fg_buffer *xml = fg_output_buffer(output);
    FG_AUTO_BUFFER struct fg_buffer payload = {0};
    add_settings(xml, graph, fg_payload_add(&payload, graph));
    add_extras(xml, graph);
    add_profile(xml, fg_buffer_span(&payload));
    fg_buffer_printf(xml,
                     "<metadata id=\"fg-style\"><![CDATA[%s]]></metadata>\n"
                     "<script><![CDATA[\"use strict\";{\n%s}]]></script>\n",
                     (const char *)fg_viewer_style, (const char *)fg_viewer_script);
}
