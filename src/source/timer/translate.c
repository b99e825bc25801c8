/* Translates the agents' records into events.
 *
 * An agent reports its process's maps at exec, and each library that is loaded or unloaded. Other
 * code, such as a JIT's, is found in /proc/PID/maps, which is read when a sample's pc is in no
 * known mapping, and otherwise once a second while the process is being sampled. If an exec or fork
 * record is lost, the process is synthesized from /proc at its next record. No agent reports the
 * exit of its process: senders.c notices that. */
#include "translate.h"

#include <limits.h>

#include "fg/base/clock.h"
#include "fg/tasks/late_maps.h"
#include "fg/tasks/synthesize.h"

/* How often the maps file of a busy process is read, with no sign that it has changed. */
#define MAPS_INTERVAL FG_SECOND

/* A process that has used less may simply not have reached the agent yet. */
#define STARTUP_CPU_TIME (50 * FG_MILLISECOND)

#define MOST_WARNINGS 8

/* The kernel keeps this much of a program's name, which may be all that is known of it. */
#define NAME_LENGTH 15

_Static_assert((int)FG_REGISTER_COUNT <= (int)FG_AGENT_REGISTER_COUNT, "a record holds them all");

struct agent_process {
    struct fg_process task;
    uint64_t serial; /* of its sender */
    uint64_t image;
    struct fg_late_maps late_maps;
    uint64_t maps_time;
    struct fg_maps_snapshot anonymous_maps; /* as last read for JIT code */
    uint64_t start_time;
    uint64_t anonymous_time;
    pid_t sampled_thread; /* since `maps_time`, or 0 */
    bool has_exited;
    bool had_exited; /* at the last sweep; until the next, a child may still inherit its mappings */
};

static void deinit_process(struct fg_process *process)
{
    fg_maps_snapshot_deinit(&((struct agent_process *)process)->anonymous_maps);
    fg_late_maps_deinit(&((struct agent_process *)process)->late_maps);
}

static struct agent_process *find_process(const struct fg_translator *translator, pid_t pid)
{
    return (struct agent_process *)fg_tasks_find(&translator->tasks, pid);
}

void fg_translator_init(struct fg_translator *translator)
{
    *translator = (struct fg_translator){
        .tasks = {.process_size = sizeof(struct agent_process), .deinit_process = deinit_process}};
}

void fg_translator_deinit(struct fg_translator *translator)
{
    fg_tasks_deinit(&translator->tasks);
    fg_buffer_deinit(&translator->text);
    fg_map_deinit(&translator->unsampled);
    fg_verifier_deinit(&translator->verifier);
}

void fg_translator_begin_round(struct fg_translator *translator, uint64_t now)
{
    translator->now = now;
    fg_verifier_begin_round(&translator->verifier);
}

static bool is_sender_alive(struct fg_translator *translator)
{
    return fg_verify_thread(&translator->verifier, translator->sender, translator->sender->pid) ==
           FG_ANCESTRY_DESCENDANT;
}

static void push(const struct fg_translator *translator, const struct fg_event *event)
{
    if (translator->offcpu)
        fg_offcpu_poller_relay(translator->offcpu, event);
    else
        fg_queue_push(translator->queue, event);
}

static struct fg_event event_of(struct fg_translator *translator, enum fg_event_kind kind,
                                const struct fg_agent_record *record)
{
    struct fg_event event = {kind, FG_MIN(record->time, translator->now), translator->sender->pid,
                             record->tid};
    /* Only a sample causes its thread to be read. Other events concern the process, which may
     * outlive the thread. */
    event.is_unverified =
        kind == FG_EVENT_SAMPLE ? translator->has_thread_exited : !is_sender_alive(translator);
    return event;
}

static const char *copy_text(struct fg_translator *translator, struct fg_span body, size_t limit)
{
    translator->text.count = 0;
    fg_buffer_add(&translator->text, fg_span_take(body, FG_MIN(body.length, limit)));
    return fg_buffer_text(&translator->text);
}

