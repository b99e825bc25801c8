#include "tracker.h"

#include <limits.h>

#include "fg/base/number.h"
#include "fg/tasks/synthesize.h"

/* How often the maps file of a busy process is read, with no sign that it has changed. */
#define SURVEY_INTERVAL FG_SECOND

/* Beyond this many, a library is known through the survey alone. */
#define MOST_LIBRARIES 1024

_Static_assert((int)FG_REGISTER_COUNT <= (int)FG_AGENT_REGISTER_COUNT, "a note holds them all");

/* `task.mappings` holds the libraries that the agent has reported since `task.maps` was read. */
struct process {
    struct fg_process task;
    uint64_t serial; /* of its sender */
    uint64_t image;
    size_t library_count;
    uint64_t survey_time;
    struct fg_maps_snapshot generated; /* the mappings that have no file */
    uint64_t start_time;
    uint64_t generated_time;
    pid_t sampled_thread; /* since the survey, or 0 */
    bool is_gone;
    bool was_gone; /* at the last sweep; until the next, a child may still take its mappings */
};

static void deinit_process(struct fg_process *process)
{
    fg_maps_snapshot_deinit(&((struct process *)process)->generated);
}

static struct process *find_process(const struct fg_tracker *tracker, pid_t pid)
{
    return (struct process *)fg_tasks_find(&tracker->tasks, pid);
}

void fg_tracker_init(struct fg_tracker *tracker)
{
    *tracker = (struct fg_tracker){
        .tasks = {.process_size = sizeof(struct process), .deinit_process = deinit_process}};
}

void fg_tracker_deinit(struct fg_tracker *tracker)
{
    fg_tasks_deinit(&tracker->tasks);
    fg_buffer_deinit(&tracker->text);
    fg_escapes_deinit(&tracker->escapes);
    fg_trust_deinit(&tracker->trust);
}

void fg_tracker_begin_round(struct fg_tracker *tracker, uint64_t now)
{
    tracker->now = now;
    fg_trust_begin_round(&tracker->trust);
}

static bool is_sender_alive(struct fg_tracker *tracker)
{
    return fg_trust_judge(&tracker->trust, tracker->sender, tracker->sender->pid) == FG_KIN_MEMBER;
}

static void push(const struct fg_tracker *tracker, const struct fg_event *event)
{
    if (tracker->vigil)
        fg_offcpu_poller_relay(tracker->vigil, event);
    else
        fg_queue_push(tracker->queue, event);
}

static struct fg_event event_of(struct fg_tracker *tracker, enum fg_event_kind kind,
                                const struct fg_note *note)
{
    struct fg_event event = {kind, FG_MIN(note->time, tracker->now), tracker->sender->pid,
                             note->tid};
    /* Only a sample leads anyone to a thread. The rest concern its process, which may live on. */
    event.is_unverified =
        kind == FG_EVENT_SAMPLE ? tracker->is_thread_gone : !is_sender_alive(tracker);
    return event;
}

static const char *copy_text(struct fg_tracker *tracker, struct fg_span body, size_t limit)
{
    tracker->text.count = 0;
    fg_buffer_add(&tracker->text, fg_span_take(body, FG_MIN(body.length, limit)));
    return fg_buffer_text(&tracker->text);
}

/* Applies and pushes a fork or exec event. */
static struct process *start_process(struct fg_tracker *tracker, const struct fg_note *note,
                                     const struct fg_event *event)
{
    fg_tasks_apply(&tracker->tasks, event);
    push(tracker, event);
    struct process *process = find_process(tracker, event->pid);
    process->serial = tracker->sender->serial;
    process->image = note->image;
    process->start_time = process->survey_time = tracker->now;
    /* Its first sample sends the name again, in case a full queue has dropped this event. */
    fg_thread_set_name(fg_process_thread(&process->task, event->pid), NULL);
    return process;
}

static void survey(struct fg_tracker *tracker, struct process *process, pid_t tid, uint64_t time)
{
    if ((tracker->sender ? is_sender_alive(tracker)
                         : fg_trust_is_member(&tracker->trust, process->task.pid)) &&
        (fg_synthesize_maps(&process->task, tid, time, tracker->queue) ||
         fg_synthesize_maps(&process->task, process->task.pid, time, tracker->queue))) {
        fg_mappings_release(process->task.mappings);
        process->task.mappings = NULL;
        process->library_count = 0;
    }
    process->survey_time = tracker->now;
    process->sampled_thread = 0;
}

static void push_if_anonymous(void *queue, struct fg_event *event)
{
    if (event->map.device == 0 && event->map.inode == 0 && event->map.path[0] == '\0')
        fg_queue_push(queue, event);
}

/* Generated code may appear only as a caller, as Python's trampolines do, so it is looked for
 * often while a process is young. Files are left out: by now, others may lie where they lay when
 * the sample was taken. */
