/* The reasons why the agent cannot sample a program, and a check for those that can be seen before
 * it is executed. It is linked into both the agent and fg-record. */
#ifndef FG_AGENT_PRELOAD_CHECK_H
#define FG_AGENT_PRELOAD_CHECK_H

enum fg_skip_reason {
    FG_SKIP_NONE,
    FG_SKIP_STATIC,
    FG_SKIP_PRIVILEGED,
    FG_SKIP_OTHER_LIBC,
    FG_SKIP_OTHER_MACHINE,
    FG_SKIP_SANITIZER,
    FG_SKIP_ADDRESS_LIMIT,
    FG_SKIP_ENVIRONMENT,
    FG_SKIP_OUT_OF_REACH,
    FG_SKIP_NAMESPACE,
    FG_SKIP_FILE_LIMIT,
    FG_SKIP_SECCOMP,
    FG_SKIP_CHILD_SECCOMP,
    FG_SKIP_NO_TIMER,
    FG_SKIP_UNKNOWN,
    FG_SKIP_COUNT,
};

/* The kernel reads no more of a "#!" line than this. */
#define FG_INTERPRETER_SIZE 256

/* Examines the program that executing `path` would run. `interpreter` gets its path if "#!" lines
 * lead to it, and is otherwise empty. A file that cannot be parsed passes the check. Allocates
 * nothing, so it may be called after vfork. */
enum fg_skip_reason fg_check_preload(const char *path, char interpreter[FG_INTERPRETER_SIZE]);

#endif