/* Applies and pushes a fork or exec event. */
static struct agent_process *start_process(struct fg_translator *translator,
                                           const struct fg_agent_record *record,
                                           const struct fg_event *event)
{
    fg_tasks_apply(&translator->tasks, event);
    push(translator, event);
    struct agent_process *process = find_process(translator, event->pid);
    process->serial = translator->sender->serial;
    process->image = record->image;
    process->start_time = process->maps_time = translator->now;
    /* Its first sample sends the name again, in case a full queue has dropped this event. */
    fg_thread_set_name(fg_process_thread(&process->task, event->pid), NULL);
    return process;
}

/* `sample` is one in unknown code, or NULL. If a library has been closed since, the file may show
 * another in its place, and the sample is better left without a name. */
static void refresh_maps(struct fg_translator *translator, struct agent_process *process, pid_t tid,
                         uint64_t time, const struct fg_agent_record *sample)
{
    pid_t pid = process->task.pid;
    uint64_t pc = sample ? sample->sample.registers[FG_PC] : 0;
    if ((translator->sender ? is_sender_alive(translator)
                            : fg_verify_descendant(&translator->verifier, pid)) &&
        (fg_read_maps(pid, tid, &translator->text) || fg_read_maps(pid, pid, &translator->text)) &&
        (!sample || sample->sample.closings == translator->sender->channel->closings)) {
        struct fg_maps_reading reading = {fg_buffer_span(&translator->text), translator->now, time,
                                          pc};
        fg_late_maps_take(&process->late_maps, &process->task, &reading, translator->queue);
    }
    process->maps_time = translator->now;
    process->sampled_thread = 0;
}

static void push_if_anonymous(void *queue, struct fg_event *event)
{
    if (fg_is_anonymous_memory(fg_span_of(event->map.path)))
        fg_queue_push(queue, event);
}

/* JIT code may appear only as a caller and never as a sample's pc, as Python's trampolines do, so
 * it is looked for often while a process is young. File mappings are skipped: they may have changed
 * since the sample was taken. */
static void find_jit_code(struct fg_translator *translator, struct agent_process *process,
                          const struct fg_event *sample)
{
    uint64_t interval = FG_MIN((translator->now - process->start_time) / 4, MAPS_INTERVAL);
    if (translator->now - process->anonymous_time <= interval)
        return;
    process->anonymous_time = translator->now;
    if (sample->is_unverified || !fg_read_maps(sample->pid, sample->tid, &translator->text))
        return;
    struct fg_event model = {FG_EVENT_MAP, sample->time, sample->pid, sample->pid};
    fg_synthesize_maps_from(&process->anonymous_maps, fg_buffer_span(&translator->text), &model,
                            push_if_anonymous, translator->queue);
}

static void push_claimed_mapping(void *context, struct fg_event *event)
{
    struct fg_translator *translator = context;
    fg_verify_file(&translator->verifier, translator->sender, event);
    fg_queue_push(translator->queue, event);
}

static struct agent_process *begin_program(struct fg_translator *translator,
                                           const struct fg_agent_record *record,
                                           struct fg_span maps)
{
    struct fg_event event = event_of(translator, FG_EVENT_EXEC, record);
    event.tid = translator->sender->pid;
    event.name = record->name;
    struct agent_process *process = start_process(translator, record, &event);
    copy_text(translator, maps, maps.length);
    if (maps.length > 0)
        fg_synthesize_maps_from(&process->task.maps, fg_buffer_span(&translator->text), &event,
                                push_claimed_mapping, translator);
    else
        refresh_maps(translator, process, record->tid, event.time, NULL);
    return process;
}

static struct agent_process *find_sender_process(const struct fg_translator *translator)
{
    struct agent_process *process = find_process(translator, translator->sender->pid);
    return process && process->serial == translator->sender->serial ? process : NULL;
}

/* Synthesizes the process if its exec or fork record was lost. */
static struct agent_process *sender_process(struct fg_translator *translator,
                                            const struct fg_agent_record *record)
{
    struct agent_process *process = find_sender_process(translator);
    return process ? process : begin_program(translator, record, fg_span_of(""));
}

