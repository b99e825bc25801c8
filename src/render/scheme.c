#include "scheme.h"

#include "fg/analyze/frame_name.h"
#include "fg/base/strings.h"
#include "fg/render/svg.h"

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

static uint8_t classify_kind(struct fg_span name, char mark)
{
    (void)name;
    return mark == 'k' ? KERNEL : mark == 'j' ? RUNTIME : mark == 'i' ? INLINED : NATIVE;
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

static uint8_t classify_java(struct fg_span name, char mark)
{
    if (classify_kind(name, mark) != NATIVE)
        return classify_kind(name, mark);
    return looks_like_java(name) ? RUNTIME : contains(name, "::") ? CPLUSPLUS : NATIVE;
}

/* V8's own functions take the class that inlined ones have elsewhere. */
static uint8_t classify_javascript(struct fg_span name, char mark)
{
    if (mark == 'k')
        return KERNEL;
    if (contains(name, ".js") || contains(name, ".mjs") || fg_span_starts_with(name, "JS:") ||
        (mark == 'j' && contains(name, "/")))
        return RUNTIME;
    if (mark != 'j' && contains(name, "::"))
        return CPLUSPLUS;
    return mark == 'j' || contains(name, ":") || fg_span_starts_with(name, "Builtins_") ? INLINED
                                                                                        : NATIVE;
}

static uint8_t classify_perl(struct fg_span name, char mark)
{
    if (mark == 'k' || contains(name, "::"))
        return mark == 'k' ? KERNEL : CPLUSPLUS;
    return contains(name, "Perl") || contains(name, ".pl") ? RUNTIME : NATIVE;
}

static uint8_t classify_waker(struct fg_span name, char mark)
{
    (void)name;
    return mark == 'w';
}

struct context {
    const struct fg_profile *profile;
    const struct fg_tree *tree;
    bool is_reversed;
    const struct fg_log *log;
};

/* The frames after "--" are those of the thread that woke this one. */
static void find_wakers(struct fg_scheme *scheme, const struct context *context)
{
    const struct fg_profile *profile = context->profile;
    size_t count = fg_profile_node_count(profile);
    scheme->by_node = fg_allocate(count, sizeof(*scheme->by_node));
    for (fg_node step = 1; step < count; step++) {
        fg_node node = context->is_reversed ? (fg_node)count - step : step;
        fg_name name = fg_profile_name(profile, node);
        uint8_t *parent = &scheme->by_node[fg_profile_parent(profile, node)];
        scheme->by_node[node] |=
            scheme->by_name[name] || fg_span_is(fg_profile_text(profile, name), "--");
        if (context->is_reversed)
            *parent |= scheme->by_node[node];
        else
            scheme->by_node[node] |= *parent;
    }
}

static void check_marks(struct fg_scheme *scheme, const struct context *context)
{
    for (fg_name name = 0; name < fg_profile_name_count(context->profile); name++)
        if (scheme->by_name[name] != NATIVE)
            return;
    scheme->classes[NATIVE].meaning = fg_span_of("");
    scheme->summary =
        "no frame's kind is marked (see fg-fold --all), so colour only tells neighbours apart";
    fg_log(context->log, "--colors=kind: no frame is marked as kernel, JIT or inlined; fg-fold "
                         "--all marks those that the samples have");
}

struct package {
    struct fg_span name;
    fg_weight area;
    uint32_t id;
};

static int compare_packages(const void *left, const void *right)
{
    const struct package *a = left;
    const struct package *b = right;
    return a->area != b->area ? FG_COMPARE(b->area, a->area) : fg_span_compare(a->name, b->name);
}

static struct fg_span package_of(struct fg_span name)
{
    struct fg_span unmarked = name;
    if (fg_take_annotation(&unmarked) == 'k')
        return fg_span_of("kernel");
    /* A namespace is seldom more than its first part, and a reversed domain seldom less than two.
     */
    return fg_package_of(name, contains(name, "::") && !contains(name, ":::") ? 1 : PACKAGE_DEPTH);
}

/* The packages that cover most of the picture get a class each, and the rest share the first. */
static void rank_packages(struct fg_scheme *scheme, const struct context *context)
{
    const struct fg_profile *profile = context->profile;
    size_t name_count = fg_profile_name_count(profile);
    struct fg_strings names = {0};
    FG_AUTO_FREE uint32_t *ids = fg_allocate(name_count, sizeof(*ids));
    FG_AUTO_FREE struct package *packages = fg_allocate(name_count, sizeof(*packages));
    for (fg_name name = 0; name < name_count; name++) {
        struct fg_span package = package_of(fg_profile_text(profile, name));
        ids[name] = fg_strings_intern(&names, package);
        packages[ids[name]] = (struct package){package, 0, ids[name]};
    }
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++)
        packages[ids[fg_profile_name(profile, node)]].area +=
            fg_tree_total(context->tree, node, FG_AFTER);
    size_t count = fg_strings_count(&names);
    qsort(packages, count, sizeof(*packages), compare_packages);

    FG_AUTO_FREE uint8_t *classes = fg_allocate(count, sizeof(*classes));
    for (size_t rank = 0, next = 1; rank < count && next < FG_MOST_CLASSES; rank++) {
        if (packages[rank].name.length == 0)
            continue;
        scheme->classes[next].meaning = packages[rank].name;
        classes[packages[rank].id] = (uint8_t)next++;
    }
    for (fg_name name = 0; name < name_count; name++)
        scheme->by_name[name] = classes[ids[name]];
    fg_strings_deinit(&names);
}

