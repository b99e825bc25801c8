#include "escapes.h"

#define MOST_TOLD 8

/* The kernel keeps this much of a program's name, which may be all that is known of it. */
#define NAME_LENGTH 15

static const char *const texts[FG_OBSTACLE_COUNT] = {
    [FG_OBSTACLE_STATIC] = "is statically linked",
    [FG_OBSTACLE_PRIVILEGED] = "is setuid, setgid or has file capabilities",
    [FG_OBSTACLE_OTHER_LIBC] = "uses another C library than glibc, or none",
    [FG_OBSTACLE_OTHER_MACHINE] = "is a 32-bit program or one for another processor",
    [FG_OBSTACLE_SANITIZER] = "is built with a sanitizer",
    [FG_OBSTACLE_ADDRESS_LIMIT] = "has less than 1 GiB of address space (ulimit -v)",
    [FG_OBSTACLE_ENVIRONMENT] = "was started without LD_PRELOAD or FG_AGENT",
    [FG_OBSTACLE_OUT_OF_REACH] = "was started where the agent's file is out of reach",
    [FG_OBSTACLE_NAMESPACE] = "runs in another pid namespace",
    [FG_OBSTACLE_FILE_LIMIT] = "may not make a file of 73 MiB (ulimit -f)",
    [FG_OBSTACLE_SECCOMP] = "was started under a seccomp filter that may forbid the agent's calls",
    [FG_OBSTACLE_CHILD_SECCOMP] = "inherits a seccomp filter that may forbid the agent's calls",
    [FG_OBSTACLE_NO_TIMER] = "has a thread that was refused a timer (see ulimit -i and -v)",
    [FG_OBSTACLE_UNKNOWN] = "did not start the agent",
};

void fg_escapes_deinit(struct fg_escapes *escapes)
{
    fg_map_deinit(&escapes->told);
}

const char *fg_obstacle_text(enum fg_obstacle obstacle)
{
    return texts[obstacle];
}

void fg_escapes_tell(struct fg_escapes *escapes, enum fg_obstacle obstacle, const char *program)
{
    struct fg_span name = fg_span_base_name(fg_span_of(program));
    uint64_t key = fg_hash_span(fg_span_take(name, FG_MIN(name.length, NAME_LENGTH)));
    if (escapes->told.entries.count > MOST_TOLD || fg_map_find(&escapes->told, key))
        return;
    fg_map_put(&escapes->told, key);
    if (escapes->told.entries.count > MOST_TOLD)
        fg_log(escapes->log, "more programs are not sampled");
    else
        fg_log(escapes->log, "%s%s is not sampled, because it %s; try --backend=ptrace",
               obstacle == FG_OBSTACLE_CHILD_SECCOMP ? "a child of " : "", program,
               texts[obstacle]);
}
