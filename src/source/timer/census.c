#include "census.h"

#include <unistd.h>

#include "fg/base/clock.h"

/* A process that has used less may simply not have reached the agent yet. */
#define NOTABLE_CPU_TIME (50 * FG_MILLISECOND)

static uint64_t own_cpu_time(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? fg_clock_read(clock) : 0;
}

uint64_t fg_timer_cpu_time(struct fg_tracker *tracker, pid_t command)
{
    struct fg_ids family = {0};
    fg_tracker_list(tracker, &family);
    if (!fg_map_find(&tracker->tasks.processes, (uint64_t)command))
        FG_ARRAY_PUSH(&family, command);
    fg_add_descendants(&family);

    uint64_t total = 0;
    for (size_t index = 0; index < family.count; index++) {
        pid_t pid = family.items[index];
        struct fg_task_stat stat;
        if (!fg_task_stat_read(pid, pid, &stat))
            continue;
        uint64_t own = own_cpu_time(pid);
        total += own + stat.children_time;
        if (own >= NOTABLE_CPU_TIME && !fg_map_find(&tracker->tasks.processes, (uint64_t)pid))
            fg_escapes_tell(&tracker->escapes, FG_OBSTACLE_UNKNOWN, stat.name);
    }
    FG_ARRAY_FREE(&family);
    /* /proc has forgotten the processes that no member waited for. */
    return FG_MAX(total, tracker->cpu_time);
}
