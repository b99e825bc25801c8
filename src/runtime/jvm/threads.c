/* HotSpot lists its JavaThreads. Each has the thread's id in the JVM's own pid namespace, and
 * points to the java.lang.Thread, which holds the name. A thread may be renamed at any time, so the
 * name is read again in each epoch. The collector's threads are in no list, and keep the kernel's
 * names.
 *
 * A name is read after the sample, and may be one that the thread took later. A thread that renames
 * itself also tells the kernel, whose names come in order with the samples. So a name is used if it
 * agrees with the kernel's, or if the thread has had it since well before the sample. */
#include "threads.h"

#define MOST_THREADS 65536
#define KERNEL_NAME_LENGTH 15
#define SETTLING_TIME (100 * FG_MILLISECOND)

/* A JVM may give the kernel the two ends of a long name, with ".." between them. */
#define HEAD_LENGTH 7
#define TAIL_LENGTH 6

struct thread {
    pid_t inner_id;
    uint64_t address; /* of its JavaThread; or 0 */
    bool is_searched;
    struct fg_jvm_life life;
    struct fg_buffer name;   /* the last that was read */
    uint64_t settled_time;   /* from when `name` needs no support from the kernel's; or 0 */
    struct fg_buffer agreed; /* the last that agreed with the kernel's */
    bool was_renamed;
    bool is_ambiguous; /* two of its names have agreed with one of the kernel's */
};

static void remove_thread(struct fg_jvm_threads *threads, uint64_t tid)
{
    struct thread *thread = fg_map_pointer(&threads->by_tid, tid);
    if (!thread)
        return;
    fg_map_remove(&threads->by_tid, tid);
    fg_map_remove(&threads->by_inner_id, (uint64_t)thread->inner_id);
    fg_buffer_deinit(&thread->name);
    fg_buffer_deinit(&thread->agreed);
    free(thread);
}

void fg_jvm_threads_deinit(struct fg_jvm_threads *threads)
{
    while (threads->by_tid.entries.count > 0)
        remove_thread(threads, FG_ARRAY_LAST(&threads->by_tid.entries).key);
    fg_map_deinit(&threads->by_tid);
    fg_map_deinit(&threads->by_inner_id);
}

void fg_jvm_threads_apply(struct fg_jvm_threads *threads, const struct fg_event *event)
{
    struct thread *thread = fg_map_pointer(&threads->by_tid, (uint64_t)event->tid);
    if (event->kind == FG_EVENT_EXIT || event->kind == FG_EVENT_FORK) {
        remove_thread(threads, (uint64_t)event->tid);
    } else if (event->kind == FG_EVENT_NAME && thread) {
        thread->is_searched = false;
        thread->settled_time = 0;
        thread->life = (struct fg_jvm_life){0};
    }
}

static uint64_t id_of(const struct fg_jvm *jvm, uint64_t address)
{
    return fg_jvm_get(jvm, fg_jvm_get(jvm, address, FG_JVM_THREAD_OS_THREAD), FG_JVM_OS_THREAD_ID);
}

static bool note_thread(struct fg_jvm_threads *threads, uint64_t address, pid_t wanted)
{
    uint64_t id = id_of(threads->jvm, address);
    fg_map_put(&threads->by_inner_id, id)->number = address;
    return id == (uint64_t)wanted;
}

/* From the newest to the one that is wanted, which is most often new too. */
static void list_threads(struct fg_jvm_threads *threads, pid_t wanted)
{
    const struct fg_jvm *jvm = threads->jvm;
    if (threads->by_inner_id.entries.count > MOST_THREADS)
        fg_map_deinit(&threads->by_inner_id);
    bool is_found = false;
    if (fg_jvm_has(jvm, FG_JVM_THREAD_LIST)) {
        uint64_t list = fg_jvm_get(jvm, 0, FG_JVM_THREAD_LIST);
        size_t count = fg_jvm_get(jvm, list, FG_JVM_THREAD_LIST_LENGTH);
        count = FG_MIN(count, MOST_THREADS);
        FG_AUTO_FREE uint64_t *items = fg_allocate(count + 1, sizeof(*items));
        if (!fg_jvm_read(jvm, fg_jvm_get(jvm, list, FG_JVM_THREAD_LIST_ITEMS), items,
                         count * sizeof(*items)))
            return;
        while (!is_found && count > 0)
            is_found = note_thread(threads, items[--count], wanted);
    } else {
        uint64_t next = fg_jvm_get(jvm, 0, FG_JVM_FIRST_THREAD);
        for (size_t count = 0; !is_found && next != 0 && count < MOST_THREADS; count++) {
            is_found = note_thread(threads, next, wanted);
            next = fg_jvm_get(jvm, next, FG_JVM_NEXT_THREAD);
        }
    }
    if (!is_found)
        threads->list_time = threads->epoch->now;
}

