/* Finds what a walk must know of a thread that is seen from outside, and makes the walk. */
#include "fg/language/reader.h"

#include <errno.h>

#include "fg/base/memory.h"
#include "fg/language/walk.h"
#include "fg/os/remote.h"
#include "fg/os/task_files.h"

#define ADDRESS_BITS 48

void fg_language_reader_deinit(struct fg_language_reader *reader)
{
    for (size_t index = 0; index < FG_MOST_IDLE_WALKS; index++)
        free(atomic_exchange(&reader->idle[index], NULL));
}

static struct fg_walk *take_walk(struct fg_language_reader *reader)
{
    for (size_t index = 0; index < FG_MOST_IDLE_WALKS; index++) {
        struct fg_walk *walk = atomic_exchange(&reader->idle[index], NULL);
        if (walk)
            return walk;
    }
    return fg_allocate(1, fg_walk_size());
}

static void give_back(struct fg_language_reader *reader, struct fg_walk *walk)
{
    for (size_t index = 0; walk && index < FG_MOST_IDLE_WALKS; index++)
        walk = atomic_exchange(&reader->idle[index], walk);
    free(walk);
}

static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t count = fg_read_remote(tid, address, bytes, size);
    return count < 0 ? -errno : count;
}

static ssize_t read_ranges(pid_t tid, const struct iovec *local, size_t local_count,
                           const struct iovec *remote, size_t remote_count)
{
    return process_vm_readv(tid, local, local_count, remote, remote_count, 0);
}

static uint64_t find_thread_pointer(struct fg_language_reader *reader, pid_t tid)
{
    _Atomic uint64_t *last =
        &reader->thread_pointers[(size_t)tid % FG_COUNT(reader->thread_pointers)];
    uint64_t pointer = fg_glibc_thread_pointer(tid, *last);
    *last = pointer;
    return pointer;
}

static _Atomic uint64_t *stack_root_slot(struct fg_language_reader *reader, pid_t tid)
{
    return &reader->stack_roots[(size_t)tid % FG_COUNT(reader->stack_roots)];
}

static uint64_t stack_root_tag(const struct fg_language_reader *reader, pid_t tid)
{
    return (uint64_t)tid / FG_COUNT(reader->stack_roots) << ADDRESS_BITS;
}

size_t fg_language_stack_size(struct fg_language_reader *reader, pid_t tid, uint64_t sp,
                              size_t size)
{
    /* Another thread's tag leaves an address that is beyond any stack. */
    uint64_t root = reader ? *stack_root_slot(reader, tid) ^ stack_root_tag(reader, tid) : 0;
    return fg_size_to_stack_root(root, sp, size);
}

void fg_language_read(struct fg_language_reader *reader, struct fg_read_thread thread,
                      struct fg_sample *sample, struct fg_buffer *records)
{
    const struct fg_language_plan *plan = fg_plans_find(fg_language_plans(reader), thread.pid);
    if (!plan)
        plan = fg_plans_find(fg_language_plans(reader), thread.parent);
    records->count = 0;
    if (plan && !sample->is_foreign && fg_register_is_known(&sample->registers, FG_SP)) {
        struct fg_walked_thread walked = {
            .reader = read_memory,
            .vector_reader = read_ranges,
            .pid = thread.pid,
            .tid = thread.tid,
            .thread_pointer = thread.thread_pointer ?: find_thread_pointer(reader, thread.tid),
            .registers = &sample->registers,
            .stack = {(const char *)sample->stack, sample->stack_size},
            .extension_size = thread.extension_size,
        };
        if (walked.thread_pointer == 0)
            walked.inner_tid = fg_inner_thread_id(thread.pid, thread.tid);
        struct fg_walk *walk = take_walk(reader);
        fg_buffer_add(records, fg_walk_thread(walk, plan, &walked));
        if (fg_walk_stack_root(walk) != 0)
            *stack_root_slot(reader, thread.tid) =
                fg_walk_stack_root(walk) ^ stack_root_tag(reader, thread.tid);
        give_back(reader, walk);
    }
    sample->language = records->count > 0 ? records->items : NULL;
    sample->language_size = records->count;
}
