/* Reports options that had no effect on an input, and frames that had no symbol, each with a
 * remedy. */
#include "hints.h"

#include "fg/base/interpreter.h"
#include "fg/format/formats.h"

#define MODULES_SHOWN 5

#define FIELD(member) offsetof(struct fg_fold_options, member)

static const struct need {
    const char *option;
    size_t flag;
    unsigned features; /* any one of which gives the option an effect */
    const char *what;
    const char *perf_remedy; /* for the text of perf script; may be NULL, as may the next */
    const char *fg_record_remedy;
} needs[] = {
    {"pid", FIELD(shows_pid), FG_HAS_PID, "process ids", "perf script prints them with -F +pid"},
    {"tid", FIELD(read.shows_tid), FG_HAS_TID, "thread ids",
     "perf script prints them with -F +pid,+tid"},
    {"no-comm", FIELD(omits_thread_name), FG_HAS_THREAD_NAME, "thread names"},
    {"kernel", FIELD(read.marks_kernel), FG_HAS_KERNEL, "frames known to be the kernel's",
     "perf samples the kernel only as root or with kernel.perf_event_paranoid 1 or less, and not "
     "for an event that ends in :u; perf script needs the field dso to show it",
     "fg-record samples the kernel only with its perf source, as root or with "
     "kernel.perf_event_paranoid 1 or less, and not for an event that ends in :u"},
    {"jit", FIELD(read.marks_jit), FG_HAS_JIT, "frames known to be JIT code",
     "perf knows it by the runtime's /tmp/perf-PID.map, and perf script needs the field dso to "
     "show it",
     "fg-stacks(7) gives the flags with which a runtime names its code"},
    {"all", FIELD(read.marks_all), FG_HAS_KERNEL | FG_HAS_JIT | FG_HAS_INLINED | FG_HAS_STITCH,
     "frames known to be kernel, JIT or inlined code"},
    {"addrs", FIELD(read.shows_addresses), FG_HAS_ADDRESS, "addresses for its unnamed frames",
     "perf script prints them with -F +ip"},
    {"srcline", FIELD(read.shows_source), FG_HAS_SOURCE, "source lines",
     "perf script prints them with -F +srcline, for code built with -g",
     "fg-record gives them with --lines, for code built with -g"},
    {"modules", FIELD(read.shows_modules), FG_HAS_MODULE, "modules",
     "perf script prints them with -F +dso"},
    {"no-demangle", FIELD(read.keeps_mangled), FG_HAS_MANGLED, "mangled symbols",
     "perf script demangles them itself unless it is given --no-demangle",
     "fg-record always demangles them"},
};

void fg_note_once(struct fg_collector *collector, struct fg_span note)
{
    size_t count = fg_strings_count(&collector->notes);
    if (fg_strings_intern(&collector->notes, note) == count)
        fg_sink_log(&collector->sink, "%.*s", FG_SPAN_ARGUMENTS(note));
}

void fg_report_ignored_selector(struct fg_collector *collector, const struct fg_format *format)
{
    const struct fg_sink *sink = &collector->sink;
    const char *option = NULL;
    if (sink->options->thread_states && !(format->selectors & FG_SELECT_THREAD_STATE))
        option = "thread-state";
    else if (sink->options->sample_type && !(format->selectors & FG_SELECT_SAMPLE_TYPE))
        option = "sample-type";
    else if (sink->options->event && !(format->selectors & FG_SELECT_EVENT))
        option = "event-filter";
    if (!option || collector->has_warned_of_selector)
        return;
    collector->has_warned_of_selector = true;
    fg_sink_log(sink, "--%s does not apply to this input (%s), and is ignored", option,
                format->description);
}

static bool has_no_effect(const struct need *need, const struct fg_fold_options *options,
                          unsigned features)
{
    bool is_given = *(const bool *)((const char *)options + need->flag);
    /* If every frame has a symbol, the user needs neither addresses nor a JIT's map. */
    bool is_wanted = !(need->features == FG_HAS_ADDRESS || need->features == FG_HAS_JIT) ||
                     (features & FG_HAS_UNSYMBOLIZED);
    return is_given && is_wanted && !(features & need->features);
}

static void report_missing_features(struct fg_collector *collector, const struct fg_format *format,
                                    bool is_from_fg_record, unsigned features)
{
    for (size_t i = 0; i < FG_COUNT(needs); i++) {
        if (!has_no_effect(&needs[i], collector->options, features))
            continue;
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        /* A profile from fg-pprof has frame names that were already folded. */
        if (format == &fg_format_pprof && !(features & FG_HAS_FRAME))
            fg_buffer_printf(&text, "--%s does not apply to names that were folded already",
                             needs[i].option);
        else
            fg_buffer_printf(&text, "--%s: the input has no %s", needs[i].option, needs[i].what);
        const char *remedy = is_from_fg_record ? needs[i].fg_record_remedy : needs[i].perf_remedy;
        if (remedy && format == &fg_format_perf_script)
            fg_buffer_printf(&text, "; %s", remedy);
        fg_note_once(collector, fg_buffer_span(&text));
    }
}