static void handle_exec(struct fg_translator *translator, const struct fg_agent_record *record,
                        struct fg_span body)
{
    begin_program(translator, record, body);
}

static void handle_fork(struct fg_translator *translator, const struct fg_agent_record *record,
                        struct fg_span body)
{
    (void)body;
    const struct agent_process *parent = find_process(translator, record->parent);
    /* The parent may have called exec before the child first ran. */
    if (!parent || parent->image != record->image) {
        begin_program(translator, record, fg_span_of(""));
        return;
    }
    struct fg_event event = event_of(translator, FG_EVENT_FORK, record);
    event.tid = translator->sender->pid;
    event.parent.pid = parent->task.pid;
    event.parent.tid = parent->task.pid;
    start_process(translator, record, &event);
}

static void handle_library(struct fg_translator *translator, const struct fg_agent_record *record,
                           struct fg_span body)
{
    struct agent_process *process = sender_process(translator, record);
    struct fg_event event = event_of(translator, FG_EVENT_MAP, record);
    event.map = (struct fg_map_event){
        .start = record->library.start,
        .length = record->library.length,
        .file_offset = record->library.file_offset,
        .device = record->library.device,
        .inode = record->library.inode,
        .path = copy_text(translator, body, PATH_MAX),
    };
    fg_verify_file(&translator->verifier, translator->sender, &event);
    push(translator, &event);
    fg_late_maps_note(&process->late_maps, &process->task, event.map.start,
                      event.map.start + event.map.length);
}

static void handle_unload(struct fg_translator *translator, const struct fg_agent_record *record,
                          struct fg_span body)
{
    (void)body;
    struct agent_process *process = sender_process(translator, record);
    struct fg_event event = event_of(translator, FG_EVENT_MAP, record);
    /* Neither a file nor anonymous memory, which might be taken for a copy of the old code. */
    event.map =
        (struct fg_map_event){record->library.start, record->library.length, .path = "[unloaded]"};
    push(translator, &event);
    fg_late_maps_note_unload(&process->late_maps, &process->task, event.map.start,
                             event.map.start + event.map.length);
}

static void name_thread(struct fg_translator *translator, struct agent_process *process,
                        const struct fg_agent_record *record)
{
    struct fg_thread *thread = fg_tasks_add_thread(&translator->tasks, &process->task, record->tid);
    /* A seccomp filter may keep the agent from asking for the name. */
    if (record->name[0] == '\0' || !fg_thread_set_name(thread, record->name))
        return;
    struct fg_event event = event_of(translator, FG_EVENT_NAME, record);
    event.name = record->name;
    push(translator, &event);
}

static void handle_sample(struct fg_translator *translator, const struct fg_agent_record *record,
                          struct fg_span body)
{
    struct agent_process *process = sender_process(translator, record);
    name_thread(translator, process, record);
    struct fg_event event = event_of(translator, FG_EVENT_SAMPLE, record);
    size_t native_size = body.length - record->sample.language_size;
    size_t stack_size = native_size - record->sample.chain_count * sizeof(uint64_t);
    event.sample = (struct fg_sample){
        .weight = record->sample.weight,
        .state = FG_RUNNING,
        .stack = (const unsigned char *)body.bytes,
        .stack_size = stack_size,
        .chain = {record->sample.chain_start, (const void *)(body.bytes + stack_size),
                  record->sample.chain_count, record->sample.saved_pc, record->sample.saved_word},
        .language = body.bytes + native_size,
        .language_size = record->sample.language_size,
    };
    for (enum fg_register name = 0; name < FG_REGISTER_COUNT; name++)
        fg_register_set(&event.sample.registers, name, record->sample.registers[name]);
    uint64_t pc = record->sample.registers[FG_PC];
    if (process->maps_time != translator->now && !fg_late_maps_knows(&process->task, pc))
        refresh_maps(translator, process, record->tid, event.time, record);
    find_jit_code(translator, process, &event);
    process->sampled_thread = record->tid;
    push(translator, &event);
}