#define LANGUAGE_CLASSES(runtime, inlined)                                         \
    {                                                                              \
        [NATIVE] = {FG_RAMP_RED, "native"}, [KERNEL] = {FG_RAMP_ORANGE, "kernel"}, \
        [RUNTIME] = {FG_RAMP_GREEN, runtime}, [INLINED] = {FG_RAMP_AQUA, inlined}, \
        [CPLUSPLUS] = {FG_RAMP_YELLOW, "C++"},                                     \
    }

/* In the order of fg_palette_names. */
static const struct palette {
    struct {
        enum fg_ramp ramp;
        const char *meaning;
    } classes[FG_MOST_CLASSES];
    const char *summary;
    uint8_t (*classify)(struct fg_span name, char mark);
    void (*finish)(struct fg_scheme *scheme, const struct context *context);
} palettes[] = {
    {LANGUAGE_CLASSES("JIT", "inlined"), "colour is the kind of code", classify_kind, check_marks},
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

void fg_scheme_init(struct fg_scheme *scheme, const char *name, const struct fg_profile *profile,
                    const struct fg_tree *tree, bool is_reversed, const struct fg_log *log)
{
    const struct palette *palette = palettes;
    while (strcmp(fg_palette_names[palette - palettes], name) != 0)
        palette++;
    *scheme = (struct fg_scheme){
        .by_name = fg_allocate(fg_profile_name_count(profile), sizeof(*scheme->by_name)),
        .summary = palette->summary ? palette->summary : "colour only tells neighbours apart",
    };
    for (size_t i = 0; i < FG_MOST_CLASSES; i++) {
        const char *meaning = palette->classes[i].meaning;
        scheme->classes[i] =
            (struct fg_class){palette->classes[i].ramp, fg_span_of(meaning ? meaning : "")};
    }
    for (fg_name id = 0; palette->classify && id < fg_profile_name_count(profile); id++) {
        struct fg_span text = fg_profile_text(profile, id);
        char mark = fg_take_annotation(&text);
        scheme->by_name[id] = palette->classify(text, mark);
    }
    if (palette->finish)
        palette->finish(scheme, &(struct context){profile, tree, is_reversed, log});
}

void fg_scheme_deinit(struct fg_scheme *scheme)
{
    free(scheme->by_name);
    free(scheme->by_node);
}

size_t fg_scheme_class(const struct fg_scheme *scheme, const struct fg_profile *profile,
                       fg_node node)
{
    return scheme->by_node ? scheme->by_node[node]
                           : scheme->by_name[fg_profile_name(profile, node)];
}
