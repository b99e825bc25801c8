/* Every question is answered in the same two steps: ask the live system, unless a replay file is
 * being replayed; then pass the answer through the replay file, which stores it or replaces it. */
#include "fg/target/target.h"

#include "fg/base/clock.h"
#include "fg/os/remote.h"
#include "fg/os/task_files.h"
#include "kallsyms.h"
#include "map_watcher.h"
#include "modules.h"
#include "recorded_kernel.h"
#include "remapped_text.h"

struct fg_target {
    struct fg_replay_file *replay;
    const struct fg_log *log;
    bool is_live;
    uint64_t time; /* the latest that an event or the clock has shown */
    struct fg_tasks tasks;
    struct fg_modules modules;
    struct fg_remapped_text remapped_text;
    struct fg_kallsyms *kallsyms;
    struct fg_recorded_kernel *recorded_kernel; /* in its place, for perf.data */
    struct fg_map_watcher *map_watcher;
};

struct fg_target *fg_target_create(struct fg_replay_file *replay, const struct fg_log *log)
{
    fg_images_prepare();
    struct fg_target *target = FG_NEW(struct fg_target);
    *target = (struct fg_target){
        .replay = replay,
        .log = log,
        .is_live = !fg_is_replaying(replay),
        .modules.replay = replay,
        .remapped_text = {&target->modules, &target->tasks},
        .kallsyms = fg_kallsyms_create("/proc/kallsyms", log),
        .map_watcher = fg_map_watcher_create(),
    };
    return target;
}

void fg_target_destroy(struct fg_target *target)
{
    if (!target)
        return;
    fg_map_watcher_destroy(target->map_watcher);
    fg_kallsyms_destroy(target->kallsyms);
    fg_recorded_kernel_destroy(target->recorded_kernel);
    fg_remapped_text_deinit(&target->remapped_text);
    fg_tasks_deinit(&target->tasks);
    fg_modules_deinit(&target->modules);
    free(target);
}

struct fg_replay_file *fg_target_replay_file(const struct fg_target *target)
{
    return target->replay;
}

struct fg_map_watcher *fg_target_map_watcher(const struct fg_target *target)
{
    return target->map_watcher;
}

const struct fg_perf_data_facts *fg_target_recording(const struct fg_target *target)
{
    return target->modules.recording;
}

const struct fg_symbol_folders *fg_target_symbol_folders(const struct fg_target *target)
{
    return target->modules.folders;
}

void fg_target_allow_downloads(struct fg_target *target)
{
    if (target->is_live)
        target->modules.downloads = fg_downloads_create(target->log);
}

void fg_target_use_symbol_folders(struct fg_target *target, const struct fg_symbol_folders *folders)
{
    target->modules.folders = folders;
}

void fg_target_use_recording(struct fg_target *target, const struct fg_perf_data_facts *recording)
{
    target->is_live = false;
    target->modules.recording = recording;
    target->recorded_kernel =
        fg_recorded_kernel_create(recording, fg_modules_places(&target->modules));
}

/* perf inject gives a file's build id only before its first sample. A mapping whose file was not
 * found has its offset in place of an address. */
static void map_again(struct fg_target *target, const struct fg_event *build_id)
{
    for (size_t place = 0; place < target->tasks.processes.entries.count; place++) {
        struct fg_process *process = target->tasks.processes.entries.items[place].pointer;
        for (size_t index = 0; index < fg_mappings_count(process->mappings); index++) {
            struct fg_mapping old = fg_mappings_at(process->mappings, index);
            if (!old.module || fg_module_elf(old.module) ||
                strcmp(fg_module_path(old.module), build_id->map.path) != 0)
                continue;
            struct fg_event event = *build_id;
            event.map.start = old.start;
            event.map.length = old.end - old.start;
            event.map.file_offset = old.start - old.bias;
            fg_mappings_add(&process->mappings, fg_modules_map(&target->modules, &event));
        }
    }
}

void fg_target_apply(struct fg_target *target, const struct fg_event *event)
{
    target->time = FG_MAX(target->time, event->time);
    if (event->kind == FG_EVENT_KERNEL_MAP || event->kind == FG_EVENT_BUILD_ID)
        fg_recorded_kernel_apply(target->recorded_kernel, event);
    if (event->kind == FG_EVENT_BUILD_ID)
        map_again(target, event);
    if (event->kind == FG_EVENT_MAP)
        fg_remapped_text_map(&target->remapped_text, event,
                             fg_modules_map(&target->modules, event));
    else
        fg_remapped_text_apply(&target->remapped_text, event);
    fg_tasks_apply(&target->tasks, event);
}