/* The leader's exit waits for the end of the process, whose other threads may not be known yet. */
static void handle_exit(struct fg_translator *translator, const struct fg_agent_record *record,
                        struct fg_span body)
{
    (void)body;
    struct agent_process *process = find_sender_process(translator);
    if (!process || record->tid == translator->sender->pid ||
        !fg_process_thread(&process->task, record->tid))
        return;
    struct fg_event event = event_of(translator, FG_EVENT_EXIT, record);
    fg_tasks_apply(&translator->tasks, &event);
    push(translator, &event);
}

static const char *const skip_reason_texts[FG_SKIP_COUNT] = {
    [FG_SKIP_STATIC] = "is statically linked",
    [FG_SKIP_PRIVILEGED] = "is setuid, setgid or has file capabilities",
    [FG_SKIP_OTHER_LIBC] = "uses another C library than glibc, or none",
    [FG_SKIP_OTHER_MACHINE] = "is a 32-bit program or one for another processor",
    [FG_SKIP_SANITIZER] = "is built with a sanitizer",
    [FG_SKIP_ADDRESS_LIMIT] = "has less than 1 GiB of address space (ulimit -v)",
    [FG_SKIP_ENVIRONMENT] = "was started without LD_PRELOAD or FG_AGENT",
    [FG_SKIP_OUT_OF_REACH] = "was started where the agent's file cannot be opened",
    [FG_SKIP_NAMESPACE] = "runs in another pid namespace",
    [FG_SKIP_FILE_LIMIT] = "cannot create a file of 73 MiB (ulimit -f)",
    [FG_SKIP_SECCOMP] = "was started under a seccomp filter that may forbid the agent's calls",
    [FG_SKIP_CHILD_SECCOMP] = "inherits a seccomp filter that may forbid the agent's calls",
    [FG_SKIP_NO_TIMER] = "has a thread that was refused a timer (see ulimit -i and -v)",
    [FG_SKIP_UNKNOWN] = "did not start the agent",
};

const char *fg_skip_reason_text(enum fg_skip_reason skip_reason)
{
    return skip_reason_texts[skip_reason];
}

/* Warns once for each program, and for the first few only. */
static void warn_unsampled(struct fg_translator *translator, enum fg_skip_reason skip_reason,
                           const char *program)
{
    struct fg_span name = fg_span_base_name(fg_span_of(program));
    uint64_t key = fg_hash_span(fg_span_take(name, FG_MIN(name.length, NAME_LENGTH)));
    if (translator->unsampled.entries.count > MOST_WARNINGS ||
        fg_map_find(&translator->unsampled, key))
        return;
    fg_map_put(&translator->unsampled, key);
    if (translator->unsampled.entries.count > MOST_WARNINGS)
        fg_log(translator->log, "more programs are not sampled");
    else
        fg_log(translator->log, "%s%s is not sampled, because it %s; try --backend=ptrace",
               skip_reason == FG_SKIP_CHILD_SECCOMP ? "a child of " : "", program,
               skip_reason_texts[skip_reason]);
}

static void handle_unsampled(struct fg_translator *translator, const struct fg_agent_record *record,
                             struct fg_span body)
{
    warn_unsampled(translator, record->skip_reason, copy_text(translator, body, PATH_MAX));
}

