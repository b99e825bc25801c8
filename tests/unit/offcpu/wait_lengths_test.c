#include "support/test.h"

#include "fg/base/number.h"
#include "offcpu/wait_lengths.h"

#define SHORT (20 * FG_MICROSECOND)
#define LONG (45 * FG_MICROSECOND)

/* Takes waits of two lengths, whose copies last from 10 to 60 us. Returns how many of the sampled
 * ones, once there are enough to compare, are corrected to nearer the wrong length. */
static int count_mistaken(bool copy_lengthens)
{
    struct fg_wait_lengths lengths = {0};
    unsigned seed = 1;
    int mistaken = 0;
    for (int index = 0; index < 1000; index++) {
        for (int plain = 0; plain < 20; plain++)
            fg_wait_lengths_take(&lengths, (struct fg_measured_wait){plain % 2 ? LONG : SHORT});
        uint64_t truth = index % 2 ? LONG : SHORT;
        uint64_t copy = (10 + (uint64_t)rand_r(&seed) % 51) * FG_MICROSECOND;
        struct fg_measured_wait wait = {truth + (copy_lengthens ? copy : 0), FG_WAIT_COPIED, copy};
        uint64_t corrected = wait.length - fg_wait_lengths_take(&lengths, wait).length;
        mistaken += index >= 100 && (corrected > (SHORT + LONG) / 2) != (truth == LONG);
    }
    return mistaken;
}

TEST(a_copy_that_delays_the_peer_is_taken_off_however_long_it_lasts)
{
    assert_int_equal(count_mistaken(true), 0);
}

TEST(a_copy_during_which_the_timer_runs_on_is_not_taken_off)
{
    assert_int_equal(count_mistaken(false), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_that_delays_the_peer_is_taken_off_however_long_it_lasts),
        cmocka_unit_test(a_copy_during_which_the_timer_runs_on_is_not_taken_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
