/* A leader/followers thread pool. The leader looks for the next thread to sample. When it has
 * requested that stop, it promotes a follower, and handles the stop itself, since ptrace ties a
 * tracee to one thread. So there is no hand-off between seeing a thread run and stopping it, and a
 * thread that is slow to stop delays no other. */
#include "tracer_pool.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/thread.h"

struct worker {
    struct fg_tracer_pool *pool;
    pthread_t thread;
    bool is_started;
    atomic_bool has_ended;
};

struct fg_tracer_pool {
    fg_tracer_pool_work *work;
    void *context;
    sem_t leadership;
    atomic_int idle_count;
    atomic_bool is_ending;
    pthread_mutex_t lock;
    bool lacks_worker; /* the last attempt to start a thread failed */
    struct worker workers[FG_TRACER_POOL_LIMIT];
};

static void *run_worker(void *context)
{
    struct worker *worker = context;
    struct fg_tracer_pool *pool = worker->pool;
    for (;;) {
        TEMP_FAILURE_RETRY(sem_wait(&pool->leadership));
        pool->idle_count--;
        if (pool->is_ending) {
            sem_post(&pool->leadership);
            break;
        }
        if (!pool->work(pool, pool->context))
            break;
        pool->idle_count++;
    }
    worker->has_ended = true;
    return NULL;
}

static bool add_worker(struct fg_tracer_pool *pool, struct fg_error *error)
{
    for (struct worker *worker = pool->workers; worker < pool->workers + FG_TRACER_POOL_LIMIT;
         worker++) {
        if (worker->is_started && !worker->has_ended)
            continue;
        if (worker->is_started)
            pthread_join(worker->thread, NULL);
        worker->pool = pool;
        worker->has_ended = false;
        worker->is_started = fg_thread_start(run_worker, worker, &worker->thread, error);
        pool->idle_count += worker->is_started;
        return worker->is_started;
    }
    return fg_fail(error, "too many threads are being stopped");
}

static void add_worker_if_none_is_idle(struct fg_tracer_pool *pool)
{
    struct fg_error ignored;
    pool->lacks_worker = pool->idle_count <= 0 && !pool->is_ending && !add_worker(pool, &ignored);
}

void fg_tracer_pool_promote(struct fg_tracer_pool *pool)
{
    /* If no thread can be started, the first one that finishes its work becomes the leader. */
    pthread_mutex_lock(&pool->lock);
    add_worker_if_none_is_idle(pool);
    pthread_mutex_unlock(&pool->lock);
    sem_post(&pool->leadership);
}

void fg_tracer_pool_replenish(struct fg_tracer_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->lacks_worker)
        add_worker_if_none_is_idle(pool);
    pthread_mutex_unlock(&pool->lock);
}

struct fg_tracer_pool *fg_tracer_pool_start(fg_tracer_pool_work *work, void *context,
                                            struct fg_error *error)
{
    struct fg_tracer_pool *pool = FG_NEW(struct fg_tracer_pool);
    pool->work = work;
    pool->context = context;
    sem_init(&pool->leadership, 0, 0);
    pthread_mutex_init(&pool->lock, NULL);
    if (!add_worker(pool, error)) {
        fg_tracer_pool_destroy(pool);
        return NULL;
    }
    sem_post(&pool->leadership);
    return pool;
}

void fg_tracer_pool_shut_down(struct fg_tracer_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_ending = true;
    pthread_mutex_unlock(&pool->lock);
}

bool fg_tracer_pool_join(struct fg_tracer_pool *pool, uint64_t deadline)
{
    for (struct worker *worker = pool->workers; worker < pool->workers + FG_TRACER_POOL_LIMIT;
         worker++) {
        while (worker->is_started && !worker->has_ended) {
            if (fg_now() >= deadline)
                return false;
            nanosleep(&(struct timespec){.tv_nsec = FG_MILLISECOND / 4}, NULL);
        }
        if (worker->is_started)
            pthread_join(worker->thread, NULL);
        worker->is_started = false;
    }
    return true;
}

void fg_tracer_pool_destroy(struct fg_tracer_pool *pool)
{
    pthread_mutex_destroy(&pool->lock);
    sem_destroy(&pool->leadership);
    free(pool);
}
