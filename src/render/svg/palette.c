/* The colour ramps, the rules by which each palette classifies a frame, and the file of --cp. */
#include "palette.h"

#include <errno.h>
#include <inttypes.h>

#include "fg/analyze/frame_name.h"
#include "fg/base/input.h"
#include "fg/base/number.h"
#include "fg/profile/script_name.h"
#include "fg/render/svg.h"

#define WHITE 0xffffffU

/* Lightness varies too, so that colour-blind readers can tell neighbours apart. */
#define MOST_LIGHTENING 0.25

static const struct {
    uint32_t first;
    uint32_t middle;
    uint32_t last;
} ramps[] = {
    [FG_RAMP_WARM] = {0xf0705a, 0xf9a743, 0xf8d866},
    [FG_RAMP_RED] = {0xee6f66, 0xf2857a, 0xf59c8c},
    [FG_RAMP_ORANGE] = {0xf59440, 0xf8a550, 0xfab666},
    [FG_RAMP_YELLOW] = {0xe9ca4e, 0xf0d860, 0xf2e479},
    [FG_RAMP_GREEN] = {0x66bd6e, 0x80ca7a, 0x9dd585},
    [FG_RAMP_AQUA] = {0x52bfc6, 0x6bcdcb, 0x88d8cf},
    [FG_RAMP_PINK] = {0xe98fbb, 0xefa3c6, 0xf3b6d0},
    [FG_RAMP_SEA] = {0x56bfc0, 0x6cca9a, 0xa8d878},
    [FG_RAMP_SAND] = {0xcdbda3, 0xd6c8b1, 0xded2be},
    [FG_RAMP_BLUE] = {0x6f9fe8, 0x7db7ee, 0x9ccbf2},
    [FG_RAMP_PURPLE] = {0xb48ae0, 0xc79ae6, 0xdba8e4},
};

uint32_t fg_ramp_colour(enum fg_ramp ramp, uint32_t hash)
{
    uint32_t end = hash & 1 ? ramps[ramp].first : ramps[ramp].last;
    uint32_t hue = fg_blend(ramps[ramp].middle, end, (hash >> 8 & 0xff) / 256.0);
    return fg_blend(hue, WHITE, (hash >> 16 & 0xff) / 256.0 * MOST_LIGHTENING);
}

/* Enough to tell com/acme from com/google, and std from boost. */
#define PACKAGE_DEPTH 2

enum {
    NATIVE,
    KERNEL,
    RUNTIME,
    INLINED,
    CPLUSPLUS
};

static bool contains(struct fg_span name, const char *text)
{
    return fg_span_find(name, text) != NULL;
}

static uint8_t classify_kind(struct fg_span name, char annotation)
{
    if (annotation == 'k' || annotation == 'i')
        return annotation == 'k' ? KERNEL : INLINED;
    return annotation == 'j' || fg_script_of(name) != FG_SCRIPT_NONE ? RUNTIME : NATIVE;
}

static bool looks_like_java(struct fg_span name)
{
    static const char *const roots[] = {"java", "javax", "jdk", "sun", "com", "org", "net", "io"};
    if (fg_span_starts_with(name, "L"))
        name = fg_span_drop(name, 1);
    for (size_t i = 0; i < FG_COUNT(roots); i++) {
        size_t length = strlen(roots[i]);
        if (fg_span_starts_with(name, roots[i]) && name.length > length &&
            (name.bytes[length] == '/' || name.bytes[length] == '.'))
            return true;
    }
    return contains(name, ":::");
}

static uint8_t classify_java(struct fg_span name, char annotation)
{
    if (classify_kind(name, annotation) != NATIVE)
        return classify_kind(name, annotation);
    return looks_like_java(name) ? RUNTIME : contains(name, "::") ? CPLUSPLUS : NATIVE;
}

