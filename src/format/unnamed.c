#include "unnamed.h"

#include "fg/base/interpreter.h"

#define MODULES_SHOWN 5

struct module_count {
    struct fg_span name;
    struct fg_unnamed unnamed;
};

static int compare_largest_first(const void *left, const void *right)
{
    const struct module_count *a = left;
    const struct module_count *b = right;
    return a->unnamed.count != b->unnamed.count ? FG_COMPARE(b->unnamed.count, a->unnamed.count)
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

/* As perf names memory that is in no file, without the folders. */
static bool is_anonymous(struct fg_span name)
{
    static const char *const prefixes[] = {"[anon", "[heap", "[stack", "memfd:"};
    for (size_t i = 0; i < FG_COUNT(prefixes); i++)
        if (fg_span_starts_with(name, prefixes[i]))
            return true;
    return fg_span_is(name, "anon") || fg_span_is(name, "anon_hugepage") ||
           fg_span_is(name, "zero");
}

static void add_remedy(struct fg_buffer *text, const struct module_count *module)
{
    const struct fg_interpreter *interpreter = fg_interpreter_of(module->name);
    if (fg_span_is(module->name, "unknown"))
        fg_buffer_add_text(text, "a frame in no known module is most often JIT code, or a wrong "
                                 "address from a stack with no frame pointers");
    else if (fg_span_starts_with(module->name, "[vdso"))
        fg_buffer_add_text(text, "the vDSO has symbols only for its entry points");
    else if (module->unnamed.code == FG_CODE_JIT || is_anonymous(module->name))
        fg_buffer_add_text(text, "JIT code is named only if its runtime lists it in "
                                 "/tmp/perf-PID.map; see fg-stacks(7)");
    else if (module->unnamed.code == FG_CODE_KERNEL)
        fg_buffer_add_text(text, "kernel frames are named from /proc/kallsyms, so run the profiler "
                                 "as root, with kernel.kptr_restrict below 2");
    else if (interpreter)
        fg_buffer_printf(text, "debug symbols would name only the internals of %s; %s",
                         interpreter->name, interpreter->remedy);
    else
        fg_buffer_add_text(text, "a program or library is named if the profiler finds its debug "
                                 "symbols, or a copy that is not stripped");
}

static void log_remedies(const struct module_count *modules, size_t count, const struct fg_log *log)
{
    struct fg_strings said = {0};
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        text.count = 0;
        add_remedy(&text, &modules[i]);
        size_t known = fg_strings_count(&said);
        if (fg_strings_intern(&said, fg_buffer_span(&text)) == known)
            fg_log(log, "%s", fg_buffer_text(&text));
    }
    fg_strings_deinit(&said);
}

void fg_report_unnamed(const struct fg_frame_set *set, uint64_t frame_count,
                       const struct fg_log *log)
{
    FG_ARRAY(struct module_count) modules = {0};
    uint64_t total = 0;
    bool has_addresses = false;
    for (uint32_t id = 0; id < set->unnamed.count; id++) {
        struct module_count module = {fg_strings_get(&set->modules, id), *set->unnamed.items[id]};
        total += module.unnamed.count;
        has_addresses |= module.unnamed.has_addresses;
        if (module.unnamed.count > 0)
            FG_ARRAY_PUSH(&modules, module);
    }
    if (modules.count == 0)
        return;
    FG_ARRAY_SORT(&modules, compare_largest_first);

    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_share(&text, total, frame_count);
    fg_buffer_add_text(&text, " of frames have no symbol (");
    size_t shown = FG_MIN(modules.count, MODULES_SHOWN);
    size_t notable = 0;
    for (size_t i = 0; i < shown; i++) {
        const struct module_count *module = &modules.items[i];
        struct fg_span name =
            fg_span_is(module->name, "unknown") ? fg_span_of("no known module") : module->name;
        fg_buffer_printf(&text, "%s%.*s ", i > 0 ? ", " : "", FG_SPAN_ARGUMENTS(name));
        add_share(&text, module->unnamed.count, frame_count);
        notable += module->unnamed.count >= frame_count / 100;
    }
    if (modules.count > shown)
        fg_buffer_printf(&text, ", %zu more", modules.count - shown);
    fg_log(log, "%s)%s", fg_buffer_text(&text),
           has_addresses && !set->options->shows_addresses ? "; --addrs keeps them apart" : "");
    log_remedies(modules.items, FG_MAX(notable, 1), log);
    FG_ARRAY_FREE(&modules);
}
