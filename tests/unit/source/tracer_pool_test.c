#include "source/ptrace/tracer_pool.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "support/test.h"

#define BACKUP_DELAY (100 * FG_MICROSECOND)

/* Static, since a pool's threads last as long as the process. */
struct trial {
    struct fg_tracer_pool *pool;
    atomic_int turns;
    atomic_int cpu;
    _Atomic uint64_t time;
    sem_t may_end;
};

static bool has_turns(struct trial *trial, int count, size_t idle_count)
{
    for (int tries = 0; tries < 30000 && trial->turns < count; tries++) {
        usleep(1000);
        fg_tracer_pool_replenish(trial->pool, idle_count, NULL);
    }
    return trial->turns >= count;
}

static void start(struct trial *trial, int cpu, uint64_t backup_delay, fg_tracer_pool_work *work,
                  uint64_t time)
{
    sem_init(&trial->may_end, 0, 0);
    trial->pool = fg_tracer_pool_create(cpu, backup_delay, work, trial);
    assert_true(fg_tracer_pool_replenish(trial->pool, 2, NULL));
    fg_tracer_pool_schedule(trial->pool, time);
}

/* The first threads stay until the pool is full, and then all end. */
static bool block_and_end(void *context, bool has_slept)
{
    (void)has_slept;
    struct trial *trial = context;
    if (++trial->turns <= FG_TRACER_POOL_LIMIT)
        fg_tracer_pool_schedule(trial->pool, fg_now());
    fg_tracer_pool_replenish(trial->pool, 1, NULL);
    sem_wait(&trial->may_end);
    sem_post(&trial->may_end);
    return false;
}

TEST(turns_go_on_after_every_thread_of_a_full_pool_has_ended)
{
    static struct trial trial;
    start(&trial, FG_ANY_CPU, 0, block_and_end, fg_now());
    assert_true(has_turns(&trial, FG_TRACER_POOL_LIMIT, 0));
    assert_false(fg_tracer_pool_replenish(trial.pool, 1, NULL));
    sem_post(&trial.may_end);
    assert_true(has_turns(&trial, FG_TRACER_POOL_LIMIT + 1, 1));
}

static bool note_and_block_once(void *context, bool has_slept)
{
    (void)has_slept;
    struct trial *trial = context;
    trial->cpu = sched_getcpu();
    trial->time = fg_now();
    if (trial->turns++ == 0) {
        fg_tracer_pool_schedule(trial->pool, fg_now());
        sem_wait(&trial->may_end);
    }
    return true;
}

TEST(the_backup_takes_a_turn_on_the_same_cpu_while_the_first_is_blocked)
{
    static struct trial trial;
    int cpu = sched_getcpu();
    uint64_t time = fg_now() + 20 * FG_MILLISECOND;
    start(&trial, cpu, BACKUP_DELAY, note_and_block_once, time);
    assert_true(has_turns(&trial, 2, 0));
    assert_int_equal(trial.cpu, cpu);
    assert_true(trial.time >= time + BACKUP_DELAY);
    sem_post(&trial.may_end);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(turns_go_on_after_every_thread_of_a_full_pool_has_ended),
        cmocka_unit_test(the_backup_takes_a_turn_on_the_same_cpu_while_the_first_is_blocked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