/* V8's own functions take the class that inlined ones have elsewhere. */
static uint8_t classify_javascript(struct fg_span name, char annotation)
{
    if (annotation == 'k')
        return KERNEL;
    if (contains(name, ".js") || contains(name, ".mjs") || fg_span_starts_with(name, "JS:") ||
        (annotation == 'j' && contains(name, "/")))
        return RUNTIME;
    if (annotation != 'j' && contains(name, "::"))
        return CPLUSPLUS;
    return annotation == 'j' || contains(name, ":") || fg_span_starts_with(name, "Builtins_")
               ? INLINED
               : NATIVE;
}

static uint8_t classify_perl(struct fg_span name, char annotation)
{
    if (annotation == 'k' || contains(name, "::"))
        return annotation == 'k' ? KERNEL : CPLUSPLUS;
    return contains(name, "Perl") || contains(name, ".pl") ? RUNTIME : NATIVE;
}

static uint8_t classify_waker(struct fg_span name, char annotation)
{
    (void)name;
    return annotation == 'w';
}

/* The frames after "--" are those of the thread that woke this one. */
static void find_wakers(struct fg_palette *palette, const struct fg_profile *profile,
                        const struct fg_tree *tree)
{
    (void)tree;
    bool is_reversed = fg_profile_is_reversed(profile);
    size_t count = fg_profile_node_count(profile);
    palette->by_node = fg_allocate(count, sizeof(*palette->by_node));
    for (fg_node step = 1; step < count; step++) {
        fg_node node = is_reversed ? (fg_node)count - step : step;
        fg_name name = fg_profile_name(profile, node);
        uint8_t *parent = &palette->by_node[fg_profile_parent(profile, node)];
        palette->by_node[node] |=
            palette->by_name[name] || fg_span_is(fg_profile_text(profile, name), "--");
        if (is_reversed)
            *parent |= palette->by_node[node];
        else
            palette->by_node[node] |= *parent;
    }
}

/* A script's functions need not be compiled, so the legend names their language if it can. */
static void name_runtime(struct fg_palette *palette, const struct fg_profile *profile,
                         const struct fg_tree *tree)
{
    (void)tree;
    enum fg_script found = FG_SCRIPT_NONE;
    bool is_mixed = false;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        enum fg_script script = fg_script_of(fg_profile_text(profile, name));
        is_mixed |= script != FG_SCRIPT_NONE && found != FG_SCRIPT_NONE && script != found;
        found = script != FG_SCRIPT_NONE ? script : found;
    }
    bool has_others = false;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        has_others |= palette->by_name[name] == RUNTIME &&
                      fg_script_of(fg_profile_text(profile, name)) == FG_SCRIPT_NONE;
    /* V8's builtins and regular expressions have no prefix. */
    is_mixed |= has_others && found != FG_SCRIPT_JAVASCRIPT;
    if (found != FG_SCRIPT_NONE)
        palette->classes[RUNTIME].meaning =
            fg_span_of(is_mixed ? "JIT or interpreted" : fg_script_title(found));
}

/* Where no frame is annotated, the palette "kind" has nothing to show. */
static void check_annotations(struct fg_palette *palette, const struct fg_profile *profile,
                              const struct fg_log *log)
{
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        if (palette->by_name[name] != NATIVE)
            return;
    palette->classes[NATIVE].meaning = fg_span_of("");
    palette->summary =
        "no frame's kind is marked (see fg-fold --all), so colour only tells neighbours apart";
    fg_log(log, "--colors=kind: no frame is marked as kernel, JIT or inlined; fg-fold "
                "--all marks those that the samples have");
}

struct package_area {
    struct fg_span name;
    fg_weight area;
    uint32_t id;
};

static int compare_packages(const void *left, const void *right)
{
    const struct package_area *a = left;
    const struct package_area *b = right;
    return a->area != b->area ? FG_COMPARE(b->area, a->area) : fg_span_compare(a->name, b->name);
}

static struct fg_span package_of(struct fg_span name)
{
    struct fg_span function = name;
    if (fg_take_annotation(&function) == 'k')
        return fg_span_of("kernel");
    /* A namespace is seldom more than its first part, and a reversed domain seldom less than two.
     */
    return fg_package_of(name, contains(name, "::") && !contains(name, ":::") ? 1 : PACKAGE_DEPTH);
}

