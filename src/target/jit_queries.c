/* Joins the process handle, the perf map and the JVM's attach protocol, which act on the live
 * system, to the replay file. After each call, the state that they have reached is stored or
 * replayed. */
#include "fg/target/jit_queries.h"

#include "jvm_attach.h"
#include "jvm_attach_check.h"

struct fg_jit_map {
    struct fg_replay_file *replay;
    pid_t pid;
    struct fg_jit_map_state state;

    bool is_live; /* if not, the rest is unused */
    struct fg_process_handle process;
    struct fg_perf_map file;
    struct fg_jvm_attach attach;
};

static struct fg_question question_about(const struct fg_jit_map *map, enum fg_question_kind kind)
{
    return (struct fg_question){kind, (uint64_t)map->pid};
}

#define STATE(...) FG_FIELD(struct fg_jit_map_state, __VA_ARGS__)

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
    };
    if (map->is_live)
        map->state = (struct fg_jit_map_state){
            .path = map->file.path,
            .problem = map->file.problem,
            .is_alive = map->state.is_alive,
            .has_entries = map->file.code.size > 0,
            .line_count = map->file.line_count,
            .refusal = map->attach.refusal,
            .is_asking = fg_jvm_attach_is_busy(&map->attach),
            .asked_time = map->attach.asked_time,
            .mapped_time = map->attach.mapped_time,
        };
    fg_replay_file_fields(map->replay, question_about(map, FG_ASK_JIT_STATE), &map->state, fields,
                          FG_COUNT(fields));
}

struct fg_jit_map *fg_jit_map_open(struct fg_target *target, const struct fg_event *event,
                                   uint64_t earliest)
{
    struct fg_jit_map *map = FG_NEW(struct fg_jit_map);
    map->replay = fg_target_replay_file(target);
    map->pid = event->pid;
    map->is_live = !fg_is_replaying(map->replay);
    if (map->is_live) {
        fg_handle_open(&map->process, event, earliest);
        fg_perf_map_init(&map->file, &map->process);
        fg_jvm_attach_init(&map->attach);
    }
    exchange_state(map);
    return map;
}

void fg_jit_map_close(struct fg_jit_map *map)
{
    if (map->is_live) {
        fg_jvm_attach_end(&map->attach, &map->process, &map->file);
        fg_perf_map_deinit(&map->file);
        fg_handle_close(&map->process);
    }
    free(map);
}

const struct fg_jit_map_state *fg_jit_map_state(const struct fg_jit_map *map)
{
    return &map->state;
}

void fg_jit_map_check_process(struct fg_jit_map *map)
{
    if (map->is_live)
        map->state.is_alive = fg_handle_status(&map->process).is_alive;
    exchange_state(map);
}

void fg_jit_map_update(struct fg_jit_map *map)
{
    if (map->is_live)
        fg_perf_map_update(&map->file, &map->process);
    exchange_state(map);
}

void fg_jit_map_ask_jvm(struct fg_jit_map *map, struct fg_span options)
{
    if (map->is_live)
        fg_jvm_attach_step(&map->attach, &map->process, options, &map->file);
    exchange_state(map);
}

void fg_jit_map_stop_asking(struct fg_jit_map *map)
{
    if (map->is_live)
        fg_jvm_attach_end(&map->attach, &map->process, &map->file);
    exchange_state(map);
}

const char *fg_jit_map_find(struct fg_jit_map *map, uint64_t address, uint64_t *start)
{
    const struct fg_code_range *code =
        map->is_live ? fg_code_table_find(&map->file.code, address) : NULL;
    struct fg_question question = {FG_ASK_JIT_NAME, (uint64_t)map->pid, address};
    *start = fg_replay_file_number(map->replay, question, code ? code->entry : 0);
    return fg_replay_file_text(map->replay, question, code ? code->name : NULL);
}

static void exchange_options(struct fg_jit_map *map, struct fg_buffer *options)
{
    struct fg_span text = fg_replay_file_bytes(map->replay, question_about(map, FG_ASK_JIT_OPTIONS),
                                               fg_buffer_span(options));
    if (!map->is_live) {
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
    return options->count > before;
}