static void find_generated_code(struct fg_tracker *tracker, struct process *process,
                                const struct fg_event *sample)
{
    uint64_t interval = FG_MIN((tracker->now - process->start_time) / 4, SURVEY_INTERVAL);
    if (tracker->now - process->generated_time <= interval)
        return;
    process->generated_time = tracker->now;
    if (sample->is_unverified || !fg_proc_read(sample->pid, sample->tid, "maps", &tracker->text))
        return;
    struct fg_event model = {FG_EVENT_MAP, sample->time, sample->pid, sample->pid};
    fg_synthesize_maps_from(&process->generated, fg_buffer_span(&tracker->text), &model,
                            push_if_anonymous, tracker->queue);
}

static void push_claimed_mapping(void *context, struct fg_event *event)
{
    struct fg_tracker *tracker = context;
    fg_trust_vet_file(&tracker->trust, tracker->sender, event);
    fg_queue_push(tracker->queue, event);
}

static struct process *begin_program(struct fg_tracker *tracker, const struct fg_note *note,
                                     struct fg_span maps)
{
    struct fg_event event = event_of(tracker, FG_EVENT_EXEC, note);
    event.tid = tracker->sender->pid;
    event.name = note->name;
    struct process *process = start_process(tracker, note, &event);
    copy_text(tracker, maps, maps.length);
    if (maps.length > 0)
        fg_synthesize_maps_from(&process->task.maps, fg_buffer_span(&tracker->text), &event,
                                push_claimed_mapping, tracker);
    else
        survey(tracker, process, note->tid, event.time);
    return process;
}

static struct process *find_writer(const struct fg_tracker *tracker)
{
    struct process *process = find_process(tracker, tracker->sender->pid);
    return process && process->serial == tracker->sender->serial ? process : NULL;
}

/* The note that announced it may have been lost. */
static struct process *writer_of(struct fg_tracker *tracker, const struct fg_note *note)
{
    struct process *process = find_writer(tracker);
    return process ? process : begin_program(tracker, note, fg_span_of(""));
}

static void take_exec(struct fg_tracker *tracker, const struct fg_note *note, struct fg_span body)
{
    begin_program(tracker, note, body);
}

static void take_fork(struct fg_tracker *tracker, const struct fg_note *note, struct fg_span body)
{
    (void)body;
    const struct process *parent = find_process(tracker, note->parent);
    /* The parent may have gone on to another program before the child first ran. */
    if (!parent || parent->image != note->image) {
        begin_program(tracker, note, fg_span_of(""));
        return;
    }
    struct fg_event event = event_of(tracker, FG_EVENT_FORK, note);
    event.tid = tracker->sender->pid;
    event.parent.pid = parent->task.pid;
    event.parent.tid = parent->task.pid;
    start_process(tracker, note, &event)->library_count = parent->library_count;
}

/* What a library has replaced is announced again if the next survey still finds it there. */
static void forget_regions(struct fg_maps_snapshot *survey, struct fg_region library)
{
    size_t kept = 0;
    for (size_t index = 0; index < survey->regions.count; index++) {
        struct fg_region region = survey->regions.items[index];
        if (region.end <= library.start || region.start >= library.end)
            survey->regions.items[kept++] = region;
    }
    survey->regions.count = kept;
}

static void take_library(struct fg_tracker *tracker, const struct fg_note *note,
                         struct fg_span body)
{
    struct process *process = writer_of(tracker, note);
    struct fg_event event = event_of(tracker, FG_EVENT_MAP, note);
    event.map = (struct fg_map_event){
        .start = note->library.start,
        .length = note->library.length,
        .file_offset = note->library.file_offset,
        .device = note->library.device,
        .inode = note->library.inode,
        .path = copy_text(tracker, body, PATH_MAX),
    };
    fg_trust_vet_file(&tracker->trust, tracker->sender, &event);
    push(tracker, &event);
    struct fg_region region = {event.map.start, event.map.start + event.map.length};
    forget_regions(&process->task.maps, region);
    if (process->library_count++ < MOST_LIBRARIES)
        fg_mappings_add(&process->task.mappings, (struct fg_mapping){region.start, region.end});
}

static bool is_known_code(const struct process *process, uint64_t address)
{
    const struct fg_region *region = fg_maps_snapshot_find(&process->task.maps, address);
    return (region && region->is_executable) || fg_process_mapping(&process->task, address);
}

static void name_thread(struct fg_tracker *tracker, struct process *process,
                        const struct fg_note *note)
{
    struct fg_thread *thread = fg_tasks_add_thread(&tracker->tasks, &process->task, note->tid);
    /* A seccomp filter may keep the agent from asking for the name. */
    if (note->name[0] == '\0' || !fg_thread_set_name(thread, note->name))
        return;
    struct fg_event event = event_of(tracker, FG_EVENT_NAME, note);
    event.name = note->name;
    push(tracker, &event);
}