/* The packages that cover most of the picture get a class each, and the rest share the first. */
static void rank_packages(struct fg_palette *palette, const struct fg_profile *profile,
                          const struct fg_tree *tree)
{
    size_t name_count = fg_profile_name_count(profile);
    struct fg_strings names = {0};
    FG_AUTO_FREE uint32_t *ids = fg_allocate(name_count, sizeof(*ids));
    FG_AUTO_FREE struct package_area *packages = fg_allocate(name_count, sizeof(*packages));
    for (fg_name name = 0; name < name_count; name++) {
        struct fg_span package = package_of(fg_profile_text(profile, name));
        ids[name] = fg_strings_intern(&names, package);
        packages[ids[name]] = (struct package_area){package, 0, ids[name]};
    }
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++)
        packages[ids[fg_profile_name(profile, node)]].area += fg_tree_total(tree, node, FG_AFTER);
    size_t count = fg_strings_count(&names);
    qsort(packages, count, sizeof(*packages), compare_packages);

    FG_AUTO_FREE uint8_t *classes = fg_allocate(count, sizeof(*classes));
    for (size_t rank = 0, next = 1; rank < count && next < FG_CLASS_LIMIT; rank++) {
        if (packages[rank].name.length == 0)
            continue;
        palette->classes[next].meaning = packages[rank].name;
        classes[packages[rank].id] = (uint8_t)next++;
    }
    for (fg_name name = 0; name < name_count; name++)
        palette->by_name[name] = classes[ids[name]];
    fg_strings_deinit(&names);
}

#define LANGUAGE_CLASSES(runtime, inlined)                                         \
    {                                                                              \
        [NATIVE] = {FG_RAMP_RED, "native"}, [KERNEL] = {FG_RAMP_ORANGE, "kernel"}, \
        [RUNTIME] = {FG_RAMP_GREEN, runtime}, [INLINED] = {FG_RAMP_AQUA, inlined}, \
        [CPLUSPLUS] = {FG_RAMP_YELLOW, "C++"},                                     \
    }

/* In the order of fg_palette_names. */
static const struct palette_definition {
    struct {
        enum fg_ramp ramp;
        const char *meaning;
    } classes[FG_CLASS_LIMIT];
    const char *summary;
    uint8_t (*classify)(struct fg_span name, char annotation);
    void (*finish)(struct fg_palette *palette, const struct fg_profile *profile,
                   const struct fg_tree *tree);
} palettes[] = {
    {LANGUAGE_CLASSES("JIT", "inlined"), "colour is the kind of code", classify_kind, name_runtime},
    {{{FG_RAMP_SAND, "other"},
      {FG_RAMP_ORANGE},
      {FG_RAMP_BLUE},
      {FG_RAMP_GREEN},
      {FG_RAMP_RED},
      {FG_RAMP_PURPLE},
      {FG_RAMP_YELLOW},
      {FG_RAMP_AQUA},
      {FG_RAMP_PINK}},
     "colour is the package",
     NULL,
     rank_packages},
    {LANGUAGE_CLASSES("Java", "inlined"), "colour is the kind of code", classify_java},
    {LANGUAGE_CLASSES("JavaScript", "built in"), "colour is the kind of code", classify_javascript},
    {LANGUAGE_CLASSES("Perl", ""), "colour is the kind of code", classify_perl},
    {{{FG_RAMP_BLUE, "the thread that waited"}, {FG_RAMP_AQUA, "the thread that woke it"}},
     "colour is whose stack it is",
     classify_waker,
     find_wakers},
    {{{FG_RAMP_WARM}}},
    {{{FG_RAMP_SEA}}},
    {{{FG_RAMP_BLUE}}},
    {{{FG_RAMP_AQUA}}},
    {{{FG_RAMP_RED}}},
    {{{FG_RAMP_GREEN}}},
    {{{FG_RAMP_BLUE}}},
    {{{FG_RAMP_AQUA}}},
    {{{FG_RAMP_YELLOW}}},
    {{{FG_RAMP_PURPLE}}},
    {{{FG_RAMP_ORANGE}}},
};