struct fg_process *fg_target_process(struct fg_target *target, pid_t pid)
{
    return fg_tasks_process(&target->tasks, pid);
}

const char *fg_target_thread_name(struct fg_target *target, pid_t pid, pid_t tid)
{
    return fg_tasks_thread_name(&target->tasks, pid, tid);
}

bool fg_target_has_process(const struct fg_target *target, pid_t pid)
{
    const struct fg_process *process = fg_tasks_find(&target->tasks, pid);
    return process && process->threads.entries.count > 0;
}

struct fg_named_symbol fg_target_find_symbol(struct fg_target *target, struct fg_module *module,
                                             const char *name, enum fg_symbol_scope scope)
{
    static const struct fg_field fields[] = {
        FG_FIELD(struct fg_named_symbol, address),
        FG_FIELD(struct fg_named_symbol, size),
    };
    /* The search may ask for a debug file, so a replay makes it too. */
    struct fg_named_symbol symbol = fg_module_find_symbol(module, name, scope);
    struct fg_question question = {FG_ASK_SYMBOL, fg_module_id(module),
                                   fg_hash_span(fg_span_of(name))};
    fg_replay_file_fields(target->replay, question, &symbol, fields, FG_COUNT(fields));
    return symbol;
}

size_t fg_target_read_file(struct fg_target *target, struct fg_module *module, uint64_t address,
                           void *bytes, size_t size)
{
    struct fg_span found = fg_module_bytes(module, address);
    struct fg_question question = {FG_ASK_FILE_BYTES, fg_module_id(module), address};
    found = fg_replay_file_bytes(target->replay, question,
                                 fg_span_take(found, FG_MIN(size, found.length)));
    size = FG_MIN(size, found.length);
    if (size > 0)
        memcpy(bytes, found.bytes, size);
    return size;
}

uint64_t fg_target_file_fact(struct fg_target *target, const struct fg_module *module, uint64_t key,
                             uint64_t fact)
{
    struct fg_question question = {FG_ASK_FILE_FACT, fg_module_id(module), key};
    return fg_replay_file_number(target->replay, question, fact);
}

pid_t fg_target_inner_thread_id(struct fg_target *target, const struct fg_event *event)
{
    pid_t id =
        target->is_live && !event->is_unverified ? fg_inner_thread_id(event->pid, event->tid) : 0;
    struct fg_question question = {FG_ASK_INNER_ID, (uint64_t)event->tid};
    return (pid_t)fg_replay_file_number(target->replay, question, (uint64_t)id);
}

uint64_t fg_target_now(struct fg_target *target)
{
    uint64_t now = fg_replay_file_number(target->replay, (struct fg_question){FG_ASK_CLOCK},
                                         target->is_live ? fg_now() : 0);
    target->time = FG_MAX(target->time, now);
    return target->time;
}

void fg_target_wait(struct fg_target *target, uint64_t nanoseconds)
{
    if (target->is_live)
        nanosleep(&(struct timespec){.tv_nsec = (long)nanoseconds}, NULL);
}

size_t fg_target_read_memory(struct fg_target *target, pid_t tid, uint64_t address, void *bytes,
                             size_t size)
{
    ssize_t count = target->is_live ? fg_read_remote(tid, address, bytes, size) : 0;
    struct fg_question question = {FG_ASK_MEMORY, (uint64_t)tid, address};
    struct fg_span memory = fg_replay_file_bytes(target->replay, question,
                                                 (struct fg_span){bytes, (size_t)FG_MAX(count, 0)});
    size = FG_MIN(size, memory.length);
    if (!target->is_live)
        memcpy(bytes, memory.bytes, size);
    return size;
}

size_t fg_target_read_ranges(struct fg_target *target, pid_t tid,
                             const struct fg_remote_range *ranges, size_t count, void *bytes)
{
    ssize_t copied = target->is_live ? fg_read_remote_ranges(tid, ranges, count, bytes) : 0;
    struct fg_question question = {FG_ASK_MEMORY, (uint64_t)tid, ranges[0].address};
    struct fg_span memory = fg_replay_file_bytes(
        target->replay, question, (struct fg_span){bytes, (size_t)FG_MAX(copied, 0)});
    size_t size = 0;
    for (size_t index = 0; index < count; index++)
        size += ranges[index].size;
    size = FG_MIN(size, memory.length);
    if (!target->is_live)
        memcpy(bytes, memory.bytes, size);
    return size;
}

