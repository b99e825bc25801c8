#include "support/test.h"

#include "fg/base/number.h"
#include "source/ptrace/account.h"

#define RATE 100
#define PERIOD (FG_SECOND / RATE)
#define TICK (4 * FG_MILLISECOND)

/* The weight that rounds give a thread that runs without a break for `lifetime`. */
static uint64_t weigh_life(struct fg_poll_timing *pace, uint64_t lifetime)
{
    struct fg_account account = fg_account_open(pace);
    uint64_t weight = 0;
    for (uint64_t age = 0; (age += fg_poll_timing_draw_gap(pace, 0)) < lifetime;) {
        struct fg_usage usage = {.time = age, .used = age};
        if (fg_account_is_due(&account, pace, usage))
            weight += fg_account_settle(&account, pace, usage, true);
    }
    return weight;
}

static void weights_add_up_to_the_cpu_time_however_brief_the_threads(void **state)
{
    (void)state;
    static const uint64_t lifetimes[] = {PERIOD / 10, PERIOD, 100 * PERIOD};
    for (size_t index = 0; index < FG_COUNT(lifetimes); index++) {
        struct fg_poll_timing pace = fg_poll_timing_of(RATE, TICK, 1);
        uint64_t weight = 0;
        for (uint64_t time = 0; time < 20000 * PERIOD; time += lifetimes[index])
            weight += weigh_life(&pace, lifetimes[index]);
        assert_in_range(weight, 19500, 20500);
    }
}

static void waiting_for_a_cpu_earns_nothing(void **state)
{
    (void)state;
    struct fg_poll_timing pace = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_account account = fg_account_open(&pace);
    struct fg_usage usage = {.time = FG_SECOND, .waited = FG_SECOND};
    assert_false(fg_account_is_due(&account, &pace, usage));
    assert_int_equal(fg_account_settle(&account, &pace, usage, true), 0);
}

static void time_is_kept_for_later_when_a_thread_is_caught_waiting(void **state)
{
    (void)state;
    struct fg_poll_timing pace = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_account account = fg_account_open(&pace);
    struct fg_usage usage = {.time = FG_SECOND, .used = 5 * PERIOD};
    assert_int_equal(fg_account_settle(&account, &pace, usage, false), 0);
    assert_in_range(fg_account_settle(&account, &pace, usage, true), 5, 6);
    assert_int_equal(fg_account_settle(&account, &pace, usage, true), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_add_up_to_the_cpu_time_however_brief_the_threads),
        cmocka_unit_test(waiting_for_a_cpu_earns_nothing),
        cmocka_unit_test(time_is_kept_for_later_when_a_thread_is_caught_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
