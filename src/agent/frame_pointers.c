/* Walks frame pointers beyond the copy of a stack. A frame record is the caller's frame pointer
 * followed by the return address. */
#include "fg/agent/frame_pointers.h"

#include <stdbool.h>
#include <string.h>

#include "fg/arch/agent.h"

/* In code without frame pointers the register holds anything. These limits end such a walk soon. */
#define LOWEST_ADDRESS (UINT64_C(1) << 16)
#define LARGEST_FRAME (UINT64_C(1) << 20)

/* The chain may change stacks this often: from a signal stack to the system stack to the
 * goroutine's, or within a stack that Go is moving. */
#define MOST_JUMPS 2

/* Large enough for several frames per read, and small enough for a signal stack. */
#define WINDOW_BYTES 256

struct frame_record {
    uint64_t outer_frame;
    uint64_t return_address;
};

static bool is_address(uint64_t value)
{
    return value >= LOWEST_ADDRESS && value < FG_ARCH_ADDRESS_LIMIT;
}

static bool is_frame(uint64_t value)
{
    return is_address(value) && value % sizeof(uint64_t) == 0;
}

static bool read_record(struct fg_stack_copy copy, uint64_t frame, struct frame_record *record)
{
    uint64_t offset = frame - copy.address;
    if (offset >= copy.size || copy.size - offset < sizeof(*record))
        return false;
    memcpy(record, (const char *)copy.bytes + offset, sizeof(*record));
    return true;
}

uint64_t fg_chain_exit(struct fg_stack_copy copy, uint64_t frame, size_t *count)
{
    struct frame_record record;
    uint64_t previous = 0;
    for (*count = 0; read_record(copy, frame, &record); ++*count) {
        if (frame <= previous)
            return 0;
        previous = frame;
        frame = record.outer_frame;
    }
    return is_frame(frame) ? frame : 0;
}

size_t fg_chain_follow(fg_remote_reader *reader, pid_t tid, uint64_t frame, uint64_t *returns,
                       size_t room)
{
    char bytes[WINDOW_BYTES];
    struct fg_stack_copy window = {.bytes = bytes};
    size_t count = 0;
    int jumps = 0;
    while (count < room && is_frame(frame)) {
        struct frame_record record = {0};
        if (!read_record(window, frame, &record)) {
            ssize_t size = reader(tid, frame, bytes, sizeof(bytes));
            window = (struct fg_stack_copy){frame, bytes, size > 0 ? (size_t)size : 0};
            read_record(window, frame, &record);
        }
        if (!is_address(record.return_address))
            break;
        returns[count++] = record.return_address;
        if (record.outer_frame - frame - 1 >= LARGEST_FRAME && ++jumps > MOST_JUMPS)
            break;
        frame = record.outer_frame;
    }
    return count;
}
