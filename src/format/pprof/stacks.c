#include "stacks.h"

#include <inttypes.h>

#include "fg/base/pairs.h"
#include "fg/format/name.h"
#include "place.h"
#include "terms.h"

/* One byte can stand for a location of many frames, or for a long name. These allow 16 frames for
 * each byte of the file, and more in a small one. */
#define FREE_EXPANSION ((uint64_t)32 << 20)
#define EXPANSION_PER_BYTE 128
#define FRAME_COST 8

struct location {
    size_t count;
    uint64_t text_size; /* of the frames, folded */
    const struct fg_named_frame *frames[];
};

void fg_pprof_stacks_deinit(struct fg_pprof_stacks *stacks)
{
    FG_ARRAY_FREE(&stacks->frames);
    fg_map_deinit(&stacks->locations);
    fg_map_deinit(&stacks->functions);
    fg_arena_deinit(&stacks->arena);
}

static bool expand(struct fg_pprof_stacks *stacks, size_t size, struct fg_error *error)
{
    stacks->expansion += size;
    if (stacks->expansion <= FREE_EXPANSION + EXPANSION_PER_BYTE * stacks->document->bytes.length)
        return true;
    return fg_fail(error, "the stacks pass the limit of %d times the profile's own size",
                   EXPANSION_PER_BYTE);
}

static bool look_up(const struct fg_map *map, const char *kind, uint64_t id, uint64_t *value,
                    struct fg_error *error)
{
    const struct fg_map_entry *entry = fg_map_find(map, id);
    if (!entry)
        return fg_fail(error, "there is no %s %" PRIu64 "; the file is cut short or damaged", kind,
                       id);
    *value = entry->number;
    return true;
}

/* Another profiler's functions may have been merged in, and those have system names. */
static bool is_from_fg_pprof(const struct fg_pprof_stacks *stacks, struct fg_span symbol)
{
    return stacks->keeps_names &&
           (symbol.length == 0 || fg_span_starts_with(symbol, FG_PPROF_BYTES_KEY "="));
}

static const struct fg_named_frame *restore_name(struct fg_pprof_stacks *stacks,
                                                 struct fg_span function, struct fg_span symbol,
                                                 struct fg_pprof_place place)
{
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    if (symbol.length > 0)
        fg_pairs_decode(&bytes, fg_span_drop(symbol, strlen(FG_PPROF_BYTES_KEY "=")));
    else
        fg_pprof_join_frame(&bytes, function, place);
    struct fg_span name = fg_buffer_span(&bytes);
    FG_AUTO_BUFFER struct fg_buffer safe = {0};
    if (fg_span_find(name, ";") || fg_span_find(name, "\n")) {
        fg_add_frame_text(&safe, name);
        name = fg_buffer_span(&safe);
    }
    struct fg_named_frame *frame =
        fg_arena_allocate(&stacks->arena, sizeof(*frame) + sizeof(fg_name));
    frame->name_count = 1;
    frame->names[0] = fg_profile_intern(stacks->set->profile, name);
    return frame;
}

static const struct fg_named_frame *
name_frame(struct fg_pprof_stacks *stacks, const struct fg_frame_text *text, struct fg_error *error)
{
    size_t size = text->symbol.length + text->source.length;
    if (!expand(stacks, text->symbol.length > 0 ? size : size + text->module.length, error))
        return NULL;
    return fg_frame_set_name(stacks->set, text);
}

static const struct fg_named_frame *name_function(struct fg_pprof_stacks *stacks,
                                                  const struct fg_pprof_function *function,
                                                  const Pprof__Line *line,
                                                  struct fg_frame_text text, struct fg_error *error)
{
    const struct fg_read_options *options = stacks->set->options;
    struct fg_span name = fg_pprof_text(stacks->document, function->name);
    struct fg_span symbol = fg_pprof_text(stacks->document, function->symbol);
    struct fg_span file = fg_pprof_text(stacks->document, function->file);
    if (is_from_fg_pprof(stacks, symbol)) {
        struct fg_pprof_place place = {file, line->number, line->column};
        return expand(stacks, name.length + symbol.length + file.length, error)
                   ? restore_name(stacks, name, symbol, place)
                   : NULL;
    }

    text.symbol = name.length == 0 || (options->keeps_mangled && symbol.length > 0) ? symbol : name;
    FG_AUTO_BUFFER struct fg_buffer source = {0};
    if (options->shows_source) {
        fg_buffer_add(&source, fg_span_base_name(file));
        if (line->number > 0)
            fg_buffer_printf(&source, "%s%" PRId64, source.count > 0 ? ":" : "", line->number);
    }
    text.source = fg_buffer_span(&source);
    return name_frame(stacks, &text, error);
}

