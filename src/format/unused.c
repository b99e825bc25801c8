#include "unused.h"

/* In place of a format's name: the stream of fg-record, which perf's reader also reads. */
#define OWN "fg-record"

#define FIELD(member) offsetof(struct fg_fold_options, member)

static const struct need {
    const char *option;
    size_t flag;
    unsigned traits; /* any one of which gives the option an effect */
    const char *what;
} needs[] = {
    {"pid", FIELD(shows_pid), FG_HAS_PID, "process ids"},
    {"tid", FIELD(shows_tid), FG_HAS_TID, "thread ids"},
    {"no-comm", FIELD(omits_thread_name), FG_HAS_THREAD_NAME, "thread names"},
    {"kernel", FIELD(marks_kernel), FG_HAS_KERNEL, "frames known to be the kernel's"},
    {"jit", FIELD(marks_jit), FG_HAS_JIT, "frames known to be JIT code"},
    {"all", FIELD(marks_all), FG_HAS_KERNEL | FG_HAS_JIT | FG_HAS_INLINED | FG_HAS_STITCH,
     "frames known to be kernel, JIT or inlined code"},
    {"addrs", FIELD(shows_addresses), FG_HAS_ADDRESS, "addresses for its unnamed frames"},
    {"srcline", FIELD(shows_source), FG_HAS_SOURCE, "source lines"},
    {"no-demangle", FIELD(keeps_mangled), FG_HAS_MANGLED, "mangled symbols"},
};

static const struct {
    const char *option;
    const char *format;
    const char *remedy;
} remedies[] = {
    {"pid", "perf", "perf script prints them with -F +pid"},
    {"tid", "perf", "perf script prints them with -F +pid,+tid"},
    {"kernel", "perf",
     "perf samples the kernel only as root or with kernel.perf_event_paranoid 1 or less, and not "
     "for an event that ends in :u; "
     "perf script needs the field dso to show it"},
    {"kernel", OWN,
     "fg-record samples the kernel only with its perf source, as root or with "
     "kernel.perf_event_paranoid 1 or less, and not for an event that ends in :u"},
    {"jit", "perf",
     "perf knows it by the runtime's /tmp/perf-PID.map, and perf script needs the field dso to "
     "show it"},
    {"jit", OWN, "fg-stacks(7) gives the flags with which a runtime names its code"},
    {"addrs", "perf", "perf script prints them with -F +ip"},
    {"srcline", "perf", "perf script prints them with -F +srcline, for code built with -g"},
    {"srcline", OWN, "fg-record gives them with --lines, for code built with -g"},
    {"no-demangle", "perf", "perf script demangles them itself unless it is given --no-demangle"},
    {"no-demangle", OWN, "fg-record always demangles them"},
};

static bool is_unused(const struct need *need, const struct fg_fold_options *options,
                      unsigned traits)
{
    bool is_given = *(const bool *)((const char *)options + need->flag);
    /* If every frame has a name, neither an address nor a JIT's map is missed. */
    bool is_wanted = !(need->traits == FG_HAS_ADDRESS || need->traits == FG_HAS_JIT) ||
                     (traits & FG_HAS_UNNAMED);
    return is_given && is_wanted && !(traits & need->traits);
}

static void add_remedy(struct fg_buffer *text, const char *option, const char *format)
{
    for (size_t i = 0; i < FG_COUNT(remedies); i++)
        if (strcmp(remedies[i].option, option) == 0 && strcmp(remedies[i].format, format) == 0)
            fg_buffer_printf(text, "; %s", remedies[i].remedy);
}

static void report_lacks(struct fg_sink *sink, const char *format, unsigned traits)
{
    for (size_t i = 0; i < FG_COUNT(needs); i++) {
        if (!is_unused(&needs[i], sink->options, traits))
            continue;
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        /* fg-pprof's profiles come back with the names that were folded before. */
        if (strcmp(format, "pprof") == 0 && !(traits & FG_HAS_FRAME))
            fg_buffer_printf(&text, "--%s does not apply to names that were folded already",
                             needs[i].option);
        else
            fg_buffer_printf(&text, "--%s: the input has no %s", needs[i].option, needs[i].what);
        add_remedy(&text, needs[i].option, format);
        fg_sink_note(sink, fg_buffer_span(&text));
    }
}

void fg_report_unused_options(struct fg_sink *sink, const struct fg_format *format)
{
    unsigned traits = sink->frames.traits;
    bool is_own = sink->has_own_stream;
    sink->frames.traits = 0;
    sink->had_own_stream |= is_own;
    sink->has_own_stream = false;

    /* The reader of folded stacks speaks for the other options, none of which applies to it. */
    if (format == &fg_format_folded) {
        if (sink->options->keeps_mangled)
            fg_sink_note(sink, fg_span_of("--no-demangle: folded names are never demangled"));
        return;
    }
    if (sink->options->folded.never_differential)
        fg_sink_note(sink, fg_span_of("--no-diff applies only to folded stacks, and is ignored"));
    if (traits & FG_HAS_SAMPLE)
        report_lacks(sink, is_own ? OWN : format->name, traits);
}
