/* Names the modules that are most at fault, each with the likeliest cause and its remedy. */
#include "stack_advice.h"

#include "fg/base/interpreter.h"

#define MODULES_SHOWN 3

static bool is_kernel(const struct fg_module_weight *culprit)
{
    return strcmp(culprit->path, "[kernel.kallsyms]") == 0;
}

static bool is_runtime_code(const struct fg_module_weight *culprit)
{
    return !culprit->module && culprit->in_read_runtime > culprit->weight / 2;
}

static bool has_chains(const struct fg_summary *summary)
{
    return summary->setup.recording && summary->setup.recording->callers != FG_CALLERS_IN_STACK;
}

static const char *failure_cause(const struct fg_summary *summary,
                                 const struct fg_module_weight *culprit)
{
    if (is_kernel(culprit))
        return "the thread's user stack could not be read";
    if (has_chains(summary))
        return "perf's call chain ends there, for want of frame pointers or of room; record with "
               "--call-graph dwarf, or with fg-record";
    if (is_runtime_code(culprit))
        return "the callers of this generated code could not be proved; see fg-runtimes(7)";
    if (!culprit->module && summary->setup.recording)
        return "JIT code has no unwind tables, and its callers could not be proved; have it keep "
               "frame pointers and record with -g, or record with fg-record";
    if (!culprit->module)
        return "code that is in no file, such as a JIT compiler's, has no unwind tables, and its "
               "callers could not be proved; have it keep frame pointers";
    if (summary->setup.unwind == FG_UNWIND_FRAME_POINTER)
        return "build it with -fno-omit-frame-pointer, or leave out --unwind=fp";
    if (culprit->with_entry <= culprit->weight / 2)
        return "it needs 64-bit code with unwind tables (-fasynchronous-unwind-tables) or frame "
               "pointers";
    if (records_waits(summary) && !is_perf(summary))
        return "the waits were too brief to copy, or their callers could not be derived; "
               "--backend=perf, as root, copies a thread's stack as it blocks";
    return "it has unwind tables, but they led to no caller, as on a coroutine's stack or in "
           "assembly code that they do not describe";
}

static void add_failure_remedy(struct fg_buffer *text, const struct fg_summary *summary,
                               const struct fg_module_weight *culprit)
{
    fg_buffer_add_text(text, failure_cause(summary, culprit));
}

static bool has_symbol_table(struct fg_module *module)
{
    return fg_elf_section(fg_module_elf(module), ".symtab") ||
           fg_elf_section(fg_module_debug_elf(module), ".symtab");
}

static void add_unnamed_remedy(struct fg_buffer *text, const struct fg_summary *summary,
                               const struct fg_module_weight *culprit)
{
    const struct fg_interpreter *interpreter = fg_interpreter_of(fg_span_of(culprit->path));
    if (strcmp(culprit->path, "[vdso]") == 0) {
        fg_buffer_add_text(text, "the kernel names only the entry points of its clock functions");
    } else if (is_kernel(culprit)) {
        fg_buffer_add_text(text, summary->statistics->has_kernel_names && !summary->setup.recording
                                     ? "/proc/kallsyms lists other kernel code, but not this"
                                     : fg_target_kallsyms_remedy(summary->target));
    } else if (is_runtime_code(culprit)) {
        fg_buffer_add_text(text, "this generated code is not the runtime's, or was gone before it "
                                 "was read; see fg-runtimes(7)");
    } else if (!culprit->module) {
        fg_buffer_add_text(
            text, "this code is in no file; a JIT compiler's is named only if its "
                  "runtime lists it in /tmp/perf-PID.map or in a jitdump file (see fg-stacks(7))");
    } else if (has_symbol_table(culprit->module)) {
        fg_buffer_add_text(text, "it has a symbol table, but with no symbol for this code");
    } else if (interpreter) {
        fg_buffer_printf(text, "debug symbols would name only the internals of %s",
                         interpreter->name);
        if (!interpreter->is_supported)
            fg_buffer_printf(text, "; %s", interpreter->remedy);
    } else {
        fg_buffer_add_text(text, "install its debug symbols, or do not strip it");
    }
}

typedef void remedy_writer(struct fg_buffer *text, const struct fg_summary *summary,
                           const struct fg_module_weight *culprit);

