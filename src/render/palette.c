#include "palette.h"

#define WHITE 0xffffffU

/* Varying lightness too tells neighbours apart for eyes that confuse a ramp's hues. */
#define MOST_LIGHTENING 0.25

static const struct {
    uint32_t first;
    uint32_t middle;
    uint32_t last;
} ramps[] = {
    [FG_RAMP_WARM] = {0xf0705a, 0xf9a743, 0xf8d866},
    [FG_RAMP_BLUE] = {0x6f9fe8, 0x7db7ee, 0x9ccbf2},
    [FG_RAMP_PURPLE] = {0xb48ae0, 0xc79ae6, 0xdba8e4},
};

uint32_t fg_blend(uint32_t from, uint32_t to, double amount)
{
    /* In whole steps, so that no processor's rounding changes the picture. */
    enum {
        STEPS = 256
    };
    uint32_t steps = (uint32_t)(amount * STEPS);
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t sum = (from >> shift & 0xff) * (STEPS - steps) + (to >> shift & 0xff) * steps;
        colour |= sum / STEPS << shift;
    }
    return colour;
}

uint32_t fg_ramp_colour(enum fg_ramp ramp, uint32_t hash)
{
    uint32_t end = hash & 1 ? ramps[ramp].first : ramps[ramp].last;
    uint32_t hue = fg_blend(ramps[ramp].middle, end, (hash >> 8 & 0xff) / 256.0);
    return fg_blend(hue, WHITE, (hash >> 16 & 0xff) / 256.0 * MOST_LIGHTENING);
}

uint32_t fg_ramp_swatch(enum fg_ramp ramp)
{
    return ramps[ramp].middle;
}
