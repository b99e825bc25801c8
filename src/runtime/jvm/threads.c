/* HotSpot lists its JavaThreads. Each has the thread's id in the JVM's own pid namespace, and
 * points to the java.lang.Thread, which holds the name. A thread may be renamed at any time, so the
 * name is read again in each epoch. The collector's threads are in no list, and keep the kernel's
 * names. */
#include "threads.h"

#define MOST_THREADS 65536

struct thread {
    pid_t inner_id;
    uint64_t address; /* of its JavaThread; or 0 */
    bool is_searched;
    struct fg_jvm_life life;
    struct fg_buffer name;
};

static void remove_thread(struct fg_jvm_threads *threads, uint64_t tid)
{
    struct thread *thread = fg_map_pointer(&threads->by_tid, tid);
    if (!thread)
        return;
    fg_map_remove(&threads->by_tid, tid);
    fg_map_remove(&threads->by_inner_id, (uint64_t)thread->inner_id);
    fg_buffer_deinit(&thread->name);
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
        thread->name.count = 0;
        fg_buffer_add(&thread->name, fg_buffer_span(&name));
    }
    fg_jvm_note_seen(threads->epoch, &thread->life);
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
    bool is_due = thread->name.count == 0 && thread->address != 0
                      ? !fg_jvm_is_certain(threads->epoch, thread->life)
                      : !fg_jvm_is_current(threads->epoch, thread->life);
    if (thread->inner_id != 0 && is_due)
        read_name(threads, thread, runs_java);
    return thread->name.count > 0 ? fg_buffer_text(&thread->name) : NULL;
}
