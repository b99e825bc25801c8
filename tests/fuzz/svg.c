/* Folded text through to the picture. A byte chooses the palette, and a byte the options. */
#include "fg/render/svg.h"
#include "fg/profile/folded.h"
#include "support/fuzz.h"

/* The palette at `index`, or NULL past the last. */
static const char *palette_at(unsigned index)
{
    const char *const *name = fg_palette_names;
    for (; index > 0 && *name; index--)
        name++;
    return *name;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span rest = {(const char *)data, size};
    struct fg_svg_options options = FG_SVG_DEFAULTS;
    options.row_height = 18;
    options.palette = palette_at(take_byte(&rest) % 32);
    uint8_t choices = take_byte(&rest);
    options.is_reversed = choices & 1;
    options.is_icicle = choices & 2;
    options.omits_script = !(choices & 4);
    struct fg_folded_options folded = {.keeps_time_order = choices & 8,
                                       .never_differential = choices & 16};

    struct fg_io_options io = io_of(rest);
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile = fg_folded_load(&io, &folded, &error);
    FG_AUTO_OUTPUT struct fg_output *output = open_sink();
    bool is_drawn = profile && fg_svg_write(profile, &options, output, &io.log, &error);
    require(is_drawn || error.message[0] != '\0', "a failure has a message");
    return 0;
}
