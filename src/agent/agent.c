/* Starting in a new program, and again after a fork. */
#include "agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct agent agent;
_Thread_local struct thread *this_thread;

/* Only their addresses matter, which are null unless the program has that sanitizer. */
extern void __asan_init(void) __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));

EXPORTED void __gmon_start__(void);
EXPORTED const char *__asan_default_options(void);

#define FIND_ORIGINAL(name) \
    (agent.originals.name = (__typeof__(agent.originals.name))dlsym(RTLD_NEXT, #name))

const struct originals *originals(void)
{
    if (!atomic_load(&agent.has_originals)) {
        FIND_ORIGINAL(pthread_create);
        FIND_ORIGINAL(pthread_cancel);
        FIND_ORIGINAL(thrd_create);
        FIND_ORIGINAL(sigaction);
        FIND_ORIGINAL(execve);
        FIND_ORIGINAL(execvpe);
        FIND_ORIGINAL(fexecve);
        FIND_ORIGINAL(posix_spawn);
        FIND_ORIGINAL(posix_spawnp);
        atomic_store(&agent.has_originals, true);
    }
    return &agent.originals;
}

static void give_up(enum fg_obstacle obstacle)
{
    note_escape(obstacle, program_invocation_name);
    agent.channel = NULL;
}

/* A child inherits the handler and the signal stack, but no timer. */
static void continue_in_child(void)
{
    if (this_thread)
        this_thread->timer = NO_TIMER;
    if (!agent.channel)
        return;
    pid_t parent = agent.pid;
    agent.pid = (pid_t)KERNEL(SYS_getpid, 0);
    /* A parent outside the child's pid namespace has no pid there. */
    if (KERNEL(SYS_getppid, 0) == 0) {
        give_up(FG_OBSTACLE_NAMESPACE);
        return;
    }
    struct draft draft;
    if (note_begin(FG_NOTE_FORK, 0, &draft)) {
        draft.note->parent = parent;
        note_send(&draft, 0);
    }
    if (this_thread)
        sampler_start(this_thread);
}

static enum fg_obstacle find_own_obstacle(void)
{
    if (__asan_init || __tsan_init || __msan_init)
        return FG_OBSTACLE_SANITIZER;
    struct stat status;
    uint64_t wanted = agent.channel->pid_namespace;
    if (wanted != 0 && stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != wanted)
        return FG_OBSTACLE_NAMESPACE;
    return FG_OBSTACLE_NONE;
}

static void start_sampling(void)
{
    struct timespec tick = {0};
    KERNEL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    agent.tick = tick.tv_nsec;
    agent.period = (int64_t)agent.channel->period;
    agent.pid = (pid_t)KERNEL(SYS_getpid, 0);
    agent.image = atomic_fetch_add(&agent.channel->sequence, 1);
    enum fg_obstacle obstacle = find_own_obstacle();
    if (obstacle != FG_OBSTACLE_NONE) {
        give_up(obstacle);
        return;
    }
    announce_program();
    sampler_install();
    if (agent.period <= 0 || pthread_atfork(NULL, NULL, continue_in_child) != 0 ||
        !adopt_main_thread())
        give_up(FG_OBSTACLE_NO_TIMER);
}

__attribute__((constructor)) static void start(void)
{
    /* There is no environment until libc has been initialised. */
    if (agent.has_started || !environ)
        return;
    agent.has_started = true;
    int saved = errno;
    originals();
    Dl_info library;
    if (dladdr(&agent, &library))
        agent.path = library.dli_fname;
    const char *address = getenv(FG_AGENT_VARIABLE);
    agent.channel = address ? connect_channel(address) : NULL;
    if (agent.channel)
        start_sampling();
    errno = saved;
}

bool agent_is_sampling(void)
{
    start();
    return agent.channel && !atomic_load(&agent.channel->is_closed);
}

/* The start-up code of every library calls this, if it exists, before the constructors. It tells of
 * a dlopen without wrapping it, which would change whose search path and $ORIGIN apply. */
void __gmon_start__(void)
{
    if (agent_is_sampling())
        announce_library((uintptr_t)__builtin_return_address(0));
}

/* ASan aborts if it is not the first library. The exec functions keep the agent out of such a
 * program, but a bare system call goes past them. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
