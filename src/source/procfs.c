#include "procfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>

#include "fg/base/file.h"
#include "fg/base/map.h"
#include "fg/base/number.h"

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

bool fg_stat_split(struct fg_span text, struct fg_span *fields, enum fg_stat_field last)
{
    /* The name may hold anything, brackets too, but nothing after it does. */
    const char *open = fg_span_find(text, "(");
    const char *close = fg_span_find_last(text, ')');
    if (!open || !close || close < open)
        return false;
    fields[FG_STAT_NAME] = fg_span_between(open + 1, close);
    struct fg_span rest = fg_span_between(close + 1, text.bytes + text.length);
    for (size_t field = FG_STAT_STATE; field <= last; field++)
        fields[field] = fg_span_word(&rest);
    return fields[last].length > 0;
}

bool fg_thread_stat_parse(struct fg_span text, struct fg_thread_stat *stat)
{
    struct fg_span fields[FG_STAT_START_TIME + 1];
    if (!fg_stat_split(text, fields, FG_STAT_START_TIME))
        return false;
    *stat = (struct fg_thread_stat){0};
    struct fg_span name = fields[FG_STAT_NAME];
    memcpy(stat->name, name.bytes, FG_MIN(name.length, sizeof(stat->name) - 1));
    uint64_t parent;
    if (!fg_parse_decimal(fields[FG_STAT_PARENT], &parent) ||
        !fg_parse_decimal(fields[FG_STAT_START_TIME], &stat->start_time))
        return false;
    stat->state = fields[FG_STAT_STATE].bytes[0];
    stat->parent = (pid_t)parent;
    return true;
}

bool fg_thread_stat_read(pid_t pid, pid_t tid, struct fg_thread_stat *stat)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_proc_read(pid, tid, "stat", &text))
        return false;
    errno = ESRCH;
    return fg_thread_stat_parse(fg_buffer_span(&text), stat);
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

bool fg_list_processes(struct fg_ids *ids)
{
    return list_ids("/proc", ids);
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
    fg_list_processes(&all);
    for (size_t index = 0; index < all.count; index++) {
        pid_t pid = all.items[index];
        struct fg_thread_stat stat;
        if (!fg_map_find(&members, (uint64_t)pid) && fg_thread_stat_read(pid, pid, &stat))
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
