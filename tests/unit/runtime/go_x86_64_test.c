/* Steps between a Go thread's two stacks, which are laid out by hand, and the table of waits. */
#include "fg/language/go.h"
#include "runtime/go/stack_switch.h"
#include "runtime/go/waits.h"
#include "support/test.h"

#define WORDS 64
#define GOROUTINE UINT64_C(0x10000)
#define SYSTEM UINT64_C(0x70000)
#define G UINT64_C(0xc0001000)
#define AT(stack, word) ((stack) + (uint64_t)(word)*FG_WORD)

struct thread {
    uint64_t goroutine[WORDS];
    uint64_t system[WORDS];
    struct fg_buffer records;
    struct fg_go_stacks stacks;
    struct fg_unwind_cursor cursor;
};

static void free_thread(struct thread *thread)
{
    fg_buffer_deinit(&thread->records);
    fg_go_stacks_deinit(&thread->stacks);
}

static void add_record(struct thread *thread, struct fg_record_header header, const void *bytes)
{
    fg_buffer_add(&thread->records, (struct fg_span){(const char *)&header, sizeof(header)});
    fg_buffer_add(&thread->records, (struct fg_span){bytes, header.name_length});
}

static void add_pair(struct thread *thread, uint16_t flags, uint64_t anchor, uint64_t value)
{
    add_record(thread, (struct fg_record_header){anchor, value, .flags = flags, FG_RECORD_FRAME},
               "");
}

/* A sample at the start of one stack. The saved contexts are at word 8 of each. */
static void sample(struct thread *thread, uint64_t sp, enum fg_walk_end end)
{
    bool is_system = sp == SYSTEM;
    add_record(thread, (struct fg_record_header){.line = FG_LANGUAGE_GO}, "");
    add_pair(thread, FG_GO_GOROUTINE_STACK, GOROUTINE, AT(GOROUTINE, WORDS));
    add_pair(thread, FG_GO_SAVED_CONTEXT, AT(GOROUTINE, 8), 0x5a);
    add_pair(thread, FG_GO_SYSTEM_CONTEXT, AT(SYSTEM, 8), G);
    add_record(thread,
               (struct fg_record_header){is_system ? GOROUTINE : SYSTEM,
                                         .name_length = sizeof(thread->system),
                                         .flags = FG_GO_OTHER_STACK, FG_RECORD_FRAME},
               is_system ? thread->goroutine : thread->system);
    add_record(thread, (struct fg_record_header){.value = end, .kind = FG_RECORD_END}, "");
    struct fg_sample made = {
        .stack = (const unsigned char *)(is_system ? thread->system : thread->goroutine),
        .stack_size = sizeof(thread->system),
        .language = thread->records.items,
        .language_size = thread->records.count,
    };
    fg_register_set(&made.registers, FG_SP, sp);
    fg_go_stacks_begin(&thread->stacks, &made);
    thread->cursor.stack = thread->stacks.sampled;
}

static enum fg_step step(struct thread *thread, uint64_t sp, enum fg_go_role role, uint32_t size)
{
    fg_register_set(&thread->cursor.registers, FG_SP, sp);
    return fg_go_stacks_step(&thread->stacks, &thread->cursor,
                             (struct fg_go_code){size, (uint8_t)role});
}

static void assert_at(const struct thread *thread, uint64_t pc, uint64_t sp)
{
    assert_int_equal(thread->cursor.registers.values[FG_PC], pc);
    assert_int_equal(thread->cursor.registers.values[FG_SP], sp);
}

TEST(morestack_leads_to_the_saved_context)
{
    FG_CLEANUP(free_thread) struct thread thread = {0};
    sample(&thread, SYSTEM, FG_WALK_WHOLE);
    assert_int_equal(step(&thread, AT(SYSTEM, 8), FG_GO_MORESTACK, 0), FG_STEP_MADE);
    assert_at(&thread, 0x5a, AT(GOROUTINE, 8));
}

TEST(morestack_is_a_root_once_the_scheduler_runs)
{
    FG_CLEANUP(free_thread) struct thread thread = {0};
    sample(&thread, SYSTEM, FG_WALK_WHOLE);
    assert_int_equal(step(&thread, SYSTEM, FG_GO_SCHEDULER, 0), FG_STEP_DECLINED);
    assert_int_equal(step(&thread, AT(SYSTEM, 8), FG_GO_MORESTACK, 0), FG_STEP_STOPPED);
    assert_int_equal(thread.cursor.stop, FG_UNWIND_COMPLETE);
}

