/* Finds what a walk must know of a thread that is seen from outside, and makes the walk. */
#include "fg/language/reader.h"

#include <errno.h>

#include "fg/base/memory.h"
#include "fg/language/walk.h"
#include "fg/os/remote.h"
#include "fg/os/task_files.h"

void fg_language_reader_deinit(struct fg_language_reader *reader)
{
    free(reader->walk);
    reader->walk = NULL;
}

static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t count = fg_read_remote(tid, address, bytes, size);
    return count < 0 ? -errno : count;
}

struct fg_span fg_language_read(struct fg_language_reader *reader, struct fg_read_thread thread,
                                const struct fg_sample *sample)
{
    const struct fg_language_plan *plan = fg_plans_find(reader->plans, thread.pid);
    if (!plan)
        plan = fg_plans_find(reader->plans, thread.parent);
    if (!plan || sample->is_foreign || !fg_register_is_known(&sample->registers, FG_SP))
        return fg_span_of("");
    if (!reader->walk)
        reader->walk = fg_allocate(1, fg_walk_size());
    struct fg_walked_thread walked = {
        .reader = read_memory,
        .pid = thread.pid,
        .tid = thread.tid,
        .thread_pointer = thread.thread_pointer ?: fg_glibc_thread_pointer(thread.tid),
        .registers = &sample->registers,
        .stack = {(const char *)sample->stack, sample->stack_size},
    };
    if (walked.thread_pointer == 0)
        walked.inner_tid = fg_inner_thread_id(thread.pid, thread.tid);
    return fg_walk_thread(reader->walk, plan, &walked);
}
