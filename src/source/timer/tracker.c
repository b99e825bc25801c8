#include "tracker.h"

#include <limits.h>

#include "fg/base/number.h"
#include "fg/tasks/synthesize.h"

/* How often the maps file of a busy process is read, with no sign that it has changed. */
#define SURVEY_INTERVAL FG_SECOND

/* Beyond this many, a library is known through the survey alone. */
#define MOST_LIBRARIES 1024

_Static_assert((int)FG_REGISTER_COUNT <= (int)FG_AGENT_REGISTER_COUNT, "a note holds them all");

struct process {
    pid_t pid;
    uint64_t serial; /* of its sender */
    uint64_t image;
    struct fg_map threads; /* a hash of each one's name, by tid */
    struct fg_maps_snapshot maps;
    FG_ARRAY(struct fg_region) libraries; /* loaded since the survey */
    uint64_t survey_time;
    struct fg_maps_snapshot generated; /* the mappings that have no file */
    uint64_t start_time;
    uint64_t generated_time;
    pid_t sampled_thread; /* since the survey, or 0 */
    bool is_gone;
    bool was_gone; /* at the last sweep; until the next, a child may still take its mappings */
};

static void destroy_process(struct process *process)
{
    fg_map_deinit(&process->threads);
    fg_maps_snapshot_deinit(&process->maps);
    fg_maps_snapshot_deinit(&process->generated);
    FG_ARRAY_FREE(&process->libraries);
    free(process);
}

void fg_tracker_deinit(struct fg_tracker *tracker)
{
    for (size_t index = 0; index < tracker->processes.entries.count; index++)
        destroy_process(tracker->processes.entries.items[index].pointer);
    fg_map_deinit(&tracker->processes);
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

static struct process *replace_process(struct fg_tracker *tracker, const struct fg_note *note)
{
    struct fg_map_entry *entry = fg_map_put(&tracker->processes, (uint64_t)tracker->sender->pid);
    if (entry->pointer)
        destroy_process(entry->pointer);
    struct process *process = FG_NEW(struct process);
    *process = (struct process){tracker->sender->pid, tracker->sender->serial, note->image,
                                .survey_time = tracker->now};
    process->start_time = tracker->now;
    fg_map_put(&process->threads, (uint64_t)tracker->sender->pid);
    entry->pointer = process;
    return process;
}

static void survey(struct fg_tracker *tracker, struct process *process, pid_t tid, uint64_t time)
{
    if ((tracker->sender ? is_sender_alive(tracker)
                         : fg_trust_is_member(&tracker->trust, process->pid)) &&
        (fg_maps_snapshot_refresh(&process->maps, process->pid, tid, time, tracker->queue) ||
         fg_maps_snapshot_refresh(&process->maps, process->pid, process->pid, time,
                                  tracker->queue)))
        process->libraries.count = 0;
    process->survey_time = tracker->now;
    process->sampled_thread = 0;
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
    FG_AUTO_BUFFER struct fg_buffer rows = {0};
    for (struct fg_span rest = fg_buffer_span(&tracker->text); rest.length > 0;) {
        struct fg_span row = fg_span_split(&rest, '\n');
        if (fg_span_ends_with(fg_span_trim(row), " 00:00 0"))
            fg_buffer_printf(&rows, "%.*s\n", FG_SPAN_ARGUMENTS(row));
    }
    fg_synthesize_maps(&process->generated, fg_buffer_span(&rows), sample->pid, sample->time,
                       tracker->queue);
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
    struct process *process = replace_process(tracker, note);
    struct fg_event event = event_of(tracker, FG_EVENT_EXEC, note);
    event.tid = tracker->sender->pid;
    event.name = note->name;
    push(tracker, &event);
    copy_text(tracker, maps, maps.length);
    if (maps.length > 0)
        fg_maps_snapshot_compare(&process->maps, fg_buffer_span(&tracker->text), &event,
                                 push_claimed_mapping, tracker);
    else
        survey(tracker, process, note->tid, event.time);
    return process;
}

static struct process *find_writer(const struct fg_tracker *tracker)
{
    struct process *process = fg_map_pointer(&tracker->processes, (uint64_t)tracker->sender->pid);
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
    const struct process *parent = fg_map_pointer(&tracker->processes, (uint64_t)note->parent);
    /* The parent may have gone on to another program before the child first ran. */
    if (!parent || parent->image != note->image) {
        begin_program(tracker, note, fg_span_of(""));
        return;
    }
    struct process *child = replace_process(tracker, note);
    for (size_t index = 0; index < parent->maps.regions.count; index++)
        if (parent->maps.regions.items[index].is_executable)
            FG_ARRAY_PUSH(&child->maps.regions, parent->maps.regions.items[index]);
    for (size_t index = 0; index < parent->libraries.count; index++)
        FG_ARRAY_PUSH(&child->libraries, parent->libraries.items[index]);
    struct fg_event event = event_of(tracker, FG_EVENT_FORK, note);
    event.tid = tracker->sender->pid;
    event.parent.pid = parent->pid;
    event.parent.tid = parent->pid;
    push(tracker, &event);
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
    forget_regions(&process->maps, region);
    if (process->libraries.count < MOST_LIBRARIES)
        FG_ARRAY_PUSH(&process->libraries, region);
}

static bool is_known_code(const struct process *process, uint64_t address)
{
    const struct fg_region *region = fg_maps_snapshot_find(&process->maps, address);
    bool is_known = region && region->is_executable;
    for (size_t index = 0; !is_known && index < process->libraries.count; index++) {
        region = &process->libraries.items[index];
        is_known = address >= region->start && address < region->end;
    }
    return is_known;
}

static void name_thread(struct fg_tracker *tracker, struct process *process,
                        const struct fg_note *note)
{
    struct fg_map_entry *thread = fg_map_put(&process->threads, (uint64_t)note->tid);
    uint64_t hash = fg_hash_span(fg_span_of(note->name));
    /* A seccomp filter may keep the agent from asking for the name. */
    if (thread->number == hash || note->name[0] == '\0')
        return;
    thread->number = hash;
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
        !fg_map_find(&process->threads, (uint64_t)note->tid))
        return;
    fg_map_remove(&process->threads, (uint64_t)note->tid);
    struct fg_event event = event_of(tracker, FG_EVENT_EXIT, note);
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
    const struct process *present = fg_map_pointer(&tracker->processes, (uint64_t)sender->pid);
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
    for (size_t index = 0; index < process->threads.entries.count; index++) {
        pid_t tid = (pid_t)process->threads.entries.items[index].key;
        push(tracker, &(struct fg_event){FG_EVENT_EXIT, tracker->now, process->pid, tid});
    }
    fg_map_remove(&tracker->processes, (uint64_t)process->pid);
    fg_trust_forget(&tracker->trust, process->pid);
    destroy_process(process);
}

void fg_tracker_mark_gone(struct fg_tracker *tracker, pid_t pid)
{
    struct process *process = fg_map_pointer(&tracker->processes, (uint64_t)pid);
    if (process)
        process->is_gone = true;
    else
        fg_trust_forget(&tracker->trust, pid);
}

void fg_tracker_sweep(struct fg_tracker *tracker)
{
    for (size_t index = tracker->processes.entries.count; index-- > 0;) {
        struct process *process = tracker->processes.entries.items[index].pointer;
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
    for (size_t index = 0; index < tracker->processes.entries.count; index++) {
        pid_t pid = (pid_t)tracker->processes.entries.items[index].key;
        if (fg_trust_is_member(&tracker->trust, pid))
            FG_ARRAY_PUSH(ids, pid);
    }
}
