#include "record/writer.h"

#include "support/test.h"

static const struct fg_function functions[] = {{"dip", "dip.h", 7}, {"gla\nze", NULL, 0}};
static const struct fg_location location = {3,    0x4a10, 0x1a, "/opt/kiln",
                                            true, false,  2,    functions};

static void start(struct fg_writer *writer, bool has_lines, struct fg_buffer *text)
{
    struct fg_setup header = {
        .facts = {"perf", "cpu", "cpu-clock", "samples", 99},
        .command = "/opt/my kiln",
        .cpus = 8,
        .time = 512000000000,
        .symbols.wants_lines = has_lines,
    };
    fg_writer_init(writer, &header, text);
}

/* Twice, since the second comes from the text that was kept. */
static void assert_sample(const char *thread, bool has_lines, enum fg_thread_state state,
                          const char *expected)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_writer writer;
    start(&writer, has_lines, &text);
    struct fg_stack_frame frame = {&location};
    struct fg_stack stack = {{&frame, 1}, FG_UNWIND_CORRUPT};
    struct fg_event event = {FG_EVENT_SAMPLE, 512250100999, 4100, 4101, .sample = {2, state}};
    for (int round = 0; round < 2; round++) {
        text.count = 0;
        fg_write_sample(&writer, &event, thread, &stack);
        assert_contains(fg_buffer_text(&text), expected);
    }
    fg_writer_deinit(&writer);
}

TEST(the_header_and_totals_carry_the_facts)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_writer writer;
    start(&writer, true, &text);
    fg_write_totals(&writer, 513000000000, 4, true);
    assert_string_equal(
        fg_buffer_text(&text),
        "# ========\n"
        "# fg-record v=1 mode=cpu event=cpu-clock unit=samples rate=99 backend=perf "
        "cpus=8 command=my%20kiln lines=1 start=1970-01-01T00:00:00.000Z "
        "time=512.000000\n"
        "# fg-record time=513.000000 lost=4 end=1\n");
    fg_writer_deinit(&writer);
}

TEST(a_sample_is_perf_script_text)
{
    assert_sample("kiln", false, FG_RUNNING,
                  "kiln 4100/4101 512.250100: 2 cpu-clock:\n"
                  "\t4a10 dip+0x1a (inlined)\n"
                  "\t4a10 gla_ze+0x1a (/opt/kiln)\n"
                  "\t0 [truncated] ([unknown])\n\n");
}

TEST(with_lines_every_frame_has_a_source_row)
{
    assert_sample("kiln", true, FG_RUNNING,
                  "\t4a10 dip+0x1a (inlined)\n  dip.h:7\n"
                  "\t4a10 gla_ze+0x1a (/opt/kiln)\n  [unknown][4a10]\n"
                  "\t0 [truncated] ([unknown])\n  [unknown][0]\n\n");
}

TEST(a_thread_name_cannot_break_the_line)
{
    assert_sample("#a b\t#\n", false, FG_RUNNING, "_a_b_#_ 4100/4101 ");
    assert_sample("", false, FG_RUNNING, ":4101 4100/4101 ");
}

TEST(a_thread_off_the_cpu_has_its_state_innermost)
{
    assert_sample("kiln", false, FG_BLOCKED, ":\n\t0 [blocked] ([unknown])\n\t4a10 dip");
}

TEST(a_wait_is_a_kernel_frame_below_the_state)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_writer writer;
    start(&writer, false, &text);
    struct fg_stack_frame frame = {&location};
    struct fg_stack stack = {{&frame, 1}};
    struct fg_event event = {FG_EVENT_SAMPLE, .sample = {2, FG_BLOCKED, .wait = "sys_futex"}};
    fg_write_sample(&writer, &event, "kiln", &stack);
    assert_contains(fg_buffer_text(&text),
                    "[blocked] ([unknown])\n\t0 sys_futex ([kernel.kallsyms])\n\t4a10 dip");
    fg_writer_deinit(&writer);
}

static const char *write_wait(struct fg_writer *writer, struct fg_wake wake)
{
    writer->text->count = 0;
    struct fg_event event = {FG_EVENT_SAMPLE, 0, 7, 7, .sample = {2, FG_BLOCKED, .wake = wake}};
    fg_write_sample(writer, &event, "kiln", &(struct fg_stack){.stop = FG_UNWIND_COMPLETE});
    return fg_buffer_text(writer->text);
}

TEST(a_waker_is_written_outermost_first_above_its_wait_until_it_is_forgotten)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_writer writer;
    start(&writer, false, &text);
    writer.has_wakers = true;
    text.count = 0;
    struct fg_stack_frame frame = {&location};
    struct fg_event waker = {FG_EVENT_SAMPLE, 0, 8, 9, .sample.wake = {FG_WAKE_BY_THREAD, 5}};
    fg_write_sample(&writer, &waker, "the potter",
                    &(struct fg_stack){{&frame, 1}, FG_UNWIND_CORRUPT, "[args: a]"});
    assert_int_equal(text.count, 0);
    assert_string_equal(write_wait(&writer, (struct fg_wake){FG_WAKE_ENDED, 5, 3}),
                        "kiln 7/7 0.000000: 2 cpu-clock:\n"
                        "\t0 the_potter (waker:8/9#3)\n"
                        "\t0 [args: a] (args)\n"
                        "\t0 [truncated] ([unknown])\n"
                        "\t4a10 gla_ze+0x1a (/opt/kiln)\n"
                        "\t4a10 dip+0x1a (inlined)\n"
                        "\t0 -- ([unknown])\n"
                        "\t0 [blocked] ([unknown])\n\n");
    assert_contains(write_wait(&writer, (struct fg_wake){FG_WAKE_AWAITED, 0, 4}),
                    ":\n\t0 [not-woken] (waker#4)\n\t0 -- ");
    waker.sample.wake.role = FG_WAKE_RENEWED;
    for (int second = 0; second < 5; second++) {
        fg_write_sample(&writer, &waker, "kiln", &(struct fg_stack){0});
        fg_write_totals(&writer, 0, 0, false);
    }
    assert_contains(write_wait(&writer, (struct fg_wake){FG_WAKE_ENDED, 5}), " the_potter ");
    for (int second = 0; second < 3; second++)
        fg_write_totals(&writer, 0, 0, false);
    assert_contains(write_wait(&writer, (struct fg_wake){FG_WAKE_ENDED, 5}),
                    ":\n\t0 [unknown-waker] (waker)\n\t0 -- ");
    fg_writer_deinit(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_and_totals_carry_the_facts),
        cmocka_unit_test(a_sample_is_perf_script_text),
        cmocka_unit_test(with_lines_every_frame_has_a_source_row),
        cmocka_unit_test(a_thread_name_cannot_break_the_line),
        cmocka_unit_test(a_thread_off_the_cpu_has_its_state_innermost),
        cmocka_unit_test(a_wait_is_a_kernel_frame_below_the_state),
        cmocka_unit_test(a_waker_is_written_outermost_first_above_its_wait_until_it_is_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
