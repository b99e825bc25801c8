#include "fg/offcpu/blocked_stack.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "fg/arch/syscall_names.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

/* A stack may lie within a heap, as Go's do, so the end of its region is not bound enough. */
#define MOST_STACK_BYTES ((size_t)256 * 1024)

/* One of a thread's files of a single row. */
struct row {
    char text[256];
    size_t length;
};

struct call {
    bool has_number; /* a page fault or a stop has none */
    uint64_t number;
    struct fg_registers registers;
};

static int open_file(pid_t pid, pid_t tid, const char *name)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_row(int file, struct row *row)
{
    ssize_t length = pread(file, row->text, sizeof(row->text), 0);
    row->length = length > 0 ? (size_t)length : 0;
    return length >= 0;
}

static struct fg_span text_of(const struct row *row)
{
    struct fg_span text = {row->text, row->length};
    return fg_span_split(&text, '\n');
}

static bool parse_register(struct fg_span *text, enum fg_register name, struct call *call)
{
    uint64_t value;
    if (!fg_parse_hex(fg_span_word(text), &value))
        return false;
    fg_register_set(&call->registers, name, value);
    return true;
}

/* "NUMBER ARGUMENTS... SP PC" or "-1 SP PC"; false for "running". */
static bool parse_call(struct fg_span text, struct call *call)
{
    call->has_number = fg_parse_decimal(fg_span_word(&text), &call->number);
    for (size_t index = 0; call->has_number && index < FG_CALL_ARGUMENT_COUNT; index++)
        if (!parse_register(&text, fg_call_argument_register(index), call))
            return false;
    return parse_register(&text, FG_SP, call) && parse_register(&text, FG_PC, call);
}

static void copy_stack(pid_t tid, uint64_t start, const struct fg_maps_snapshot *survey,
                       struct fg_buffer *stack)
{
    const struct fg_region *region = survey ? fg_maps_snapshot_find(survey, start) : NULL;
    size_t size = region ? FG_MIN(region->end - start, MOST_STACK_BYTES) : MOST_STACK_BYTES;
    FG_ARRAY_RESERVE(stack, size);
    ssize_t copied = fg_read_remote(tid, start, stack->items, size);
    stack->count = copied > 0 ? (size_t)copied : 0;
}

/* Adds nothing if the kernel tells neither the call nor the channel. */
static void name_wait(pid_t pid, pid_t tid, const char *call_name, struct fg_buffer *name)
{
    if (call_name)
        fg_buffer_printf(name, "sys_%s", call_name);
    else if (!fg_proc_read(pid, tid, "wchan", name) || fg_span_is(fg_buffer_span(name), "0"))
        name->count = 0;
}

static void keep(struct fg_blocked_stack *parked, struct fg_sample sample, struct fg_span stack,
                 struct fg_span wait)
{
    parked->storage.count = 0;
    FG_ARRAY_RESERVE(&parked->storage, stack.length + wait.length + 1);
    fg_buffer_add(&parked->storage, stack);
    fg_buffer_add(&parked->storage, wait);
    fg_buffer_add_byte(&parked->storage, '\0');
    sample.stack = (const unsigned char *)parked->storage.items;
    sample.stack_size = stack.length;
    sample.wait = wait.length > 0 ? parked->storage.items + stack.length : NULL;
    parked->sample = sample;
}

/* Only the innermost frame is certain. Different callers reach one call with the same stack
 * pointer, so that is no key to an earlier copy, and is left out. */
static struct fg_sample glimpse_of(const struct fg_sample *sample)
{
    struct fg_sample glimpse = {.state = FG_BLOCKED, .is_foreign = sample->is_foreign};
    if (sample->registers.known != 0)
        fg_register_set(&glimpse.registers, FG_PC, sample->registers.values[FG_PC]);
    return glimpse;
}

/* `witness` is a file whose text changes if the thread runs. */
static enum fg_blocked_stack_result read_still(struct fg_blocked_stack *parked, pid_t pid,
                                               pid_t tid, const struct fg_maps_snapshot *survey,
                                               int calls, int witness)
{
    struct row before;
    struct row row;
    struct call call = {0};
    if (!read_row(witness, &before) || !read_row(calls, &row))
        return FG_BLOCKED_STACK_FAILED;
    if (!parse_call(text_of(&row), &call))
        return FG_BLOCKED_STACK_RUNNING;

    FG_AUTO_BUFFER struct fg_buffer stack = {0};
    FG_AUTO_BUFFER struct fg_buffer wait = {0};
    struct fg_sample sample = {.state = FG_BLOCKED};
    /* The kernel's own workers within a process, such as io_uring's, show a pc of zero. */
    if (call.registers.values[FG_PC] != 0) {
        sample.registers = call.registers;
        copy_stack(tid, call.registers.values[FG_SP], survey, &stack);
    } else if (!call.has_number && call.registers.values[FG_SP] == 0) {
        errno = ESRCH; /* it has exited, and awaits its parent */
        return FG_BLOCKED_STACK_FAILED;
    }
    if (!read_row(witness, &row))
        return FG_BLOCKED_STACK_FAILED;
    sample.is_foreign = sample.registers.known != 0 && fg_call_is_foreign(tid, &call.registers);
    bool is_named = call.has_number && sample.registers.known != 0 && !sample.is_foreign;
    const char *call_name = is_named ? fg_call_name(call.number) : NULL;
    bool has_run = !fg_span_equals(text_of(&before), text_of(&row));
    if (call_name || !has_run)
        name_wait(pid, tid, call_name, &wait);
    if (has_run) {
        keep(parked, glimpse_of(&sample), fg_span_of(""), fg_buffer_span(&wait));
        return FG_BLOCKED_STACK_MISSED;
    }
    keep(parked, sample, fg_buffer_span(&stack), fg_buffer_span(&wait));
    return FG_BLOCKED_STACK_READ;
}

enum fg_blocked_stack_result fg_blocked_stack_read(struct fg_blocked_stack *parked, pid_t pid,
                                                   pid_t tid, const struct fg_maps_snapshot *survey)
{
    int calls = open_file(pid, tid, "syscall");
    if (calls < 0)
        return FG_BLOCKED_STACK_FAILED;
    /* This counts the thread's turns on a CPU, so it also tells of one that has come back to the
     * same call. Not every kernel has it. */
    int turns = open_file(pid, tid, "schedstat");
    enum fg_blocked_stack_result result =
        read_still(parked, pid, tid, survey, calls, turns >= 0 ? turns : calls);
    int number = errno;
    close(calls);
    if (turns >= 0)
        close(turns);
    errno = number;
    return result;
}

void fg_blocked_stack_deinit(struct fg_blocked_stack *parked)
{
    fg_buffer_deinit(&parked->storage);
    *parked = (struct fg_blocked_stack){0};
}
