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
    [FG_RAMP_RED] = {0xee6f66, 0xf2857a, 0xf59c8c},
    [FG_RAMP_ORANGE] = {0xf59440, 0xf8a550, 0xfab666},
    [FG_RAMP_YELLOW] = {0xe9ca4e, 0xf0d860, 0xf2e479},
    [FG_RAMP_GREEN] = {0x66bd6e, 0x80ca7a, 0x9dd585},
    [FG_RAMP_AQUA] = {0x52bfc6, 0x6bcdcb, 0x88d8cf},
    [FG_RAMP_PINK] = {0xe98fbb, 0xefa3c6, 0xf3b6d0},
    [FG_RAMP_SEA] = {0x56bfc0, 0x6cca9a, 0xa8d878},
    [FG_RAMP_SAND] = {0xcdbda3, 0xd6c8b1, 0xded2be},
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
