/* Joins the process handle, the perf map, the jitdump file and the JVM's attach protocol, which act
 * on the live system, to the replay file. After each call, the state that they have reached is
 * stored or replayed. A process of a perf.data recording has only its files, which are read once.
 */
#include "fg/target/jit_queries.h"

#include "jitdump_search.h"
#include "jvm_attach.h"
#include "jvm_attach_check.h"
#include "jvm_snapshots.h"
#include "map_watcher.h"
#include "recorded_jit.h"

struct fg_jit_map {
    struct fg_replay_file *replay;
    pid_t pid;
    struct fg_jit_map_state state;

    struct fg_target *target;
    bool is_live;
    bool has_files; /* if not, it is being replayed, and the rest is unused */
    /* It may be reading `process` and `file`, unless the process is a JVM or its lock is held. */
    struct fg_map_watcher *watcher;
    struct fg_process_handle process;
    struct fg_perf_map file;
    struct fg_buffer name; /* the last that was found */

    struct fg_jitdump dump;
    struct fg_jitdump_search dump_search;

    bool is_jvm; /* and then `file` has only the entries that are not in `snapshots` yet */
    struct fg_jvm_attach attach;
    struct fg_jvm_snapshots snapshots;
};

static struct fg_question question_about(const struct fg_jit_map *map, enum fg_question_kind kind)
{
    return (struct fg_question){kind, (uint64_t)map->pid};
}

#define STATE(...) FG_FIELD(struct fg_jit_map_state, __VA_ARGS__)

static void gather_state(struct fg_jit_map *map)
{
    fg_map_watcher_lock(map->watcher);
    map->state = (struct fg_jit_map_state){
        .path = map->file.path,
        .problem = map->file.problem,
        .is_alive = map->state.is_alive,
        .has_entries = map->file.code.size + map->snapshots.code.size + map->dump.code.size > 0,
        .line_count = map->file.line_count,
        .refusal = map->attach.refusal,
        .is_asking = fg_jvm_attach_is_busy(&map->attach),
        .asked_time = map->attach.asked_time,
        .mapped_time = fg_jvm_snapshots_final_time(&map->snapshots),
        .is_freeing = map->snapshots.has_just_freed,
        .has_hidden_buffer = map->file.has_hidden_buffer || map->dump.has_hidden_buffer,
        .has_dump = map->dump_search.path != NULL,
        .dump_path = map->dump_search.path,
        .dump_problem = map->dump.problem,
    };
    fg_map_watcher_unlock(map->watcher);
}

static void exchange_state(struct fg_jit_map *map)
{
    static const struct fg_field fields[] = {
        STATE(path, FG_FIELD_TEXT),
        STATE(problem, FG_FIELD_TEXT_OR_NULL),
        STATE(is_alive),
        STATE(has_entries),
        STATE(line_count),
        STATE(refusal, FG_FIELD_TEXT_OR_NULL),
        STATE(is_asking),
        STATE(asked_time),
        STATE(mapped_time),
        STATE(is_freeing),
        STATE(has_hidden_buffer),
        STATE(has_dump),
    };
    static const struct fg_field dump_fields[] = {
        STATE(dump_path, FG_FIELD_TEXT),
        STATE(dump_problem, FG_FIELD_TEXT_OR_NULL),
    };
    if (map->has_files)
        gather_state(map);
    struct fg_question question = question_about(map, FG_ASK_JIT_STATE);
    fg_replay_file_fields(map->replay, question, &map->state, fields, FG_COUNT(fields));
    if (map->state.has_dump)
        fg_replay_file_fields(map->replay, question, &map->state, dump_fields,
                              FG_COUNT(dump_fields));
}

/* Moves what has been read of a JVM's map into its snapshots. */
static void take_snapshot(struct fg_jit_map *map, bool is_whole)
{
    if (map->file.code.size == 0 && !is_whole)
        return;
    struct fg_time_bounds taken = {map->attach.asked_time, map->file.arrival.latest};
    taken.latest = FG_MAX(taken.latest, taken.earliest);
    fg_jvm_snapshots_add(&map->snapshots, &map->file.code, taken, is_whole);
    fg_perf_map_clear(&map->file);
}

static void read_perf_map(struct fg_jit_map *map)
{
    if (map->is_jvm) {
        fg_perf_map_update(&map->file, &map->process, 0);
        take_snapshot(map, false);
        return;
    }
    fg_map_watcher_lock(map->watcher);
    fg_map_watcher_update(map->watcher, &map->file, &map->process);
    fg_map_watcher_unlock(map->watcher);
}

static void stop_watching(struct fg_jit_map *map)
{
    fg_map_watcher_lock(map->watcher);
    fg_map_watcher_remove(map->watcher, &map->file);
    fg_map_watcher_unlock(map->watcher);
}

