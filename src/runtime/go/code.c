/* Looks addresses up in Go's table of functions. Each answer passes through the target as one
 * number, so goroutines are unwound in a replay that lacks the program's file. Go never
 * unloads code, so the answers are kept by their address in the process. */
#include "code.h"

#include "fg/elf/frame.h"

#define MOST_KNOWN (1 << 16)

/* Sets the keys of these facts apart from those of layout.c. */
#define ADDRESS_FACT (UINT64_C(1) << 63)

#define ROLE_SHIFT 32
#define ENTRY_SHIFT 40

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
        {"cgocallback_gofunc", FG_GO_CALLBACK},
        {"timerproc", FG_GO_SCHEDULER},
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

struct fg_go_code fg_go_code_at(struct fg_go_code_cache *cache, uint64_t address)
{
    struct fg_map_entry *entry = fg_map_find(&cache->known, address);
    if (!entry) {
        const struct fg_mapping *mapping =
            fg_process_mapping(fg_target_process(cache->target, cache->pid), address);
        if (!mapping || !mapping->module)
            return (struct fg_go_code){0};
        if (cache->known.entries.count == MOST_KNOWN)
            fg_map_deinit(&cache->known);
        uint64_t fact = look_up((struct fg_frame){address - mapping->bias, mapping->module});
        entry = fg_map_put(&cache->known, address);
        entry->number =
            fg_target_file_fact(cache->target, mapping->module, address | ADDRESS_FACT, fact);
    }
    return (struct fg_go_code){(uint32_t)entry->number % (1U << 30),
                               (uint8_t)(entry->number >> ROLE_SHIFT),
                               entry->number >> ENTRY_SHIFT & 1};
}