TEST(a_walk_that_was_cut_short_is_not_used)
{
    FG_CLEANUP(free_thread) struct thread thread = {0};
    sample(&thread, SYSTEM, FG_WALK_CUT_SHORT);
    assert_int_equal(step(&thread, AT(SYSTEM, 8), FG_GO_MORESTACK, 0), FG_STEP_DECLINED);
}

TEST(systemstack_that_was_called_on_the_system_stack_does_not_switch)
{
    FG_CLEANUP(free_thread) struct thread thread = {.goroutine[9] = 0xa1};
    sample(&thread, SYSTEM, FG_WALK_WHOLE);
    assert_int_equal(step(&thread, AT(SYSTEM, 2), FG_GO_SYSTEMSTACK, 8), FG_STEP_DECLINED);
    assert_int_equal(step(&thread, AT(SYSTEM, 8), FG_GO_SYSTEMSTACK, 8), FG_STEP_MADE);
    assert_at(&thread, 0xa1, AT(GOROUTINE, 10));
}

TEST(a_call_to_c_is_followed_by_its_depth_in_either_frame)
{
    const size_t places[] = {0, 5};
    for (size_t index = 0; index < FG_COUNT(places); index++) {
        FG_CLEANUP(free_thread) struct thread thread = {.goroutine[WORDS - 4] = 0xa1};
        thread.system[places[index]] = 4 * (uint64_t)FG_WORD;
        thread.system[places[index] + 1] = G;
        sample(&thread, SYSTEM, FG_WALK_WHOLE);
        assert_int_equal(step(&thread, SYSTEM, FG_GO_CALL_TO_C, 0), FG_STEP_MADE);
        assert_at(&thread, 0xa1, AT(GOROUTINE, WORDS - 3));
    }
}

TEST(a_call_to_c_of_another_goroutine_is_not_followed)
{
    FG_CLEANUP(free_thread) struct thread thread = {.system = {32, G + 512}};
    sample(&thread, SYSTEM, FG_WALK_WHOLE);
    assert_int_equal(step(&thread, SYSTEM, FG_GO_CALL_TO_C, 0), FG_STEP_DECLINED);
}

TEST(a_call_to_c_from_the_system_stack_needs_no_walk)
{
    FG_CLEANUP(free_thread) struct thread thread = {.system = {AT(SYSTEM, 3), 0, [3] = 0xa1}};
    sample(&thread, SYSTEM, FG_WALK_NOT_MADE);
    assert_int_equal(step(&thread, SYSTEM, FG_GO_CALL_TO_C, 0), FG_STEP_MADE);
    assert_at(&thread, 0xa1, AT(SYSTEM, 4));
}

TEST(nested_callbacks_each_find_their_own_frame_in_any_order)
{
    FG_CLEANUP(free_thread)
    struct thread thread = {
        .system = {[8] = AT(SYSTEM, 20), [12] = 0xc1, [20] = AT(SYSTEM, 4), [24] = 0xc2}};
    sample(&thread, GOROUTINE, FG_WALK_WHOLE);
    for (int walk = 0; walk < 2; walk++) {
        assert_int_equal(step(&thread, AT(GOROUTINE, 2), FG_GO_CALLBACK, 32), FG_STEP_MADE);
        assert_at(&thread, 0xc1, AT(SYSTEM, 13));
        assert_int_equal(step(&thread, AT(GOROUTINE, 30), FG_GO_CALLBACK, 32), FG_STEP_MADE);
        assert_at(&thread, 0xc2, AT(SYSTEM, 25));
    }
    /* The list leads back down the stack. */
    assert_int_equal(step(&thread, AT(GOROUTINE, 50), FG_GO_CALLBACK, 32), FG_STEP_DECLINED);
}

