/* The kinds of sample in a JFR recording, and the choice of those that make a profile. Different
 * samplers see the same time or the same bytes, so their samples are never added up. */
#ifndef FG_FORMAT_JAVA_JFR_TYPES_H
#define FG_FORMAT_JAVA_JFR_TYPES_H

#include "jfr_event.h"

enum fg_jfr_kind {
    FG_JFR_CPU_TIME,
    FG_JFR_STATELESS, /* by async-profiler's CPU sampler, from its version 3 on */
    FG_JFR_SLEEPING,
    FG_JFR_RUNNING,
    FG_JFR_WALL_SLEEPING,
    FG_JFR_WALL_RUNNING,
    FG_JFR_ALLOCATION,
    FG_JFR_NEW_TLAB,
    FG_JFR_OUTSIDE_TLAB,
    FG_JFR_MONITOR_ENTER,
    FG_JFR_NATIVE_LOCK,
    FG_JFR_PARK,
    FG_JFR_MONITOR_WAIT,
    FG_JFR_SLEEP,
    FG_JFR_NATIVE,
    FG_JFR_NO_KIND,
};

#define FG_JFR_BIT(kind) (1U << (kind))

/* A profile that a recording can give. */
struct fg_jfr_type {
    const char *name; /* for --sample-type */
    const char *event;
    const char *mode; /* or NULL */
    const char *unit;
    unsigned kinds;
    unsigned needs; /* a kind without which the others are another type; or 0 */
};

/* What a recording was found to hold. */
struct fg_jfr_contents {
    unsigned kinds;
    const char *counted; /* what async-profiler sampled in place of CPU time, or NULL */
};

/* Of an event that has only opened, this tells no more than whether it has a kind. */
enum fg_jfr_kind fg_jfr_kind_of(const struct fg_jfr_event *event);

/* What an event of that kind stands for: samples, nanoseconds or bytes. */
bool fg_jfr_weigh(const struct fg_jfr_event *event, enum fg_jfr_kind kind, uint64_t *amount);

/* The event that a jdk.ActiveSetting says was sampled, if it is not time; otherwise empty. */
struct fg_span fg_jfr_counted_event(const struct fg_jfr_event *setting);

/* The first type in the recording that agrees with --sample-type and --mode, if any does. */
bool fg_jfr_choose(struct fg_jfr_contents contents, const struct fg_read_options *options,
                   struct fg_jfr_type *chosen);

/* Lists the types in the recording, by the word that selects each. `chosen` is left out, and may
 * be NULL. */
void fg_jfr_add_choices(struct fg_buffer *text, struct fg_jfr_contents contents,
                        const struct fg_jfr_type *chosen);

#endif