/* 0 unless the JavaThread that was listed for it is still its own. */
static uint64_t listed_address(const struct fg_jvm_threads *threads, pid_t inner_id)
{
    const struct fg_map_entry *entry = fg_map_find(&threads->by_inner_id, (uint64_t)inner_id);
    return entry && id_of(threads->jvm, entry->number) == (uint64_t)inner_id ? entry->number : 0;
}

static void read_name(struct fg_jvm_threads *threads, struct thread *thread, bool runs_java)
{
    const struct fg_jvm *jvm = threads->jvm;
    bool was_listed = thread->address != 0;
    thread->address = listed_address(threads, thread->inner_id);
    if (thread->address == 0 && (was_listed || runs_java || !thread->is_searched) &&
        threads->list_time < threads->epoch->sample_time) {
        list_threads(threads, thread->inner_id);
        thread->address = listed_address(threads, thread->inner_id);
    }
    thread->is_searched = true;
    uint64_t root = fg_jvm_get(jvm, thread->address, FG_JVM_THREAD_OBJECT);
    if (fg_jvm_has(jvm, FG_JVM_HANDLE_SLOT))
        root = fg_jvm_number(jvm, root, FG_WORD);
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    if (fg_jvm_read_thread_name(jvm, &threads->objects, root, &name)) {
        bool is_new = !fg_span_is(fg_buffer_span(&thread->name), fg_buffer_text(&name));
        thread->was_renamed |= is_new && thread->name.count > 0;
        if (is_new || thread->settled_time == 0)
            thread->settled_time = threads->epoch->now + SETTLING_TIME;
        thread->name.count = 0;
        fg_buffer_add(&thread->name, fg_buffer_span(&name));
    }
    fg_jvm_note_seen(threads->epoch, &thread->life);
}

static bool is_shortened_to(struct fg_span name, const char *kernel_name)
{
    /* The kernel's is in modified UTF-8, which differs from UTF-8 only from one of these bytes. */
    size_t length = strcspn(kernel_name, "\xc0\xed");
    if (kernel_name[length] == '\0' && length < KERNEL_NAME_LENGTH)
        return fg_span_is(name, kernel_name);
    if (name.length >= length && memcmp(name.bytes, kernel_name, length) == 0)
        return true;
    char ends[KERNEL_NAME_LENGTH + 1] = "";
    if (name.length > KERNEL_NAME_LENGTH)
        snprintf(ends, sizeof(ends), "%.*s..%.*s", HEAD_LENGTH, name.bytes, TAIL_LENGTH,
                 name.bytes + name.length - TAIL_LENGTH);
    return strcmp(ends, kernel_name) == 0;
}

static bool agrees(const struct fg_jvm_threads *threads, const struct fg_event *sample,
                   const struct fg_buffer *name)
{
    if (name->count == 0)
        return false;
    struct fg_target *target = threads->jvm->instance->target;
    const char *kernel_name = fg_target_thread_name(target, sample->pid, sample->tid);
    /* The kernel is not told the first name of the first thread. */
    return is_shortened_to(fg_buffer_span(name), kernel_name) ||
           (fg_span_is(fg_buffer_span(name), "main") &&
            strcmp(kernel_name, fg_target_thread_name(target, sample->pid, sample->pid)) == 0);
}

static const char *name_at_sample(const struct fg_jvm_threads *threads, struct thread *thread,
                                  const struct fg_event *sample)
{
    if (agrees(threads, sample, &thread->name) &&
        !fg_span_is(fg_buffer_span(&thread->agreed), fg_buffer_text(&thread->name))) {
        thread->is_ambiguous |= agrees(threads, sample, &thread->agreed);
        thread->agreed.count = 0;
        fg_buffer_add(&thread->agreed, fg_buffer_span(&thread->name));
    }
    if (thread->settled_time != 0 && sample->time >= thread->settled_time)
        return fg_buffer_text(&thread->name);
    return !thread->is_ambiguous && agrees(threads, sample, &thread->agreed)
               ? fg_buffer_text(&thread->agreed)
               : NULL;
}

const char *fg_jvm_thread_name(struct fg_jvm_threads *threads, const struct fg_event *sample,
                               bool runs_java)
{
    struct thread *thread = fg_map_pointer(&threads->by_tid, (uint64_t)sample->tid);
    if (!thread) {
        thread = FG_NEW(struct thread);
        thread->inner_id = fg_target_inner_thread_id(threads->jvm->instance->target, sample);
        fg_map_put(&threads->by_tid, (uint64_t)sample->tid)->pointer = thread;
    }
    /* The first thread runs Java for a while before it has a name. */
    bool may_change =
        thread->address != 0 && (thread->was_renamed || thread->name.count == 0 ||
                                 (sample->time < thread->settled_time + SETTLING_TIME &&
                                  !agrees(threads, sample, &thread->name)));
    bool is_due = may_change ? !fg_jvm_is_certain(threads->epoch, thread->life)
                             : !fg_jvm_is_current(threads->epoch, thread->life);
    if (thread->inner_id != 0 && is_due)
        read_name(threads, thread, runs_java);
    return name_at_sample(threads, thread, sample);
}