TEST(a_callback_that_is_about_to_switch_does_not_lend_its_frame_to_an_outer_one)
{
    FG_CLEANUP(free_thread)
    struct thread thread = {.system = {[8] = AT(SYSTEM, 20), [12] = 0xc1, [24] = 0xc2}};
    sample(&thread, SYSTEM, FG_WALK_WHOLE);
    for (int walk = 0; walk < 2; walk++) {
        thread.cursor.stack = thread.stacks.sampled;
        assert_int_equal(step(&thread, AT(SYSTEM, 8), FG_GO_CALLBACK, 32), FG_STEP_MADE);
        assert_at(&thread, 0xc1, AT(SYSTEM, 13));
        assert_int_equal(step(&thread, AT(GOROUTINE, 30), FG_GO_CALLBACK, 32), FG_STEP_MADE);
        assert_at(&thread, 0xc2, AT(SYSTEM, 25));
    }
}

TEST(a_call_to_c_does_not_lead_back_into_a_callback_that_has_been_passed)
{
    FG_CLEANUP(free_thread)
    struct thread thread = {
        .system = {[16] = (WORDS - 10) * (uint64_t)FG_WORD, G, [32] = 4 * (uint64_t)FG_WORD, G}};
    sample(&thread, GOROUTINE, FG_WALK_WHOLE);
    assert_int_equal(step(&thread, AT(GOROUTINE, 30), FG_GO_CALLBACK, 32), FG_STEP_MADE);
    assert_int_equal(step(&thread, AT(SYSTEM, 16), FG_GO_CALL_TO_C, 0), FG_STEP_DECLINED);
    assert_int_equal(step(&thread, AT(SYSTEM, 32), FG_GO_CALL_TO_C, 0), FG_STEP_MADE);
}

static void add_time(void *total, const struct fg_go_wait *wait, uint64_t microseconds)
{
    (void)wait;
    *(uint64_t *)total += microseconds;
}

TEST(a_wait_is_written_when_it_ends_and_loses_no_fraction_before)
{
    FG_CLEANUP(fg_go_waits_deinit) struct fg_go_waits waits = {0};
    const uint64_t addresses[] = {1, 2};
    struct fg_parked parked = {true, true, 7, addresses, 2};
    struct fg_go_wait *wait = fg_go_waits_find(&waits, parked);
    assert_ptr_equal(fg_go_waits_find(&waits, parked), wait);
    uint64_t total = 0;
    wait->holders = 1;
    wait->time = 2500;
    fg_go_waits_flush(&waits, false, add_time, &total);
    assert_int_equal(total, 0);
    fg_go_waits_flush(&waits, true, add_time, &total);
    wait->holders = 0;
    wait->time += 500;
    fg_go_waits_flush(&waits, false, add_time, &total);
    assert_int_equal(total, 3);
    assert_int_equal(waits.size, 0);
}

TEST(too_many_waits_keep_only_their_innermost_frame)
{
    FG_CLEANUP(fg_go_waits_deinit) struct fg_go_waits waits = {0};
    const struct fg_go_wait *wait = NULL;
    for (uint64_t caller = 0; caller < 100000; caller++)
        wait =
            fg_go_waits_find(&waits, (struct fg_parked){true, true, 7, (uint64_t[]){1, caller}, 2});
    assert_in_range(waits.by_hash.entries.count, 1, 20000);
    assert_false(wait->is_whole);
    assert_int_equal(wait->count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(morestack_leads_to_the_saved_context),
        cmocka_unit_test(morestack_is_a_root_once_the_scheduler_runs),
        cmocka_unit_test(a_walk_that_was_cut_short_is_not_used),
        cmocka_unit_test(systemstack_that_was_called_on_the_system_stack_does_not_switch),
        cmocka_unit_test(a_call_to_c_is_followed_by_its_depth_in_either_frame),
        cmocka_unit_test(a_call_to_c_of_another_goroutine_is_not_followed),
        cmocka_unit_test(a_call_to_c_from_the_system_stack_needs_no_walk),
        cmocka_unit_test(nested_callbacks_each_find_their_own_frame_in_any_order),
        cmocka_unit_test(
            a_callback_that_is_about_to_switch_does_not_lend_its_frame_to_an_outer_one),
        cmocka_unit_test(a_call_to_c_does_not_lead_back_into_a_callback_that_has_been_passed),
        cmocka_unit_test(a_wait_is_written_when_it_ends_and_loses_no_fraction_before),
        cmocka_unit_test(too_many_waits_keep_only_their_innermost_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
