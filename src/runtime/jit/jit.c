/* Names JIT code from each process's perf map or jitdump file, and decides when a name is final.
 *
 * A process is tracked from its first anonymous executable mapping, or from its mapping a known
 * runtime. Addresses are reused, so a frame is looked up by the time of its sample, and has no name
 * if that is too close to the reuse to tell.
 *
 * Node and Python list code before it runs, so their files are simply read again when a sample is
 * newer than the last read. A JVM writes a snapshot on request, so a sample waits for a snapshot
 * that was taken after it. An unknown runtime may write late, so a sample with no name waits a
 * little. Once a runtime has been seen to write late, all its samples wait for twice that long, in
 * case their code has been replaced. A child of fork also has the code that its parent had. */
#include "fg/runtime/jit.h"

#include "../runtime.h"
#include "fg/base/map.h"
#include "fg/base/number.h"
#include "fg/base/strings.h"
#include "fg/target/jit_queries.h"

/* How long a sample waits for a runtime that writes its map late, and for a JVM's answer. */
#define WRITER_TIMEOUT (2 * FG_SECOND)
#define JVM_TIMEOUT (10 * FG_SECOND)

/* At the end: how long the JVMs have to answer, and how often they are polled. */
#define FINAL_TIMEOUT (3 * FG_SECOND)
#define FINAL_POLL_INTERVAL (2 * FG_MILLISECOND)

/* Progress events can come far more often than this. */
#define POLL_INTERVAL (10 * FG_MILLISECOND)

/* Between requests to a JVM: when it frees code or has some with no name, and otherwise. Its
 * compilers wait while it writes, so a larger map is asked for less often. */
#define SHORT_GAP (50 * FG_MILLISECOND)
#define LONG_GAP (2 * FG_SECOND)
#define GAP_PER_LINE (100 * FG_MICROSECOND)
#define GAP_LIMIT (8 * FG_SECOND)

/* A chain of forks must not keep every ancestor. */
#define ANCESTOR_LIMIT 8

/* A script that ran for a moment, as in a build, gets no advice. */
#define NOTABLE_SAMPLES 10
#define NOTABLE_UNNAMED_PERCENT 2

struct fg_jit_process {
    size_t references;
    pid_t pid;
    struct fg_target *target;
    bool wants_lines;
    struct fg_jit_process *parent; /* whose code it got by fork; or NULL */
    uint64_t fork_time;            /* when it got that code */
    size_t ancestor_count;
    const struct fg_runtime *runtime; /* NULL if it is not known */
    struct fg_buffer options;
    bool is_read;         /* its runtime's frames come from its memory */
    bool has_jvm_options; /* those that a JVM publishes have been added, or there are none */
    struct fg_jit_map *map;
    const struct fg_jit_map_state *state; /* of `map` */

    uint64_t read_time;   /* when the map was last read */
    uint64_t lateness;    /* how long its code is taken to run before it is listed */
    uint64_t end_time;    /* 0 while more names may come */
    uint64_t wanted_time; /* of the newest sample that waits for a JVM's map */
    uint64_t missed_time; /* of the newest that its last map could not name */
    struct {
        uint64_t address;
        uint64_t time; /* or 0 */
    } first_miss;      /* a recent frame that had no name */

    uint64_t samples;
    uint64_t frames;
    uint64_t unnamed_frames; /* but for the ambiguous ones */
    uint64_t ambiguous_frames;
};

struct fg_jit {
    struct fg_target *target;
    bool wants_lines;
    struct fg_map processes;                 /* by pid */
    FG_ARRAY(struct fg_jit_process *) ended; /* kept until their samples are named */
    struct fg_strings causes;                /* of missing names */
    FG_ARRAY(char *) advice;                 /* by cause, about the first process that had it */
    uint64_t start;
    uint64_t next_poll;
};

static bool is_jvm(const struct fg_jit_process *process)
{
    return process->runtime && process->runtime->is_asked_for_map;
}

/* Whether it is a JVM that may still answer. */
static bool is_asked(const struct fg_jit_process *process)
{
    return is_jvm(process) && !process->is_read && !process->state->refusal && !process->end_time &&
           !fg_target_recording(process->target);
}

