/* A runtime may put its jit-PID.dump in any folder, and announces it by mapping it as executable.
 * The file gets the same checks as a perf map. It must also be the very file that was mapped, since
 * the process can make the path lead to a folder that only we may enter. */
#include "jitdump_search.h"

#include <limits.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/event/mapped_file.h"
#include "fg/os/procfs.h"

/* Doubles with each search, up to 64 times as long. */
#define SEARCH_INTERVAL (20 * FG_MILLISECOND)
#define MOST_DOUBLINGS 6

/* A process's start is known to a tick. */
#define CLOCK_SLACK (20 * FG_MILLISECOND)

void fg_jitdump_search_deinit(struct fg_jitdump_search *search)
{
    free(search->path);
}

pid_t fg_jitdump_pid(struct fg_span path)
{
    struct fg_span name = fg_span_base_name(path);
    uint64_t pid = 0;
    bool is_dump =
        fg_span_skip(&name, "jit-") &&
        (fg_span_ends_with(name, ".dump") || fg_span_ends_with(name, ".dump (deleted)")) &&
        fg_parse_decimal(fg_span_take(name, fg_span_count_digits(name)), &pid);
    return is_dump && pid <= INT_MAX ? (pid_t)pid : 0;
}

static int open_by_name(const struct fg_process_handle *process, const char *path,
                        const char **problem)
{
    const char *name = fg_span_base_name(fg_span_of(path)).bytes;
    FG_AUTO_FREE char *folder_path = fg_format("%.*s", (int)FG_MAX(name - path - 1, 1), path);
    FG_AUTO_CLOSE int folder = fg_handle_open_folder(process, folder_path);
    return fg_handle_open_file(process, folder, name, problem);
}

/* A file in /tmp that is only guessed at has no inode to compare. */
static bool is_own_file(const struct fg_process_handle *process, const struct fg_map_event *mapping,
                        int descriptor)
{
    if (mapping->inode != 0)
        return fg_is_mapped_file(mapping, descriptor);
    struct stat status;
    return fstat(descriptor, &status) == 0 &&
           (status.st_uid == process->user || (status.st_mode & S_IROTH));
}

/* Takes over `descriptor`. */
static void adopt(struct fg_jitdump *dump, const struct fg_process_handle *process, int descriptor)
{
    fg_jit_file_adopt(&dump->file, descriptor);
    if (fg_handle_is_older(process, &dump->file.status)) {
        fg_close(&dump->file.descriptor);
        dump->problem = "is older than the process";
        return;
    }
    uint64_t now = fg_now();
    uint64_t age = fg_clock_read(CLOCK_REALTIME) - process->start_date + CLOCK_SLACK;
    dump->start_time = now - FG_MIN(age, now);
    dump->clock_offset = fg_handle_clock_offset(process);
    dump->problem = NULL;
}

static void open_dump(struct fg_jitdump_search *search, const struct fg_process_handle *process,
                      const struct fg_map_event *mapping, struct fg_jitdump *dump)
{
    const char *path = mapping->path;
    /* A child of fork still has its parent's mapped. */
    if (dump->file.descriptor >= 0 || fg_jitdump_pid(fg_span_of(path)) != process->own_pid)
        return;
    struct fg_root root;
    fg_root_init(&root, process->proc >= 0 ? process->pid : 0);
    struct fg_map_event map = {.path = fg_root_inner_path(&root, path)};
    FG_AUTO_FREE char *inner = fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_mapped_file_path(&map)));
    fg_root_deinit(&root);

    const char *problem = NULL;
    int descriptor = open_by_name(process, inner, &problem);
    /* Another file may have taken the name. */
    if (descriptor >= 0 && !is_own_file(process, mapping, descriptor))
        fg_close(&descriptor);
    if (descriptor < 0 && !problem) {
        map.path = path;
        FG_AUTO_FREE char *removed =
            fg_format("%.*s (deleted)", FG_SPAN_ARGUMENTS(fg_mapped_file_path(&map)));
        descriptor = fg_handle_open_held_file(process, removed, &problem);
    }
    /* The path is never replaced, since a struct fg_jit_map_state may point to it. */
    if (!search->path)
        search->path = fg_duplicate(inner);
    dump->problem = problem ? problem : "is gone";
    if (descriptor >= 0)
        adopt(dump, process, descriptor);
}

void fg_jitdump_open(struct fg_jitdump_search *search, const struct fg_process_handle *process,
                     const struct fg_map_event *mapping, struct fg_jitdump *dump)
{
    /* What a process reports of itself has been checked only if it is the path of a file. */
    bool is_file = mapping->path[0] == '/' && mapping->path[1] != '/' && mapping->inode != 0;
    if (is_file && !mapping->is_forbidden)
        open_dump(search, process, mapping, dump);
}

void fg_jitdump_search(struct fg_jitdump_search *search, const struct fg_process_handle *process,
                       struct fg_jitdump *dump)
{
    if (search->path || fg_now() < search->next_time)
        return;
    search->next_time = fg_now() + (SEARCH_INTERVAL << FG_MIN(search->count, MOST_DOUBLINGS));
    search->count++;
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    fg_handle_read(process, "maps", &maps);
    struct fg_span rest = fg_buffer_span(&maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line);) {
        if (!line.is_executable || fg_jitdump_pid(line.path) == 0)
            continue;
        FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(line.path));
        struct fg_map_event mapping = {.device = line.device, .inode = line.inode, .path = path};
        fg_jitdump_open(search, process, &mapping, dump);
    }
    /* The process has gone. This is where most runtimes put the file. */
    FG_AUTO_FREE char *usual = fg_format("/tmp/jit-%d.dump", process->own_pid);
    struct stat status;
    if (maps.count == 0 && fstatat(process->tmp, usual + strlen("/tmp/"), &status, 0) == 0)
        open_dump(search, process, &(struct fg_map_event){.path = usual}, dump);
}
