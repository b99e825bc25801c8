/* A program may set its title at any time, and PostgreSQL does so for each statement. So a title
 * that is read after a sample may not be the one that the process had then. In order of preference:
 *
 * - The sample's own copy of the stack has it. That is usual for a main thread.
 * - Readings from before and after the sample agree, and the title does not keep changing.
 *   Arguments that are still as exec left them count as a reading at the exec.
 * - The process has gone, or has executed another program, and never had any but those arguments.
 *
 * Otherwise it is not known. */
#include "titles.h"

#include "fg/base/number.h"

#define UNKNOWN "[args unknown]"

/* A title that has changed this often, with no longer a gap than this, may change and change back
 * between two readings. */
#define RESTLESS_CHANGES 4
#define RESTLESS_TIME (60 * FG_SECOND)

/* A program that cannot be read by then is not tried again until it has a sample. */
#define STARTUP_TIME FG_SECOND

/* A hash of the text, and its frame. Zeroed is none. */
struct title {
    uint64_t hash;
    struct fg_buffer frame;
};

struct process {
    struct fg_argument_area area;
    uint64_t start_time;
    struct title read; /* at every reading from `since` until `until` */
    uint64_t since;
    uint64_t until;
    struct title sampled; /* in the last sample that had one */
    bool is_rewritten;    /* so a reading says nothing of other times */
    uint64_t rename_time; /* after which the arguments are in doubt until they are read again */
    uint32_t name_hash;   /* of the main thread */
    unsigned changes;
    uint64_t change_time;
    uint64_t failure_time; /* of the last reading that failed */
};

static struct process *find_process(const struct fg_titles *titles, pid_t pid)
{
    return fg_map_pointer(&titles->processes, (uint64_t)pid);
}

static void remove_process(struct fg_titles *titles, pid_t pid)
{
    struct process *process = find_process(titles, pid);
    if (!process)
        return;
    fg_map_remove(&titles->processes, (uint64_t)pid);
    fg_buffer_deinit(&process->read.frame);
    fg_buffer_deinit(&process->sampled.frame);
    free(process);
}

static uint32_t hash_name(const struct fg_titles *titles, pid_t pid)
{
    return fg_hash_span(fg_span_of(fg_target_thread_name(titles->target, pid, pid)));
}

static struct process *add_process(struct fg_titles *titles, const struct fg_event *event)
{
    remove_process(titles, event->pid);
    struct process *process = FG_NEW(struct process);
    process->start_time = event->time;
    process->name_hash = hash_name(titles, event->pid);
    return fg_map_put(&titles->processes, (uint64_t)event->pid)->pointer = process;
}

void fg_titles_deinit(struct fg_titles *titles)
{
    while (titles->processes.entries.count > 0)
        remove_process(titles, (pid_t)FG_ARRAY_LAST(&titles->processes.entries).key);
    fg_map_deinit(&titles->processes);
    FG_ARRAY_FREE(&titles->unread);
    fg_buffer_deinit(&titles->text);
}

/* Returns whether it replaces another. */
static bool set_title(struct title *title, struct fg_span text)
{
    uint64_t before = title->hash;
    title->hash = (uint64_t)(text.length + 1) << 32 | fg_hash_span(text);
    if (title->hash == before)
        return false;
    title->frame.count = 0;
    fg_add_arguments_frame(&title->frame, text);
    return before != 0;
}

static void count_change(struct process *process, uint64_t time)
{
    process->is_rewritten = true;
    process->changes = time > process->change_time + RESTLESS_TIME ? 1 : process->changes + 1;
    process->change_time = FG_MAX(process->change_time, time);
}

static void read_title(struct fg_titles *titles, struct process *process, pid_t pid, pid_t tid)
{
    struct fg_argument_reading reading;
    uint64_t time = fg_target_now(titles->target);
    if (!fg_target_read_arguments(titles->target, pid, tid, &reading, &titles->text)) {
        process->failure_time = time;
        return;
    }
    bool is_first = process->read.hash == 0;
    bool has_changed = set_title(&process->read, fg_buffer_span(&titles->text));
    if (has_changed)
        count_change(process, time);
    process->is_rewritten |= !reading.is_original;
    if (has_changed || (is_first && process->is_rewritten))
        process->since = time;
    process->until = time;
    process->area = reading.area;
}

