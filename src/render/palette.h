/* Colours, as 0xRRGGBB. Dark text can be read on all of them. */
#ifndef FG_RENDER_PALETTE_H
#define FG_RENDER_PALETTE_H

#include <stdint.h>

/* For what is not code: the root, and marks such as [truncated]. */
#define FG_COLOUR_NEUTRAL 0xd9d4ccU

/* A family of related colours. */
enum fg_ramp {
    FG_RAMP_WARM,
    FG_RAMP_RED,
    FG_RAMP_ORANGE,
    FG_RAMP_YELLOW,
    FG_RAMP_GREEN,
    FG_RAMP_AQUA,
    FG_RAMP_BLUE,
    FG_RAMP_PURPLE,
    FG_RAMP_PINK,
    FG_RAMP_SEA,
    FG_RAMP_SAND,
};

/* The member of the family that `hash` picks. */
uint32_t fg_ramp_colour(enum fg_ramp ramp, uint32_t hash);

/* The member that stands for the family in a legend. */
uint32_t fg_ramp_swatch(enum fg_ramp ramp);

/* The colour that lies `amount`, from 0 to 1, of the way from one to the other. */
uint32_t fg_blend(uint32_t from, uint32_t to, double amount);

#endif