static void open_recorded(struct fg_jit_map *map)
{
    map->state.is_alive = true;
    fg_perf_map_read_finished(
        &map->file, fg_recorded_jit_open(fg_target_recording(map->target),
                                         fg_target_symbol_folders(map->target), map->file.path));
    if (map->file.file.descriptor < 0)
        map->file.problem =
            "was not found; if the process wrote it, give a folder with it to --symbols";
}

/* Its times are of use only if perf's were by the same clock. */
static void add_recorded_dump(struct fg_jit_map *map, const struct fg_event *event)
{
    const struct fg_perf_data_facts *recording = fg_target_recording(map->target);
    if (map->dump_search.path)
        return;
    map->dump_search.path = fg_duplicate(event->map.path);
    map->dump.is_finished = true;
    map->dump.start_time = recording->is_monotonic ? 0 : UINT64_MAX;
    fg_jit_file_adopt(
        &map->dump.file,
        fg_recorded_jit_open(recording, fg_target_symbol_folders(map->target), event->map.path));
    if (map->dump.file.descriptor < 0)
        map->dump.problem = "was not found; give a folder with it to --symbols";
    fg_jitdump_update(&map->dump);
    gather_state(map);
}

struct fg_jit_map *fg_jit_map_open(struct fg_target *target, const struct fg_event *event,
                                   uint64_t earliest)
{
    struct fg_jit_map *map = FG_NEW(struct fg_jit_map);
    map->replay = fg_target_replay_file(target);
    map->pid = event->pid;
    map->target = target;
    map->has_files = !fg_is_replaying(map->replay);
    map->is_live = map->has_files && !fg_target_recording(target);
    map->process = (struct fg_process_handle){.own_pid = event->pid, .proc = -1, .tmp = -1};
    if (map->is_live)
        fg_handle_open(&map->process, event, earliest);
    if (map->has_files) {
        map->watcher = fg_target_map_watcher(target);
        fg_perf_map_init(&map->file, &map->process);
        fg_jitdump_init(&map->dump);
        fg_jvm_attach_init(&map->attach);
        fg_jvm_snapshots_init(&map->snapshots, map->file.code.size_limit);
        (map->is_live ? read_perf_map : open_recorded)(map);
    }
    exchange_state(map);
    return map;
}

void fg_jit_map_close(struct fg_jit_map *map)
{
    if (map->is_live) {
        stop_watching(map);
        fg_jvm_attach_end(&map->attach, &map->process, &map->file);
    }
    if (map->has_files) {
        fg_jvm_snapshots_deinit(&map->snapshots);
        fg_jitdump_search_deinit(&map->dump_search);
        fg_jitdump_deinit(&map->dump);
        fg_perf_map_deinit(&map->file);
        fg_handle_close(&map->process);
        fg_buffer_deinit(&map->name);
    }
    free(map);
}

const struct fg_jit_map_state *fg_jit_map_state(const struct fg_jit_map *map)
{
    return &map->state;
}

void fg_jit_map_check_process(struct fg_jit_map *map)
{
    if (map->is_live) {
        fg_map_watcher_lock(map->watcher);
        map->state.is_alive = fg_handle_status(&map->process).is_alive;
        bool is_unseen = !map->is_jvm && map->file.file_count == 0;
        fg_map_watcher_unlock(map->watcher);
        /* Its lines get their times only once it is watched. */
        if (is_unseen)
            read_perf_map(map);
    } else if (map->has_files) {
        map->state.is_alive = fg_target_has_process(map->target, map->pid);
    }
    exchange_state(map);
}

bool fg_is_jitdump(const struct fg_map_event *map)
{
    return fg_jitdump_pid(fg_span_of(map->path)) != 0;
}

void fg_jit_map_add_dump(struct fg_jit_map *map, const struct fg_event *event)
{
    if (map->is_live)
        fg_jitdump_open(&map->dump_search, &map->process, &event->map, &map->dump);
    else if (map->has_files)
        add_recorded_dump(map, event);
}

void fg_jit_map_expect_snapshots(struct fg_jit_map *map)
{
    if (!map->is_live)
        return;
    stop_watching(map);
    map->is_jvm = true;
    fg_perf_map_clear(&map->file);
    fg_perf_map_rewind(&map->file);
}

void fg_jit_map_update(struct fg_jit_map *map)
{
    if (map->is_live) {
        read_perf_map(map);
        gather_state(map);
        if (!map->state.has_entries)
            fg_jitdump_search(&map->dump_search, &map->process, &map->dump);
        fg_jit_file_find_stream(&map->dump.file, &map->process);
        fg_jitdump_update(&map->dump);
    }
    exchange_state(map);
}

void fg_jit_map_ask_jvm(struct fg_jit_map *map, struct fg_span options)
{
    if (map->is_live)
        take_snapshot(map, fg_jvm_attach_step(&map->attach, &map->process, options, &map->file));
    exchange_state(map);
}

void fg_jit_map_stop_asking(struct fg_jit_map *map)
{
    if (map->is_live && map->is_jvm) {
        fg_jvm_attach_end(&map->attach, &map->process, &map->file);
        take_snapshot(map, false);
    }
    exchange_state(map);
}

