#include "frames.h"

#include "fg/format/name.h"

#define MODULES_SHOWN 5

struct module_count {
    struct fg_span name;
    uint64_t count;
};

void fg_frame_set_deinit(struct fg_frame_set *set)
{
    fg_arena_deinit(&set->arena);
    fg_strings_deinit(&set->keys);
    FG_ARRAY_FREE(&set->frames);
    fg_strings_deinit(&set->modules);
    FG_ARRAY_FREE(&set->unnamed_counts);
    fg_buffer_deinit(&set->scratch);
    FG_ARRAY_FREE(&set->names);
}

static struct fg_span module_name(const struct fg_frame_text *text)
{
    return text->module.length > 0 ? fg_span_base_name(text->module) : fg_span_of("unknown");
}

static const char *mark_of(const struct fg_fold_options *options, const struct fg_frame_text *text)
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

static uint64_t *unnamed_count_of(struct fg_frame_set *set, struct fg_span module)
{
    uint32_t id = fg_strings_intern(&set->modules, module);
    if (id == set->unnamed_counts.count)
        FG_ARRAY_PUSH(&set->unnamed_counts, fg_arena_allocate(&set->arena, sizeof(uint64_t)));
    return set->unnamed_counts.items[id];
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
    frame->name_count = (uint32_t)set->names.count;
    for (size_t i = 0; i < set->names.count; i++)
        frame->names[i] = set->names.items[i];
    if (text->symbol.length == 0)
        frame->unnamed_count = unnamed_count_of(set, module_name(text));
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
    return set->frames.items[id];
}

void fg_frame_set_absorb(struct fg_frame_set *set, const struct fg_frame_set *other)
{
    for (uint32_t id = 0; id < other->unnamed_counts.count; id++)
        *unnamed_count_of(set, fg_strings_get(&other->modules, id)) +=
            *other->unnamed_counts.items[id];
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct module_count *a = left;
    const struct module_count *b = right;
    return a->count != b->count ? FG_COMPARE(b->count, a->count)
                                : fg_span_compare(a->name, b->name);
}

static void add_share(struct fg_buffer *text, uint64_t part, uint64_t whole)
{
    double percent = 100.0 * (double)part / (double)whole;
    if (percent < 0.1)
        fg_buffer_add_text(text, "<0.1%");
    else
        fg_buffer_printf(text, "%.1f%%", percent);
}

void fg_frame_set_report(const struct fg_frame_set *set, uint64_t frame_count,
                         const struct fg_log *log)
{
    FG_ARRAY(struct module_count) modules = {0};
    uint64_t total = 0;
    for (uint32_t id = 0; id < set->unnamed_counts.count; id++) {
        struct module_count module = {fg_strings_get(&set->modules, id),
                                      *set->unnamed_counts.items[id]};
        total += module.count;
        if (module.count > 0)
            FG_ARRAY_PUSH(&modules, module);
    }
    FG_ARRAY_SORT(&modules, compare_largest_first);

    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (total > 0) {
        add_share(&text, total, frame_count);
        fg_buffer_add_text(&text, " of frames have no symbol (");
        for (size_t i = 0; i < FG_MIN(modules.count, MODULES_SHOWN); i++) {
            struct fg_span name = modules.items[i].name;
            if (fg_span_is(name, "unknown"))
                name = fg_span_of("no known module");
            fg_buffer_printf(&text, "%s%.*s ", i > 0 ? ", " : "", FG_SPAN_ARGUMENTS(name));
            add_share(&text, modules.items[i].count, frame_count);
        }
        if (modules.count > MODULES_SHOWN)
            fg_buffer_printf(&text, ", %zu more", modules.count - MODULES_SHOWN);
        fg_log(log, "%s); install debug symbols, or keep such frames apart with --addrs",
               fg_buffer_text(&text));
    }
    FG_ARRAY_FREE(&modules);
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