static const struct fg_named_frame *name_line(struct fg_pprof_stacks *stacks,
                                              const Pprof__Line *line, struct fg_frame_text text,
                                              struct fg_error *error)
{
    const struct fg_pprof_document *document = stacks->document;
    uint64_t index;
    if (line->function_id == 0)
        return name_frame(stacks, &text, error);
    if (!look_up(&document->function_indexes, "function", line->function_id, &index, error))
        return NULL;

    /* A function has one frame, unless its lines are shown. */
    const struct fg_pprof_function *function = &document->functions.items[index];
    bool is_shared =
        !stacks->set->options->shows_source &&
        !(line->number > 0 && is_from_fg_pprof(stacks, fg_pprof_text(document, function->symbol)));
    uint64_t key = index << 2 | (uint64_t)text.is_inlined << 1 | (text.code == FG_CODE_KERNEL);
    const struct fg_named_frame *frame = is_shared ? fg_map_pointer(&stacks->functions, key) : NULL;
    if (frame)
        return frame;
    frame = name_function(stacks, function, line, text, error);
    if (frame && !frame->unnamed_count && is_shared)
        fg_map_put(&stacks->functions, key)->pointer = (void *)frame;
    return frame;
}

static struct location *name_location(struct fg_pprof_stacks *stacks, const Pprof__Location *record,
                                      struct fg_error *error)
{
    /* Like pprof, this takes a mapping that is not there for none. */
    const struct fg_map_entry *mapping =
        fg_map_find(&stacks->document->mapping_files, record->mapping_id);
    FG_AUTO_BUFFER struct fg_buffer address = {0};
    if (record->address != 0)
        fg_buffer_add_hex(&address, record->address);
    struct fg_frame_text text = {
        .symbol = fg_span_of(""),
        .source = fg_span_of(""),
        .module = fg_pprof_text(stacks->document, mapping ? mapping->number : 0),
        .address = fg_buffer_span(&address),
    };
    if (fg_span_starts_with(text.module, "[kernel") || fg_span_ends_with(text.module, "vmlinux"))
        text.code = FG_CODE_KERNEL;

    size_t count = FG_MAX(record->n_lines, 1);
    struct location *location =
        fg_arena_allocate(&stacks->arena, sizeof(*location) + count * sizeof(void *));
    location->count = count;
    for (size_t i = 0; i < count; i++) {
        text.is_inlined = i + 1 < count;
        location->frames[i] = record->n_lines > 0 ? name_line(stacks, record->lines[i], text, error)
                                                  : name_frame(stacks, &text, error);
        if (!location->frames[i])
            return NULL;
        location->text_size += fg_frame_size(stacks->set, location->frames[i]);
    }
    return location;
}

static const struct location *find_location(struct fg_pprof_stacks *stacks, uint64_t id,
                                            struct fg_error *error)
{
    struct location *location = fg_map_pointer(&stacks->locations, id);
    if (location)
        return location;
    uint64_t position;
    if (!look_up(&stacks->document->location_positions, "location", id, &position, error))
        return NULL;

    struct fg_span rest = fg_span_drop(stacks->document->bytes, position);
    struct fg_pprof_field field;
    fg_pprof_next_field(&rest, &field);
    FG_AUTO_PIECE Pprof__Profile *piece = fg_pprof_unpack(field.whole, error);
    location = piece ? name_location(stacks, piece->locations[0], error) : NULL;
    fg_map_put(&stacks->locations, id)->pointer = location;
    return location;
}

bool fg_pprof_stacks_build(struct fg_pprof_stacks *stacks, const Pprof__Sample *sample,
                           struct fg_error *error)
{
    /* One frame past the limit is enough for the profile to refuse the stack. */
    stacks->frames.count = 0;
    uint64_t text_size = 0;
    for (size_t i = 0; i < sample->n_location_ids && stacks->frames.count <= FG_DEPTH_LIMIT; i++) {
        const struct location *location = find_location(stacks, sample->location_ids[i], error);
        if (!location || !expand(stacks, location->count * FRAME_COST, error))
            return false;
        for (size_t line = 0; line < location->count; line++)
            FG_ARRAY_PUSH(&stacks->frames, location->frames[line]);
        text_size += location->text_size;
    }
    return fg_check_stack_size(text_size, error);
}
