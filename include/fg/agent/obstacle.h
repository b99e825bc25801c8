/* The reasons why the agent cannot sample a program, and a check for those that can be seen before
 * it is executed. It is linked into both the agent and fg-record. */
#ifndef FG_AGENT_OBSTACLE_H
#define FG_AGENT_OBSTACLE_H

enum fg_obstacle {
    FG_OBSTACLE_NONE,
    FG_OBSTACLE_STATIC,
    FG_OBSTACLE_PRIVILEGED,
    FG_OBSTACLE_OTHER_LIBC,
    FG_OBSTACLE_OTHER_MACHINE,
    FG_OBSTACLE_SANITIZER,
    FG_OBSTACLE_ADDRESS_LIMIT,
    FG_OBSTACLE_ENVIRONMENT,
    FG_OBSTACLE_OUT_OF_REACH,
    FG_OBSTACLE_NAMESPACE,
    FG_OBSTACLE_FILE_LIMIT,
    FG_OBSTACLE_SECCOMP,
    FG_OBSTACLE_CHILD_SECCOMP,
    FG_OBSTACLE_NO_TIMER,
    FG_OBSTACLE_UNKNOWN,
    FG_OBSTACLE_COUNT,
};

/* The kernel reads no more of a "#!" line than this. */
#define FG_INTERPRETER_SIZE 256

/* Examines the program that executing `path` would run. `interpreter` gets its path if "#!" lines
 * lead to it, and is otherwise empty. A file that cannot be parsed passes the check. Allocates
 * nothing, so it may be called after vfork. */
enum fg_obstacle fg_find_obstacle(const char *path, char interpreter[FG_INTERPRETER_SIZE]);

#endif
