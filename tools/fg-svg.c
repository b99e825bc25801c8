/* fg-svg: draws folded stacks as a flame graph. */
#include "fg/base/number.h"
#include "fg/base/program.h"
#include "fg/profile/folded.h"
#include "fg/render/svg.h"

const struct fg_program fg_program = {"fg-svg", FG_EXIT_TROUBLE};

#define USUAL_ROW_HEIGHT 18
#define LOWEST_ROW_HEIGHT 13
#define HIGHEST_FACTOR 1000000000
#define NO_PALETTE (-1)

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_svg_options svg;
    const char *highlight;
    int palette;
    bool keeps_palette;
    bool hashes;
};

static bool set_number(const struct fg_option *option, const char *value, void *field,
                       struct fg_error *error)
{
    return fg_set_perl_number(fg_set_number, option, value, field, error);
}

static bool set_real(const struct fg_option *option, const char *value, void *field,
                     struct fg_error *error)
{
    return fg_set_perl_number(fg_set_real, option, value, field, error);
}

/* An empty value, as a script's unset variable gives, means the default here and below. */
static bool set_text(const struct fg_option *option, const char *value, void *field,
                     struct fg_error *error)
{
    return fg_set_text(option, *value ? value : NULL, field, error);
}

static bool set_total(const struct fg_option *option, const char *value, void *field,
                      struct fg_error *error)
{
    return fg_set_perl_number(fg_set_weight, option, *value ? value : "0", field, error);
}

static bool set_palette(const struct fg_option *option, const char *value, void *field,
                        struct fg_error *error)
{
    *(int *)field = NO_PALETTE;
    return !*value || fg_set_choice(option, value, field, error);
}

static bool set_minimum_width(const struct fg_option *option, const char *value, void *field,
                              struct fg_error *error)
{
    struct fg_svg_options *svg = field;
    struct fg_span text = fg_span_of(value);
    svg->is_minimum_a_percentage = fg_span_ends_with(text, "%");
    FG_AUTO_FREE char *number =
        fg_format("%.*s", (int)text.length - svg->is_minimum_a_percentage, value);
    return set_real(option, number, &svg->minimum_width, error);
}

/* A height that is asked for is used in full, even by hairlines. */
static bool set_maximum_height(const struct fg_option *option, const char *value, void *field,
                               struct fg_error *error)
{
    struct fg_svg_options *svg = field;
    svg->cuts_hairlines = false;
    return set_number(option, value, &svg->maximum_height, error);
}

/* A factor such as 2^-30, from bytes to GiB, has all its digits past a weight's nine decimals. So
 * the point is moved right while there is room, and the divisor moves it back. */
static bool set_plain_factor(const struct fg_option *option, const char *value, void *field,
                             struct fg_error *error)
{
    (void)option;
    struct fg_svg_options *svg = field;
    struct fg_span decimals = fg_span_of(value);
    struct fg_span whole = fg_span_split(&decimals, '.');
    uint64_t number = 0;
    bool is_valid = fg_parse_decimal(whole, &number) && number <= HIGHEST_FACTOR;
    svg->factor = fg_weight_of(number);
    svg->divisor = 1;
    uint64_t place = FG_WEIGHT_ONE;
    for (size_t i = 0; is_valid && i < decimals.length; i++) {
        is_valid = fg_is_digit(decimals.bytes[i]);
        if (place > 1) {
            place /= 10;
        } else if (svg->factor < fg_weight_of(HIGHEST_FACTOR) / 10 &&
                   svg->divisor <= UINT64_MAX / 10) {
            svg->factor *= 10;
            svg->divisor *= 10;
        } else {
            continue;
        }
        svg->factor += (fg_weight)place * (unsigned)(decimals.bytes[i] - '0');
    }
    if (!is_valid || svg->factor > fg_weight_of(HIGHEST_FACTOR) ||
        svg->factor * FG_WEIGHT_ONE < svg->divisor)
        return fg_fail(error, "'%s' is not a number from 1e-18 to 1e9", value);
    return true;
}

