/* Interposes the exec and spawn functions to check each program first. A program that cannot be
 * sampled is reported, and the agent is removed from its LD_PRELOAD if preloading would harm it.
 * Everything here is safe after vfork. */
#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define PRELOAD "LD_PRELOAD="

struct request {
    int (*perform)(const struct request *request, char *const *environment);
    const char *file;
    bool is_searched; /* along PATH */
    char *const *arguments;
    int descriptor;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static char *find_variable(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            return *environment;
    return NULL;
}

static bool search_path(const char *name, char *path, size_t room)
{
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + strlen(name) + 2 <= room) {
            char *end = mempcpy(path, folder, length);
            stpcpy(stpcpy(end, length > 0 ? "/" : ""), name);
            if (access(path, X_OK) == 0)
                return true;
        }
        folder += length;
        if (!*folder)
            return false;
    }
}

/* Reports a program that will not be sampled. Returns whether to remove the agent from
 * LD_PRELOAD. */
static bool examine(const struct request *request, bool is_preloaded, bool has_variable)
{
    /* Less than PATH_MAX, since the caller's stack may be small. */
    char found[1024];
    const char *path = request->file;
    if (request->is_searched && !strchr(path, '/'))
        path = search_path(path, found, sizeof(found)) ? found : "";
    if (access(path, X_OK) != 0)
        return false;
    char interpreter[FG_INTERPRETER_SIZE];
    enum fg_skip_reason reason = fg_check_preload(path, interpreter);
    if (reason == FG_SKIP_NONE && is_preloaded && access(agent.path, R_OK) != 0)
        reason = FG_SKIP_OUT_OF_REACH;
    if (reason == FG_SKIP_NONE && atomic_load(&agent.has_unsafe_filter))
        reason = FG_SKIP_SECCOMP;
    /* A static program ignores LD_PRELOAD, and its children may still load the agent. */
    bool is_harmful = reason != FG_SKIP_NONE && reason != FG_SKIP_STATIC;
    if (reason == FG_SKIP_NONE && !(is_preloaded && has_variable))
        reason = FG_SKIP_ENVIRONMENT;
    if (reason != FG_SKIP_NONE && agent_is_sampling())
        report_skipped(reason, interpreter[0] ? interpreter : path);
    return is_harmful && is_preloaded;
}

static int perform_without_agent(const struct request *request, char *const *environment,
                                 const char *preload)
{
    const char *ours = strstr(preload, agent.path);
    const char *rest = ours + strlen(agent.path);
    char *others = alloca(strlen(preload) + 1);
    stpcpy(mempcpy(others, preload, (size_t)(ours - preload)), rest + strspn(rest, ": "));

    size_t count = 0;
    while (environment[count])
        count++;
    char **copy = alloca((count + 1) * sizeof(*copy));
    char **end = copy;
    for (; *environment; environment++) {
        if (*environment != preload)
            *end++ = *environment;
        else if (strcmp(others, PRELOAD) != 0)
            *end++ = others;
    }
    *end = NULL;
    return request->perform(request, copy);
}

static int execute(const struct request *request, char *const *environment)
{
    int saved = errno;
    const char *preload = find_variable(environment, PRELOAD);
    bool is_preloaded = preload && agent.path && strstr(preload, agent.path);
    bool has_variable = find_variable(environment, FG_AGENT_VARIABLE "=") != NULL;
    bool is_harmful = examine(request, is_preloaded, has_variable);
    errno = saved;
    return is_harmful ? perform_without_agent(request, environment, preload)
                      : request->perform(request, environment);
}

static int perform_exec(const struct request *request, char *const *environment)
{
    return (request->is_searched ? originals()->execvpe : originals()->execve)(
        request->file, request->arguments, environment);
}

static int perform_descriptor_exec(const struct request *request, char *const *environment)
{
    return originals()->fexecve(request->descriptor, request->arguments, environment);
}

static int perform_spawn(const struct request *request, char *const *environment)
{
    return (request->is_searched ? originals()->posix_spawnp : originals()->posix_spawn)(
        request->child, request->file, request->actions, request->attributes, request->arguments,
        environment);
}

static int execute_list(const char *file, bool is_searched, bool has_environment, const char *first,
                        va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof(*arguments));
    arguments[0] = (char *)first;
    for (size_t index = 1; index <= count; index++)
        arguments[index] = va_arg(rest, char *);
    return execute(&(struct request){perform_exec, file, is_searched, arguments},
                   has_environment ? va_arg(rest, char *const *) : environ);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute(&(struct request){perform_exec, path, false, arguments}, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execute(&(struct request){perform_exec, path, false, arguments}, environ);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return execute(&(struct request){perform_exec, file, true, arguments}, environment);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return execute(&(struct request){perform_exec, file, true, arguments}, environ);
}

EXPORTED int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    return execute(&(struct request){perform_descriptor_exec, path, false, arguments, descriptor},
                   environment);
}

#define DEFINE_LIST_EXEC(name, is_searched, has_environment)                        \
    EXPORTED int name(const char *file, const char *first, ...)                     \
    {                                                                               \
        va_list rest;                                                               \
        va_start(rest, first);                                                      \
        int result = execute_list(file, is_searched, has_environment, first, rest); \
        va_end(rest);                                                               \
        return result;                                                              \
    }

DEFINE_LIST_EXEC(execl, false, false)
DEFINE_LIST_EXEC(execlp, true, false)
DEFINE_LIST_EXEC(execle, false, true)

#define DEFINE_SPAWN(name, is_searched)                                                          \
    EXPORTED int name(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const arguments[],              \
                      char *const environment[])                                                 \
    {                                                                                            \
        return execute(&(struct request){perform_spawn, file, is_searched, arguments, -1, child, \
                                         actions, attributes},                                   \
                       environment);                                                             \
    }

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
