/* Starting in a new program, and again after a fork. */
#include "agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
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
    channel_abandon();
    agent.samples_children = false;
}

/* The handlers of a fork are not told whether it succeeded, but errno shows it. */
static _Thread_local int errno_before_fork __attribute__((tls_model("initial-exec")));

static _Thread_local bool is_parent_sampled __attribute__((tls_model("initial-exec")));

static void prepare_fork(void)
{
    errno_before_fork = errno;
    is_parent_sampled = own_channel() != NULL;
    errno = 0;
}

/* A child that cannot make a channel cannot say so either, so its parent speaks for it. */
static void continue_in_parent(void)
{
    if (errno != 0)
        return;
    errno = errno_before_fork;
    if (!is_parent_sampled || !agent_is_sampling())
        return;
    if (!atomic_load(&agent.is_handover_forbidden))
        note_count(&own_channel()->forks, 1);
    else if (!atomic_exchange(&agent.has_told_of_filter, true))
        note_escape(FG_OBSTACLE_CHILD_SECCOMP, program_invocation_name);
}

/* A child inherits the handler and the signal stack, but no timer and no channel. */
static void continue_in_child(void)
{
    errno = errno_before_fork;
    if (this_thread)
        this_thread->timer = NO_TIMER;
    channel_abandon();
    if (!agent.samples_children || !own_filters_are_safe())
        return;
    pid_t parent = agent.pid;
    /* A parent outside the child's pid namespace has no pid there. */
    bool is_in_namespace = KERNEL(SYS_getppid, 0) == 0;
    agent.is_counted = is_parent_sampled;
    bool is_open = channel_open((struct handover){agent.is_counted, !is_in_namespace});
    if (is_in_namespace) {
        give_up(FG_OBSTACLE_NAMESPACE);
        return;
    }
    struct draft draft;
    if (!is_parent_sampled) {
        announce_program();
    } else if (note_begin(FG_NOTE_FORK, 0, &draft)) {
        draft.note->parent = parent;
        note_send(&draft, 0);
    }
    if ((is_open || channel_is_deferred()) && this_thread)
        sampler_start(this_thread);
}

static enum fg_obstacle find_own_obstacle(void)
{
    if (__asan_init || __tsan_init || __msan_init)
        return FG_OBSTACLE_SANITIZER;
    struct stat status;
    uint64_t wanted = agent.recorder.pid_namespace;
    if (wanted != 0 && stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != wanted)
        return FG_OBSTACLE_NAMESPACE;
    return FG_OBSTACLE_NONE;
}

static void start_sampling(void)
{
    struct timespec tick = {0};
    KERNEL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    agent.tick = tick.tv_nsec;
    agent.image = (uint64_t)read_clock(CLOCK_MONOTONIC);
    enum fg_obstacle obstacle = find_own_obstacle();
    if (!channel_open((struct handover){.is_for_samples = obstacle == FG_OBSTACLE_NONE}) &&
        !channel_is_deferred())
        return;
    if (obstacle != FG_OBSTACLE_NONE) {
        give_up(obstacle);
        return;
    }
    agent.samples_children = true;
    announce_program();
    sampler_install();
    if (pthread_atfork(prepare_fork, continue_in_parent, continue_in_child) != 0 ||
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
    if (address && read_address(address) && inherited_filters_are_safe())
        start_sampling();
    errno = saved;
}

bool agent_is_sampling(void)
{
    start();
    const struct fg_channel *channel = own_channel();
    return channel && !atomic_load(&channel->is_closed);
}

/* Another thread could see the handover's descriptors and limits, or fork with them. */
static bool has_one_thread(void)
{
    /* The folder has a link for each thread, and two more. Without /proc, we rely on having seen
     * the threads start. */
    struct stat status = {0};
    KERNEL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0);
    return status.st_nlink <= 3;
}

bool agent_resume(void)
{
    if (!channel_is_deferred())
        return false;
    if (!own_filters_are_safe() || !has_one_thread()) {
        channel_abandon();
        return false;
    }
    if (!channel_open((struct handover){agent.is_counted, true, .is_urgent = true}))
        return false;
    announce_program();
    return true;
}

/* The start-up code of every library calls this, if it exists, before the constructors. It tells of
 * a dlopen without wrapping it, which would change whose search path and $ORIGIN apply. */
void __gmon_start__(void)
{
    if (agent_is_sampling() || channel_is_deferred())
        announce_library((uintptr_t)__builtin_return_address(0));
}

/* ASan aborts if it is not the first library. The exec functions keep the agent out of such a
 * program, but a bare system call goes past them. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
