/* Looks addresses up in Go's table of functions. Each answer passes through the target as one
 * number, so goroutines are unwound in a replay that lacks the program's file. */
#include "code.h"

#define MOST_KNOWN (1 << 16)

/* Sets the keys of these facts apart from those of layout.c. */
#define ADDRESS_FACT (UINT64_C(1) << 63)

#define ROLE_SHIFT 32
#define ENTRY_SHIFT 40
#define MODULE_SHIFT 44

static enum fg_go_role role_of(const char *function)
{
    static const struct {
        const char *name;
        enum fg_go_role role;
    } roles[] = {
        {"goexit", FG_GO_GOEXIT},
        {"asyncPreempt", FG_GO_PREEMPTION},
        {"systemstack", FG_GO_SYSTEMSTACK},
        {"morestack", FG_GO_MORESTACK},
        {"asmcgocall", FG_GO_CALL_TO_C},
        {"cgocallback", FG_GO_CALLBACK},
        {"coroswitch", FG_GO_COROUTINE_SWITCH},
        {"systemstack_switch", FG_GO_SWITCH_MARK},
        {"schedule", FG_GO_SCHEDULER},
        {"goschedImpl", FG_GO_SCHEDULER},
        {"preemptPark", FG_GO_SCHEDULER},
        {"stopm", FG_GO_SCHEDULER},
        {"stoplockedm", FG_GO_SCHEDULER},
        {"sysmon", FG_GO_MONITOR},
        {"templateThread", FG_GO_SCHEDULER},
    };
    struct fg_span name = fg_span_of(function);
    if (!fg_span_skip(&name, "runtime."))
        return FG_GO_PROGRAM;
    for (size_t index = 0; index < FG_COUNT(roles); index++)
        if (fg_span_is(name, roles[index].name))
            return roles[index].role;
    return FG_GO_RUNTIME;
}

static uint64_t look_up(struct fg_frame frame)
{
    struct fg_go_function function;
    uint32_t size;
    if (!fg_go_function_at(fg_module_go_table(frame.module), frame.address, &function) ||
        !fg_go_stack_delta(&function, frame.address, &size))
        return 0;
    return size | (uint64_t)role_of(function.name) << ROLE_SHIFT |
           (uint64_t)(frame.address == function.start) << ENTRY_SHIFT;
}

void fg_go_code_cache_deinit(struct fg_go_code_cache *cache)
{
    fg_map_deinit(&cache->known);
}

struct fg_go_code fg_go_code_at(struct fg_go_code_cache *cache, struct fg_frame frame)
{
    if (!frame.module)
        return (struct fg_go_code){0};
    uint64_t key = frame.address ^ (uint64_t)fg_module_id(frame.module) << MODULE_SHIFT;
    struct fg_map_entry *entry = fg_map_find(&cache->known, key);
    if (!entry) {
        if (cache->known.entries.count == MOST_KNOWN)
            fg_map_deinit(&cache->known);
        entry = fg_map_put(&cache->known, key);
        entry->number = fg_target_file_fact(cache->target, frame.module,
                                            frame.address | ADDRESS_FACT, look_up(frame));
    }
    return (struct fg_go_code){(uint32_t)entry->number % (1U << 30),
                               (uint8_t)(entry->number >> ROLE_SHIFT),
                               entry->number >> ENTRY_SHIFT & 1};
}
