/* fg-svg: draws folded stacks as a flame graph. */
#include "fg/base/program.h"
#include "fg/profile/folded.h"
#include "fg/render/svg.h"

const struct fg_program fg_program = {"fg-svg", FG_EXIT_TROUBLE};

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_svg_options svg;
};

static const struct fg_option option_table[] = {
    {"title", 0, "TEXT", "the heading; by default it says what was profiled", fg_set_text,
     .offset = offsetof(struct options, svg.title)},
    {"subtitle", 0, "TEXT", "a line of your own under the heading", fg_set_text,
     .offset = offsetof(struct options, svg.subtitle)},
    {"width", 0, "PIXELS", "the picture's width (1200)", fg_set_number,
     .offset = offsetof(struct options, svg.width), .minimum = FG_SVG_MINIMUM_WIDTH,
     .maximum = FG_SVG_MAXIMUM_WIDTH},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, .offset = offsetof(struct options, folded.never_differential)},
    FG_IO_OPTIONS(struct options),
};

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Draws folded stacks as a flame graph, in one self-contained SVG file.",
    .examples = "fg-record -- make | fg-fold | fg-svg > flame.svg\n"
                "fg-svg --title 'Checkout, under load' -o checkout.svg host*.folded",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

static bool draw(struct options *options, struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return false;
    FG_AUTO_PROFILE struct fg_profile *profile =
        fg_folded_load(&options->io, &options->folded, error);
    return profile && fg_svg_write(profile, &options->svg, output, error) &&
           fg_output_finish(output, error);
}

int main(int argc, char **argv)
{
    struct options options = {.svg.width = FG_SVG_DEFAULT_WIDTH};
    fg_options_parse_io(&command, argc, argv, &options, &options.io);

    struct fg_error error = {0};
    return draw(&options, &error) ? fg_finish(FG_EXIT_DONE) : fg_report(&error);
}
