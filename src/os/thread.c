/* Starts fg-record's own threads, with small stacks and all signals blocked, and raises the
 * priority of those that must wake on time. */
#include "fg/os/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "fg/base/number.h"

/* The default follows ulimit -s, and all of it counts against ulimit -v. */
#define STACK_SIZE ((size_t)1 << 20)

#define SAMPLER_NICENESS (-10)

/* The shortest time slice that the scheduler grants. */
#define SAMPLER_SLICE (100 * FG_MICROSECOND)

bool fg_thread_start(void *(*run)(void *), void *context, pthread_t *thread, struct fg_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (cause == EAGAIN)
        return fg_fail(error, "cannot start a thread: out of memory (ulimit -v), or too many "
                              "processes (ulimit -u)");
    return cause == 0 || fg_fail_errno(error, cause, "cannot start a thread");
}

/* A sampler that gets a CPU only when the target gives it up never sees the target run, and one
 * that waits for a CPU keeps the target stopped. Threads that this one starts inherit all this. */
void fg_raise_priority(void)
{
    /* The first version of the kernel's struct sched_attr, which glibc's headers long lacked. */
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t slice;
        uint64_t deadline;
        uint64_t period;
    } attributes = {.size = sizeof(attributes), .slice = SAMPLER_SLICE};
    setpriority(PRIO_PROCESS, (id_t)gettid(), SAMPLER_NICENESS);
    attributes.niceness = getpriority(PRIO_PROCESS, (id_t)gettid());
    /* Since Linux 6.12, anybody may ask for short slices, and then preempts others on waking. */
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    /* With slack, our timer would fire together with the target's own. */
    prctl(PR_SET_TIMERSLACK, 1L, 0, 0, 0);
}

/* From Linux 6.6 a running thread may finish its slice, and until 6.12 no slice is shorter. */
bool fg_wakeups_preempt(void)
{
    struct utsname kernel = {0};
    uname(&kernel);
    return sched_getscheduler(0) == SCHED_OTHER &&
           (strverscmp(kernel.release, "6.6") < 0 || strverscmp(kernel.release, "6.12") >= 0);
}
