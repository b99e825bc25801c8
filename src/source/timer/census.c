#include "census.h"

#include <unistd.h>

#include "fg/base/clock.h"

/* A process that has used less may simply not have reached the agent yet. */
#define NOTABLE_CPU_TIME (50 * FG_MILLISECOND)

/* In a stat file, cutime and cstime come after this many fields that follow the name. */
#define FIELDS_BEFORE_CHILD_TIMES 13

static uint64_t own_cpu_time(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? fg_clock_read(clock) : 0;
}

static uint64_t reaped_cpu_time(struct fg_span stat)
{
    const char *name_end = fg_span_find_last(stat, ')');
    struct fg_span rest = fg_span_between(name_end + 1, stat.bytes + stat.length);
    for (int field = 0; field < FIELDS_BEFORE_CHILD_TIMES; field++)
        fg_span_word(&rest);
    uint64_t user = 0;
    uint64_t system = 0;
    fg_parse_decimal(fg_span_word(&rest), &user);
    fg_parse_decimal(fg_span_word(&rest), &system);
    return (user + system) * (FG_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t fg_take_census(struct fg_tracker *tracker, pid_t command)
{
    struct fg_ids family = {0};
    fg_tracker_list(tracker, &family);
    if (!fg_map_find(&tracker->processes, (uint64_t)command))
        FG_ARRAY_PUSH(&family, command);
    fg_add_descendants(&family);

    uint64_t total = 0;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t index = 0; index < family.count; index++) {
        pid_t pid = family.items[index];
        struct fg_thread_stat stat;
        if (!fg_proc_read(pid, pid, "stat", &text) ||
            !fg_thread_stat_parse(fg_buffer_span(&text), &stat))
            continue;
        uint64_t own = own_cpu_time(pid);
        total += own + reaped_cpu_time(fg_buffer_span(&text));
        if (own >= NOTABLE_CPU_TIME && !fg_map_find(&tracker->processes, (uint64_t)pid))
            fg_escapes_tell(&tracker->escapes, FG_OBSTACLE_UNKNOWN, stat.name);
    }
    FG_ARRAY_FREE(&family);
    /* /proc has forgotten the processes that no member waited for. */
    return FG_MAX(total, tracker->cpu_time);
}
