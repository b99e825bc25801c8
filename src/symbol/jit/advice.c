#include "advice.h"

/* A script that ran for a moment, as in a build, is not what the user came to see. */
#define NOTABLE_SAMPLES 10
#define NOTABLE_UNNAMED_PERCENT 2

void fg_advice_deinit(struct fg_advice *advice)
{
    for (size_t index = 0; index < advice->messages.count; index++)
        free(advice->messages.items[index]);
    FG_ARRAY_FREE(&advice->messages);
    fg_strings_deinit(&advice->causes);
}

static void add(struct fg_advice *advice, pid_t pid, const char *opening, const char *cause)
{
    if (fg_strings_intern(&advice->causes, fg_span_of(cause)) == advice->messages.count)
        FG_ARRAY_PUSH(&advice->messages, fg_format("process %d: %s%s", pid, opening, cause));
}

static bool has_map(struct fg_jit_process *process)
{
    for (; process; process = process->parent) {
        if (process->read_time == 0)
            fg_map_file_update(&process->map, &process->target);
        if (process->map.code.size > 0)
            return true;
    }
    return false;
}

void fg_advice_consider(struct fg_advice *advice, struct fg_jit_process *process)
{
    if (process->samples < NOTABLE_SAMPLES)
        return;
    pid_t pid = process->target.pid;
    const char *hint =
        fg_runtime_hint(process->runtime, fg_buffer_span(&process->options), has_map(process));
    if (hint)
        add(advice, pid, "", hint);

    if (100 * process->unnamed_frames <= NOTABLE_UNNAMED_PERCENT * process->frames)
        return;
    if (process->map.problem) {
        FG_AUTO_FREE char *opening = fg_format("%s ", process->map.path);
        add(advice, pid, opening, process->map.problem);
    }
    if (process->attach.refusal)
        add(advice, pid, "the JVM cannot be asked for its names: ", process->attach.refusal);
    else if (process->runtime == FG_RUNTIME_JVM && !hint)
        add(advice, pid, "",
            "the JVM did not give its last names in time; it writes them as it exits with "
            "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
}

void fg_advice_print(const struct fg_advice *advice, const struct fg_log *log)
{
    for (size_t index = 0; index < advice->messages.count; index++)
        fg_log(log, "%s", advice->messages.items[index]);
}
