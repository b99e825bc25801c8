/* Parsers for the files of /proc, whose formats are those of proc(5). */
#include "fg/os/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fg/base/file.h"
#include "fg/base/map.h"
#include "fg/base/number.h"
#include "fg/base/table.h"

bool fg_proc_read(pid_t pid, pid_t tid, const char *name, struct fg_buffer *content)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task/%d/%s", pid, tid, name);
    return fg_read_file(path, content);
}

struct fg_span fg_status_field(struct fg_span status, const char *key)
{
    while (status.length > 0) {
        struct fg_span row = fg_span_split(&status, '\n');
        if (fg_span_is(fg_span_split(&row, ':'), key))
            return fg_span_trim(row);
    }
    return fg_span_of("");
}

/* Fields of a stat file, numbered as proc(5) does. */
enum {
    STATE = 3,
    PARENT = 4,
    MINOR_FAULTS = 10,
    MAJOR_FAULTS = 12,
    CHILDREN_USER_TIME = 16,
    CHILDREN_SYSTEM_TIME = 17,
    THREAD_COUNT = 20,
    START_TIME = 22,
    ADDRESS_SPACE = 23,
    CODE_START = 26,
    STACK_START = 28,
    CAUGHT_SIGNALS = 34,
    EXIT_SIGNAL = 38,
    CPU = 39,
    POLICY = 41,
    ARGUMENTS_START = 48,
    ARGUMENTS_END = 49,
};

static uint64_t number_in(struct fg_span field)
{
    uint64_t number = 0;
    return fg_parse_decimal(field, &number) ? number : 0;
}

bool fg_task_stat_parse(struct fg_span text, struct fg_task_stat *stat)
{
    /* The name may hold any byte, even a bracket, but no later field holds a bracket. */
    const char *open = fg_span_find(text, "(");
    const char *close = fg_span_find_last(text, ')');
    if (!open || !close || close < open)
        return false;
    struct fg_span rest = fg_span_between(close + 1, text.bytes + text.length);
    struct fg_span fields[ARGUMENTS_END + 1];
    for (size_t field = STATE; field < FG_COUNT(fields); field++)
        fields[field] = fg_span_word(&rest);
    if (fields[CPU].length == 0)
        return false;

    uint64_t ticks =
        number_in(fields[CHILDREN_USER_TIME]) + number_in(fields[CHILDREN_SYSTEM_TIME]);
    uint64_t policy = number_in(fields[POLICY]);
    *stat = (struct fg_task_stat){
        .state = fields[STATE].bytes[0],
        .parent = (pid_t)number_in(fields[PARENT]),
        .has_no_exit_signal = fg_span_is(fields[EXIT_SIGNAL], "0"),
        .catches_sigchld = (number_in(fields[CAUGHT_SIGNALS]) >> (SIGCHLD - 1) & 1) != 0,
        .cpu = number_in(fields[CPU]),
        .is_real_time = policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE,
        .thread_count = number_in(fields[THREAD_COUNT]),
        .faults = number_in(fields[MINOR_FAULTS]) + number_in(fields[MAJOR_FAULTS]),
        .children_time = ticks * (FG_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
        .start_time = number_in(fields[START_TIME]),
        .address_space = number_in(fields[ADDRESS_SPACE]),
        .stack_start = number_in(fields[STACK_START]),
        .exec_fingerprint =
            fg_hash_span(fg_span_between(fields[CODE_START].bytes, fields[STACK_START + 1].bytes)),
        .arguments_start = number_in(fields[ARGUMENTS_START]),
        .arguments_end = number_in(fields[ARGUMENTS_END]),
    };
    memcpy(stat->name, open + 1, FG_MIN((size_t)(close - open - 1), sizeof(stat->name) - 1));
    return true;
}

bool fg_task_stat_read(pid_t pid, pid_t tid, struct fg_task_stat *stat)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_proc_read(pid, tid, "stat", &text))
        return false;
    errno = ESRCH;
    return fg_task_stat_parse(fg_buffer_span(&text), stat);
}

uint64_t fg_process_faults(pid_t pid)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/stat", pid);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_task_stat stat;
    bool is_read = fg_read_file(path, &text) && fg_task_stat_parse(fg_buffer_span(&text), &stat);
    return is_read ? stat.faults : 0;
}

/* The thread's name, which may hold any bytes, comes before a rule that is longer than a name. */
bool fg_sched_parse(struct fg_span text, uint64_t *clock)
{
    static const char key[] = "----------------\nse.exec_start ";
    const char *row = fg_span_find(text, key);
    if (!row)
        return false;
    struct fg_span rest = fg_span_between(row, text.bytes + text.length);
    fg_span_split(&rest, ':');
    struct fg_span value = fg_span_trim(fg_span_split(&rest, '\n'));
    uint64_t milliseconds = 0;
    if (!fg_parse_decimal(fg_span_split(&value, '.'), &milliseconds) ||
        !fg_parse_decimal(value, clock))
        return false;
    *clock += milliseconds * FG_MILLISECOND;
    return true;
}

bool fg_schedstat_parse(struct fg_span text, struct fg_schedstat *schedstat)
{
    struct fg_span line = fg_span_split(&text, '\n');
    return fg_parse_decimal(fg_span_word(&line), &schedstat->running) &&
           fg_parse_decimal(fg_span_word(&line), &schedstat->waiting) &&
           fg_parse_decimal(fg_span_word(&line), &schedstat->timeslices);
}

bool fg_schedstat_read(pid_t pid, pid_t tid, struct fg_schedstat *schedstat)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    return fg_proc_read(pid, tid, "schedstat", &text) &&
           fg_schedstat_parse(fg_buffer_span(&text), schedstat);
}