const char *const fg_palette_names[FG_COUNT(palettes) + 1] = {
    "kind",   "package", "java",  "js",   "perl", "chain",  "hot",    "mem",    "io",
    "wakeup", "red",     "green", "blue", "aqua", "yellow", "purple", "orange",
};

void fg_palette_init(struct fg_palette *palette, const char *name, const struct fg_profile *profile,
                     const struct fg_tree *tree, const struct fg_log *log)
{
    const struct palette_definition *definition = palettes;
    while (strcmp(fg_palette_names[definition - palettes], name) != 0)
        definition++;
    *palette = (struct fg_palette){
        .by_name = fg_allocate(fg_profile_name_count(profile), sizeof(*palette->by_name)),
        .summary = definition->summary ? definition->summary : "colour only tells neighbours apart",
    };
    for (size_t i = 0; i < FG_CLASS_LIMIT; i++) {
        const char *meaning = definition->classes[i].meaning;
        palette->classes[i] = (struct fg_colour_class){definition->classes[i].ramp,
                                                       fg_span_of(meaning ? meaning : "")};
    }
    for (fg_name id = 0; definition->classify && id < fg_profile_name_count(profile); id++) {
        struct fg_span text = fg_profile_text(profile, id);
        char annotation = fg_take_annotation(&text);
        palette->by_name[id] = definition->classify(fg_without_module(text), annotation);
    }
    if (definition->finish)
        definition->finish(palette, profile, tree);
    if (definition->classify == classify_kind)
        check_annotations(palette, profile, log);
}

#define ARROW "->rgb"

void fg_palette_map_add(struct fg_palette_map *file, struct fg_span name, uint32_t colour)
{
    if (fg_strings_intern(&file->names, name) == file->colours.count)
        FG_ARRAY_PUSH(&file->colours, colour);
}

static bool parse_line(struct fg_span line, struct fg_span *name, uint32_t *colour)
{
    const char *open = fg_span_find_last(line, '(');
    if (!open || fg_span_find(line, ")\r") || !fg_span_ends_with(line, ")"))
        return false;
    *name = fg_span_between(line.bytes, open);
    if (!fg_span_ends_with(*name, ARROW))
        return false;
    name->length -= strlen(ARROW);

    struct fg_span numbers = fg_span_between(open + 1, line.bytes + line.length - 1);
    *colour = 0;
    for (int part = 0; part < 3; part++) {
        uint64_t number;
        if (!fg_parse_decimal(fg_span_trim(fg_span_split(&numbers, ',')), &number) || number > 0xff)
            return false;
        *colour = *colour << 8 | (uint32_t)number;
    }
    return numbers.length == 0;
}

bool fg_palette_map_read(struct fg_palette_map *file, const char *path, struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, NULL, error);
    if (!input)
        return error->number == ENOENT;
    struct fg_span line;
    enum fg_read status;
    while ((status = fg_input_line(input, &line, error)) == FG_READ_MORE) {
        while (line.length > 0 && fg_is_blank(line.bytes[line.length - 1]))
            line.length--;
        struct fg_span name;
        uint32_t colour;
        if (parse_line(line, &name, &colour))
            fg_palette_map_add(file, name, colour);
        else if (line.length > 0)
            return fg_fail(
                error, "%s:%" PRIu64 ": this is not NAME->rgb(R,G,B); correct or remove the line",
                path, fg_input_line_number(input));
    }
    return status == FG_READ_END;
}

bool fg_palette_map_write(const struct fg_palette_map *file, const char *path,
                          struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(path, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return false;
    for (uint32_t id = 0; id < file->colours.count; id++) {
        uint32_t colour = file->colours.items[id];
        fg_output_write(output, fg_strings_get(&file->names, id));
        fg_buffer_printf(fg_output_buffer(output), ARROW "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")\n",
                         colour >> 16, colour >> 8 & 0xff, colour & 0xff);
    }
    return fg_output_finish(output, error);
}

void fg_palette_map_deinit(struct fg_palette_map *file)
{
    fg_strings_deinit(&file->names);
    FG_ARRAY_FREE(&file->colours);
}
