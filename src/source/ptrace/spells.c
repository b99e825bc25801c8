#include "spells.h"

#include "fg/base/number.h"

/* What is left of the recent totals at each update. Updates come at random and CPU time is read
 * late, so one interval alone would often make long spells look short. */
#define FADING 0.875

void fg_spells_update(struct fg_spells *spells, uint64_t used, uint64_t sleeps)
{
    if (spells->has_totals) {
        uint64_t own_sleeps = sleeps - FG_MIN(spells->sleeps, sleeps);
        spells->recent_used = FADING * spells->recent_used + (double)(used - spells->used);
        spells->recent_sleeps = FADING * spells->recent_sleeps + (double)own_sleeps;
    }
    spells->has_totals = true;
    spells->used = used;
    spells->sleeps = sleeps;
}

void fg_spells_excuse(struct fg_spells *spells, uint64_t stops)
{
    spells->sleeps += stops;
}

bool fg_spells_outlast(const struct fg_spells *spells, uint64_t length)
{
    return spells->recent_used > spells->recent_sleeps * (double)length;
}
