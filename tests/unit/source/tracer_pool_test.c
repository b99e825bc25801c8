#include "source/ptrace/tracer_pool.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/test.h"

static atomic_int promotions;
static sem_t may_end;

/* The first threads stay until the pool is full, and then all end. */
static bool work(struct fg_tracer_pool *pool, void *context)
{
    (void)context;
    fg_tracer_pool_promote(pool);
    promotions++;
    sem_wait(&may_end);
    sem_post(&may_end);
    return false;
}

TEST(work_goes_on_after_every_thread_of_a_full_pool_has_ended)
{
    sem_init(&may_end, 0, 0);
    struct fg_error error = {0};
    struct fg_tracer_pool *pool = fg_tracer_pool_start(work, NULL, &error);
    assert_non_null(pool);
    for (int tries = 0; tries < 30000 && promotions < FG_TRACER_POOL_LIMIT; tries++)
        usleep(1000);
    int before = promotions;
    sem_post(&may_end);
    for (int tries = 0; tries < 30000 && promotions == before; tries++) {
        usleep(1000);
        fg_tracer_pool_replenish(pool);
    }
    fg_tracer_pool_shut_down(pool);
    assert_true(fg_tracer_pool_join(pool, UINT64_MAX));
    fg_tracer_pool_destroy(pool);
    assert_int_equal(before, FG_TRACER_POOL_LIMIT);
    assert_true(promotions > before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_goes_on_after_every_thread_of_a_full_pool_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