static bool set_factor(const struct fg_option *option, const char *value, void *field,
                       struct fg_error *error)
{
    return fg_set_perl_number(set_plain_factor, option, value, field, error);
}

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {.help = "Kind of picture"},
    {"inverted", 0, NULL, "an icicle graph, with the root at the top", fg_set_true,
     FIELD(svg.is_icicle)},
    {"icicle", 0, NULL, "the same", fg_set_true, FIELD(svg.is_icicle)},
    {"reverse", 0, NULL, "merge the stacks from their leaves", fg_set_true, FIELD(svg.is_reversed)},
    {"flamechart", 0, NULL, "keep the input's order, as time, from left to right", fg_set_true,
     FIELD(folded.keeps_time_order)},
    {"heatmap", 0, NULL, "for windows, draw seconds against fractions of a second", fg_set_true,
     FIELD(svg.is_heat_map)},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, FIELD(folded.never_differential)},

    {.help = "Text and numbers"},
    {"title", 0, "TEXT", "the heading; by default it says what was profiled", set_text,
     FIELD(svg.title)},
    {"subtitle", 0, "TEXT", "a line of your own under the heading", set_text, FIELD(svg.subtitle)},
    {"notes", 0, "TEXT", "text to store in the file without showing it", set_text,
     FIELD(svg.notes)},
    {"countname", 0, "UNIT", "what the weights count, instead of the input's unit", set_text,
     FIELD(svg.count_name)},
    {"nametype", 0, "TEXT", "what the names are, in a browser's status line", set_text,
     FIELD(svg.name_type)},
    {"factor", 0, "NUMBER", "multiply the weights that are shown", set_factor, FIELD(svg)},
    {"total", 0, "NUMBER", "the weight that the whole width stands for", set_total,
     FIELD(svg.total)},
    {"encoding", 0, "NAME", "the names' encoding, if it is not UTF-8", set_text,
     FIELD(svg.encoding)},
    {"nameattr", 0, "FILE", "links and tooltips for the functions listed", set_text,
     FIELD(svg.attributes_file)},
    {"functions", 0, "N", "list the N functions with the most self time (8), or none for 0",
     set_number, FIELD(svg.function_count), .maximum = 1000},
    {"no-legend", 0, NULL, "leave out how to read the picture", fg_set_true,
     FIELD(svg.omits_legend)},

    {.help = "Sizes"},
    {"width", 0, "PIXELS", "of the picture (1200)", set_number, FIELD(svg.width),
     .minimum = FG_SVG_MINIMUM_WIDTH, .maximum = FG_SVG_MAXIMUM_WIDTH},
    {"height", 0, "PIXELS", "of each row (18)", set_number, FIELD(svg.row_height), .minimum = 1,
     .maximum = 1000},
    {"maxheight", 0, "PIXELS", "cut towers to fit the picture in this (1200); 0 draws every row",
     set_maximum_height, FIELD(svg), .maximum = 1000000000},
    {"minwidth", 0, "PIXELS", "leave out narrower boxes (0.1); or N% of the whole",
     set_minimum_width, FIELD(svg), .maximum = FG_SVG_MAXIMUM_WIDTH},
    {"fonttype", 0, "FONT", "the labels' font (a fixed-width one)", set_text, FIELD(svg.font)},
    {"fontsize", 0, "PIXELS", "the labels' size (11)", set_real, FIELD(svg.font_size), .minimum = 1,
     .maximum = 500},
    {"fontwidth", 0, "SHARE", "a character's mean width, as a share of the size", set_real,
     FIELD(svg.font_width), .maximum = 10},

    {.help = "Colours"},
    {"colors", 0, "PALETTE",
     "kind, package, hot, mem, io, wakeup, chain, java, js, perl, red, green, blue, aqua, yellow, "
     "purple or orange",
     set_palette, FIELD(palette), .choices = fg_palette_names},
    {"bgcolors", 0, "COLOUR", "yellow, blue, green, grey or #rrggbb", set_text,
     FIELD(svg.background)},
    {"highlight", 0, "PATTERN", "mark the frames that match, and give their share", fg_set_text,
     FIELD(highlight)},
    {"hash", 0, NULL, "choose shades by name, as is the default", fg_set_true, FIELD(hashes)},
    {"random", 0, NULL, "give each box a random shade", fg_set_true, FIELD(svg.is_random)},
    {"cp", 0, NULL, "keep each name's colour in ./palette.map", fg_set_true, FIELD(keeps_palette)},
    {"negate", 0, NULL, "in a differential, swap red and blue", fg_set_true, FIELD(svg.is_negated)},

    {.help = "Input and output"},
    {"no-script", 0, NULL, "leave out the viewer for browsers", fg_set_true,
     FIELD(svg.omits_script)},
    FG_IO_OPTIONS(struct options),
};

