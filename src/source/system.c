#include "system.h"

#include <fcntl.h>
#include <unistd.h>

#include "fg/base/number.h"

/* Well above the most that Linux can be built for. */
#define CPU_LIMIT 65536

struct short_file {
    char text[4096];
};

/* The text, with a NUL after it; empty if it cannot be read. */
static struct fg_span read_short_file(const char *path, struct short_file *file)
{
    ssize_t length = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        length = read(descriptor, file->text, sizeof(file->text) - 1);
        close(descriptor);
    }
    file->text[FG_MAX(length, 0)] = '\0';
    return fg_span_of(file->text);
}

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
    struct short_file file;
    struct fg_span text = read_short_file("/sys/devices/system/cpu/online", &file);
    if (fg_cpus_parse(fg_span_split(&text, '\n'), cpus))
        return;
    cpus->count = 0;
    long count = sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < FG_MAX(count, 1); cpu++)
        FG_ARRAY_PUSH(cpus, cpu);
}

bool fg_kernel_setting(const char *name, long *value)
{
    FG_AUTO_FREE char *path = fg_format("/proc/sys/kernel/%s", name);
    struct short_file file;
    read_short_file(path, &file);
    char *end = NULL;
    *value = strtol(file.text, &end, 10);
    return end != file.text;
}

uint64_t fg_monotonic_offset(void)
{
    static const char clock_name[] = "monotonic";
    struct short_file file;
    const char *row = fg_span_find(read_short_file("/proc/self/timens_offsets", &file), clock_name);
    if (!row)
        return 0;
    char *rest = NULL;
    uint64_t seconds = (uint64_t)strtoll(row + strlen(clock_name), &rest, 10);
    return seconds * FG_SECOND + strtoull(rest, NULL, 10);
}