void fg_translate(void *context, struct fg_sender *sender, const struct fg_agent_record *record,
                  struct fg_span body)
{
    static void (*const handlers[FG_AGENT_KIND_COUNT])(
        struct fg_translator *, const struct fg_agent_record *, struct fg_span) = {
        [FG_AGENT_SAMPLE] = handle_sample, [FG_AGENT_EXEC] = handle_exec,
        [FG_AGENT_FORK] = handle_fork,     [FG_AGENT_LIBRARY] = handle_library,
        [FG_AGENT_EXIT] = handle_exit,     [FG_AGENT_SKIPPED] = handle_unsampled,
        [FG_AGENT_UNLOAD] = handle_unload,
    };
    struct fg_translator *translator = context;
    /* A channel from before an exec, or from an earlier process with this pid, may still be
     * mapped by someone. Its records must not affect the current program. */
    const struct agent_process *present = find_process(translator, sender->pid);
    if (present && present->serial > sender->serial)
        return;
    /* A record about an unsampled program may come from another pid namespace. Its tid is unused.
     */
    enum fg_ancestry ancestry = record->kind == FG_AGENT_SKIPPED
                                    ? FG_ANCESTRY_EXITED
                                    : fg_verify_thread(&translator->verifier, sender, record->tid);
    if (ancestry == FG_ANCESTRY_UNRELATED) {
        translator->verifier.refused_records++;
        return;
    }
    translator->has_thread_exited = ancestry == FG_ANCESTRY_EXITED;
    translator->cpu_time += record->cpu_time;
    translator->sender = sender;
    handlers[record->kind](translator, record, body);
    translator->sender = NULL;
}

static void end_process(struct fg_translator *translator, struct agent_process *process)
{
    for (size_t index = 0; index < process->task.threads.entries.count; index++) {
        pid_t tid = (pid_t)process->task.threads.entries.items[index].key;
        push(translator,
             &(struct fg_event){FG_EVENT_EXIT, translator->now, process->task.pid, tid});
    }
    fg_verifier_forget(&translator->verifier, process->task.pid);
    fg_tasks_remove(&translator->tasks, &process->task);
}

void fg_translator_mark_exited(struct fg_translator *translator, pid_t pid)
{
    struct agent_process *process = find_process(translator, pid);
    if (process)
        process->has_exited = true;
    else
        fg_verifier_forget(&translator->verifier, pid);
}

static void sweep_maps(struct fg_translator *translator, struct agent_process *process)
{
    if (fg_late_maps_is_due(&process->late_maps, translator->now) &&
        fg_verify_descendant(&translator->verifier, process->task.pid))
        fg_late_maps_apply(&process->late_maps, &process->task, translator->now, translator->queue);
    if (process->sampled_thread && translator->now - process->maps_time >= MAPS_INTERVAL)
        refresh_maps(translator, process, process->sampled_thread, translator->now, NULL);
}

void fg_translator_sweep(struct fg_translator *translator)
{
    for (size_t index = translator->tasks.processes.entries.count; index-- > 0;) {
        struct agent_process *process = translator->tasks.processes.entries.items[index].pointer;
        if (process->had_exited)
            end_process(translator, process);
        else if (process->has_exited)
            process->had_exited = true;
        else
            sweep_maps(translator, process);
    }
}

static uint64_t own_cpu_time(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? fg_clock_read(clock) : 0;
}

uint64_t fg_translator_cpu_time(struct fg_translator *translator, pid_t command)
{
    struct fg_ids pids = {0};
    for (size_t index = 0; index < translator->tasks.processes.entries.count; index++) {
        pid_t pid = (pid_t)translator->tasks.processes.entries.items[index].key;
        if (fg_verify_descendant(&translator->verifier, pid))
            FG_ARRAY_PUSH(&pids, pid);
    }
    if (!find_process(translator, command))
        FG_ARRAY_PUSH(&pids, command);
    fg_add_descendants(&pids);

    uint64_t total = 0;
    for (size_t index = 0; index < pids.count; index++) {
        pid_t pid = pids.items[index];
        struct fg_task_stat stat;
        if (!fg_task_stat_read(pid, pid, &stat))
            continue;
        uint64_t own = own_cpu_time(pid);
        total += own + stat.children_time;
        if (own >= STARTUP_CPU_TIME && !find_process(translator, pid))
            warn_unsampled(translator, FG_SKIP_UNKNOWN, stat.name);
    }
    FG_ARRAY_FREE(&pids);
    /* /proc does not count exited processes that none of these waited for. */
    return FG_MAX(total, translator->cpu_time);
}