static void take_sample(struct fg_tracker *tracker, const struct fg_note *note, struct fg_span body)
{
    struct process *process = writer_of(tracker, note);
    name_thread(tracker, process, note);
    struct fg_event event = event_of(tracker, FG_EVENT_SAMPLE, note);
    size_t stack_size = body.length - note->sample.chain_count * sizeof(uint64_t);
    event.sample = (struct fg_sample){
        .weight = note->sample.weight,
        .state = FG_RUNNING,
        .stack = (const unsigned char *)body.bytes,
        .stack_size = stack_size,
        .chain = {note->sample.chain_start, (const void *)(body.bytes + stack_size),
                  note->sample.chain_count, note->sample.saved_pc, note->sample.saved_word},
    };
    for (enum fg_register name = 0; name < FG_REGISTER_COUNT; name++)
        fg_register_set(&event.sample.registers, name, note->sample.registers[name]);
    if (process->survey_time != tracker->now &&
        !is_known_code(process, note->sample.registers[FG_PC]))
        survey(tracker, process, note->tid, event.time);
    find_generated_code(tracker, process, &event);
    process->sampled_thread = note->tid;
    push(tracker, &event);
}

/* The main thread stands for the process, whose other threads may not have been heard from yet. */
static void take_exit(struct fg_tracker *tracker, const struct fg_note *note, struct fg_span body)
{
    (void)body;
    struct process *process = find_writer(tracker);
    if (!process || note->tid == tracker->sender->pid ||
        !fg_process_thread(&process->task, note->tid))
        return;
    struct fg_event event = event_of(tracker, FG_EVENT_EXIT, note);
    fg_tasks_apply(&tracker->tasks, &event);
    push(tracker, &event);
}

static void take_escape(struct fg_tracker *tracker, const struct fg_note *note, struct fg_span body)
{
    fg_escapes_tell(&tracker->escapes, note->obstacle, copy_text(tracker, body, PATH_MAX));
}

void fg_tracker_take(void *context, struct fg_sender *sender, const struct fg_note *note,
                     struct fg_span body)
{
    static void (*const takers[FG_NOTE_KIND_COUNT])(struct fg_tracker *, const struct fg_note *,
                                                    struct fg_span) = {
        [FG_NOTE_SAMPLE] = take_sample, [FG_NOTE_EXEC] = take_exec,
        [FG_NOTE_FORK] = take_fork,     [FG_NOTE_LIBRARY] = take_library,
        [FG_NOTE_EXIT] = take_exit,     [FG_NOTE_ESCAPE] = take_escape,
    };
    struct fg_tracker *tracker = context;
    /* Whoever kept the channel of an earlier program, or of an earlier process with this pid, must
     * not speak for the present one. */
    const struct process *present = find_process(tracker, sender->pid);
    if (present && present->serial > sender->serial)
        return;
    /* The thread id of an escape goes unused, and may be that of another namespace. */
    enum fg_kinship kinship = note->kind == FG_NOTE_ESCAPE
                                  ? FG_KIN_GONE
                                  : fg_trust_judge(&tracker->trust, sender, note->tid);
    if (kinship == FG_KIN_STRANGER) {
        tracker->trust.refused_notes++;
        return;
    }
    tracker->is_thread_gone = kinship == FG_KIN_GONE;
    tracker->cpu_time += note->cpu_time;
    tracker->sender = sender;
    takers[note->kind](tracker, note, body);
    tracker->sender = NULL;
}

static void end_process(struct fg_tracker *tracker, struct process *process)
{
    for (size_t index = 0; index < process->task.threads.entries.count; index++) {
        pid_t tid = (pid_t)process->task.threads.entries.items[index].key;
        push(tracker, &(struct fg_event){FG_EVENT_EXIT, tracker->now, process->task.pid, tid});
    }
    fg_trust_forget(&tracker->trust, process->task.pid);
    fg_tasks_remove(&tracker->tasks, &process->task);
}

void fg_tracker_mark_gone(struct fg_tracker *tracker, pid_t pid)
{
    struct process *process = find_process(tracker, pid);
    if (process)
        process->is_gone = true;
    else
        fg_trust_forget(&tracker->trust, pid);
}

void fg_tracker_sweep(struct fg_tracker *tracker)
{
    for (size_t index = tracker->tasks.processes.entries.count; index-- > 0;) {
        struct process *process = tracker->tasks.processes.entries.items[index].pointer;
        if (process->was_gone)
            end_process(tracker, process);
        else if (process->is_gone)
            process->was_gone = true;
        else if (process->sampled_thread && tracker->now - process->survey_time >= SURVEY_INTERVAL)
            survey(tracker, process, process->sampled_thread, tracker->now);
    }
}

void fg_tracker_list(struct fg_tracker *tracker, struct fg_ids *ids)
{
    for (size_t index = 0; index < tracker->tasks.processes.entries.count; index++) {
        pid_t pid = (pid_t)tracker->tasks.processes.entries.items[index].key;
        if (fg_trust_is_member(&tracker->trust, pid))
            FG_ARRAY_PUSH(ids, pid);
    }
}
