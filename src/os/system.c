/* Reads CPU lists, sysctls and the time namespace from /sys and /proc. */
#include "fg/os/system.h"

#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/file.h"
#include "fg/base/number.h"

/* Well above the most that Linux can be built for. */
#define CPU_LIMIT 65536

bool fg_cpus_parse(struct fg_span list, struct fg_cpus *cpus)
{
    do {
        struct fg_span range = fg_span_split(&list, ',');
        bool has_last = fg_span_find(range, "-") != NULL;
        uint64_t first = 0;
        if (!fg_parse_decimal(fg_span_split(&range, '-'), &first))
            return false;
        uint64_t last = first;
        if ((has_last && !fg_parse_decimal(range, &last)) || last < first || last >= CPU_LIMIT)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            FG_ARRAY_PUSH(cpus, (int)cpu);
    } while (list.length > 0);
    return true;
}

void fg_cpus_online(struct fg_cpus *cpus)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file("/sys/devices/system/cpu/online", &file);
    struct fg_span text = fg_buffer_span(&file);
    if (fg_cpus_parse(fg_span_split(&text, '\n'), cpus))
        return;
    cpus->count = 0;
    long count = sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < FG_MAX(count, 1); cpu++)
        FG_ARRAY_PUSH(cpus, cpu);
}

static bool has_cpu(const struct fg_cpus *cpus, int cpu)
{
    for (size_t index = 0; index < cpus->count; index++)
        if (cpus->items[index] == cpu)
            return true;
    return false;
}

bool fg_cpus_select(struct fg_cpus *online, const char *list, struct fg_error *error)
{
    struct fg_cpus wanted = {0};
    bool is_sound = fg_cpus_parse(fg_span_of(list), &wanted) ||
                    fg_fail(error, "'%s' is not a list of CPUs such as 0-3,8", list);
    for (size_t index = 0; is_sound && index < wanted.count; index++)
        if (!has_cpu(online, wanted.items[index]))
            is_sound = fg_fail(error, "CPU %d is not online; the last online CPU is %d",
                               wanted.items[index], FG_ARRAY_LAST(online));
    size_t kept = 0;
    for (size_t index = 0; index < online->count; index++)
        if (has_cpu(&wanted, online->items[index]))
            online->items[kept++] = online->items[index];
    online->count = kept;
    FG_ARRAY_FREE(&wanted);
    return is_sound;
}

bool fg_kernel_setting(const char *name, long *value)
{
    FG_AUTO_FREE char *path = fg_format("/proc/sys/kernel/%s", name);
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file(path, &file);
    char *end = NULL;
    *value = strtol(file.items, &end, 10);
    return end != file.items;
}

uint64_t fg_parse_monotonic_offset(struct fg_buffer *offsets)
{
    static const char clock_name[] = "monotonic";
    const char *row = strstr(fg_buffer_text(offsets), clock_name);
    if (!row)
        return 0;
    char *rest = NULL;
    uint64_t seconds = (uint64_t)strtoll(row + strlen(clock_name), &rest, 10);
    return seconds * FG_SECOND + strtoull(rest, NULL, 10);
}

uint64_t fg_monotonic_offset(void)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file("/proc/self/timens_offsets", &file);
    return fg_parse_monotonic_offset(&file);
}

/* "0.20 0.18 0.12 RUNNABLE/ALL LAST-ID" */
uint64_t fg_runnable_threads(void)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file("/proc/loadavg", &file);
    struct fg_span text = fg_buffer_span(&file);
    struct fg_span before = fg_span_split(&text, '/');
    for (int average = 0; average < 3; average++)
        fg_span_word(&before);
    uint64_t count = 0;
    return fg_parse_decimal(fg_span_word(&before), &count) ? count : 0;
}

/* The kernel gives that namespace a fixed inode number, PROC_PID_INIT_INO. One that was built
 * without pid namespaces has no such file. */
bool fg_is_in_first_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == 0xeffffffcU;
}
