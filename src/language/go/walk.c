/* A Go thread has two stacks: its goroutine's, and its own system stack, on which the runtime and C
 * code run. A sample copies the one in use. This copies the other, with the contexts that the
 * runtime saved as it switched, and src/runtime/go/stack_switch.c unwinds across them. */
#include "fg/language/go.h"

#include "../walker.h"
#include "fg/arch/goroutine.h"
#include "fg/base/memory.h"

#define PAGE 4096
#define MOST_STACK_BYTES ((uint64_t)256 << 10)
#define MOST_THREADS 2048

/* Go only guesses the top of a thread that C has started. */
#define SYSTEM_STACK_MARGIN ((uint64_t)16 << 10)

/* A thread that is not Go's is looked for again after this many samples: it may call Go later. */
#define SEARCH_INTERVAL 8

struct known_thread {
    uint64_t m; /* or 0 */
    uint64_t samples_to_search;
};

static bool has_stack_pointer(struct fg_walk *walk, uint64_t g)
{
    uint64_t sp = fg_walk_subject(walk)->registers->values[FG_SP];
    return fg_walk_word(walk, g + FG_G_STACK_LOW) <= sp &&
           sp < fg_walk_word(walk, g + FG_G_STACK_HIGH);
}

static bool is_own(struct fg_walk *walk, const struct fg_go_layout *layout, uint64_t m)
{
    uint64_t g0 = m ? fg_walk_word(walk, m + layout->m_g0) : 0;
    return g0 != 0 && fg_walk_word(walk, g0 + layout->g_m) == m &&
           (has_stack_pointer(walk, g0) ||
            has_stack_pointer(walk, fg_walk_word(walk, m + layout->m_current)));
}

static uint64_t search_threads(struct fg_walk *walk, const struct fg_go_layout *layout)
{
    uint64_t m = fg_walk_word(walk, layout->allm);
    for (size_t count = 0; m != 0 && count < MOST_THREADS; count++) {
        if (is_own(walk, layout, m))
            return m;
        m = fg_walk_word(walk, m + layout->m_next);
    }
    return 0;
}

/* The thread pointer is of little use: a Go program without cgo does not show it to others, and the
 * place of the g after it depends on the linker. So an m is known by the stacks that it owns. */
static uint64_t find_thread(struct fg_walk *walk, const struct fg_go_layout *layout)
{
    const struct fg_walked_thread *thread = fg_walk_subject(walk);
    uint64_t key = fg_walk_key(0, (uint64_t)thread->tid);
    struct known_thread known = {0};
    struct fg_span bytes;
    if (fg_walk_recall(walk, key, &bytes) && bytes.length == sizeof(known))
        memcpy(&known, bytes.bytes, sizeof(known));
    if (is_own(walk, layout, known.m))
        return known.m;

    uint64_t m = fg_walk_word(walk, fg_goroutine_register(thread->registers) + layout->g_m);
    if (!is_own(walk, layout, m))
        m = known.samples_to_search == 0 ? search_threads(walk, layout) : 0;
    if (m != 0)
        known = (struct known_thread){m};
    else if (known.m == 0) /* else it is on its signal stack */
        known.samples_to_search = (known.samples_to_search ?: SEARCH_INTERVAL) - 1;
    fg_walk_remember(walk, key, (struct fg_span){(const char *)&known, sizeof(known)});
    return m;
}

static void add_pair(struct fg_walk *walk, enum fg_go_record kind, uint64_t anchor, uint64_t value)
{
    fg_walk_add(walk, &(struct fg_language_frame){.flags = kind, .anchor = anchor, .value = value});
}

/* Stops at the first page that cannot be read. */
static void copy_stack(struct fg_walk *walk, uint64_t start, uint64_t end)
{
    char *bytes = fg_walk_scratch(walk);
    uint64_t left = end > start ? FG_MIN(end - start, MOST_STACK_BYTES) : 0;
    for (size_t most = FG_WALK_SCRATCH_SIZE; left > 0;) {
        size_t size = FG_MIN(left, most - start % PAGE);
        if (fg_walk_read(walk, start, bytes, size)) {
            fg_walk_add(walk, &(struct fg_language_frame){.name = {bytes, size},
                                                          .flags = FG_GO_OTHER_STACK,
                                                          .anchor = start});
            start += size;
            left -= size;
        } else if (most > PAGE) {
            most = PAGE;
        } else {
            return;
        }
    }
}

bool fg_walk_go(struct fg_walk *walk, const void *plan_layout)
{
    const struct fg_go_layout *layout = plan_layout;
    uint64_t m = find_thread(walk, layout);
    uint64_t g = m ? fg_walk_word(walk, m + layout->m_current) : 0;
    if (g == 0)
        return true;
    uint64_t g0 = fg_walk_word(walk, m + layout->m_g0);
    uint64_t system_sp = fg_walk_word(walk, g0 + layout->g_sp);
    uint64_t low = fg_walk_word(walk, g + FG_G_STACK_LOW);
    uint64_t high = fg_walk_word(walk, g + FG_G_STACK_HIGH);
    uint64_t saved_sp = fg_walk_word(walk, g + layout->g_sp);
    add_pair(walk, FG_GO_GOROUTINE_STACK, low, high);
    add_pair(walk, FG_GO_SAVED_CONTEXT, saved_sp, fg_walk_word(walk, g + layout->g_pc));
    add_pair(walk, FG_GO_SYSTEM_CONTEXT, system_sp, g);
    if (!has_stack_pointer(walk, g)) {
        if (saved_sp >= low)
            copy_stack(walk, saved_sp, high);
    } else if (fg_walk_number(walk, m + layout->m_cgo_calls, sizeof(int32_t)) != 0 ||
               fg_walk_word(walk, g + layout->g_locked_m) != 0) {
        /* It may be in a callback from C. */
        copy_stack(walk, system_sp, fg_walk_word(walk, g0 + FG_G_STACK_HIGH) + SYSTEM_STACK_MARGIN);
    }
    return true;
}
