/* A cache of locations by module and address. A new address is named by resolve.c or, in the
 * kernel, by the target. An address in folded code has one more location for each of the functions
 * that a caller has shown to run there. */
#include "fg/base/map.h"
#include "fg/elf/symbol_table.h"
#include "fg/symbol/symbol.h"
#include "resolve.h"

struct module_state {
    struct fg_resolver *names; /* NULL until it is needed */
    struct fg_map locations;   /* by address */
};

/* What is kept only for folded code and its callers. */
struct call_state {
    struct fg_icf_member member; /* of a location that a caller has decided */
    bool has_callees;
    struct fg_callees callees;
    struct fg_map by_caller; /* of a folded location: the decided ones, by their caller's id */
    struct fg_map by_member; /* and by their definition or symbol */
};

struct location_state {
    struct fg_resolver *names;          /* NULL outside an ELF file */
    struct call_state *calls;           /* NULL until it is needed */
    const struct fg_location *function; /* likewise; see fg_symbolize_function */
};

struct fg_symbolizer {
    struct fg_symbol_options options;
    struct fg_strings strings;
    struct fg_arena arena;                     /* the locations and their functions */
    FG_ARRAY(struct location_state) locations; /* by id */
    FG_ARRAY(struct module_state) modules;     /* by id */
    struct fg_target *target;
    struct fg_map kernel_locations;
};

static const char unknown[] = "[unknown]";

struct fg_symbolizer *fg_symbolizer_create(const struct fg_symbol_options *options,
                                           struct fg_target *target)
{
    struct fg_symbolizer *symbolizer = FG_NEW(struct fg_symbolizer);
    symbolizer->options = *options;
    symbolizer->target = target;
    return symbolizer;
}

void fg_symbolizer_destroy(struct fg_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->modules.count; i++) {
        fg_resolver_destroy(symbolizer->modules.items[i].names);
        fg_map_deinit(&symbolizer->modules.items[i].locations);
    }
    for (size_t i = 0; i < symbolizer->locations.count; i++) {
        struct call_state *calls = symbolizer->locations.items[i].calls;
        if (calls) {
            FG_ARRAY_FREE(&calls->callees.all);
            fg_map_deinit(&calls->by_caller);
            fg_map_deinit(&calls->by_member);
        }
    }
    FG_ARRAY_FREE(&symbolizer->locations);
    FG_ARRAY_FREE(&symbolizer->modules);
    fg_map_deinit(&symbolizer->kernel_locations);
    fg_arena_deinit(&symbolizer->arena);
    fg_strings_deinit(&symbolizer->strings);
    free(symbolizer);
}

/* Gives `draft` an id, and returns a lasting copy of it and its functions. */
static struct fg_location *copy_of(struct fg_symbolizer *symbolizer,
                                   const struct fg_location *draft)
{
    size_t size = draft->function_count * sizeof(*draft->functions);
    struct fg_location *location = fg_arena_allocate(&symbolizer->arena, sizeof(*location) + size);
    *location = *draft;
    location->id = (uint32_t)symbolizer->locations.count;
    location->functions = memcpy(location + 1, draft->functions, size);
    FG_ARRAY_PUSH(&symbolizer->locations, {0});
    return location;
}

static const struct fg_location *keep(struct fg_symbolizer *symbolizer, struct fg_map *locations,
                                      const struct fg_location *draft)
{
    return fg_map_put(locations, draft->address)->pointer = copy_of(symbolizer, draft);
}

static struct fg_location *resolve(struct fg_symbolizer *symbolizer, struct fg_resolver *names,
                                   struct fg_icf_member member, uint64_t address)
{
    struct fg_location draft = {.address = address};
    fg_resolver_resolve(names, member, &draft);
    struct fg_location *location = copy_of(symbolizer, &draft);
    symbolizer->locations.items[location->id].names = names;
    return location;
}

static const struct fg_location *keep_unknown(struct fg_symbolizer *symbolizer,
                                              struct fg_map *locations, uint64_t address,
                                              const char *module)
{
    struct fg_function function = {.name = unknown};
    struct fg_location draft = {
        .address = address,
        .module = module,
        .function_count = 1,
        .functions = &function,
    };
    return keep(symbolizer, locations, &draft);
}