static struct fg_jit_process *add_process(struct fg_jit *jit, const struct fg_event *event,
                                          uint64_t earliest)
{
    struct fg_jit_process *process = FG_NEW(struct fg_jit_process);
    *process = (struct fg_jit_process){.references = 1, .pid = event->pid, .target = jit->target};
    process->wants_lines = jit->wants_lines;
    process->map = fg_jit_map_open(jit->target, event, earliest);
    process->state = fg_jit_map_state(process->map);
    fg_map_put(&jit->processes, (uint64_t)event->pid)->pointer = process;
    return process;
}

struct fg_jit_process *fg_jit_find(const struct fg_jit *jit, pid_t pid)
{
    return fg_map_pointer(&jit->processes, (uint64_t)pid);
}

bool fg_jit_keeps_frame_pointers(const struct fg_jit_process *process)
{
    return process && process->runtime && process->runtime->keeps_frame_pointers &&
           process->runtime->keeps_frame_pointers(fg_buffer_span(&process->options));
}

void fg_jit_set_read(struct fg_jit_process *process, bool is_read)
{
    if (process)
        process->is_read = is_read;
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
        fg_jit_map_close(process->map);
        fg_buffer_deinit(&process->options);
        free(process);
        process = parent;
    }
}

static void mark_ended(struct fg_jit_process *process)
{
    if (process->end_time)
        return;
    fg_jit_map_stop_asking(process->map);
    process->end_time = fg_target_now(process->target);
}

static void remove_process(struct fg_jit *jit, pid_t pid)
{
    struct fg_jit_process *process = fg_jit_find(jit, pid);
    if (!process)
        return;
    mark_ended(process);
    fg_map_remove(&jit->processes, (uint64_t)pid);
    FG_ARRAY_PUSH(&jit->ended, process);
}

static bool is_request_due(const struct fg_jit_process *process)
{
    const struct fg_jit_map_state *state = process->state;
    bool is_changing = process->missed_time > state->mapped_time || state->is_freeing;
    uint64_t gap = is_changing ? SHORT_GAP : LONG_GAP;
    gap = FG_MAX(gap, state->line_count * GAP_PER_LINE);
    return fg_target_now(process->target) - state->asked_time >= FG_MIN(gap, GAP_LIMIT);
}

/* Notices an exit, and asks a JVM for its map if that is due or `is_urgent`. True while a request
 * is under way. */
static bool poll_process(struct fg_jit_process *process, bool is_urgent)
{
    const struct fg_jit_map_state *state = process->state;
    if (!process->end_time)
        fg_jit_map_check_process(process->map);
    if (!state->is_alive)
        mark_ended(process);
    if (!is_asked(process))
        return false;
    if (!process->has_jvm_options && process->wanted_time > 0)
        process->has_jvm_options =
            fg_jit_map_add_jvm_options(process->map, &process->options) || state->asked_time > 0;
    struct fg_span options = fg_buffer_span(&process->options);
    if (state->is_asking)
        fg_jit_map_ask_jvm(process->map, options);
    bool is_wanted = process->wanted_time > state->mapped_time;
    if (is_wanted && !state->is_asking && (is_urgent || is_request_due(process)))
        fg_jit_map_ask_jvm(process->map, options);
    return state->is_asking;
}

static bool may_write_late(const struct fg_jit_process *process)
{
    return !process->runtime || (is_jvm(process) && !process->is_read);
}

/* Reads the files of a process, unless they have been read since `time`. */
static void read_up_to(struct fg_jit_process *process, uint64_t time)
{
    if (!is_asked(process) && process->read_time < FG_MAX(time, process->end_time)) {
        process->read_time = fg_target_now(process->target);
        fg_jit_map_update(process->map);
    }
}

