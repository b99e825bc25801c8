/* A cache of locations by module and address. A new address is named by resolve.c or, in the
 * kernel, by the target. */
#include "fg/base/map.h"
#include "fg/elf/symbol_table.h"
#include "fg/symbol/symbol.h"
#include "resolve.h"

struct module_state {
    struct fg_resolver *names; /* NULL until it is needed */
    struct fg_map locations;   /* by address */
};

struct fg_symbolizer {
    struct fg_symbol_options options;
    struct fg_strings strings;
    struct fg_arena arena; /* the locations and their functions */
    uint32_t location_count;
    FG_ARRAY(struct module_state) modules; /* by id */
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
    FG_ARRAY_FREE(&symbolizer->modules);
    fg_map_deinit(&symbolizer->kernel_locations);
    fg_arena_deinit(&symbolizer->arena);
    fg_strings_deinit(&symbolizer->strings);
    free(symbolizer);
}

/* Gives `draft` an id, and stores a lasting copy of it and its functions in `locations`. */
static const struct fg_location *keep(struct fg_symbolizer *symbolizer, struct fg_map *locations,
                                      const struct fg_location *draft)
{
    size_t size = draft->function_count * sizeof(*draft->functions);
    struct fg_location *location = fg_arena_allocate(&symbolizer->arena, sizeof(*location) + size);
    *location = *draft;
    location->id = symbolizer->location_count++;
    location->functions = memcpy(location + 1, draft->functions, size);
    fg_map_put(locations, draft->address)->pointer = location;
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
    struct fg_location draft = {.address = frame.address};
    fg_resolver_resolve(state->names, &draft);
    return keep(symbolizer, &state->locations, &draft);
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
