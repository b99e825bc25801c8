/* On x86-64, Go keeps the current g in the word below the thread pointer. This follows g.m to
 * m.curg. It does not need Go's version: a layout is accepted only if each structure points back to
 * the previous one. */
#include "fg/arch/goroutine.h"

#include <stdbool.h>

#include "fg/arch/registers.h"

#define LOWEST_ADDRESS (UINT64_C(1) << 16)

/* The start of runtime.g. */
struct g {
    uint64_t stack_low;
    uint64_t stack_high;
    uint64_t guards_and_lists[4];
    uint64_t m;
    uint64_t saved_sp;
    uint64_t saved_pc;
    uint64_t self;
    uint64_t context_and_more[2];
    /* The saved frame pointer. The second word where gobuf is longer by one, as in older versions.
     */
    uint64_t saved_frame[2];
};

/* The start of runtime.m. A gobuf comes before curg, and so moves it in the same way. */
struct m {
    uint64_t g0;
    uint64_t others[22];
    uint64_t curg[2];
};

static bool fetch(const struct fg_halted_thread *thread, uint64_t address, void *bytes, size_t size)
{
    return address >= LOWEST_ADDRESS && address % sizeof(uint64_t) == 0 &&
           thread->reader(thread->tid, address, bytes, size) == (ssize_t)size;
}

struct fg_goroutine fg_goroutine_find(const struct fg_halted_thread *thread)
{
    uint64_t stack_pointer = thread->registers[FG_SP];
    uint64_t address;
    struct g g;
    struct m m;
    if (!fetch(thread, thread->thread_pointer - sizeof(address), &address, sizeof(address)) ||
        !fetch(thread, address, &g, sizeof(g)) || stack_pointer < g.stack_low ||
        stack_pointer > g.stack_high || !fetch(thread, g.m, &m, sizeof(m)) || m.g0 != address)
        return (struct fg_goroutine){0};

    uint64_t owner = g.m;
    for (size_t index = 0; index < sizeof(m.curg) / sizeof(*m.curg); index++) {
        uint64_t word;
        if (fetch(thread, m.curg[index], &g, sizeof(g)) && g.m == owner &&
            g.self == m.curg[index] && fetch(thread, g.saved_sp, &word, sizeof(word)))
            return (struct fg_goroutine){g.saved_pc, word, g.saved_frame[index]};
    }
    return (struct fg_goroutine){0};
}

uint64_t fg_goroutine_register(const struct fg_registers *registers)
{
    return fg_register_is_known(registers, FG_R14) ? registers->values[FG_R14] : 0;
}

/* It makes room on the system stack and aligns that. There it keeps the depth and then the g, or
 * the old stack pointer and then 0. */
struct fg_cgo_caller fg_cgo_caller_of(const struct fg_stack_memory *stack, uint64_t sp, uint64_t g)
{
    static const struct {
        uint64_t room;
        uint64_t place;
    } frames[] = {{64, 40}, {16, 0}}; /* the second is that of newer versions */
    for (size_t index = 0; index < sizeof(frames) / sizeof(*frames); index++) {
        uint64_t word;
        uint64_t saved_g;
        if (!fg_stack_read(stack, sp + frames[index].place, &word) ||
            !fg_stack_read(stack, sp + frames[index].place + FG_WORD, &saved_g))
            continue;
        if (saved_g == 0 && word - (sp + frames[index].room) < FG_STACK_ALIGNMENT)
            return (struct fg_cgo_caller){.system_sp = word};
        if (saved_g == g && g != 0 && word < UINT32_MAX)
            return (struct fg_cgo_caller){.depth = word};
    }
    return (struct fg_cgo_caller){0};
}