static struct fg_jit_code find_listed(struct fg_jit_process *process, uint64_t address,
                                      uint64_t time, bool may_be_late)
{
    struct fg_jit_search search = {address, time, process->lateness, process->wants_lines};
    struct fg_jit_code code = fg_jit_map_find(process->map, search);
    if (code.delay > (may_be_late ? WRITER_TIMEOUT : 0))
        return (struct fg_jit_code){0};
    process->lateness = FG_MAX(process->lateness, FG_MIN(2 * code.delay, WRITER_TIMEOUT));
    return code;
}

/* `owner` gets the process or the ancestor whose files have the code. An ancestor's code is that of
 * the time of the fork. But a child may list new code in the file that it inherited, as PHP's do.
 */
static struct fg_jit_code find_code(struct fg_jit_process **owner, uint64_t address, uint64_t time,
                                    uint64_t read_time)
{
    struct fg_jit_code code = {0};
    uint64_t fork_time = time;
    for (struct fg_jit_process *process = *owner; process && !code.name && !code.is_ambiguous;
         process = process->parent) {
        read_up_to(process, read_time);
        if (fork_time < time)
            code = find_listed(process, address, fork_time, false);
        if (!code.name && !code.is_ambiguous)
            code = find_listed(process, address, time, may_write_late(process));
        *owner = process;
        fork_time = process->fork_time;
    }
    return code;
}

/* A name that comes for an earlier frame shows that the runtime writes late. That must be known
 * before a later frame is named by the same line. */
static void learn_lateness(struct fg_jit_process *process, uint64_t address, uint64_t time,
                           bool is_missing)
{
    if (process->runtime)
        return;
    if (is_missing && time > process->first_miss.time + WRITER_TIMEOUT) {
        process->first_miss.address = address;
        process->first_miss.time = time;
    } else if (!is_missing && process->first_miss.time != 0 &&
               (find_listed(process, process->first_miss.address, process->first_miss.time, true)
                    .name ||
                time > process->first_miss.time + WRITER_TIMEOUT)) {
        process->first_miss.time = 0;
    }
}

/* How long after a sample its runtime may still list the code that ran. */
static uint64_t settling_time(const struct fg_jit_process *process, struct fg_jit_code code)
{
    if (process->end_time)
        return 0;
    bool is_missing = !code.name && !code.is_ambiguous;
    if (process->state->has_hidden_buffer || (is_missing && may_write_late(process)))
        return WRITER_TIMEOUT;
    /* A name that came late was the first for its address, whatever follows it. */
    return code.delay > 0 ? 0 : process->lateness;
}

static bool should_wait(struct fg_jit_process *process, uint64_t time, struct fg_jit_code code)
{
    if (is_asked(process)) {
        process->wanted_time = FG_MAX(process->wanted_time, time);
        if (!code.name)
            process->missed_time = FG_MAX(process->missed_time, time);
        return process->state->mapped_time < time &&
               fg_target_now(process->target) < time + JVM_TIMEOUT;
    }
    uint64_t settling = settling_time(process, code);
    return settling > 0 && process->read_time < time + settling;
}

struct fg_location *fg_jit_unnamed(uint64_t address)
{
    struct fg_location *location =
        fg_location_create(address, "[unknown]", &(struct fg_function){.name = "[unknown]"}, 1);
    location->is_named = false;
    return location;
}

struct fg_location *fg_jit_locate(struct fg_jit_process *process, uint64_t address, uint64_t time,
                                  bool may_wait)
{
    struct fg_jit_process *owner = process;
    struct fg_jit_code code = find_code(&owner, address, time, time);
    bool is_missing = !code.name && !code.is_ambiguous;
    learn_lateness(process, address, time, is_missing);
    if ((is_missing || settling_time(process, code) > 0) && !is_asked(process)) {
        uint64_t now = fg_target_now(process->target);
        if (now - process->read_time > SHORT_GAP) {
            owner = process;
            code = find_code(&owner, address, time, now);
        }
    }
    if (may_wait && should_wait(process, time, code))
        return NULL;
    process->frames++;
    if (!code.name) {
        process->unnamed_frames += !code.is_ambiguous;
        process->ambiguous_frames += code.is_ambiguous;
        return fg_jit_unnamed(address);
    }
    FG_AUTO_BUFFER struct fg_buffer untiered = {0};
    fg_add_untiered_name(&untiered, fg_span_of(code.name));
    struct fg_function function = {.name = fg_buffer_text(&untiered)};
    if (code.source && !fg_has_bytecode_lines(fg_span_of(code.name))) {
        function.file = code.source;
        function.line = code.line;
    }
    const struct fg_jit_map_state *state = owner->state;
    struct fg_location *location = fg_location_create(
        address, code.is_from_dump ? state->dump_path : state->path, &function, 1);
    location->offset = address - code.start;
    return location;
}

