/* Interposes thread creation, to give each thread a timer and a signal stack until it exits. */
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent.h"

/* The program's SA_ONSTACK handlers run here too, if it has set no alternate stack. */
#define SIGNAL_STACK_BYTES (256 * FG_KIB)
#define MAPPING_BYTES (FG_ARCH_PAGE_BYTES + SIGNAL_STACK_BYTES + sizeof(struct thread))

/* The kernel maps nothing within this distance of the main stack's top, whatever its limit. */
#define MAIN_STACK_BYTES (128 * FG_MIB)

/* Covers libc's frames above a thread's start routine. The thread's control block lies above
 * those. */
#define ROOT_FRAME_BYTES 1024

static struct thread *create_thread(size_t stack_size)
{
    long mapping = SYSCALL(SYS_mmap, NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping < 0)
        return NULL;
    SYSCALL(SYS_mprotect, mapping, FG_ARCH_PAGE_BYTES, PROT_NONE);
    char *stack = (char *)mapping + FG_ARCH_PAGE_BYTES;
    struct thread *thread = (struct thread *)(stack + SIGNAL_STACK_BYTES);
    thread->signal_stack = (stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_BYTES};
    thread->stack_size = stack_size;
    thread->timer = NO_TIMER;
    return thread;
}

static void destroy_thread(struct thread *thread)
{
    SYSCALL(SYS_munmap, (char *)thread->signal_stack.ss_sp - FG_ARCH_PAGE_BYTES, MAPPING_BYTES);
}

static void leave_thread(void *context)
{
    struct thread *thread = context;
    /* Setting the key again runs this destructor after the program's own, so that those are
     * sampled. */
    if (!thread->is_exiting) {
        thread->is_exiting = true;
        pthread_setspecific(agent.thread_key, thread);
        return;
    }
    sampler_stop(thread);
    this_thread = NULL;
    if (signal_stack_remove(thread))
        destroy_thread(thread);
}

static void enter_thread(struct thread *thread, uintptr_t stack_top)
{
    thread->stack_top = stack_top;
    this_thread = thread;
    pthread_setspecific(agent.thread_key, thread);
    signal_stack_install(thread);
    sampler_start(thread);
}

bool sample_main_thread(void)
{
    if (pthread_key_create(&agent.thread_key, leave_thread) != 0)
        return false;
    struct thread *thread = create_thread(MAIN_STACK_BYTES);
    uintptr_t top = (uintptr_t)__libc_stack_end + 2 * sizeof(void *);
    /* The program's path lies just above the arguments and the environment. */
    if (getenv(FG_ARGUMENTS_VARIABLE) && getauxval(AT_EXECFN) > top)
        top = getauxval(AT_EXECFN);
    if (thread)
        enter_thread(thread, top);
    return thread != NULL;
}

/* In both of these the last call is a tail call, which keeps the agent out of the sampled
 * stacks. */
static void *run_posix_thread(void *context)
{
    struct thread *thread = context;
    enter_thread(thread, (uintptr_t)__builtin_frame_address(0) + ROOT_FRAME_BYTES);
    return thread->routine(thread->argument);
}

static int run_standard_thread(void *context)
{
    struct thread *thread = context;
    enter_thread(thread, (uintptr_t)__builtin_frame_address(0) + ROOT_FRAME_BYTES);
    return thread->standard_routine(thread->argument);
}

/* NULL if the thread is to run unsampled. */
static struct thread *prepare_thread(const pthread_attr_t *attributes, void *argument)
{
    atomic_store(&agent.has_had_threads, true);
    if (!agent_is_sampling() && !agent_resume()) {
        /* A process can register only while it has one thread, so there will be no later
         * attempt. */
        if (registration_is_deferred())
            channel_abandon();
        return NULL;
    }
    pthread_attr_t defaults;
    size_t stack_size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &stack_size);
    pthread_attr_destroy(&defaults);
    struct thread *thread = create_thread(stack_size);
    if (thread)
        thread->argument = argument;
    else
        report_skipped(FG_SKIP_NO_TIMER, program_invocation_name);
    return thread;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */

EXPORTED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct thread *thread = prepare_thread(attributes, argument);
    if (!thread)
        return originals()->pthread_create(handle, attributes, routine, argument);
    thread->routine = routine;
    int result = originals()->pthread_create(handle, attributes, run_posix_thread, thread);
    if (result != 0)
        destroy_thread(thread);
    return result;
}

EXPORTED int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct thread *thread = prepare_thread(NULL, argument);
    if (!thread)
        return originals()->thrd_create(handle, routine, argument);
    thread->standard_routine = routine;
    int result = originals()->thrd_create(handle, run_standard_thread, thread);
    if (result != thrd_success)
        destroy_thread(thread);
    return result;
}

/* The first call installs glibc's handler, which ignores the signals of a timer. */
EXPORTED int pthread_cancel(pthread_t handle)
{
    int result = originals()->pthread_cancel(handle);
    if (agent.samples_children)
        sampler_install();
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
