/* Turns a frame as a profiler printed it into the names that it adds to a stack, applying the
 * options for frames. The result is cached by the frame's text, so each symbol is demangled
 * once. */
#include "fg/reader/frames.h"

#include "fg/base/demangle.h"
#include "fg/base/input.h"
#include "fg/profile/module_name.h"
#include "fg/profile/script_name.h"
#include "fg/reader/name.h"
#include "fg/reader/scan.h"

#define NAMES_LIMIT ((uint64_t)256 << 20)

void fg_frame_set_deinit(struct fg_frame_set *set)
{
    fg_arena_deinit(&set->arena);
    fg_strings_deinit(&set->keys);
    FG_ARRAY_FREE(&set->frames);
    fg_strings_deinit(&set->modules);
    FG_ARRAY_FREE(&set->unsymbolized);
    fg_buffer_deinit(&set->scratch);
    FG_ARRAY_FREE(&set->names);
}

static struct fg_span module_name(const struct fg_frame_text *text)
{
    return text->module.length > 0 ? fg_span_base_name(text->module) : fg_span_of("unknown");
}

/* The module as --modules names it, which is the same in every run; empty if it is not known. */
static struct fg_span short_module_name(const struct fg_frame_text *text)
{
    static const char *const kernels[] = {"[kernel", "vmlinux", NULL};
    struct fg_span name = fg_span_base_name(text->module);
    if (name.length == 0 ? text->code == FG_CODE_KERNEL
                         : fg_span_matches_any(name, fg_span_starts_with, kernels))
        return fg_span_of("kernel");
    /* The name of a JIT's map has the process id in it. */
    if (name.length > 0 && text->code == FG_CODE_JIT && !text->is_final)
        return fg_span_of("jit");
    fg_text_unwrap(&name, "[", "]");
    return name;
}

fg_name fg_frame_set_qualify(struct fg_frame_set *set, struct fg_span module, fg_name name)
{
    struct fg_span text = fg_profile_text(set->profile, name);
    bool is_bracketed = fg_span_starts_with(text, "[") && fg_span_find(text, "]");
    if (is_bracketed || fg_span_is(text, "-") || fg_span_is(text, "--") ||
        fg_script_of(text) != FG_SCRIPT_NONE)
        return name;
    set->scratch.count = 0;
    fg_add_with_module(&set->scratch, module, text);
    return fg_profile_intern(set->profile, fg_buffer_span(&set->scratch));
}

static struct fg_span keep_text(struct fg_frame_set *set, struct fg_span text)
{
    set->scratch.count = 0;
    fg_add_frame_text(&set->scratch, text);
    return (struct fg_span){fg_arena_copy(&set->arena, fg_buffer_span(&set->scratch)),
                            set->scratch.count};
}

static void add_module(struct fg_frame_set *set, struct fg_named_frame *frame,
                       const struct fg_frame_text *text)
{
    struct fg_frame_origin *origin = fg_arena_allocate(&set->arena, sizeof(*origin));
    origin->module = keep_text(set, short_module_name(text));
    origin->address = keep_text(set, text->address);
    origin->needs_host = text->is_inlined && origin->module.length == 0;
    frame->origin = origin;
    frame->features |= text->module.length > 0 ? FG_HAS_MODULE : 0;
    for (uint32_t i = 0; i < frame->name_count; i++)
        frame->names[i] = fg_frame_set_qualify(set, origin->module, frame->names[i]);
}

static const char *annotation_of(const struct fg_read_options *options,
                                 const struct fg_frame_text *text)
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
static void push_name(struct fg_frame_set *set, struct fg_span source, const char *annotation)
{
    struct fg_buffer *name = &set->scratch;
    if (source.length > 0) {
        fg_buffer_add_byte(name, ':');
        fg_add_frame_text(name, source);
    }
    if (!fg_span_ends_with(fg_buffer_span(name), annotation))
        fg_buffer_add_text(name, annotation);
    FG_ARRAY_PUSH(&set->names, fg_profile_intern(set->profile, fg_buffer_span(name)));
    name->count = 0;
}

static void push_module_name(struct fg_frame_set *set, const struct fg_frame_text *text)
{
    fg_buffer_add_byte(&set->scratch, '[');
    bool is_short = set->options->shows_modules && short_module_name(text).length > 0;
    fg_add_frame_text(&set->scratch, is_short ? short_module_name(text) : module_name(text));
    if (set->options->shows_addresses && text->address.length > 0)
        fg_buffer_printf(&set->scratch, " <%.*s>", FG_SPAN_ARGUMENTS(text->address));
    fg_buffer_add_byte(&set->scratch, ']');
    push_name(set, text->source, annotation_of(set->options, text));
}

/* A name that ends with its path needs only the line of "app.py:12", and one with no path has no
 * lines of its own. */
static struct fg_span source_after(struct fg_span symbol, struct fg_span source)
{
    if (!fg_script_ends_with_path(fg_script_of(symbol)))
        return source;
    const char *colon = fg_span_find_last(source, ':');
    if (!colon || fg_script_name_parse(symbol).path.length == 0)
        return fg_span_of("");
    return fg_span_between(colon + 1, source.bytes + source.length);
}

/* An inlined frame has no module to say so, and Python's perf map has the same names. */
static bool is_final(const struct fg_frame_text *text)
{
    enum fg_script script = fg_script_of(text->symbol);
    return text->is_final || (text->is_inlined && script == FG_SCRIPT_JAVASCRIPT) ||
           (text->code == FG_CODE_JIT && script == FG_SCRIPT_PYTHON);
}

