/* Colours, as 0xRRGGBB. */
#ifndef FG_RENDER_COLOUR_H
#define FG_RENDER_COLOUR_H

#include <stdint.h>

/* The colour that lies `amount`, from 0 to 1, of the way from one to the other. */
static inline uint32_t fg_blend(uint32_t from, uint32_t to, double amount)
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

#endif
