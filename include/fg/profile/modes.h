/* The values of the `mode` and `unit` facts, and everything that depends on them. */
#ifndef FG_PROFILE_MODES_H
#define FG_PROFILE_MODES_H

#include "fg/profile/facts.h"

/* The thread states whose time a profile holds, as a bit mask. */
enum fg_thread_states {
    FG_STATES_UNKNOWN = 0,
    FG_STATES_RUNNING = 1,
    FG_STATES_WAITING = 2,
    FG_STATES_ALL = FG_STATES_RUNNING | FG_STATES_WAITING,
};

/* The `event` of a thread dump. In the second kind, a stack with neither [blocked] nor [runnable]
 * was running; in the first, it may have been in any state. So the two are never added up. */
#define FG_EVENT_THREAD_DUMP "thread-dump"
#define FG_EVENT_THREAD_STATES "thread-states"

struct fg_mode_info {
    const char *name; /* in the facts line: "off-cpu" */
    enum fg_thread_states states;
    const char *adjective;   /* "off-CPU" */
    const char *heading;     /* "Time off the CPU" */
    const char *pprof_type;  /* the sample type that is written: "off_cpu" */
    const char *pprof_alias; /* another sample type that is read as this mode, or NULL */
};

enum fg_quantity {
    FG_QUANTITY_UNKNOWN,
    FG_QUANTITY_SAMPLES,
    FG_QUANTITY_EVENTS,
    FG_QUANTITY_TIME,
    FG_QUANTITY_MEMORY,
};

struct fg_unit_info {
    const char *name; /* in the facts line: "us" */
    enum fg_quantity quantity;
    uint64_t size;         /* in nanoseconds or bytes; 0 for a count */
    const char *long_name; /* in pprof and speedscope: "microseconds"; NULL for a count */
    const char *singular;  /* NULL if it is the same as `name` */
    const char *symbol;    /* directly after a number; NULL if it is the same as `name` */
    bool is_display_only;  /* "min", "KiB": amounts are shown in it, but no lookup returns it */
};

/* It ends with a row of zeroes. The units of one quantity are adjacent, smallest first. */
extern const struct fg_unit_info fg_units[];

/* The names of the modes, for an option's choices. Ends with NULL. */
extern const char *const fg_mode_names[];

/* No lookup returns NULL. A name that is unknown or absent gives the row of zeroes. */

const struct fg_mode_info *fg_mode_named(struct fg_span name);
const struct fg_mode_info *fg_mode_of_pprof_type(struct fg_span type);
const struct fg_mode_info *fg_mode_of(const struct fg_facts *facts);

const struct fg_unit_info *fg_unit_named(struct fg_span name);
const struct fg_unit_info *fg_unit_of_long_name(struct fg_span long_name);
const struct fg_unit_info *fg_unit_of(const struct fg_facts *facts);

/* As fg_mode_of, but the row of zeroes if the profile counts an event that is neither a clock nor
 * a thread dump. */
const struct fg_mode_info *fg_timed_mode_of(const struct fg_facts *facts);

/* The time that a weight stands for; 0 if the facts do not say. */
double fg_seconds_of(const struct fg_facts *facts, double weight);

/* Whether the weights are numbers of samples. */
static inline bool fg_counts_samples(const struct fg_facts *facts)
{
    return fg_unit_of(facts)->quantity == FG_QUANTITY_SAMPLES;
}

/* Whether the weights are numbers of the `event`. perf's text is folded to "unit=page-faults" where
 * fg-record writes "unit=events". */
static inline bool fg_counts_events(const struct fg_facts *facts)
{
    const char *event = fg_facts_get(facts, "event");
    return event &&
           (fg_unit_of(facts)->quantity == FG_QUANTITY_EVENTS || fg_facts_is(facts, "unit", event));
}

static inline bool fg_is_off_cpu(const struct fg_facts *facts)
{
    return fg_mode_of(facts)->states == FG_STATES_WAITING;
}

#endif
