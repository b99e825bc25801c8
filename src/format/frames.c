#include "fg/format/frames.h"

#include "fg/base/demangle.h"
#include "fg/base/input.h"
#include "fg/format/name.h"

void fg_frame_set_deinit(struct fg_frame_set *set)
{
    fg_arena_deinit(&set->arena);
    fg_strings_deinit(&set->keys);
    FG_ARRAY_FREE(&set->frames);
    fg_strings_deinit(&set->modules);
    FG_ARRAY_FREE(&set->unnamed);
    fg_buffer_deinit(&set->scratch);
    FG_ARRAY_FREE(&set->names);
}

static struct fg_span module_name(const struct fg_frame_text *text)
{
    return text->module.length > 0 ? fg_span_base_name(text->module) : fg_span_of("unknown");
}

static const char *mark_of(const struct fg_read_options *options, const struct fg_frame_text *text)
{
    if (text->is_inlined)
        return options->marks_all ? "_[i]" : "";
    if (text->code == FG_CODE_KERNEL && (options->marks_kernel || options->marks_all))
        return "_[k]";
    if (text->code == FG_CODE_JIT && (options->marks_jit || options->marks_all))
        return "_[j]";
    return "";
}

/* Ends the name that the scratch buffer holds, and empties the buffer for the next. */
static void push_name(struct fg_frame_set *set, struct fg_span source, const char *mark)
{
    struct fg_buffer *name = &set->scratch;
    if (source.length > 0) {
        fg_buffer_add_byte(name, ':');
        fg_add_frame_text(name, source);
    }
    if (!fg_span_ends_with(fg_buffer_span(name), mark))
        fg_buffer_add_text(name, mark);
    FG_ARRAY_PUSH(&set->names, fg_profile_intern(set->profile, fg_buffer_span(name)));
    name->count = 0;
}

static void push_module_name(struct fg_frame_set *set, const struct fg_frame_text *text)
{
    fg_buffer_add_byte(&set->scratch, '[');
    fg_add_frame_text(&set->scratch, module_name(text));
    if (set->options->shows_addresses && text->address.length > 0)
        fg_buffer_printf(&set->scratch, " <%.*s>", FG_SPAN_ARGUMENTS(text->address));
    fg_buffer_add_byte(&set->scratch, ']');
    push_name(set, text->source, mark_of(set->options, text));
}

static void push_function_names(struct fg_frame_set *set, const struct fg_frame_text *text)
{
    const char *mark = mark_of(set->options, text);
    struct fg_span rest = text->symbol;
    while (rest.length > 0) {
        struct fg_span function = rest;
        if (text->code == FG_CODE_JIT)
            function = fg_split_inlined(&rest);
        else
            rest.length = 0;
        fg_add_tidy_name(&set->scratch, function, !set->options->keeps_mangled);
        push_name(set, rest.length == 0 ? text->source : fg_span_of(""), mark);
        /* Unasked, as stackcollapse-perf.pl does. */
        mark = "_[i]";
    }
}

/* Returns the module's tally, with `more` added to it. */
static struct fg_unnamed *add_unnamed(struct fg_frame_set *set, struct fg_span module,
                                      struct fg_unnamed more)
{
    uint32_t id = fg_strings_intern(&set->modules, module);
    if (id == set->unnamed.count)
        FG_ARRAY_PUSH(&set->unnamed, fg_arena_allocate(&set->arena, sizeof(struct fg_unnamed)));
    struct fg_unnamed *unnamed = set->unnamed.items[id];
    unnamed->count += more.count;
    unnamed->code = FG_MAX(unnamed->code, more.code);
    unnamed->has_addresses |= more.has_addresses;
    return unnamed;
}

static bool is_mangled(struct fg_span symbol)
{
    /* DTrace puts the module first. */
    const char *tick = fg_span_find_last(symbol, '`');
    if (tick)
        symbol = fg_span_between(tick + 1, symbol.bytes + symbol.length);
    FG_AUTO_BUFFER struct fg_buffer readable = {0};
    return fg_demangle(symbol, &readable);
}

