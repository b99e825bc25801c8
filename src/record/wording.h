/* What the summary's figures and its advice share. */
#ifndef FG_RECORD_WORDING_H
#define FG_RECORD_WORDING_H

#include "fg/base/number.h"
#include "summary.h"

struct share {
    char text[16];
};

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

/* Only nothing is "0%". */
static inline struct share share(uint64_t part, uint64_t whole)
{
    struct share result = {"0%"};
    if (part > 0 && percent(part, whole) < 0.1)
        result = (struct share){"<0.1%"};
    else if (part > 0)
        snprintf(result.text, sizeof(result.text), "%.1f%%", percent(part, whole));
    return result;
}

static inline double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / (double)FG_SECOND;
}

static inline const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static inline bool is_perf(const struct fg_summary *summary)
{
    return strcmp(summary->facts.backend, "perf") == 0;
}

static inline bool samples_time(const struct fg_summary *summary)
{
    return strcmp(summary->facts.unit, "samples") == 0;
}

static inline bool is_attached(const struct fg_summary *summary)
{
    return fg_scope_has_ids(&summary->scope) || fg_scope_is_wide(&summary->scope);
}

/* As --off-cpu and --wall do. */
static inline bool records_waits(const struct fg_summary *summary)
{
    return strcmp(summary->facts.mode, "off-cpu") == 0 || strcmp(summary->facts.mode, "wall") == 0;
}

#endif