void fg_report_ineffective_options(struct fg_collector *collector, const struct fg_format *format)
{
    unsigned features = collector->sink.frames.features;
    bool is_from_fg_record = collector->sink.is_from_fg_record;
    collector->sink.frames.features = 0;
    collector->had_fg_record_input |= is_from_fg_record;
    collector->sink.is_from_fg_record = false;

    /* The collector has already warned that the other options do not apply to folded text. */
    if (format == &fg_format_folded) {
        if (collector->options->read.keeps_mangled)
            fg_note_once(collector, fg_span_of("--no-demangle: folded names are never demangled"));
        return;
    }
    if (collector->options->folded.never_differential)
        fg_note_once(collector,
                     fg_span_of("--no-diff applies only to folded stacks, and is ignored"));
    if (features & FG_HAS_SAMPLE)
        report_missing_features(collector, format, is_from_fg_record, features);
}

struct module_count {
    struct fg_span name;
    struct fg_unsymbolized unsymbolized;
};

static int compare_largest_first(const void *left, const void *right)
{
    const struct module_count *a = left;
    const struct module_count *b = right;
    return a->unsymbolized.count != b->unsymbolized.count
               ? FG_COMPARE(b->unsymbolized.count, a->unsymbolized.count)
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

/* The base names that perf gives to mappings with no file. */
static bool is_anonymous(struct fg_span name)
{
    static const char *const prefixes[] = {"[anon", "[heap", "[stack", "memfd:", NULL};
    static const char *const names[] = {"anon", "anon_hugepage", "zero", NULL};
    return fg_span_matches_any(name, fg_span_starts_with, prefixes) ||
           fg_span_matches_any(name, fg_span_is, names);
}

static void add_symbol_remedy(struct fg_buffer *text, const struct module_count *module,
                              const struct fg_sink *sink)
{
    const struct fg_interpreter *interpreter = fg_interpreter_of(module->name);
    if (fg_span_is(module->name, "unknown") && sink->why_no_module)
        fg_buffer_add_text(text, sink->why_no_module);
    else if (fg_span_is(module->name, "unknown"))
        fg_buffer_add_text(text, "a frame in no known module is most often JIT code, or a wrong "
                                 "address from a stack with no frame pointers");
    else if (fg_span_starts_with(module->name, "[vdso"))
        fg_buffer_add_text(text, "the vDSO has symbols only for its entry points");
    else if (module->unsymbolized.code == FG_CODE_JIT || is_anonymous(module->name))
        fg_buffer_add_text(text, "JIT code is named only if its runtime lists it in "
                                 "/tmp/perf-PID.map; see fg-stacks(7)");
    else if (module->unsymbolized.code == FG_CODE_KERNEL)
        fg_buffer_add_text(text, "kernel frames are named from /proc/kallsyms, so run the profiler "
                                 "as root, with kernel.kptr_restrict below 2");
    else if (interpreter)
        fg_buffer_printf(text, "debug symbols would name only the internals of %s; %s",
                         interpreter->name, interpreter->remedy);
    else
        fg_buffer_add_text(text, "a program or library is named if the profiler finds its debug "
                                 "symbols, or a copy that is not stripped");
}

static void log_remedies(const struct module_count *modules, size_t count,
                         const struct fg_sink *sink)
{
    struct fg_strings logged = {0};
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        text.count = 0;
        add_symbol_remedy(&text, &modules[i], sink);
        size_t known = fg_strings_count(&logged);
        if (fg_strings_intern(&logged, fg_buffer_span(&text)) == known)
            fg_log(sink->log, "%s", fg_buffer_text(&text));
    }
    fg_strings_deinit(&logged);
}

void fg_report_unsymbolized(const struct fg_collector *collector)
{
    /* fg-record's own summary has reported them. */
    if (collector->sink.is_from_fg_record || collector->had_fg_record_input)
        return;
    const struct fg_frame_set *set = &collector->sink.frames;
    const struct fg_log *log = collector->sink.log;
    uint64_t frame_count = collector->frame_count;
    FG_ARRAY(struct module_count) modules = {0};
    uint64_t total = 0;
    bool has_addresses = false;
    for (uint32_t id = 0; id < set->unsymbolized.count; id++) {
        struct module_count module = {fg_strings_get(&set->modules, id),
                                      *set->unsymbolized.items[id]};
        total += module.unsymbolized.count;
        has_addresses |= module.unsymbolized.has_addresses;
        if (module.unsymbolized.count > 0)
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
        add_share(&text, module->unsymbolized.count, frame_count);
        notable += module->unsymbolized.count >= frame_count / 100;
    }
    if (modules.count > shown)
        fg_buffer_printf(&text, ", %zu more", modules.count - shown);
    fg_log(log, "%s)%s", fg_buffer_text(&text),
           has_addresses && !set->options->shows_addresses ? "; --addrs keeps them apart" : "");
    log_remedies(modules.items, FG_MAX(notable, 1), &collector->sink);
    FG_ARRAY_FREE(&modules);
}
