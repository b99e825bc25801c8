#include "jit_process.h"

#include "fg/base/clock.h"
#include "hotspot.h"

/* How long a sample waits for a runtime that writes its map late, and for a JVM's answer. */
#define WRITER_PATIENCE (2 * FG_SECOND)
#define JVM_PATIENCE (10 * FG_SECOND)

/* Between requests to a JVM: when code has been seen that has no name, and otherwise. Its compilers
 * wait while it writes, so a larger map is asked for less often. */
#define SHORT_GAP (50 * FG_MILLISECOND)
#define LONG_GAP (2 * FG_SECOND)
#define GAP_PER_LINE (100 * FG_MICROSECOND)
#define GAP_LIMIT (8 * FG_SECOND)

/* A chain of forks must not keep every ancestor. */
#define ANCESTOR_LIMIT 8

static const char unknown[] = "[unknown]";

struct fg_jit_process *fg_jit_process_create(const struct fg_event *event, uint64_t earliest,
                                             struct fg_jit_process *parent)
{
    struct fg_jit_process *process = FG_NEW(struct fg_jit_process);
    process->references = 1;
    fg_target_open(&process->target, event, earliest);
    fg_map_file_init(&process->map, &process->target);
    fg_attach_init(&process->attach);
    if (!parent)
        return process;

    /* The child of a JVM has none of its threads. */
    if (parent->runtime != FG_RUNTIME_JVM)
        process->runtime = parent->runtime;
    if (parent->ancestor_count == ANCESTOR_LIMIT)
        parent = parent->parent;
    process->parent = fg_jit_retain(parent);
    process->ancestor_count = parent->ancestor_count + 1;
    return process;
}

void fg_jit_process_set_runtime(struct fg_jit_process *process, enum fg_runtime runtime)
{
    /* A JVM inside Python must still be asked. */
    if (process->runtime == runtime || process->runtime == FG_RUNTIME_JVM)
        return;
    process->runtime = runtime;
    fg_read_runtime_options(&process->target, &process->options);
}

struct fg_jit_process *fg_jit_retain(struct fg_jit_process *process)
{
    if (process)
        process->references++;
    return process;
}

void fg_jit_release(struct fg_jit_process *process)
{
    while (process && --process->references == 0) {
        struct fg_jit_process *parent = process->parent;
        fg_attach_end(&process->attach, &process->target, &process->map);
        fg_map_file_deinit(&process->map);
        fg_target_close(&process->target);
        fg_buffer_deinit(&process->options);
        free(process);
        process = parent;
    }
}

static bool is_asked(const struct fg_jit_process *process)
{
    return process->runtime == FG_RUNTIME_JVM && !process->attach.refusal && !process->end_time;
}

static void read_map(struct fg_jit_process *process)
{
    process->read_time = fg_now();
    fg_map_file_update(&process->map, &process->target);
}

void fg_jit_process_end(struct fg_jit_process *process)
{
    if (process->end_time)
        return;
    fg_attach_end(&process->attach, &process->target, &process->map);
    process->end_time = fg_now();
}

static bool is_request_due(const struct fg_jit_process *process)
{
    const struct fg_attach *attach = &process->attach;
    uint64_t gap = process->missed_time > attach->mapped_time ? SHORT_GAP : LONG_GAP;
    gap = FG_MAX(gap, process->map.line_count * GAP_PER_LINE);
    return fg_now() - attach->asked_time >= FG_MIN(gap, GAP_LIMIT);
}

bool fg_jit_process_step(struct fg_jit_process *process, bool is_urgent)
{
    if (!process->end_time && !fg_target_status(&process->target).is_alive)
        fg_jit_process_end(process);
    if (!is_asked(process))
        return false;

    struct fg_attach *attach = &process->attach;
    if (!process->has_own_options && process->wanted_time > 0)
        process->has_own_options =
            fg_hotspot_add_options(&process->target, &process->options) || attach->asked_time > 0;
    struct fg_span options = fg_buffer_span(&process->options);
    if (fg_attach_is_busy(attach))
        fg_attach_step(attach, &process->target, options, &process->map);
    bool is_wanted = process->wanted_time > attach->mapped_time;
    if (is_wanted && !fg_attach_is_busy(attach) && (is_urgent || is_request_due(process)))
        fg_attach_step(attach, &process->target, options, &process->map);
    return fg_attach_is_busy(attach);
}

/* Reading up to the sample's time lets a later entry win. `owner` gets the one that has the code.
 */
static const struct fg_code *find_code(struct fg_jit_process **owner, uint64_t address,
                                       uint64_t time)
{
    for (struct fg_jit_process *process = *owner; process; process = process->parent) {
        if (!is_asked(process) && process->read_time < FG_MAX(time, process->end_time))
            read_map(process);
        const struct fg_code *code = fg_code_table_find(&process->map.code, address);
        if (code) {
            *owner = process;
            return code;
        }
    }
    return NULL;
}

/* A JVM's map is a snapshot, and the JVM reuses addresses: only one taken after a sample is sure to
 * be right for it. Node and Python write each entry before its code runs. */
static bool should_wait(struct fg_jit_process *process, uint64_t time, bool is_found)
{
    if (is_asked(process)) {
        process->wanted_time = FG_MAX(process->wanted_time, time);
        if (!is_found)
            process->missed_time = FG_MAX(process->missed_time, time);
        return process->attach.mapped_time < time && fg_now() < time + JVM_PATIENCE;
    }
    bool may_write_late =
        process->runtime == FG_RUNTIME_OTHER || process->runtime == FG_RUNTIME_JVM;
    return !is_found && may_write_late && !process->end_time && fg_now() < time + WRITER_PATIENCE;
}

static struct fg_location *make_location(uint64_t address, const char *name, const char *module)
{
    struct passing {
        struct fg_location location;
        struct fg_function function;
        char text[];
    };
    size_t name_size = strlen(name) + 1;
    size_t module_size = strlen(module) + 1;
    struct passing *made = fg_allocate(1, sizeof(*made) + name_size + module_size);
    made->function.name = memcpy(made->text, name, name_size);
    made->location = (struct fg_location){
        .id = FG_LOCATION_PASSING,
        .address = address,
        .module = memcpy(made->text + name_size, module, module_size),
        .function_count = 1,
        .functions = &made->function,
    };
    return &made->location;
}

struct fg_location *fg_jit_unnamed(uint64_t address)
{
    return make_location(address, unknown, unknown);
}

struct fg_location *fg_jit_locate(struct fg_jit_process *process, uint64_t address, uint64_t time,
                                  bool may_wait)
{
    struct fg_jit_process *owner = process;
    const struct fg_code *code = find_code(&owner, address, time);
    if (!code && !is_asked(process) && fg_now() - process->read_time > SHORT_GAP)
        code = find_code(&owner, address, fg_now());
    if (may_wait && should_wait(process, time, code != NULL))
        return NULL;

    process->frames++;
    if (!code) {
        process->unnamed_frames++;
        return fg_jit_unnamed(address);
    }
    struct fg_location *location = make_location(address, code->name, owner->map.path);
    location->is_named = true;
    location->offset = address - code->entry;
    return location;
}