static void advise_on_modules(const struct fg_summary *summary, struct fg_module_weights *weights,
                              uint64_t whole, const char *flaw, remedy_writer *add_remedy,
                              const struct fg_log *log)
{
    if (percent(weights->weight, whole) < NOTABLE_PERCENT)
        return;
    fg_module_weights_rank(weights);
    for (size_t index = 0; index < FG_MIN(weights->modules.count, MODULES_SHOWN); index++) {
        const struct fg_module_weight *culprit = &weights->modules.items[index];
        if (index > 0 && percent(culprit->weight, whole) < NOTABLE_PERCENT)
            break;
        const char *problem = culprit->module ? fg_module_problem(culprit->module) : NULL;
        FG_AUTO_BUFFER struct fg_buffer remedy = {0};
        if (!problem)
            add_remedy(&remedy, summary, culprit);
        fg_log(log, "%s %s in %s; %s", share(culprit->weight, whole).text, flaw, culprit->path,
               problem ? problem : fg_buffer_text(&remedy));
    }
}

static const char *depth_cause(const struct fg_summary *summary)
{
    if (summary->setup.recording)
        return ": record with --call-graph dwarf,65528 for the most that perf copies, or with "
               "fg-record";
    if (!is_perf(summary))
        return ": fg-sources(7) gives its limits";
    if (!summary->setup.wants_stitching)
        return " (at 64 KiB, or at a page not yet touched): leave out --no-stitch";
    return " (at 64 KiB, or at a page not yet touched): the rest could not be read before the "
           "thread ran on";
}

static void advise_on_depth(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_statistics *statistics = summary->statistics;
    /* ptrace samples only the time of processes and threads. */
    bool can_trace = is_perf(summary) && is_cpu_profile(summary) && !summary->setup.is_wide &&
                     !strchr(summary->setup.facts.event, ':');
    if (percent(statistics->too_deep, statistics->weight) >= NOTABLE_PERCENT)
        fg_log(log, "%s truncated where the copy of the stack ended%s%s",
               share(statistics->too_deep, statistics->weight).text, depth_cause(summary),
               can_trace ? "; --backend=ptrace copies more" : "");
    if (percent(statistics->other_stack, statistics->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s truncated at a switch of stacks (a signal stack; a virtual thread in Java; "
               "Go's system stack): only the one in use is copied",
               share(statistics->other_stack, statistics->weight).text);
    if (percent(statistics->unread_language, statistics->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s truncated in an interpreter: the thread ran on before its frames were read%s",
               share(statistics->unread_language, statistics->weight).text,
               is_perf(summary) && !summary->setup.is_wide ? "; --backend=ptrace stops it for that"
                                                           : "");
}

/* Why no stack of a perf.data file has callers; or NULL. */
static const char *lack_of_callers(const struct fg_perf_data_facts *recording)
{
    if (recording && recording->callers == FG_CALLERS_UNRECORDED)
        return "perf recorded no callers of user code; record with --call-graph dwarf, or with "
               "fg-record";
    if (recording && recording->callers == FG_CALLERS_IN_STACK && recording->is_foreign)
        return "its stacks are those of another kind of processor, and cannot be unwound here";
    return NULL;
}

void fg_advise_on_stacks(const struct fg_summary *summary, const struct fg_log *log)
{
    struct fg_statistics *statistics = summary->statistics;
    advise_on_depth(summary, log);
    const char *lack = lack_of_callers(summary->setup.recording);
    if (lack && statistics->truncated > 0)
        fg_log(log, "%s", lack);
    else
        advise_on_modules(summary, &statistics->unwind_failures, statistics->weight, "truncated",
                          add_failure_remedy, log);
    if (percent(statistics->with_gap, statistics->weight) >= NOTABLE_PERCENT)
        fg_log(
            log,
            "%s have [truncated] further in, where a function with no frame pointer may hide its "
            "caller; record with --call-graph dwarf, or with fg-record",
            share(statistics->with_gap, statistics->weight).text);
    advise_on_modules(summary, &statistics->unnamed, statistics->frame_weight, "of frames unnamed",
                      add_unnamed_remedy, log);
    /* Across the system they are the kernel's own threads. */
    if (!summary->setup.is_wide &&
        percent(statistics->kernel_only, statistics->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s have kernel frames alone: a thread has no user stack in exec and exit, "
               "or if it is the kernel's own, as io_uring's workers are",
               share(statistics->kernel_only, statistics->weight).text);
}