const struct fg_location *fg_symbolize(struct fg_symbolizer *symbolizer, struct fg_frame frame)
{
    uint32_t id = fg_module_id(frame.module);
    FG_ARRAY_EXTEND(&symbolizer->modules, (size_t)id + 1);
    struct module_state *state = &symbolizer->modules.items[id];
    const struct fg_location *location = fg_map_pointer(&state->locations, frame.address);
    if (location)
        return location;
    if (!fg_module_elf(frame.module))
        return keep_unknown(symbolizer, &state->locations, frame.address,
                            fg_module_path(frame.module));

    if (!state->names)
        state->names = fg_resolver_create(frame.module, &symbolizer->options, &symbolizer->strings);
    return fg_map_put(&state->locations, frame.address)->pointer =
               resolve(symbolizer, state->names, (struct fg_icf_member){0}, frame.address);
}

void fg_symbolize_soon(const struct fg_symbolizer *symbolizer, const struct fg_frames *frames)
{
    for (size_t index = 0; index < frames->count; index++) {
        struct fg_frame frame = frames->items[index];
        size_t id = frame.module ? fg_module_id(frame.module) : SIZE_MAX;
        if (id < symbolizer->modules.count)
            fg_table_prefetch(&symbolizer->modules.items[id].locations.table,
                              fg_hash_number(frame.address));
    }
}

const struct fg_location *fg_symbolize_function(struct fg_symbolizer *symbolizer,
                                                struct fg_frame frame)
{
    const struct fg_location *exact = fg_symbolize(symbolizer, frame);
    const struct fg_location *known = symbolizer->locations.items[exact->id].function;
    if (known)
        return known;
    struct fg_location draft = *exact;
    draft.functions = &(struct fg_function){exact->functions[exact->function_count - 1].name};
    draft.function_count = 1;
    draft.is_folded = false;
    const struct fg_location *function = copy_of(symbolizer, &draft);
    return symbolizer->locations.items[exact->id].function = function;
}

static struct call_state *calls_of(struct fg_symbolizer *symbolizer,
                                   const struct fg_location *location)
{
    struct location_state *state = &symbolizer->locations.items[location->id];
    if (!state->calls)
        state->calls = fg_arena_allocate(&symbolizer->arena, sizeof(*state->calls));
    return state->calls;
}

static const struct fg_location *decide(struct fg_symbolizer *symbolizer,
                                        const struct fg_location *callee,
                                        const struct fg_location *caller)
{
    struct call_state *call = calls_of(symbolizer, caller);
    if (!call->has_callees)
        call->callees = fg_resolver_callees(symbolizer->locations.items[caller->id].names,
                                            call->member, caller->address);
    call->has_callees = true;

    struct fg_resolver *names = symbolizer->locations.items[callee->id].names;
    struct fg_icf_member member = fg_resolver_choose(names, &call->callees, callee->address);
    if (!member.symbol)
        return callee;
    const void *key = member.definition.addr ? member.definition.addr : member.symbol;
    struct fg_map_entry *known =
        fg_map_put(&calls_of(symbolizer, callee)->by_member, (uintptr_t)key);
    if (!known->pointer) {
        known->pointer = resolve(symbolizer, names, member, callee->address);
        calls_of(symbolizer, known->pointer)->member = member;
    }
    return known->pointer;
}

const struct fg_location *fg_symbolize_callee(struct fg_symbolizer *symbolizer,
                                              const struct fg_location *callee,
                                              const struct fg_location *caller)
{
    if (caller->id == FG_LOCATION_TEMPORARY || caller->is_folded ||
        !symbolizer->locations.items[caller->id].names)
        return callee;
    struct fg_map_entry *known = fg_map_put(&calls_of(symbolizer, callee)->by_caller, caller->id);
    if (!known->pointer)
        known->pointer = (void *)decide(symbolizer, callee, caller);
    return known->pointer;
}

const struct fg_location *fg_symbolize_kernel(struct fg_symbolizer *symbolizer, uint64_t address)
{
    static const char module[] = "[kernel.kallsyms]";
    struct fg_map *locations = &symbolizer->kernel_locations;
    const struct fg_location *location = fg_map_pointer(locations, address);
    if (location)
        return location;
    uint64_t start;
    const char *symbol = fg_target_kernel_symbol(symbolizer->target, address, &start);
    if (!symbol)
        return keep_unknown(symbolizer, locations, address, module);

    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_add_symbol_name(&name, symbol);
    uint32_t id = fg_strings_intern(&symbolizer->strings, fg_buffer_span(&name));
    struct fg_function function = {.name = fg_strings_get(&symbolizer->strings, id).bytes};
    struct fg_location draft = {
        .address = address,
        .offset = address - start,
        .module = module,
        .is_named = true,
        .function_count = 1,
        .functions = &function,
    };
    return keep(symbolizer, locations, &draft);
}
