/* Go keeps its current g in the word below the thread pointer. No version is asked for: each
 * structure that is read must point back to the one before. */
#include <stdbool.h>

#include "fg/agent/chain.h"

#define LOWEST_ADDRESS (UINT64_C(1) << 16)

/* How the runtime's g begins. */
struct g {
    uint64_t stack_low;
    uint64_t stack_high;
    uint64_t guards_and_lists[4];
    uint64_t m;
    uint64_t saved_sp;
    uint64_t saved_pc;
    uint64_t self;
    uint64_t context_and_more[2];
    /* The saved frame pointer. Older versions have it in the second word, after a zero. */
    uint64_t saved_frame[2];
};

/* How its m begins. The current goroutine is likewise in either of two places. */
struct m {
    uint64_t system_g;
    uint64_t others[22];
    uint64_t current[2];
};

static bool fetch(fg_chain_reader *reader, pid_t tid, uint64_t address, void *bytes, size_t size)
{
    return address >= LOWEST_ADDRESS && address % sizeof(uint64_t) == 0 &&
           reader(tid, address, bytes, size) == (ssize_t)size;
}

struct fg_goroutine fg_goroutine_find(fg_chain_reader *reader, pid_t tid, uint64_t thread_pointer,
                                      uint64_t stack_pointer)
{
    uint64_t address;
    struct g g;
    struct m m;
    if (!fetch(reader, tid, thread_pointer - sizeof(address), &address, sizeof(address)) ||
        !fetch(reader, tid, address, &g, sizeof(g)) || stack_pointer < g.stack_low ||
        stack_pointer > g.stack_high || !fetch(reader, tid, g.m, &m, sizeof(m)) ||
        m.system_g != address)
        return (struct fg_goroutine){0};

    uint64_t owner = g.m;
    for (size_t index = 0; index < sizeof(m.current) / sizeof(*m.current); index++) {
        uint64_t word;
        if (fetch(reader, tid, m.current[index], &g, sizeof(g)) && g.m == owner &&
            g.self == m.current[index] && fetch(reader, tid, g.saved_sp, &word, sizeof(word)))
            return (struct fg_goroutine){g.saved_pc, word, g.saved_frame[g.saved_frame[0] == 0]};
    }
    return (struct fg_goroutine){0};
}