/* "NUMBER ARGUMENTS... SP PC", "-1 SP PC" or "running" */
bool fg_blocked_call_parse(struct fg_span text, struct fg_blocked_call *call)
{
    struct fg_span line = fg_span_split(&text, '\n');
    call->has_number = fg_parse_decimal(fg_span_word(&line), &call->number);
    for (size_t index = 0; call->has_number && index < FG_CALL_ARGUMENT_COUNT; index++)
        if (!fg_parse_hex(fg_span_word(&line), &call->arguments[index]))
            return false;
    return fg_parse_hex(fg_span_word(&line), &call->stack_pointer) &&
           fg_parse_hex(fg_span_word(&line), &call->pc);
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_maps_line(struct fg_span text, struct fg_maps_line *line)
{
    struct fg_span range = fg_span_word(&text);
    struct fg_span permissions = fg_span_word(&text);
    struct fg_span offset = fg_span_word(&text);
    struct fg_span device = fg_span_word(&text);
    uint64_t major_number;
    uint64_t minor_number;
    if (!fg_parse_hex(fg_span_split(&range, '-'), &line->start) ||
        !fg_parse_hex(range, &line->end) || line->end <= line->start ||
        !fg_parse_hex(offset, &line->file_offset) ||
        !fg_parse_hex(fg_span_split(&device, ':'), &major_number) ||
        !fg_parse_hex(device, &minor_number) ||
        !fg_parse_decimal(fg_span_word(&text), &line->inode))
        return false;
    while (fg_span_starts_with(text, " "))
        text = fg_span_drop(text, 1);
    line->path = text;
    line->device = makedev(major_number, minor_number);
    line->is_readable = fg_span_starts_with(permissions, "r");
    line->is_executable = fg_span_find(permissions, "x") != NULL;
    return true;
}

bool fg_maps_next(struct fg_span *maps, struct fg_maps_line *line)
{
    while (maps->length > 0)
        if (parse_maps_line(fg_span_split(maps, '\n'), line))
            return true;
    return false;
}

/* The argument of the PROCMAP_QUERY request, which the headers of kernels before 6.11 lack. */
struct maps_query {
    uint64_t size;
    uint64_t flags;
    uint64_t address;
    uint64_t start;
    uint64_t end;
    uint64_t permissions;
    uint64_t page_size;
    uint64_t file_offset;
    uint64_t inode;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t unused[3]; /* buffers for the path and the build id */
};

#define MAPS_QUERY _IOWR('f', 17, struct maps_query)
#define QUERY_EXECUTABLE 0x04
#define QUERY_OR_NEXT 0x10

bool fg_maps_query_code(int maps, uint64_t address, struct fg_maps_line *line)
{
    struct maps_query query = {sizeof(query), QUERY_EXECUTABLE | QUERY_OR_NEXT, address};
    if (ioctl(maps, MAPS_QUERY, &query) != 0)
        return false;
    *line = (struct fg_maps_line){
        .start = query.start,
        .end = query.end,
        .is_executable = true,
        .file_offset = query.file_offset,
        .device = makedev(query.device_major, query.device_minor),
        .inode = query.inode,
    };
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return FG_COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static bool list_ids(const char *path, struct fg_ids *ids)
{
    ids->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t id;
        if (fg_parse_decimal(fg_span_of(entry->d_name), &id) && id <= INT_MAX)
            FG_ARRAY_PUSH(ids, (pid_t)id);
    }
    closedir(folder);
    FG_ARRAY_SORT(ids, compare_ids);
    errno = ESRCH;
    return ids->count > 0;
}

bool fg_list_threads(pid_t pid, struct fg_ids *ids)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task", pid);
    return list_ids(path, ids);
}

bool fg_list_descriptors(struct fg_ids *ids)
{
    return list_ids("/proc/self/fd", ids);
}

pid_t fg_process_of(pid_t tid)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    uint64_t pid = 0;
    if (fg_proc_read(tid, tid, "status", &status))
        fg_parse_decimal(fg_status_field(fg_buffer_span(&status), "Tgid"), &pid);
    return (pid_t)pid;
}

/* Not every kernel has the `children` files, but every stat file names a parent. */
void fg_add_descendants(struct fg_ids *ids)
{
    struct fg_ids all = {0};
    struct fg_map outsiders = {0}; /* the parent of each */
    struct fg_map members = {0};
    /* 0 stands for a command that never ran, and is the parent of init. */
    for (size_t index = 0; index < ids->count; index++)
        if (ids->items[index] > 0)
            fg_map_put(&members, (uint64_t)ids->items[index]);
    list_ids("/proc", &all);
    for (size_t index = 0; index < all.count; index++) {
        pid_t pid = all.items[index];
        struct fg_task_stat stat;
        if (!fg_map_find(&members, (uint64_t)pid) && fg_task_stat_read(pid, pid, &stat))
            fg_map_put(&outsiders, (uint64_t)pid)->number = (uint64_t)stat.parent;
    }
    /* A child's pid is below its parent's once pids have wrapped, so one pass may not be enough. */
    for (size_t known = 0; known < ids->count;) {
        known = ids->count;
        for (size_t index = 0; index < outsiders.entries.count; index++) {
            struct fg_map_entry process = outsiders.entries.items[index];
            if (fg_map_find(&members, process.number) && !fg_map_find(&members, process.key)) {
                fg_map_put(&members, process.key);
                FG_ARRAY_PUSH(ids, (pid_t)process.key);
            }
        }
    }
    fg_map_deinit(&members);
    fg_map_deinit(&outsiders);
    FG_ARRAY_FREE(&all);
}
