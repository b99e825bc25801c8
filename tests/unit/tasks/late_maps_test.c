#include "fg/tasks/late_maps.h"

#include <inttypes.h>

#include "support/test.h"

/* Above the kernel's limit, so that no file can be pinned. */
#define ABSENT 5000000

#define FIRST "1000-2000 r-xp 00000000 08:01 11 /first.so\n"
#define OTHER "1000-2000 r-xp 00000000 08:01 12 /other.so\n"
#define AROUND "0800-3000 r-xp 00000000 08:01 13 /around.so\n"
#define APART "5000-6000 r-xp 00000000 08:01 14 /apart.so\n"

struct run {
    struct fg_late_maps late;
    struct fg_process process;
    struct fg_queue *queue;
    uint64_t round;
};

static struct run begin(void)
{
    return (struct run){.process.pid = ABSENT, .queue = fg_queue_create(1 << 20), .round = 1};
}

static void take(struct run *run, const char *text, uint64_t pc)
{
    struct fg_maps_reading reading = {fg_span_of(text), run->round, run->round, pc};
    fg_late_maps_take(&run->late, &run->process, &reading, run->queue);
}

static void report_first(struct run *run)
{
    fg_late_maps_note(&run->late, &run->process, 0x1000, 0x2000);
}

static void apply(struct run *run)
{
    assert_false(fg_late_maps_is_due(&run->late, run->round));
    assert_true(fg_late_maps_is_due(&run->late, ++run->round));
    fg_late_maps_apply(&run->late, &run->process, run->round, run->queue);
}

/* `expected` has the round and the path of each event that was pushed. */
static void finish(struct run *run, const char *expected)
{
    fg_queue_end(run->queue, run->round);
    FG_AUTO_BUFFER struct fg_buffer pushed = {0};
    for (const struct fg_event *event; (event = fg_queue_pop(run->queue));)
        if (event->kind == FG_EVENT_MAP)
            fg_buffer_printf(&pushed, "%" PRIu64 "%s ", event->time, event->map.path);
    assert_string_equal(fg_buffer_text(&pushed), expected);
    fg_queue_destroy(run->queue);
    fg_late_maps_deinit(&run->late);
    fg_mappings_release(run->process.mappings);
    fg_maps_snapshot_deinit(&run->process.maps);
}

TEST(new_code_is_pushed_at_once_but_replaces_a_library_only_in_a_later_round)
{
    struct run run = begin();
    report_first(&run);
    take(&run, OTHER APART, 0);
    assert_true(fg_late_maps_knows(&run.process, 0x5000));
    apply(&run);
    finish(&run, "1/apart.so 2/other.so 2/apart.so ");
}

TEST(a_library_that_was_reported_since_the_reading_stays)
{
    struct run run = begin();
    report_first(&run);
    take(&run, OTHER, 0);
    report_first(&run);
    apply(&run);
    finish(&run, "");
}

TEST(what_was_passed_over_is_pushed_if_the_next_reading_still_shows_it)
{
    struct run run = begin();
    report_first(&run);
    take(&run, OTHER, 0);
    report_first(&run);
    apply(&run);
    for (int turn = 0; turn < 2; turn++) {
        take(&run, OTHER, 0);
        apply(&run);
    }
    finish(&run, "3/other.so ");
}

TEST(a_library_that_is_gone_is_known_until_the_reading_is_applied)
{
    struct run run = begin();
    report_first(&run);
    take(&run, APART, 0);
    assert_true(fg_late_maps_knows(&run.process, 0x1000));
    apply(&run);
    assert_false(fg_late_maps_knows(&run.process, 0x1000));
    finish(&run, "1/apart.so 2/apart.so ");
}

TEST(a_larger_mapping_replaces_known_code_at_once_only_if_a_sample_is_in_it)
{
    struct run run = begin();
    take(&run, FIRST, 0);
    apply(&run);
    take(&run, AROUND, 0);
    assert_false(fg_late_maps_knows(&run.process, 0x2800));
    take(&run, AROUND, 0x2800);
    finish(&run, "1/first.so 2/first.so 2/around.so ");
}

TEST(a_held_reading_does_not_undo_a_later_one)
{
    struct run run = begin();
    take(&run, FIRST, 0);
    take(&run, AROUND, 0x2800);
    apply(&run);
    finish(&run, "1/first.so 1/around.so ");
}

TEST(what_replaces_an_unloaded_library_is_unknown_until_a_sample_finds_it)
{
    struct run run = begin();
    take(&run, FIRST, 0);
    apply(&run);
    fg_late_maps_note_unload(&run.late, &run.process, 0x1000, 0x2000);
    assert_false(fg_late_maps_knows(&run.process, 0x1800));
    take(&run, OTHER, 0x1800);
    assert_true(fg_late_maps_knows(&run.process, 0x1800));
    finish(&run, "1/first.so 2/first.so 2/other.so ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_code_is_pushed_at_once_but_replaces_a_library_only_in_a_later_round),
        cmocka_unit_test(a_library_that_was_reported_since_the_reading_stays),
        cmocka_unit_test(what_was_passed_over_is_pushed_if_the_next_reading_still_shows_it),
        cmocka_unit_test(a_library_that_is_gone_is_known_until_the_reading_is_applied),
        cmocka_unit_test(a_larger_mapping_replaces_known_code_at_once_only_if_a_sample_is_in_it),
        cmocka_unit_test(a_held_reading_does_not_undo_a_later_one),
        cmocka_unit_test(what_replaces_an_unloaded_library_is_unknown_until_a_sample_finds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
