/* Reads a blocked thread's stack from outside, for every source.
 *
 * /proc/PID/task/TID/syscall gives the stack pointer, the pc and the system call's arguments, and
 * the stack is copied from there. The copy is kept only if the thread did not run meanwhile. The
 * name of the system call, or else the wait channel, stands in for kernel frames. */
#include "fg/offcpu/blocked_stack.h"

#include <errno.h>

#include "fg/arch/syscall_names.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"
#include "fg/os/task_files.h"

/* A stack may lie within a heap, as Go's do, so the end of its mapping can be far away. This limit
 * is for those whose top is not known. */
#define MOST_STACK_BYTES ((size_t)256 * 1024)

static struct fg_registers registers_of(const struct fg_blocked_call *call)
{
    struct fg_registers registers = {0};
    for (size_t index = 0; call->has_number && index < FG_CALL_ARGUMENT_COUNT; index++)
        fg_register_set(&registers, fg_call_argument_register(index), call->arguments[index]);
    fg_register_set(&registers, FG_SP, call->stack_pointer);
    fg_register_set(&registers, FG_PC, call->pc);
    return registers;
}

/* 0 if `start` is not in the stack that the thread was started on. */
static size_t size_to_top(pid_t pid, pid_t tid, uint64_t start)
{
    struct fg_task_files files = fg_task_files_of(pid, tid);
    uint64_t size = fg_task_read_stack_top(&files) - start;
    fg_task_files_close(&files);
    return size <= FG_LARGEST_STACK ? size : 0;
}

static void copy_stack(pid_t pid, pid_t tid, uint64_t start, const struct fg_maps_snapshot *maps,
                       struct fg_language_reader *language, struct fg_buffer *stack)
{
    const struct fg_region *region = maps ? fg_maps_snapshot_find(maps, start) : NULL;
    size_t size = region ? FG_MIN(region->end - start, MOST_STACK_BYTES) : MOST_STACK_BYTES;
    size = fg_language_stack_size(language, tid, start, size);
    FG_ARRAY_RESERVE(stack, size);
    ssize_t copied = fg_read_remote(tid, start, stack->items, size);
    if (copied == MOST_STACK_BYTES && (size = size_to_top(pid, tid, start)) > MOST_STACK_BYTES) {
        FG_ARRAY_RESERVE(stack, size);
        copied = fg_read_remote(tid, start, stack->items, size);
    }
    stack->count = copied > 0 ? (size_t)copied : 0;
}

/* Adds nothing if the kernel tells neither the system call nor the wait channel. */
static void name_wait(pid_t pid, pid_t tid, const char *call_name, struct fg_buffer *name)
{
    if (call_name)
        fg_buffer_printf(name, "sys_%s", call_name);
    else if (!fg_proc_read(pid, tid, "wchan", name) || fg_span_is(fg_buffer_span(name), "0"))
        name->count = 0;
}

/* For a thread that ran during the copy, only the innermost frame is certain. The stack pointer is
 * left out so that no earlier copy is matched to it: different callers can wait at one depth. */
static struct fg_sample innermost_frame(const struct fg_sample *sample)
{
    struct fg_sample frame = {.state = FG_BLOCKED, .is_foreign = sample->is_foreign};
    if (sample->registers.known != 0)
        fg_register_set(&frame.registers, FG_PC, sample->registers.values[FG_PC]);
    return frame;
}

/* schedstat counts time slices, so it changes even if the thread runs and comes back to the same
 * call. Not every kernel has it. */
static bool read_progress(struct fg_task_files *files, struct fg_buffer *progress)
{
    struct fg_schedstat totals;
    if (!fg_task_read_schedstat(files, &totals))
        return fg_proc_read(files->pid, files->tid, "syscall", progress);
    fg_buffer_add(progress, (struct fg_span){(const char *)&totals, sizeof(totals)});
    return true;
}

static enum fg_blocked_stack_result read_stack(struct fg_task_files *files,
                                               const struct fg_maps_snapshot *maps,
                                               struct fg_language_reader *language,
                                               struct fg_sample **copy)
{
    pid_t pid = files->pid;
    pid_t tid = files->tid;
    FG_AUTO_BUFFER struct fg_buffer before = {0};
    FG_AUTO_BUFFER struct fg_buffer after = {0};
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_blocked_call call = {0};
    if (!read_progress(files, &before) || !fg_proc_read(pid, tid, "syscall", &text))
        return FG_BLOCKED_STACK_FAILED;
    if (!fg_blocked_call_parse(fg_buffer_span(&text), &call))
        return FG_BLOCKED_STACK_RUNNING;

    FG_AUTO_BUFFER struct fg_buffer stack = {0};
    FG_AUTO_BUFFER struct fg_buffer wait = {0};
    struct fg_sample sample = {.state = FG_BLOCKED};
    /* The kernel's own workers within a process, such as io_uring's, show a pc of zero. */
    if (call.pc != 0) {
        sample.registers = registers_of(&call);
        copy_stack(pid, tid, call.stack_pointer, maps, language, &stack);
    } else if (!call.has_number && call.stack_pointer == 0) {
        errno = ESRCH; /* it is a zombie */
        return FG_BLOCKED_STACK_FAILED;
    }
    sample.stack = (const unsigned char *)stack.items;
    sample.stack_size = stack.count;
    FG_AUTO_BUFFER struct fg_buffer records = {0};
    fg_language_read(language, (struct fg_read_thread){pid, tid}, &sample, &records);
    if (!read_progress(files, &after))
        return FG_BLOCKED_STACK_FAILED;
    sample.is_foreign = sample.registers.known != 0 && fg_call_is_foreign(tid, &sample.registers);
    bool is_named = call.has_number && sample.registers.known != 0 && !sample.is_foreign;
    const char *call_name = is_named ? fg_call_name(call.number) : NULL;
    bool has_run = !fg_span_equals(fg_buffer_span(&before), fg_buffer_span(&after));
    if (call_name || !has_run)
        name_wait(pid, tid, call_name, &wait);
    if (has_run)
        sample = innermost_frame(&sample);
    sample.wait = wait.count > 0 ? fg_buffer_text(&wait) : NULL;
    *copy = fg_sample_copy(&sample);
    return has_run ? FG_BLOCKED_STACK_MISSED : FG_BLOCKED_STACK_READ;
}

enum fg_blocked_stack_result fg_blocked_stack_read(pid_t pid, pid_t tid,
                                                   const struct fg_maps_snapshot *maps,
                                                   struct fg_language_reader *language,
                                                   struct fg_sample **copy)
{
    *copy = NULL;
    struct fg_task_files files = fg_task_files_of(pid, tid);
    enum fg_blocked_stack_result result = read_stack(&files, maps, language, copy);
    int cause = errno;
    fg_task_files_close(&files);
    errno = cause;
    return result;
}

bool fg_blocked_stack_lacks_language(const struct fg_sample *stack, const struct fg_plans *plans,
                                     pid_t pid)
{
    return stack && stack->language_size == 0 && stack->stack_size > 0 && fg_plans_find(plans, pid);
}

struct fg_sample *fg_blocked_stack_add_language(const struct fg_sample *stack,
                                                const struct fg_sample *later)
{
    if (!later || later->language_size == 0 ||
        later->registers.values[FG_SP] != stack->registers.values[FG_SP])
        return NULL;
    struct fg_sample whole = *stack;
    whole.language = later->language;
    whole.language_size = later->language_size;
    return fg_sample_copy(&whole);
}