static void push_function_names(struct fg_frame_set *set, const struct fg_frame_text *text)
{
    const char *annotation = annotation_of(set->options, text);
    if (is_final(text)) {
        fg_add_frame_text(&set->scratch, text->symbol);
        push_name(set, source_after(text->symbol, text->source), annotation);
        return;
    }
    struct fg_span rest = text->symbol;
    while (rest.length > 0) {
        struct fg_span function = rest;
        if (text->code == FG_CODE_JIT)
            function = fg_split_inlined(&rest);
        else
            rest.length = 0;
        fg_add_tidy_name(&set->scratch, function, !set->options->keeps_mangled);
        push_name(set, rest.length == 0 ? text->source : fg_span_of(""), annotation);
        /* Inlined frames get this without --all, as in stackcollapse-perf.pl. */
        annotation = "_[i]";
    }
}

/* Adds `more` to the module's count, and returns that. */
static struct fg_unsymbolized *count_unsymbolized(struct fg_frame_set *set, struct fg_span module,
                                                  struct fg_unsymbolized more)
{
    uint32_t id = fg_strings_intern(&set->modules, module);
    if (id == set->unsymbolized.count)
        FG_ARRAY_PUSH(&set->unsymbolized,
                      fg_arena_allocate(&set->arena, sizeof(struct fg_unsymbolized)));
    struct fg_unsymbolized *unsymbolized = set->unsymbolized.items[id];
    unsymbolized->count += more.count;
    unsymbolized->code = FG_MAX(unsymbolized->code, more.code);
    unsymbolized->has_addresses |= more.has_addresses;
    return unsymbolized;
}

static bool is_mangled(struct fg_span symbol)
{
    /* DTrace puts the module first. */
    struct fg_span module = symbol;
    fg_text_cut_last(&module, '`', &symbol);
    FG_AUTO_BUFFER struct fg_buffer readable = {0};
    return fg_demangle(symbol, &readable);
}

static uint16_t features_of(const struct fg_frame_set *set, const struct fg_frame_text *text)
{
    unsigned features = FG_HAS_FRAME | (text->source.length > 0 ? FG_HAS_SOURCE : 0);
    if (text->is_inlined)
        features |= FG_HAS_INLINED;
    else if (text->code != FG_CODE_NATIVE)
        features |= text->code == FG_CODE_KERNEL ? FG_HAS_KERNEL : FG_HAS_JIT;
    if (text->symbol.length == 0)
        features |= FG_HAS_UNSYMBOLIZED | (text->address.length > 0 ? FG_HAS_ADDRESS : 0);
    else if (set->options->keeps_mangled && is_mangled(text->symbol))
        features |= FG_HAS_MANGLED;
    return (uint16_t)features;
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
    frame->id = (uint32_t)set->frames.count;
    frame->is_stitch = is_stitch;
    frame->features = features_of(set, text) | (is_stitch ? FG_HAS_STITCH : 0);
    frame->name_count = (uint32_t)set->names.count;
    for (size_t i = 0; i < set->names.count; i++)
        frame->names[i] = set->names.items[i];
    if (set->options->shows_modules)
        add_module(set, frame, text);
    if (text->symbol.length == 0) {
        struct fg_unsymbolized kind = {.code = text->code,
                                       .has_addresses = text->address.length > 0};
        frame->unsymbolized_count = &count_unsymbolized(set, module_name(text), kind)->count;
    }
    return frame;
}

/* The key has only what the names depend on, so that the set does not grow with every address. */
static struct fg_span key_of(struct fg_frame_set *set, const struct fg_frame_text *text)
{
    struct fg_buffer *key = &set->scratch;
    key->count = 0;
    fg_buffer_add_byte(key, (char)(text->code * 4 + text->is_final * 2 + text->is_inlined));
    fg_buffer_add(key, text->symbol);
    fg_buffer_add_byte(key, '\n');
    fg_buffer_add(key, text->source);
    if (text->symbol.length == 0 || set->options->shows_modules) {
        fg_buffer_add_byte(key, '\n');
        fg_add_line(key, module_name(text));
        if (set->options->shows_addresses || set->options->shows_modules)
            fg_buffer_add(key, text->address);
    }
    return fg_buffer_span(key);
}

const struct fg_named_frame *fg_frame_set_name(struct fg_frame_set *set,
                                               const struct fg_frame_text *text)
{
    struct fg_span key = key_of(set, text);
    uint32_t id = fg_strings_intern(&set->keys, key);
    if (id == set->frames.count) {
        set->text_size += key.length;
        FG_ARRAY_PUSH(&set->frames, create_frame(set, text));
    }
    set->features |= set->frames.items[id]->features;
    return set->frames.items[id];
}

void fg_frame_set_merge(struct fg_frame_set *set, const struct fg_frame_set *other)
{
    set->features |= other->features;
    for (uint32_t id = 0; id < other->unsymbolized.count; id++)
        count_unsymbolized(set, fg_strings_get(&other->modules, id),
                           *other->unsymbolized.items[id]);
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

bool fg_check_names_size(const struct fg_frame_set *set, struct fg_error *error)
{
    return set->text_size <= NAMES_LIMIT ||
           fg_fail(error, "the names of its distinct frames pass the limit of 256 MiB");
}
