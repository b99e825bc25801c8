/* Follows the process's plan in the signal handler, to read its language's frames.
 *
 * The handler may be on a small stack of the program's, so a walk runs on one of its own. Both are
 * mapped when first needed. There are several, for threads that are sampled at the same moment. */
#include <sys/mman.h>

#include "agent.h"
#include "fg/language/walk.h"

#define WALK_COUNT 256
#define WALK_STACK_BYTES (64 * FG_KIB)

static struct language_slot {
    atomic_bool is_taken;
    char *stack; /* the walk follows it */
} slots[WALK_COUNT];

/* The last that was followed. A forked child follows it until it is given one of its own. */
static struct fg_language_plan inherited_plan;

struct request {
    struct fg_walk *walk;
    const struct fg_language_plan *plan;
    const struct fg_walked_thread *thread;
    struct fg_span records;
};

static void run_walk(void *context)
{
    struct request *request = context;
    request->records = fg_walk_thread(request->walk, request->plan, request->thread);
}

static const struct fg_language_plan *current_plan(void)
{
    const struct fg_agent_channel *channel = own_channel();
    uint32_t serial = atomic_load(&channel->plan_serial);
    if (serial == 0)
        return &inherited_plan;
    if (inherited_plan.serial != serial)
        inherited_plan = channel->plan;
    return &channel->plan;
}

static bool map_slot(struct language_slot *slot)
{
    long mapping =
        SYSCALL(SYS_mmap, NULL, WALK_STACK_BYTES + fg_walk_size(), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    slot->stack = mapping < 0 ? NULL : (char *)mapping;
    return mapping >= 0;
}

struct language_frames language_frames_read(const struct fg_walked_thread *thread)
{
    const struct fg_language_plan *plan = current_plan();
    for (size_t index = 0; plan->language != FG_LANGUAGE_NONE && index < WALK_COUNT; index++) {
        struct language_slot *slot = &slots[index];
        if (atomic_exchange(&slot->is_taken, true))
            continue;
        if (!slot->stack && !map_slot(slot))
            return (struct language_frames){.slot = slot};
        char *top = slot->stack + WALK_STACK_BYTES;
        struct request request = {(struct fg_walk *)top, plan, thread};
        fg_call_on_stack(&request, run_walk, top);
        return (struct language_frames){request.records, slot, fg_walk_stack_root(request.walk)};
    }
    return (struct language_frames){0};
}

void language_frames_release(struct language_frames frames)
{
    if (frames.slot)
        atomic_store(&frames.slot->is_taken, false);
}