/* A jitdump file has exact times, so it comes before a perf map. But the agent that writes one for
 * a JVM is told of new code late. */
static struct fg_code_match find_entry(struct fg_jit_map *map, struct fg_jit_search search,
                                       bool *is_from_dump)
{
    struct fg_code_match mapped =
        map->is_jvm
            ? fg_jvm_snapshots_find(&map->snapshots, search.address, search.time)
            : fg_code_table_find(&map->file.code, search.address, search.time, search.lateness);
    struct fg_code_match dumped =
        fg_code_table_find(&map->dump.code, search.address, search.time, search.lateness);
    *is_from_dump =
        mapped.verdict == FG_CODE_UNLISTED || (dumped.verdict == FG_CODE_FOUND && !map->is_jvm);
    return *is_from_dump ? dumped : mapped;
}

static struct fg_jit_code find_code(struct fg_jit_map *map, struct fg_jit_search search)
{
    struct fg_jit_code code = {0};
    struct fg_code_match match = find_entry(map, search, &code.is_from_dump);
    code.is_ambiguous = match.verdict == FG_CODE_AMBIGUOUS;
    if (code.is_ambiguous && !code.is_from_dump && !map->is_jvm && map->is_live)
        fg_map_watcher_hurry(map->watcher);
    code.is_from_dump &= match.entry != NULL;
    if (!match.entry)
        return code;
    code.start = match.entry->start;
    if (match.verdict == FG_CODE_LISTED_LATER)
        code.delay = match.entry->arrival.earliest - search.time;
    struct fg_jitdump_line line = {fg_span_of("")};
    if (search.wants_line && code.is_from_dump)
        line = fg_jitdump_line(&map->dump, match.entry, search.address);
    code.line = line.number;
    map->name.count = 0;
    fg_buffer_add(&map->name, match.entry->name);
    fg_buffer_add_byte(&map->name, '\0');
    fg_buffer_add(&map->name, fg_span_base_name(line.file));
    code.name = fg_buffer_text(&map->name);
    code.source = code.name + match.entry->name.length + 1;
    return code;
}

#define CODE(...) FG_FIELD(struct fg_jit_code, __VA_ARGS__)

struct fg_jit_code fg_jit_map_find(struct fg_jit_map *map, struct fg_jit_search search)
{
    static const struct fg_field fields[] = {
        CODE(start),        CODE(name, FG_FIELD_TEXT_OR_NULL),
        CODE(is_ambiguous), CODE(delay),
        CODE(is_from_dump), CODE(line),
    };
    struct fg_jit_code code = {0};
    if (map->has_files) {
        fg_map_watcher_lock(map->watcher);
        code = find_code(map, search);
        fg_map_watcher_unlock(map->watcher);
    }
    struct fg_question question = {FG_ASK_JIT_NAME, (uint64_t)map->pid, search.address};
    fg_replay_file_fields(map->replay, question, &code, fields, FG_COUNT(fields));
    code.source = code.line ? fg_replay_file_text(map->replay, question, code.source) : NULL;
    /* Only a damaged replay file has the one without the other. */
    code.is_from_dump &= map->state.has_dump;
    return code;
}

/* A command line may hold secrets. So all that is saved of it is whether there is one, and which of
 * these it has; they are all that the runtimes look for. */
static void add_saved_options(struct fg_buffer *saved, struct fg_span options)
{
    static const char *const phrases[] = {"+PreserveFramePointer", "-PreserveFramePointer",
                                          "--perf-basic-prof", "--interpreted"};
    if (options.length > 0)
        fg_buffer_add_byte(saved, ' ');
    for (size_t index = 0; index < FG_COUNT(phrases); index++)
        if (fg_span_find(options, phrases[index]))
            fg_buffer_printf(saved, "%s ", phrases[index]);
}

static void exchange_options(struct fg_jit_map *map, struct fg_buffer *options)
{
    FG_AUTO_BUFFER struct fg_buffer saved = {0};
    add_saved_options(&saved, fg_buffer_span(options));
    struct fg_span text = fg_replay_file_bytes(map->replay, question_about(map, FG_ASK_JIT_OPTIONS),
                                               fg_buffer_span(&saved));
    if (!map->has_files) {
        options->count = 0;
        fg_buffer_add(options, text);
    }
}

void fg_jit_map_read_options(struct fg_jit_map *map, const char *const *variables,
                             struct fg_buffer *options)
{
    if (map->is_live)
        fg_handle_read_options(&map->process, variables, options);
    exchange_options(map, options);
}

bool fg_jit_map_add_jvm_options(struct fg_jit_map *map, struct fg_buffer *options)
{
    size_t before = options->count;
    if (map->is_live)
        fg_hotspot_add_options(&map->process, options);
    exchange_options(map, options);
    bool has_added = options->count > before;
    return fg_replay_file_number(map->replay, question_about(map, FG_ASK_HAS_JVM_OPTIONS),
                                 has_added) ||
           has_added;
}
