/* Go's runtime keeps a fixed number of a stack's innermost frames, and counts inlined ones.
 * runtime/pprof then drops runtime.goexit, which would have shown a stack to be whole, and
 * completes the outermost location with the functions into which it is inlined. The profile states
 * neither the limit nor Go's version, so the limit is the lowest that its stacks allow. */
#include "go_stacks.h"

#include "fg/reader/scan.h"

#define CPU_LIMIT 64
#define OLD_LIMIT 32 /* of every other profile, up to Go 1.22 */
#define NEW_LIMIT 128

/* A heap profile of a recent Go records this many more frames, for the allocator's own. */
#define ALLOCATOR_FRAMES 2

/* A heap profile leaves out the runtime's innermost frames, such as those that grow a map, after
 * they have counted towards the limit. */
#define MOST_HIDDEN_FRAMES 8

struct fg_go_function {
    bool may_be_false_root;
    bool is_called;
    size_t least_depth; /* of the stacks that start in it; 0 if none does */
};

struct location {
    size_t frame_count;
    struct fg_go_function *outermost; /* or NULL */
};

static bool has_types(const struct fg_pprof_document *document, const char *names)
{
    struct fg_span rest = fg_span_of(names);
    for (size_t i = 0; i < document->types.count; i++)
        if (!fg_span_equals(fg_pprof_text(document, document->types.items[i].name),
                            fg_span_word(&rest)))
            return false;
    return rest.length == 0;
}

/* Returns whether the functions are those of a profile from Go's runtime. Other profilers of Go
 * programs keep runtime.goexit. */
static bool read_functions(struct fg_go_stacks *stacks, const struct fg_pprof_document *document)
{
    static const char *const recent_packages[] = {"internal/runtime/", "internal/sync."};
    stacks->functions = fg_allocate(document->functions.count, sizeof(*stacks->functions));
    bool has_go = false;
    for (size_t i = 0; i < document->functions.count; i++) {
        struct fg_span name = fg_pprof_text(document, document->functions.items[i].name);
        struct fg_span file = fg_pprof_text(document, document->functions.items[i].file);
        if (fg_span_is(name, "runtime.goexit") || fg_span_is(name, "runtime.goexit.abi0"))
            return false;
        if (stacks->limit == OLD_LIMIT && FG_STARTS_WITH_ANY(name, recent_packages))
            stacks->limit = NEW_LIMIT;
        bool is_go = fg_span_ends_with(file, ".go");
        stacks->functions[i].may_be_false_root = is_go && !fg_span_is(name, "runtime.main");
        has_go |= is_go;
    }
    return has_go;
}

static bool read_locations(struct fg_go_stacks *stacks, const struct fg_pprof_document *document)
{
    for (size_t i = 0; i < document->location_positions.entries.count; i++) {
        const struct fg_map_entry *entry = &document->location_positions.entries.items[i];
        FG_AUTO_PPROF_FIELD Pprof__Profile *decoded =
            fg_pprof_unpack_at(document, entry->number, &(struct fg_error){0});
        if (!decoded)
            return false;
        const Pprof__Location *record = decoded->locations[0];
        struct location *location = fg_arena_allocate(&stacks->arena, sizeof(*location));
        const struct fg_map_entry *function =
            record->n_lines == 0 ? NULL
                                 : fg_map_find(&document->function_indexes,
                                               record->lines[record->n_lines - 1]->function_id);
        location->frame_count = FG_MAX(record->n_lines, 1);
        location->outermost = function ? &stacks->functions[function->number] : NULL;
        fg_map_put(&stacks->locations, entry->key)->pointer = location;
    }
    return true;
}

/* Returns whether the limit, which this may raise, allows the sample's stack. */
static bool read_sample(struct fg_go_stacks *stacks, struct fg_span field)
{
    FG_AUTO_PPROF_FIELD Pprof__Profile *decoded = fg_pprof_unpack(field, &(struct fg_error){0});
    if (!decoded)
        return false;
    const Pprof__Sample *sample = decoded->samples[0];
    size_t depth = 0;
    size_t recorded = 0; /* at least */
    for (size_t i = 0; i < sample->n_location_ids; i++) {
        const struct location *location =
            fg_map_pointer(&stacks->locations, sample->location_ids[i]);
        if (!location)
            return false;
        recorded = depth + 1;
        depth += location->frame_count;
        struct fg_go_function *function = location->outermost;
        if (function && i + 1 < sample->n_location_ids)
            function->is_called = true;
        else if (function && (function->least_depth == 0 || depth < function->least_depth))
            function->least_depth = depth;
    }
    if (stacks->limit == OLD_LIMIT && recorded > OLD_LIMIT)
        stacks->limit = NEW_LIMIT;
    return recorded <= stacks->limit + (stacks->most_hidden > 0 ? ALLOCATOR_FRAMES : 0);
}

static bool read_samples(struct fg_go_stacks *stacks, struct fg_span rest)
{
    for (struct fg_pprof_field field; fg_pprof_next_field(&rest, &field) == FG_PPROF_COMPLETE;)
        if (field.number == FG_PPROF_SAMPLE && !read_sample(stacks, field.whole))
            return false;
    return true;
}

void fg_go_stacks_init(struct fg_go_stacks *stacks, const struct fg_pprof_document *document)
{
    static const struct {
        const char *types;
        size_t limit;
        size_t most_hidden;
    } profiles[] = {
        {"samples cpu", CPU_LIMIT},
        {"alloc_objects alloc_space inuse_objects inuse_space", OLD_LIMIT, MOST_HIDDEN_FRAMES},
        {"contentions delay", OLD_LIMIT},
        {"goroutine", OLD_LIMIT},
        {"goroutineleak", NEW_LIMIT},
    };
    for (size_t i = 0; i < FG_COUNT(profiles); i++) {
        if (has_types(document, profiles[i].types)) {
            stacks->limit = profiles[i].limit;
            stacks->most_hidden = profiles[i].most_hidden;
        }
    }
    if (stacks->limit > 0 &&
        !(read_functions(stacks, document) && read_locations(stacks, document) &&
          read_samples(stacks, document->bytes)))
        stacks->limit = 0;
}

void fg_go_stacks_deinit(struct fg_go_stacks *stacks)
{
    fg_map_deinit(&stacks->locations);
    free(stacks->functions);
    fg_arena_deinit(&stacks->arena);
}

bool fg_go_stack_is_cut(const struct fg_go_stacks *stacks, const Pprof__Sample *sample,
                        size_t depth)
{
    size_t doubtful_depth = stacks->limit - stacks->most_hidden;
    if (stacks->limit == 0 || depth < doubtful_depth)
        return false;
    const struct location *location =
        fg_map_pointer(&stacks->locations, sample->location_ids[sample->n_location_ids - 1]);
    const struct fg_go_function *root = location->outermost;
    if (!root || !root->may_be_false_root)
        return false;
    /* At the limit it takes evidence that a stack is whole, and below it evidence that it is not.
     */
    bool starts_goroutines = root->least_depth < doubtful_depth;
    return depth >= stacks->limit ? root->is_called || !starts_goroutines
                                  : root->is_called && !starts_goroutines;
}
