#include "../viewer.h"

#include <inttypes.h>

#include "../xml.h"
#include "records.h"

/* viewer.mk makes these from the .js and .css files here. */
extern const unsigned char fg_viewer_script[];
extern const unsigned char fg_viewer_style[];

static void add_text_setting(struct fg_buffer *xml, const char *name, const char *text)
{
    if (text)
        fg_xml_add_attribute(xml, name, text);
}

static void add_weight_setting(struct fg_buffer *xml, const char *name, fg_weight weight)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_weight(&text, weight);
    add_text_setting(xml, name, fg_buffer_text(&text));
}

static void add_settings(struct fg_buffer *xml, const struct fg_scene *scene)
{
    const struct fg_svg_options *options = scene->options;
    fg_buffer_printf(
        xml, "<metadata id=\"fg-settings\" data-row-height=\"%" PRIu64 "\" data-font-size=\"%g\"",
        options->row_height, options->font_size);
    add_weight_setting(xml, "data-whole", scene->layout.panes[FG_PANE_MAIN].span);
    if (fg_profile_is_differential(scene->profile))
        add_weight_setting(xml, "data-whole-before", fg_profile_total(scene->profile, FG_BEFORE));
    add_weight_setting(xml, "data-factor", scene->measure.factor);
    if (scene->measure.divisor > 1)
        fg_buffer_printf(xml, " data-divisor=\"%" PRIu64 "\"", scene->measure.divisor);
    add_text_setting(xml, "data-unit", scene->measure.unit);
    add_text_setting(xml, "data-name-type", options->name_type);
    add_text_setting(xml, "data-background", options->background);
    add_text_setting(xml, "data-icicle", options->is_icicle ? "" : NULL);
    add_text_setting(xml, "data-reversed", scene->is_reversed ? "" : NULL);
    fg_buffer_add_text(xml, "/>\n");
}

void fg_viewer_write(const struct fg_scene *scene, struct fg_output *output)
{
    struct fg_buffer *xml = fg_output_buffer(output);
    add_settings(xml, scene);
    fg_records_write(scene, output);
    fg_buffer_printf(xml,
                     "<metadata id=\"fg-style\"><![CDATA[%s]]></metadata>\n"
                     "<script><![CDATA[\"use strict\";{\n%s}]]></script>\n",
                     (const char *)fg_viewer_style, (const char *)fg_viewer_script);
}