static void add_advice(struct fg_jit *jit, pid_t pid, const char *opening, const char *cause)
{
    if (fg_strings_intern(&jit->causes, fg_span_of(cause)) == jit->advice.count)
        FG_ARRAY_PUSH(&jit->advice, fg_format("process %d: %s%s", pid, opening, cause));
}

static bool has_map(struct fg_jit_process *process)
{
    for (; process; process = process->parent) {
        if (process->read_time == 0)
            fg_jit_map_update(process->map);
        if (process->state->has_entries)
            return true;
    }
    return false;
}

/* Notes what would have given more names to a process whose samples have all been named. */
static void collect_advice(struct fg_jit *jit, struct fg_jit_process *process)
{
    if (process->samples < NOTABLE_SAMPLES || process->is_read)
        return;
    const struct fg_jit_map_state *state = process->state;
    const struct fg_runtime *runtime = process->runtime;
    bool is_mapped = has_map(process);
    const char *hint = runtime && runtime->hint
                           ? runtime->hint(fg_buffer_span(&process->options), is_mapped)
                           : NULL;
    if (hint)
        add_advice(jit, process->pid, "", hint);
    if (100 * process->ambiguous_frames > NOTABLE_UNNAMED_PERCENT * process->frames)
        add_advice(jit, process->pid, "",
                   "some frames have no name because their addresses were being reused, and either "
                   "of two functions may have been there");
    if (100 * process->unnamed_frames <= NOTABLE_UNNAMED_PERCENT * process->frames)
        return;
    if (state->problem) {
        FG_AUTO_FREE char *opening = fg_format("%s ", state->path);
        add_advice(jit, process->pid, opening, state->problem);
    }
    if (state->dump_problem) {
        FG_AUTO_FREE char *opening = fg_format("%s ", state->dump_path);
        add_advice(jit, process->pid, opening, state->dump_problem);
    }
    if (state->refusal)
        add_advice(jit, process->pid, "the JVM cannot be asked for its names: ", state->refusal);
    else if (is_jvm(process) && fg_target_recording(process->target))
        add_advice(jit, process->pid, "",
                   "a JVM writes its names with jcmd PID Compiler.perfmap, or as it exits with "
                   "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
    else if (is_jvm(process) && !hint)
        add_advice(jit, process->pid, "",
                   "the JVM did not give its last names in time; it writes them as it exits with "
                   "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
}

/* The process is opened at the first sign, while it and its container are most likely there. */
static void apply_map(struct fg_jit *jit, const struct fg_event *event)
{
    const struct fg_runtime *runtime = fg_runtime_of(event->map.path);
    bool is_dump = fg_is_jitdump(&event->map);
    if (!runtime && !is_dump && !fg_is_anonymous_memory(fg_span_of(event->map.path)))
        return;
    struct fg_jit_process *process = fg_jit_find(jit, event->pid);
    if (!process)
        process = add_process(jit, event, jit->start);
    if (is_dump)
        fg_jit_map_add_dump(process->map, event);
    /* A JVM inside Python must still be asked. */
    if (runtime && runtime != process->runtime && !is_jvm(process)) {
        process->runtime = runtime;
        if (is_jvm(process))
            fg_jit_map_expect_snapshots(process->map);
        fg_jit_map_read_options(process->map, runtime->option_variables, &process->options);
    }
}

static void apply_fork(struct fg_jit *jit, const struct fg_event *event)
{
    if (event->pid == event->parent.pid)
        return;
    remove_process(jit, event->pid);
    struct fg_jit_process *parent = fg_jit_find(jit, event->parent.pid);
    if (!parent)
        return;
    struct fg_jit_process *child = add_process(jit, event, event->time);
    /* The child of a JVM has none of its threads. */
    child->runtime = is_jvm(parent) ? NULL : parent->runtime;
    bool skips_parent = parent->ancestor_count == ANCESTOR_LIMIT;
    child->parent = fg_jit_retain(skips_parent ? parent->parent : parent);
    child->fork_time = skips_parent ? parent->fork_time : event->time;
    child->ancestor_count = child->parent->ancestor_count + 1;
}

static void apply_sample(struct fg_jit *jit, const struct fg_event *event)
{
    struct fg_jit_process *process = fg_jit_find(jit, event->pid);
    if (process)
        process->samples++;
}

static void apply_progress(struct fg_jit *jit, const struct fg_event *event)
{
    if (jit->processes.entries.count + jit->ended.count == 0 ||
        fg_target_now(jit->target) < jit->next_poll)
        return;
    for (size_t index = jit->processes.entries.count; index-- > 0;) {
        struct fg_jit_process *process = jit->processes.entries.items[index].pointer;
        poll_process(process, false);
        if (process->end_time && process->end_time < event->time)
            remove_process(jit, process->pid);
    }
    for (size_t index = jit->ended.count; index-- > 0;) {
        struct fg_jit_process *process = jit->ended.items[index];
        if (process->references > 1)
            continue;
        collect_advice(jit, process);
        fg_jit_release(process);
        jit->ended.items[index] = jit->ended.items[--jit->ended.count];
    }
    jit->next_poll = fg_target_now(jit->target) + POLL_INTERVAL;
}

void fg_jit_apply(struct fg_jit *jit, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_SAMPLE)
        apply_sample(jit, event);
    else if (event->kind == FG_EVENT_MAP)
        apply_map(jit, event);
    else if (event->kind == FG_EVENT_FORK)
        apply_fork(jit, event);
    else if (event->kind == FG_EVENT_EXEC)
        remove_process(jit, event->pid);
    else if (event->kind == FG_EVENT_PROGRESS)
        apply_progress(jit, event);
}

void fg_jit_finish(struct fg_jit *jit)
{
    if (jit->processes.entries.count == 0)
        return;
    uint64_t deadline = fg_target_now(jit->target) + FINAL_TIMEOUT;
    while (fg_target_now(jit->target) < deadline) {
        bool is_waiting = false;
        for (size_t index = 0; index < jit->processes.entries.count; index++)
            is_waiting |= poll_process(jit->processes.entries.items[index].pointer, true);
        if (!is_waiting)
            break;
        fg_target_wait(jit->target, FINAL_POLL_INTERVAL);
    }
    while (jit->processes.entries.count > 0)
        remove_process(jit, (pid_t)FG_ARRAY_LAST(&jit->processes.entries).key);
}

void fg_jit_advise(struct fg_jit *jit, const struct fg_log *log)
{
    for (size_t index = 0; index < jit->ended.count; index++)
        collect_advice(jit, jit->ended.items[index]);
    for (size_t index = 0; index < jit->advice.count; index++)
        fg_log(log, "%s", jit->advice.items[index]);
}

struct fg_jit *fg_jit_create(struct fg_target *target, bool wants_lines)
{
    struct fg_jit *jit = FG_NEW(struct fg_jit);
    jit->target = target;
    jit->wants_lines = wants_lines;
    jit->start = fg_target_now(target);
    return jit;
}

void fg_jit_destroy(struct fg_jit *jit)
{
    if (!jit)
        return;
    /* A request that was dropped half way would leave files behind. */
    fg_jit_finish(jit);
    for (size_t index = 0; index < jit->ended.count; index++)
        fg_jit_release(jit->ended.items[index]);
    for (size_t index = 0; index < jit->advice.count; index++)
        free(jit->advice.items[index]);
    FG_ARRAY_FREE(&jit->ended);
    FG_ARRAY_FREE(&jit->advice);
    fg_map_deinit(&jit->processes);
    fg_strings_deinit(&jit->causes);
    free(jit);
}
