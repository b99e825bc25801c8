/* A profile drawn as a flame graph, or as a heat map of its windows. */
#ifndef FG_RENDER_SVG_H
#define FG_RENDER_SVG_H

#include "fg/analyze/pattern.h"
#include "fg/base/output.h"
#include "fg/profile/profile.h"

#define FG_SVG_MINIMUM_WIDTH 200
#define FG_SVG_MAXIMUM_WIDTH 1000000

/* The values of --colors; ends with NULL. */
extern const char *const fg_palette_names[];

/* Lengths are in pixels. A text that is NULL is not given. */
struct fg_svg_options {
    const char *title;    /* otherwise one is made from the facts */
    const char *subtitle; /* a line above what the facts say */
    const char *notes;    /* kept in the file, and not shown */
    const char *name_type;
    const char *count_name; /* replaces the unit */
    const char *encoding;   /* of the names; otherwise UTF-8 */
    fg_weight factor;       /* multiplies every amount that is shown */
    uint64_t divisor;       /* of the factor, for digits past its ninth decimal */
    fg_weight total;        /* what the whole width stands for, if more than the profile's own */

    uint64_t width; /* within the limits above */
    uint64_t row_height;
    uint64_t maximum_height;    /* of the picture, kept by cutting towers; 0 draws every row */
    uint64_t lowest_row_height; /* to which rows shrink before a tower is cut; 0 if they never do */
    bool cuts_hairlines;        /* also below the maximum, where that saves much */
    uint64_t function_count;    /* in the list of those with the most self weight */
    double minimum_width;       /* of a box */
    bool is_minimum_a_percentage;
    const char *font;
    double font_size;
    double font_width; /* a character's, as a share of the size; 0 suits the font */

    const char *palette; /* one of fg_palette_names; otherwise the facts choose */
    const char *background;
    const char *palette_file; /* remembers each name's colour between pictures */
    const char *attributes_file;
    struct fg_pattern *highlight;
    bool is_random;
    bool is_negated;

    bool is_heat_map;     /* the picture is one, and only the viewer shows the flame graph */
    uint64_t cell_height; /* in it; 0 suits the number of rows */
    bool is_reversed;
    bool is_icicle;
    bool omits_legend;
    bool omits_script;
};

#define FG_SVG_DEFAULTS                                                                      \
    {                                                                                        \
        .factor = FG_WEIGHT_ONE, .divisor = 1, .width = 1200, .minimum_width = 0.1,          \
        .maximum_height = 1200, .cuts_hairlines = true, .function_count = 8, .font_size = 11 \
    }

/* Writes a complete SVG document, well-formed whatever bytes the names and options hold. Fails,
 * writing nothing, if there is no weight to draw or an option cannot be met. The caller finishes
 * the output. */
bool fg_svg_write(const struct fg_profile *profile, const struct fg_svg_options *options,
                  struct fg_output *output, const struct fg_log *log, struct fg_error *error);

#endif