/* The maps file is read through the sampled thread, since a main thread that has exited shows none.
 */
static void find_anonymous_code(const struct fg_event *sample, uint64_t address,
                                struct fg_map_event *map)
{
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (sample->is_unverified || !fg_proc_read(sample->pid, sample->tid, "maps", &maps))
        return;
    struct fg_span rest = fg_buffer_span(&maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line) && line.start <= address;) {
        if (address < line.end && line.is_executable && fg_is_anonymous_memory(line.path)) {
            map->start = line.start;
            map->length = line.end - line.start;
        }
    }
}

bool fg_target_find_anonymous_code(struct fg_target *target, const struct fg_event *sample,
                                   uint64_t address, struct fg_event *map)
{
    static const struct fg_field fields[] = {
        FG_FIELD(struct fg_map_event, start),
        FG_FIELD(struct fg_map_event, length),
    };
    *map = (struct fg_event){FG_EVENT_MAP, sample->time, sample->pid, sample->tid, .map.path = ""};
    if (target->is_live)
        find_anonymous_code(sample, address, &map->map);
    struct fg_question question = {FG_ASK_ANONYMOUS_CODE, (uint64_t)sample->pid, address};
    fg_replay_file_fields(target->replay, question, &map->map, fields, FG_COUNT(fields));
    return map->map.length > 0;
}

bool fg_target_read_arguments(struct fg_target *target, pid_t pid, pid_t tid,
                              struct fg_argument_reading *reading, struct fg_buffer *text)
{
    static const struct fg_field fields[] = {
        FG_FIELD(struct fg_argument_reading, area.start),
        FG_FIELD(struct fg_argument_reading, area.end),
        FG_FIELD(struct fg_argument_reading, is_original),
    };
    const struct fg_process *process = fg_tasks_find(&target->tasks, pid);
    if (!target->is_live || !process || process->is_unverified ||
        !fg_arguments_read(pid, tid, reading, text) ||
        !fg_process_mapping(process, reading->landmark)) {
        *reading = (struct fg_argument_reading){0};
        text->count = 0;
    }
    struct fg_question question = {FG_ASK_ARGUMENTS, (uint64_t)pid};
    fg_replay_file_fields(target->replay, question, reading, fields, FG_COUNT(fields));
    struct fg_span stored = fg_replay_file_bytes(target->replay, question, fg_buffer_span(text));
    if (!target->is_live)
        fg_buffer_add(text, stored);
    return text->count > 0;
}

struct fg_schedstat fg_target_schedstat(struct fg_target *target, const struct fg_event *event)
{
    static const struct fg_field fields[] = {
        FG_FIELD(struct fg_schedstat, running),
        FG_FIELD(struct fg_schedstat, waiting),
        FG_FIELD(struct fg_schedstat, timeslices),
    };
    struct fg_schedstat schedstat;
    if (!target->is_live || event->is_unverified ||
        !fg_schedstat_read(event->pid, event->tid, &schedstat))
        schedstat = (struct fg_schedstat){0};
    struct fg_question question = {FG_ASK_SCHEDSTAT, (uint64_t)event->tid};
    fg_replay_file_fields(target->replay, question, &schedstat, fields, FG_COUNT(fields));
    return schedstat;
}

const char *fg_target_kernel_symbol(struct fg_target *target, uint64_t address, uint64_t *start)
{
    const struct fg_symbol *symbol =
        target->is_live ? fg_kallsyms_find(target->kallsyms, address) : NULL;
    if (target->recorded_kernel)
        symbol = fg_recorded_kernel_find(target->recorded_kernel, address);
    struct fg_question question = {FG_ASK_KERNEL_SYMBOL, 0, address};
    *start = fg_replay_file_number(target->replay, question, symbol ? symbol->start : 0);
    return fg_replay_file_text(target->replay, question, symbol ? symbol->name : NULL);
}

const char *fg_target_kallsyms_remedy(struct fg_target *target)
{
    if (target->recorded_kernel)
        return fg_recorded_kernel_remedy(target->recorded_kernel);
    const char *remedy =
        fg_replay_file_text(target->replay, (struct fg_question){FG_ASK_KALLSYMS_PROBLEM},
                            target->is_live ? fg_kallsyms_remedy() : NULL);
    return remedy ? remedy : "";
}
