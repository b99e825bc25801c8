/* Translates perf's event names into a type and a config, and -F and -c into a period. */
#include "event_spec.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "fg/base/number.h"
#include "fg/base/perf_event_name.h"
#include "fg/os/system.h"
#include "fg/os/tracepoint.h"
#include "fg/perf/generic_events.h"

/* The kernel's timer fires no more often, whatever is asked for. */
#define SHORTEST_CLOCK_PERIOD (10 * FG_MICROSECOND)

/* A random period is about half the nominal one or less. Below this, many would end while the last
 * sample is still being taken, and the kernel skips those. */
#define SHORTEST_VARIED_PERIOD (200 * FG_MICROSECOND)

static const char *const caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
    [PERF_COUNT_HW_CACHE_LL] = "LLC",        [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
    [PERF_COUNT_HW_CACHE_ITLB] = "iTLB",     [PERF_COUNT_HW_CACHE_BPU] = "branch",
    [PERF_COUNT_HW_CACHE_NODE] = "node",
};

/* By operation, and then all accesses before misses, as the kernel numbers them. */
static const char *const cache_operations[][2] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"-loads", "-load-misses"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"-stores", "-store-misses"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"-prefetches", "-prefetch-misses"},
};

static bool find_generic(struct fg_span name, struct fg_event_spec *spec)
{
    const struct fg_generic_event *row = fg_generic_event_named(name);
    if (!row)
        return false;
    struct fg_perf_event_meaning meaning = fg_perf_event_meaning(fg_span_of(row->name));
    spec->type = row->type;
    spec->config = row->config;
    spec->is_clock = meaning.is_clock;
    spec->needs_kernel |= row->is_in_kernel;
    if (meaning.mode) {
        spec->mode = meaning.mode;
        spec->unit = meaning.unit;
    }
    return true;
}

static bool find_cache(struct fg_span name, struct fg_event_spec *spec)
{
    for (size_t cache = 0; cache < FG_COUNT(caches); cache++) {
        if (!fg_span_starts_with(name, caches[cache]))
            continue;
        struct fg_span rest = fg_span_drop(name, strlen(caches[cache]));
        for (size_t index = 0; index < 2 * FG_COUNT(cache_operations); index++) {
            if (fg_span_is(rest, cache_operations[index / 2][index % 2])) {
                spec->type = PERF_TYPE_HW_CACHE;
                spec->config = cache | (index / 2) << 8 | (index % 2) << 16;
                return true;
            }
        }
    }
    return false;
}

static bool find_tracepoint(struct fg_span name, struct fg_event_spec *spec, struct fg_error *error)
{
    spec->type = PERF_TYPE_TRACEPOINT;
    spec->needs_kernel = !spec->excludes_kernel;
    FG_AUTO_BUFFER struct fg_buffer format = {0};
    return fg_tracepoint_read_format(name, &format, error) &&
           (fg_tracepoint_id(fg_buffer_span(&format), &spec->config) ||
            fg_fail(error, "tracefs gives no id for the tracepoint %s", spec->name));
}

bool fg_event_spec_add_wakers(struct fg_event_spec *spec, struct fg_error *error)
{
    if (!fg_is_in_first_pid_namespace())
        return fg_fail(error, "--wakers needs the host's pid namespace, since the kernel names the "
                              "woken thread by its id there; record from the host, or start the "
                              "container with --pid=host");
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_tracepoint_read_format(fg_span_of("sched:sched_waking"), &file, error))
        return fg_fail_at(error, "--wakers");
    struct fg_span format = fg_buffer_span(&file);
    struct fg_waking_format *waking = &spec->waking;
    spec->has_wakers = true;
    return (fg_tracepoint_id(format, &waking->id) &&
            fg_tracepoint_field(format, "common_flags", sizeof(uint8_t), &waking->flags) &&
            fg_tracepoint_field(format, "pid", sizeof(pid_t), &waking->woken)) ||
           fg_fail(error, "--wakers: this kernel's sched:sched_waking has an unknown format");
}

static struct fg_span take_modifiers(struct fg_span name, struct fg_event_spec *spec)
{
    const char *colon = fg_span_find_last(name, ':');
    if (!colon || colon[1] == '\0' || colon[1 + strspn(colon + 1, "uk")] != '\0')
        return name;
    spec->excludes_user = !strchr(colon, 'u');
    spec->excludes_kernel = !strchr(colon, 'k');
    spec->needs_kernel = !spec->excludes_kernel;
    return fg_span_between(name.bytes, colon);
}

bool fg_event_spec_parse(const char *name, struct fg_event_spec *spec, struct fg_error *error)
{
    *spec = (struct fg_event_spec){.name = name, .mode = "event", .unit = "events"};
    if (strpbrk(name, ",*"))
        return fg_fail(error, "a recording has one event, and '%s' names several", name);
    struct fg_span base = take_modifiers(fg_span_of(name), spec);
    if (find_generic(base, spec) || find_cache(base, spec)) {
        if (spec->needs_kernel && spec->excludes_kernel)
            return fg_fail(error, "%s would count nothing: it happens only in the kernel", name);
        return true;
    }
    struct fg_span rest = base;
    struct fg_span first = fg_span_split(&rest, ':');
    if (find_generic(first, spec) || find_cache(first, spec))
        return fg_fail(error, "the event %s has an unknown modifier; only :u and :k are supported",
                       name);
    if (rest.length > 0 && !strchr(name, '/'))
        return find_tracepoint(base, spec, error);
    return fg_fail(error, "there is no event called '%s'; fg-record(1) lists them", name);
}

static uint64_t highest_rate(void)
{
    long limit = 0;
    bool is_known = fg_kernel_setting("perf_event_max_sample_rate", &limit) && limit > 0;
    return is_known ? (uint64_t)limit : UINT64_MAX;
}

static uint64_t allowed_rate(const struct fg_source_options *options)
{
    uint64_t limit = highest_rate();
    if (options->rate <= limit)
        return options->rate;
    fg_log(options->log,
           "sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate allows",
           limit);
    return limit;
}

static void set_nominal_period(struct fg_event_spec *spec, const struct fg_source_options *options)
{
    spec->period = options->period;
    if (spec->period == 0 && spec->type == PERF_TYPE_TRACEPOINT && !options->is_rate_chosen)
        spec->period = 1;
    if (spec->period == 0) {
        spec->rate = allowed_rate(options);
        if (spec->is_clock) {
            spec->period = FG_SECOND / spec->rate;
            spec->weight = 1;
            spec->unit = "samples";
        }
        return;
    }
    if (spec->is_clock && spec->period < SHORTEST_CLOCK_PERIOD) {
        spec->period = SHORTEST_CLOCK_PERIOD;
        fg_log(options->log, "sampling every %" PRIu64 " ns, the kernel's shortest period",
               spec->period);
    }
    /* With PERF_SAMPLE_PERIOD, the kernel samples every hit of a software event or tracepoint,
     * whatever the period. So it is used only at a period of 1, where one hit may count for many.
     */
    spec->weight = spec->period == 1 ? 0 : spec->period;
}

void fg_event_spec_set_period(struct fg_event_spec *spec, const struct fg_source_options *options)
{
    set_nominal_period(spec, options);
    /* The kernel throttles an event that reaches the highest rate. */
    uint64_t least = FG_MAX(SHORTEST_CLOCK_PERIOD, FG_SECOND / highest_rate()) / 4 * 5;
    if (spec->is_clock && spec->time != FG_MODE_OFF_CPU &&
        spec->period >= FG_MAX(2 * least, SHORTEST_VARIED_PERIOD))
        spec->least_period = least;
}