/* A brief process must be read before it exits, and can be once exec has mapped its code. */
static void read_new_programs(struct fg_titles *titles, uint64_t time)
{
    size_t kept = 0;
    for (size_t index = 0; index < titles->unread.count; index++) {
        pid_t pid = titles->unread.items[index];
        struct process *process = find_process(titles, pid);
        if (process && process->read.hash == 0)
            read_title(titles, process, pid, pid);
        if (process && process->read.hash == 0 && time < process->start_time + STARTUP_TIME)
            titles->unread.items[kept++] = pid;
    }
    titles->unread.count = kept;
}

static bool has_original_arguments(const struct process *process)
{
    return !process->is_rewritten && process->rename_time <= process->until;
}

static void apply_fork(struct fg_titles *titles, const struct fg_event *event)
{
    struct process *child = add_process(titles, event);
    const struct process *parent = find_process(titles, event->parent.pid);
    if (!parent)
        return;
    child->area = parent->area;
    child->is_rewritten = parent->is_rewritten;
    if (!has_original_arguments(parent))
        return;
    child->read.hash = parent->read.hash;
    fg_buffer_add(&child->read.frame, fg_buffer_span(&parent->read.frame));
}

/* A new name often comes with a title, and may be all that a polling source sees of an exec. */
static void apply_name(struct fg_titles *titles, const struct fg_event *event)
{
    struct process *process = find_process(titles, event->pid);
    uint32_t hash = hash_name(titles, event->pid);
    if (!process || hash == process->name_hash)
        return;
    process->name_hash = hash;
    process->rename_time = event->time;
}

void fg_titles_apply(struct fg_titles *titles, const struct fg_event *event)
{
    bool is_fork = event->kind == FG_EVENT_FORK && event->pid != event->parent.pid;
    if (is_fork)
        apply_fork(titles, event);
    else if (event->kind == FG_EVENT_EXEC)
        add_process(titles, event);
    else if (event->kind == FG_EVENT_EXIT && !fg_target_has_process(titles->target, event->pid))
        remove_process(titles, event->pid);
    else if (event->kind == FG_EVENT_NAME && event->tid == event->pid)
        apply_name(titles, event);
    else if (event->kind == FG_EVENT_PROGRESS)
        read_new_programs(titles, event->time);
    if (is_fork || event->kind == FG_EVENT_EXEC)
        FG_ARRAY_PUSH(&titles->unread, event->pid);
}

static bool take_from_sample(struct process *process, const struct fg_event *event)
{
    struct fg_span text;
    struct fg_argument_area found;
    if (process->area.end == 0 && event->tid == event->pid &&
        fg_arguments_locate(&event->sample, &found) &&
        fg_arguments_in_sample(&event->sample, found, &text)) {
        process->area = found;
        set_title(&process->read, text);
    }
    if (!fg_arguments_in_sample(&event->sample, process->area, &text))
        return false;
    if (set_title(&process->sampled, text))
        count_change(process, event->time);
    /* The readings so far have missed a change. */
    if (process->read.hash != 0 && process->sampled.hash != process->read.hash) {
        process->is_rewritten = true;
        process->since = FG_MAX(process->until, event->time + 1);
    }
    return true;
}

const char *fg_titles_frame(struct fg_titles *titles, const struct fg_event *sample)
{
    struct process *process = find_process(titles, sample->pid);
    if (!process)
        return UNKNOWN;
    if (take_from_sample(process, sample))
        return fg_buffer_text(&process->sampled.frame);
    if (FG_MAX(process->until, process->failure_time) < sample->time && !sample->is_unverified) {
        read_title(titles, process, sample->pid, sample->tid > 0 ? sample->tid : sample->pid);
        /* The thread may have exited before its process. */
        if (process->until < sample->time && sample->tid != sample->pid)
            read_title(titles, process, sample->pid, sample->pid);
        if (take_from_sample(process, sample))
            return fg_buffer_text(&process->sampled.frame);
    }
    bool is_restless =
        process->changes >= RESTLESS_CHANGES && sample->time < process->change_time + RESTLESS_TIME;
    bool is_between = process->since <= sample->time && sample->time <= process->until;
    bool is_known = process->read.hash != 0 &&
                    (has_original_arguments(process) || (is_between && !is_restless));
    return is_known ? fg_buffer_text(&process->read.frame) : UNKNOWN;
}
