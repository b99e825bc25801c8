#include "fg/agent/chain.h"

#include <stdbool.h>
#include <string.h>

/* In code without frame pointers the register holds anything. These limits end such a walk soon. */
#define LOWEST_ADDRESS (UINT64_C(1) << 16)
#define ADDRESS_LIMIT (UINT64_C(1) << 47)
#define LARGEST_FRAME (UINT64_C(1) << 20)

/* From a signal stack to the system stack to the goroutine's; or within one that is being moved. */
#define MOST_JUMPS 2

/* One read takes in several frames, and still suits a small signal stack. */
#define WINDOW_BYTES 256

struct link {
    uint64_t outer_frame;
    uint64_t return_address;
};

static bool is_address(uint64_t value)
{
    return value >= LOWEST_ADDRESS && value < ADDRESS_LIMIT;
}

static bool is_frame(uint64_t value)
{
    return is_address(value) && value % sizeof(uint64_t) == 0;
}

static bool read_link(struct fg_stack_copy copy, uint64_t frame, struct link *link)
{
    uint64_t offset = frame - copy.address;
    if (offset >= copy.size || copy.size - offset < sizeof(*link))
        return false;
    memcpy(link, (const char *)copy.bytes + offset, sizeof(*link));
    return true;
}

uint64_t fg_chain_exit(struct fg_stack_copy copy, uint64_t frame, size_t *count)
{
    struct link link;
    uint64_t previous = 0;
    for (*count = 0; read_link(copy, frame, &link); ++*count) {
        if (frame <= previous)
            return 0;
        previous = frame;
        frame = link.outer_frame;
    }
    return is_frame(frame) ? frame : 0;
}

size_t fg_chain_follow(fg_chain_reader *reader, pid_t tid, uint64_t frame, uint64_t *returns,
                       size_t room)
{
    char bytes[WINDOW_BYTES];
    struct fg_stack_copy window = {.bytes = bytes};
    size_t count = 0;
    int jumps = 0;
    while (count < room && is_frame(frame)) {
        struct link link = {0};
        if (!read_link(window, frame, &link)) {
            ssize_t size = reader(tid, frame, bytes, sizeof(bytes));
            window = (struct fg_stack_copy){frame, bytes, size > 0 ? (size_t)size : 0};
            read_link(window, frame, &link);
        }
        if (!is_address(link.return_address))
            break;
        returns[count++] = link.return_address;
        if (link.outer_frame - frame - 1 >= LARGEST_FRAME && ++jumps > MOST_JUMPS)
            break;
        frame = link.outer_frame;
    }
    return count;
}
