#include "gauge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../procfs.h"
#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/base/table.h"

/* More than 52 fields of 20 digits and a name. */
#define TEXT_SIZE 1280

static const char *const file_names[FG_GAUGE_FILE_COUNT] = {
    [FG_GAUGE_SCHEDSTAT] = "schedstat",
    [FG_GAUGE_STAT] = "stat",
    [FG_GAUGE_SYSCALL] = "syscall",
    [FG_GAUGE_IO] = "io",
};

struct fg_gauge fg_gauge_of(pid_t pid, pid_t tid)
{
    struct fg_gauge gauge = {.pid = pid, .tid = tid};
    for (int file = 0; file < FG_GAUGE_FILE_COUNT; file++)
        gauge.descriptors[file] = -1;
    return gauge;
}

void fg_gauge_close(struct fg_gauge *gauge)
{
    for (int file = 0; file < FG_GAUGE_FILE_COUNT; file++)
        fg_close(&gauge->descriptors[file]);
}

/* The upper half is left for the modules and the output. */
static bool is_scarce(int descriptor)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)descriptor >= limit.rlim_cur / 2;
}

/* Empty if the file cannot be read. */
static struct fg_span read_text(struct fg_gauge *gauge, enum fg_gauge_file file,
                                char text[TEXT_SIZE])
{
    int *descriptor = &gauge->descriptors[file];
    bool is_new = *descriptor < 0;
    if (is_new) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", gauge->pid, gauge->tid,
                 file_names[file]);
        *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = *descriptor < 0 ? -1 : pread(*descriptor, text, TEXT_SIZE, 0);
    gauge->is_starved = length < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM);
    if (is_new && is_scarce(*descriptor))
        fg_close(descriptor);
    /* Without the newline. */
    return length > 0 ? (struct fg_span){text, (size_t)length - 1} : fg_span_of("");
}

bool fg_gauge_schedule(struct fg_gauge *gauge, struct fg_schedule *schedule)
{
    char text[TEXT_SIZE];
    struct fg_span rest = read_text(gauge, FG_GAUGE_SCHEDSTAT, text);
    return fg_parse_decimal(fg_span_word(&rest), &schedule->running) &&
           fg_parse_decimal(fg_span_word(&rest), &schedule->waiting) &&
           fg_parse_decimal(fg_span_word(&rest), &schedule->turns);
}

static uint64_t number_in(struct fg_span field)
{
    uint64_t number = 0;
    return fg_parse_decimal(field, &number) ? number : 0;
}

bool fg_gauge_condition(struct fg_gauge *gauge, struct fg_condition *condition)
{
    char text[TEXT_SIZE];
    struct fg_span fields[FG_STAT_CPU + 1];
    if (!fg_stat_split(read_text(gauge, FG_GAUGE_STAT, text), fields, FG_STAT_CPU))
        return false;

    uint64_t ticks = number_in(fields[FG_STAT_CHILDREN_USER_TIME]) +
                     number_in(fields[FG_STAT_CHILDREN_SYSTEM_TIME]);
    *condition = (struct fg_condition){
        .state = fields[FG_STAT_STATE].bytes[0],
        .parent = (pid_t)number_in(fields[FG_STAT_PARENT]),
        .ends_silently = fg_span_is(fields[FG_STAT_EXIT_SIGNAL], "0"),
        .cpu = number_in(fields[FG_STAT_CPU]),
        .thread_count = number_in(fields[FG_STAT_THREAD_COUNT]),
        .faults = number_in(fields[FG_STAT_MINOR_FAULTS]) + number_in(fields[FG_STAT_MAJOR_FAULTS]),
        .children_time = ticks * (FG_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
        .address_space = number_in(fields[FG_STAT_ADDRESS_SPACE]),
        .stack_start = number_in(fields[FG_STAT_STACK_START]),
        .image = fg_hash_span(fg_span_between(fields[FG_STAT_CODE_START].bytes,
                                              fields[FG_STAT_STACK_START + 1].bytes)),
    };
    struct fg_span name = fields[FG_STAT_NAME];
    memcpy(condition->name, name.bytes, FG_MIN(name.length, sizeof(condition->name) - 1));
    return true;
}

bool fg_gauge_call(struct fg_gauge *gauge, long *number, uint64_t arguments[FG_CALL_ARGUMENT_COUNT])
{
    char text[TEXT_SIZE];
    struct fg_span rest = read_text(gauge, FG_GAUGE_SYSCALL, text);
    uint64_t value = 0;
    bool is_in_call = fg_parse_decimal(fg_span_word(&rest), &value);
    *number = (long)value;
    for (size_t index = 0; is_in_call && index < FG_CALL_ARGUMENT_COUNT; index++)
        is_in_call = fg_parse_hex(fg_span_word(&rest), &arguments[index]);
    return is_in_call;
}

uint64_t fg_gauge_transfers(struct fg_gauge *gauge)
{
    char text[TEXT_SIZE];
    struct fg_span counts = read_text(gauge, FG_GAUGE_IO, text);
    return number_in(fg_status_field(counts, "syscr")) +
           number_in(fg_status_field(counts, "syscw"));
}

bool fg_gauge_switches(const struct fg_gauge *gauge, struct fg_switches *switches)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(gauge->pid, gauge->tid, "status", &file))
        return false;
    struct fg_span status = fg_buffer_span(&file);
    switches->sleeps = number_in(fg_status_field(status, "voluntary_ctxt_switches"));
    switches->preemptions = number_in(fg_status_field(status, "nonvoluntary_ctxt_switches"));
    return true;
}

uint64_t fg_gauge_image(pid_t pid)
{
    struct fg_gauge gauge = fg_gauge_of(pid, pid);
    struct fg_condition condition = {0};
    fg_gauge_condition(&gauge, &condition);
    fg_gauge_close(&gauge);
    return condition.image;
}

bool fg_gauge_check(struct fg_error *error)
{
    struct fg_gauge own = fg_gauge_of(getpid(), gettid());
    struct fg_schedule schedule;
    bool has_schedule = fg_gauge_schedule(&own, &schedule) && schedule.turns > 0;
    fg_gauge_close(&own);
    return has_schedule ||
           fg_fail(error, "watching threads needs /proc/PID/schedstat; mount /proc for this "
                          "pid namespace, on a kernel with CONFIG_SCHED_INFO");
}
