#include "colour.h"

#include "fg/base/memory.h"
#include "fg/base/table.h"

/* From coral to gold. */
static const uint32_t warm[] = {0xf0705a, 0xf58a4b, 0xf9a743, 0xfbc34d, 0xf8d866};

static const char *const marks[] = {"[truncated]", "[stitched]", "[unknown]"};

#define WHITE 0xffffffU
#define STEPS 256U

/* The colour `amount` steps of the way from one to the other. */
static uint32_t blend(uint32_t from, uint32_t to, uint32_t amount)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t sum = (from >> shift & 0xff) * (STEPS - amount) + (to >> shift & 0xff) * amount;
        colour |= sum / STEPS << shift;
    }
    return colour;
}

uint32_t fg_colour_of(struct fg_span name)
{
    for (size_t i = 0; i < FG_COUNT(marks); i++)
        if (fg_span_is(name, marks[i]))
            return FG_COLOUR_NEUTRAL;

    uint32_t hash = fg_hash_span(name);
    uint32_t position = (hash & 0xffff) % ((FG_COUNT(warm) - 1) * STEPS);
    uint32_t hue = blend(warm[position / STEPS], warm[position / STEPS + 1], position % STEPS);

    /* Varying lightness too tells neighbours apart for eyes that confuse these hues. */
    return blend(hue, WHITE, (hash >> 16) % (STEPS / 4));
}