static uint16_t traits_of(const struct fg_frame_set *set, const struct fg_frame_text *text)
{
    unsigned traits = FG_HAS_FRAME | (text->source.length > 0 ? FG_HAS_SOURCE : 0);
    if (text->is_inlined)
        traits |= FG_HAS_INLINED;
    else if (text->code != FG_CODE_NATIVE)
        traits |= text->code == FG_CODE_KERNEL ? FG_HAS_KERNEL : FG_HAS_JIT;
    if (text->symbol.length == 0)
        traits |= FG_HAS_UNNAMED | (text->address.length > 0 ? FG_HAS_ADDRESS : 0);
    else if (set->options->keeps_mangled && is_mangled(text->symbol))
        traits |= FG_HAS_MANGLED;
    return (uint16_t)traits;
}

static const struct fg_named_frame *create_frame(struct fg_frame_set *set,
                                                 const struct fg_frame_text *text)
{
    bool is_stitch = fg_span_is(text->symbol, "[stitched]");
    set->scratch.count = 0;
    set->names.count = 0;
    if (text->symbol.length == 0)
        push_module_name(set, text);
    else if (!is_stitch || set->options->marks_all)
        push_function_names(set, text);

    struct fg_named_frame *frame =
        fg_arena_allocate(&set->arena, sizeof(*frame) + set->names.count * sizeof(fg_name));
    frame->is_stitch = is_stitch;
    frame->traits = traits_of(set, text) | (is_stitch ? FG_HAS_STITCH : 0);
    frame->name_count = (uint32_t)set->names.count;
    for (size_t i = 0; i < set->names.count; i++)
        frame->names[i] = set->names.items[i];
    if (text->symbol.length == 0) {
        struct fg_unnamed kind = {.code = text->code, .has_addresses = text->address.length > 0};
        frame->unnamed_count = &add_unnamed(set, module_name(text), kind)->count;
    }
    return frame;
}

/* Holds only what the names depend on, so that the set grows with the names and no faster. */
static struct fg_span key_of(struct fg_frame_set *set, const struct fg_frame_text *text)
{
    struct fg_buffer *key = &set->scratch;
    key->count = 0;
    fg_buffer_add_byte(key, (char)(text->code * 2 + text->is_inlined));
    fg_buffer_add(key, text->symbol);
    fg_buffer_add_byte(key, '\n');
    fg_buffer_add(key, text->source);
    if (text->symbol.length == 0) {
        fg_buffer_add_byte(key, '\n');
        fg_buffer_add(key, module_name(text));
        fg_buffer_add_byte(key, '\n');
        if (set->options->shows_addresses)
            fg_buffer_add(key, text->address);
    }
    return fg_buffer_span(key);
}

const struct fg_named_frame *fg_frame_set_name(struct fg_frame_set *set,
                                               const struct fg_frame_text *text)
{
    uint32_t id = fg_strings_intern(&set->keys, key_of(set, text));
    if (id == set->frames.count)
        FG_ARRAY_PUSH(&set->frames, create_frame(set, text));
    set->traits |= set->frames.items[id]->traits;
    return set->frames.items[id];
}

void fg_frame_set_absorb(struct fg_frame_set *set, const struct fg_frame_set *other)
{
    set->traits |= other->traits;
    for (uint32_t id = 0; id < other->unnamed.count; id++)
        add_unnamed(set, fg_strings_get(&other->modules, id), *other->unnamed.items[id]);
}

size_t fg_frame_size(const struct fg_frame_set *set, const struct fg_named_frame *frame)
{
    size_t size = 0;
    for (uint32_t i = 0; i < frame->name_count; i++)
        size += fg_profile_text(set->profile, frame->names[i]).length + strlen(";");
    return size;
}

bool fg_check_stack_size(uint64_t size, struct fg_error *error)
{
    return size < FG_LINE_LIMIT || fg_fail(error, "a stack reaches the limit of 64 MiB for a line");
}