static const char *const flamegraph_pl_options[] = {
    "bgcolors", "colors",   "countname", "cp",     "encoding", "factor", "flamechart",
    "fontsize", "fonttype", "fontwidth", "hash",   "height",   "help",   "inverted",
    "minwidth", "nameattr", "nametype",  "negate", "notes",    "random", "reverse",
    "subtitle", "title",    "total",     "width",  NULL,
};

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Draws folded stacks as a flame graph, in one self-contained SVG file.",
    .examples = "fg-record -- make | fg-fold | fg-svg > flame.svg\n"
                "fg-svg --title 'Checkout, under load' -o checkout.svg host*.folded\n"
                "fg-fold --every 20ms samples | fg-svg --heatmap > when.svg\n"
                "fg-fold --all samples | fg-svg --colors=kind --highlight malloc > kinds.svg",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
    .perl_options = flamegraph_pl_options,
};

static void check_heat_map_options(const struct options *options)
{
    const struct fg_svg_options *svg = &options->svg;
    const struct fg_svg_options usual = FG_SVG_DEFAULTS;
    const struct {
        bool is_given;
        const char *name;
    } for_boxes[] = {
        {svg->is_icicle, "inverted"},
        {svg->is_reversed, "reverse"},
        {options->folded.keeps_time_order, "flamechart"},
        {svg->factor != usual.factor * svg->divisor, "factor"},
        {svg->total > 0, "total"},
        {svg->attributes_file != NULL, "nameattr"},
        {svg->function_count != usual.function_count, "functions"},
        {!svg->cuts_hairlines, "maxheight"},
        {svg->minimum_width != usual.minimum_width || svg->is_minimum_a_percentage, "minwidth"},
        {svg->font_size != usual.font_size, "fontsize"},
        {svg->font_width > 0, "fontwidth"},
        {options->palette != NO_PALETTE, "colors"},
        {options->highlight != NULL, "highlight"},
        {options->hashes, "hash"},
        {svg->is_random, "random"},
        {options->keeps_palette, "cp"},
        {svg->is_negated, "negate"},
    };
    for (size_t i = 0; i < FG_COUNT(for_boxes); i++)
        if (for_boxes[i].is_given)
            fg_usage_error("--%s is for a flame graph's boxes, and does not go with --heatmap%s",
                           for_boxes[i].name,
                           options->highlight
                               ? "; to see when a function ran, use fg-filter --focus first"
                               : "");
}

static struct options parse_options(int argc, char **argv)
{
    struct options options = {.svg = FG_SVG_DEFAULTS, .palette = NO_PALETTE};
    fg_options_parse_io(&command, argc, argv, &options, &options.io);
    if (options.svg.is_heat_map) {
        check_heat_map_options(&options);
        options.svg.cell_height = options.svg.row_height;
        options.svg.row_height = 0;
    }
    options.folded.keeps_windows = !options.svg.omits_script || options.svg.is_heat_map;
    options.svg.palette = options.palette == NO_PALETTE ? NULL : fg_palette_names[options.palette];
    options.svg.palette_file = options.keeps_palette ? "palette.map" : NULL;
    /* As in flamegraph.pl, --hash overrides --random in either order. */
    options.svg.is_random &= !options.hashes;
    if (options.svg.row_height == 0) {
        options.svg.row_height = FG_MAX(USUAL_ROW_HEIGHT, (uint64_t)(options.svg.font_size * 1.5));
        options.svg.lowest_row_height =
            FG_MAX(LOWEST_ROW_HEIGHT, (uint64_t)(options.svg.font_size * 1.2));
    }
    if ((double)options.svg.row_height + 1 < options.svg.font_size)
        fg_log(&options.io.log,
               "the rows are too low for labels; raise --height or lower --fontsize");
    return options;
}

static bool draw(struct options *options, struct fg_error *error)
{
    FG_AUTO_PATTERN struct fg_pattern *highlight = NULL;
    if (options->highlight) {
        highlight = fg_pattern_create(fg_span_of(options->highlight),
                                      (struct fg_pattern_options){0}, error);
        if (!highlight)
            return false;
    }
    options->svg.highlight = highlight;
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return false;
    FG_AUTO_PROFILE struct fg_profile *profile =
        fg_folded_load(&options->io, &options->folded, error);
    return profile && fg_svg_write(profile, &options->svg, output, &options->io.log, error) &&
           fg_output_finish(output, error);
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    struct fg_error error = {0};
    return draw(&options, &error) ? fg_finish(FG_EXIT_DONE) : fg_report(&error);
}
