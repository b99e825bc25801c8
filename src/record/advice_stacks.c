#include <unistd.h>

#include "advice.h"
#include "wording.h"

/* A smaller share is in the first line's figures, but earns no advice. */
#define NOTABLE_PERCENT 1.0
#define MODULES_SHOWN 3

static const char *dead_end_remedy(const struct fg_summary *summary, const struct fg_blame *blame)
{
    if (summary->unwind == FG_UNWIND_FRAME_POINTER)
        return "build it with -fno-omit-frame-pointer, or leave out --unwind=fp";
    if (blame->module && records_waits(summary) && !is_perf(summary))
        return "the waits were too brief to copy, or their callers could not be derived; "
               "--backend=perf, as root, sees them whole";
    if (!blame->module)
        return "generated code needs frame pointers";
    return "it needs 64-bit code with unwind tables (-fasynchronous-unwind-tables) or frame "
           "pointers";
}

static const char *kernel_remedy(void)
{
    if (access("/proc/self", F_OK) != 0)
        return "mount /proc, where the kernel lists its symbols";
    if (access("/proc/kallsyms", F_OK) != 0)
        return "it needs a kernel with CONFIG_KALLSYMS";
    if (geteuid() == 0)
        return "/proc/kallsyms does not list them; it needs CAP_SYSLOG, and "
               "kernel.kptr_restrict below 2";
    return "run as root, or set kernel.kptr_restrict to 0";
}

static const char *unnamed_remedy(const struct fg_summary *summary, const struct fg_blame *blame)
{
    (void)summary;
    if (strcmp(blame->path, "[vdso]") == 0)
        return "the kernel names only the entry points of its clock functions";
    if (strcmp(blame->path, "[kernel.kallsyms]") == 0)
        return kernel_remedy();
    if (!blame->module)
        return "this code is in no file, as when a JIT compiler made it";
    return "install its debug symbols, or do not strip it";
}

typedef const char *remedy_finder(const struct fg_summary *summary, const struct fg_blame *blame);

static void advise_on_modules(const struct fg_summary *summary, struct fg_blames *blames,
                              uint64_t whole, const char *flaw, remedy_finder *remedy,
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
        fg_log(log, "%s %s in %s; %s", share(blame->weight, whole).text, flaw, blame->path,
               problem ? problem : remedy(summary, blame));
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
    for (size_t result = 0; result < FG_COUNT(causes); result++)
        if (causes[result] && percent(tally->too_deep[result], tally->weight) >= NOTABLE_PERCENT)
            fg_log(log, "%s truncated where the copy of the stack ended%s: %s%s",
                   share(tally->too_deep[result], tally->weight).text,
                   is_perf(summary) ? " (at 64 KiB, or at a page not yet touched)" : "",
                   causes[result],
                   is_perf(summary) && samples_time(summary) ? "; --backend=ptrace copies more"
                                                             : "");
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
    advise_on_modules(summary, &tally->dead_ends, tally->weight, "truncated", dead_end_remedy, log);
    advise_on_modules(summary, &tally->unnamed, tally->frame_weight, "of frames unnamed",
                      unnamed_remedy, log);
    /* Across the system they are the kernel's own threads. */
    if (!fg_scope_is_wide(&summary->scope) &&
        percent(tally->kernel_only, tally->weight) >= NOTABLE_PERCENT)
        fg_log(log, "%s have kernel frames alone: a thread has no user stack in exec and exit",
               share(tally->kernel_only, tally->weight).text);
}
