/* ptrace ties a tracee to one thread, and a tracee may be slow to stop. So the thread that finds a
 * tracee also handles its stop, and another takes the next turn if it is not back in time.
 *
 * Each idle thread sleeps on a timer of its own, so passing the work on wakes nobody. With a backup
 * delay, the thread that was last at work wakes at the time of the turn, and the one that has been
 * idle longest wakes after the delay, unless the turn has begun and scheduled another by then. */
#include "tracer_pool.h"

#include <errno.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/memory.h"
#include "fg/os/thread.h"

#define MOST_IDLE 4

/* To timerfd_settime, this time disarms a timer. */
#define NEVER 0

struct worker {
    struct fg_tracer_pool *pool;
    int timer;
    uint64_t wake_time; /* to which the timer is set */
};

struct fg_tracer_pool {
    int cpu;
    uint64_t backup_delay;
    fg_tracer_pool_work *work;
    void *context;
    pthread_mutex_t lock; /* protects all below, and the workers */
    uint64_t due_time;
    size_t worker_count;
    size_t idle_count;
    struct worker *idle[MOST_IDLE]; /* the longest idle first */
};

static uint64_t wake_time_of(const struct fg_tracer_pool *pool, size_t index)
{
    if (pool->due_time == NEVER)
        return NEVER;
    if (index == 0)
        return pool->due_time + pool->backup_delay;
    bool is_first =
        pool->backup_delay > 0 && index + 1 == pool->idle_count && fg_now() < pool->due_time;
    return is_first ? pool->due_time : NEVER;
}

static void set_timers(struct fg_tracer_pool *pool)
{
    for (size_t index = 0; index < pool->idle_count; index++) {
        struct worker *worker = pool->idle[index];
        uint64_t time = wake_time_of(pool, index);
        struct itimerspec setting = {
            .it_value = {(time_t)(time / FG_SECOND), (long)(time % FG_SECOND)}};
        if (time != worker->wake_time)
            timerfd_settime(worker->timer, TFD_TIMER_ABSTIME, &setting, NULL);
        worker->wake_time = time;
    }
}

static void add_idle(struct fg_tracer_pool *pool, struct worker *worker)
{
    pool->idle[pool->idle_count++] = worker;
    set_timers(pool);
}

static void remove_idle(struct fg_tracer_pool *pool, const struct worker *worker)
{
    size_t kept = 0;
    for (size_t index = 0; index < pool->idle_count; index++)
        if (pool->idle[index] != worker)
            pool->idle[kept++] = pool->idle[index];
    pool->idle_count = kept;
}

/* Returns once the worker has claimed a turn: whether it has slept until that was due. */
static bool await_turn(struct worker *worker)
{
    struct fg_tracer_pool *pool = worker->pool;
    for (uint64_t sleep_time = fg_now();;) {
        uint64_t expirations = 0;
        if (read(worker->timer, &expirations, sizeof(expirations)) < 0)
            continue;
        pthread_mutex_lock(&pool->lock);
        uint64_t due_time = pool->due_time;
        bool is_claimed = due_time != NEVER && fg_now() >= due_time;
        if (is_claimed) {
            pool->due_time = NEVER;
            remove_idle(pool, worker);
        }
        /* Whatever the timer is set to, it is set again when it is next needed. */
        worker->wake_time = UINT64_MAX;
        if (!is_claimed)
            set_timers(pool);
        pthread_mutex_unlock(&pool->lock);
        if (is_claimed)
            return sleep_time < due_time;
    }
}

static void *run_worker(void *context)
{
    struct worker *worker = context;
    struct fg_tracer_pool *pool = worker->pool;
    if (pool->cpu != FG_ANY_CPU) {
        cpu_set_t only = {0};
        CPU_SET((size_t)pool->cpu, &only);
        sched_setaffinity(0, sizeof(only), &only);
    }
    for (bool is_needed = true; is_needed;) {
        is_needed = pool->work(pool->context, await_turn(worker));
        pthread_mutex_lock(&pool->lock);
        is_needed = is_needed && pool->idle_count < MOST_IDLE;
        if (is_needed)
            add_idle(pool, worker);
        else
            pool->worker_count--;
        pthread_mutex_unlock(&pool->lock);
    }
    close(worker->timer);
    free(worker);
    return NULL;
}

static bool add_worker(struct fg_tracer_pool *pool, struct fg_error *error)
{
    if (pool->worker_count == FG_TRACER_POOL_LIMIT)
        return fg_fail(error, "too many threads are being stopped");
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (timer < 0)
        return fg_fail_errno(error, errno, "cannot make a timer");
    struct worker *worker = FG_NEW(struct worker);
    *worker = (struct worker){pool, timer};
    pthread_t thread;
    if (!fg_thread_start(run_worker, worker, &thread, error)) {
        close(timer);
        free(worker);
        return false;
    }
    pthread_detach(thread);
    pool->worker_count++;
    add_idle(pool, worker);
    return true;
}

struct fg_tracer_pool *fg_tracer_pool_create(int cpu, uint64_t backup_delay,
                                             fg_tracer_pool_work *work, void *context)
{
    struct fg_tracer_pool *pool = FG_NEW(struct fg_tracer_pool);
    *pool = (struct fg_tracer_pool){cpu, backup_delay, work, context, PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

void fg_tracer_pool_schedule(struct fg_tracer_pool *pool, uint64_t time)
{
    pthread_mutex_lock(&pool->lock);
    pool->due_time = time;
    set_timers(pool);
    pthread_mutex_unlock(&pool->lock);
}

void fg_tracer_pool_cancel(struct fg_tracer_pool *pool)
{
    fg_tracer_pool_schedule(pool, NEVER);
}

bool fg_tracer_pool_replenish(struct fg_tracer_pool *pool, size_t count, struct fg_error *error)
{
    struct fg_error ignored;
    bool has_enough = true;
    pthread_mutex_lock(&pool->lock);
    while (has_enough && pool->idle_count < count)
        has_enough = add_worker(pool, error ? error : &ignored);
    pthread_mutex_unlock(&pool->lock);
    return has_enough;
}
