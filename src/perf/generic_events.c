/* The names are those of perf-list(1). */
#include "fg/perf/generic_events.h"

#include <linux/perf_event.h>

#include "fg/base/memory.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct fg_generic_event events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES)},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES)},
    {"instructions", "", HARDWARE(INSTRUCTIONS)},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK)},
    {"task-clock", "", SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), .is_in_kernel = true},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), .is_in_kernel = true},
};

const struct fg_generic_event *fg_generic_event_named(struct fg_span name)
{
    for (size_t index = 0; index < FG_COUNT(events) && name.length > 0; index++)
        if (fg_span_is(name, events[index].name) || fg_span_is(name, events[index].alias))
            return &events[index];
    return NULL;
}

/* On a hybrid processor, the upper half of a hardware event's config names the kind of core. */
const struct fg_generic_event *fg_generic_event_numbered(uint32_t type, uint64_t config)
{
    for (size_t index = 0; index < FG_COUNT(events); index++)
        if (events[index].type == type && events[index].config == (uint32_t)config)
            return &events[index];
    return NULL;
}
