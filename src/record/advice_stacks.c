#include <unistd.h>

#include "advice.h"
#include "fg/base/interpreter.h"
#include "wording.h"

/* A smaller share is in the first line's figures, but earns no advice. */
#define NOTABLE_PERCENT 1.0
#define MODULES_SHOWN 3

static bool is_kernel(const struct fg_blame *blame)
{
    return strcmp(blame->path, "[kernel.kallsyms]") == 0;
}

static const char *dead_end_cause(const struct fg_summary *summary, const struct fg_blame *blame)
{
    if (is_kernel(blame))
        return "the thread's user stack could not be read";
    if (!blame->module)
        return "code that is in no file, such as a JIT compiler's, has no unwind tables and is "
               "unwound only if it keeps frame pointers";
    if (summary->unwind == FG_UNWIND_FRAME_POINTER)
        return "build it with -fno-omit-frame-pointer, or leave out --unwind=fp";
    if (blame->with_entry <= blame->weight / 2)
        return "it needs 64-bit code with unwind tables (-fasynchronous-unwind-tables) or frame "
               "pointers";
    if (records_waits(summary) && !is_perf(summary))
        return "the waits were too brief to copy, or their callers could not be derived; "
               "--backend=perf, as root, copies a thread's stack as it blocks";
    return "it has unwind tables, but they led to no caller, as on a coroutine's stack or in "
           "assembly code that they do not describe";
}

static void add_dead_end_remedy(struct fg_buffer *text, const struct fg_summary *summary,
                                const struct fg_blame *blame)
{
    fg_buffer_add_text(text, dead_end_cause(summary, blame));
}

static const char *kernel_remedy(const struct fg_tally *tally)
{
    if (tally->has_kernel_names)
        return "/proc/kallsyms lists other kernel code, but not this";
    if (access("/proc/self", F_OK) != 0)
        return "mount /proc, where the kernel lists its symbols";
    if (access("/proc/kallsyms", F_OK) != 0)
        return "it needs a kernel with CONFIG_KALLSYMS";
    if (geteuid() == 0)
        return "/proc/kallsyms does not list them; it needs CAP_SYSLOG, and "
               "kernel.kptr_restrict below 2";
    return "run as root, with kernel.kptr_restrict below 2";
}

static bool has_symbol_table(struct fg_module *module)
{
    return fg_elf_section(fg_module_elf(module), ".symtab") ||
           fg_elf_section(fg_module_debug_elf(module), ".symtab");
}

static void add_unnamed_remedy(struct fg_buffer *text, const struct fg_summary *summary,
                               const struct fg_blame *blame)
{
    const struct fg_interpreter *interpreter = fg_interpreter_of(fg_span_of(blame->path));
    if (strcmp(blame->path, "[vdso]") == 0) {
        fg_buffer_add_text(text, "the kernel names only the entry points of its clock functions");
    } else if (is_kernel(blame)) {
        fg_buffer_add_text(text, kernel_remedy(summary->tally));
    } else if (!blame->module) {
        fg_buffer_add_text(text, "this code is in no file; a JIT compiler's is named only if its "
                                 "runtime lists it in /tmp/perf-PID.map (see fg-stacks(7))");
    } else if (has_symbol_table(blame->module)) {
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
                           const struct fg_blame *blame);

static void advise_on_modules(const struct fg_summary *summary, struct fg_blames *blames,
                              uint64_t whole, const char *flaw, remedy_writer *add_remedy,
                              const struct fg_log *log)
{
    if (percent(blames->weight, whole) < NOTABLE_PERCENT)
        return;
    fg_blames_rank(blames);
    for (size_t index = 0; index < FG_MIN(blames->modules.count, MODULES_SHOWN); index++) {
        const struct fg_blame *blame = &blames->modules.items[index];
        if (index > 0 && percent(blame->weight, whole) < NOTABLE_PERCENT)
            break;
        const char *problem = blame->module ? fg_module_problem(blame->module) : NULL;
        FG_AUTO_BUFFER struct fg_buffer remedy = {0};
        if (!problem)
            add_remedy(&remedy, summary, blame);
        fg_log(log, "%s %s in %s; %s", share(blame->weight, whole).text, flaw, blame->path,
               problem ? problem : fg_buffer_text(&remedy));
    }
}

static void advise_on_depth(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_tally *tally = summary->tally;
    static const char *const causes[FG_STITCH_RESULT_COUNT] = {
        [FG_STITCH_NOT_TRIED] = "leave out --no-stitch",
        [FG_STITCH_UNSEEN] = "the process had exited, or may not be read",
        [FG_STITCH_CHANGED] = "the rest had changed before it could be read",
        [FG_STITCH_AMBIGUOUS] = "different callers lead to the same frames",
    };
    /* ptrace samples only the time of processes and threads. */
    bool can_trace = is_perf(summary) && samples_time(summary) &&
                     !fg_scope_is_wide(&summary->scope) && !strchr(summary->facts.event, ':');
    for (size_t result = 0; result < FG_COUNT(causes); result++)
        if (causes[result] && percent(tally->too_deep[result], tally->weight) >= NOTABLE_PERCENT)
            fg_log(log, "%s truncated where the copy of the stack ended%s: %s%s",
                   share(tally->too_deep[result], tally->weight).text,
                   is_perf(summary) ? " (at 64 KiB, or at a page not yet touched)" : "",
                   causes[result], can_trace ? "; --backend=ptrace copies more" : "");
    if (percent(tally->other_stack, tally->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s truncated at a switch of stacks (a signal stack; with perf, Go's morestack or "
               "cgo): only the one in use is copied",
               share(tally->other_stack, tally->weight).text);
}

void fg_advise_on_stacks(const struct fg_summary *summary, const struct fg_log *log)
{
    struct fg_tally *tally = summary->tally;
    advise_on_depth(summary, log);
    advise_on_modules(summary, &tally->dead_ends, tally->weight, "truncated", add_dead_end_remedy,
                      log);
    advise_on_modules(summary, &tally->unnamed, tally->frame_weight, "of frames unnamed",
                      add_unnamed_remedy, log);
    /* Across the system they are the kernel's own threads. */
    if (!fg_scope_is_wide(&summary->scope) &&
        percent(tally->kernel_only, tally->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s have kernel frames alone: a thread has no user stack in exec and exit, "
               "or if it is the kernel's own, as io_uring's workers are",
               share(tally->kernel_only, tally->weight).text);
}
