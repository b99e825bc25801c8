#include "source/perf/ring.h"

#include "fg/base/memory.h"
#include "support/test.h"

#define RING_WORDS 64

#define HEADER(type, misc, words) ((type) | (uint64_t)(misc) << 32 | (uint64_t)(words)*8 << 48)
#define PAIR(low, high) ((low) | (uint64_t)(high) << 32)

/* "ab" and its NUL, as a little-endian word. */
#define TEXT_AB 0x6261

enum {
    CHAIN_LENGTH = 3,
    ABI = 7,
    STACK_ROOM = ABI + 1 + FG_REGISTER_COUNT,
    STACK_USED = STACK_ROOM + 3,
    SAMPLE_WORDS,
};

/* clang-format off */
static const uint64_t sample[SAMPLE_WORDS] = {
    HEADER(PERF_RECORD_SAMPLE, 0, SAMPLE_WORDS), PAIR(10, 11), 500,
    [CHAIN_LENGTH] = 3, PERF_CONTEXT_KERNEL, 0xa1, 0xa2,
    [ABI] = PERF_SAMPLE_REGS_ABI_64, 1, 2, 3, 4, 5, 6, 0xb9, 0x59, 0x19,
    [STACK_ROOM] = 16, 0x51, 0x52,
    [STACK_USED] = 8,
};
static const uint64_t map[] = {
    HEADER(PERF_RECORD_MMAP2, 0, 12), PAIR(10, 11), 0x1000, 0x2000, 0x3000, PAIR(8, 1), 77, 5, 0,
    TEXT_AB, PAIR(10, 11), 400,
};
static const uint64_t exec[] = {
    HEADER(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 5), PAIR(10, 10), TEXT_AB, PAIR(10, 10), 300,
};
static const uint64_t fork_record[] = {
    HEADER(PERF_RECORD_FORK, 0, 6), PAIR(20, 10), PAIR(21, 11), 600, PAIR(10, 11), 600,
};
static const uint64_t lost[] = {HEADER(PERF_RECORD_LOST, 0, 5), 99, 42, PAIR(10, 11), 700};
/* clang-format on */

#define WORDS(array) ((struct fg_perf_words){array, FG_COUNT(array)})

struct test_ring {
    struct perf_event_mmap_page control;
    uint64_t words[RING_WORDS];
    struct fg_ring reader;
};

static void start_ring(struct test_ring *ring, uint64_t position)
{
    *ring = (struct test_ring){.control.data_head = position};
    ring->reader = (struct fg_ring){&ring->control, ring->words, RING_WORDS, position};
}

static void write_record(struct test_ring *ring, struct fg_perf_words record)
{
    for (size_t index = 0; index < record.count; index++) {
        ring->words[ring->control.data_head / 8 % RING_WORDS] = record.items[index];
        ring->control.data_head += 8;
    }
}

static struct fg_event decoded(struct fg_perf_words record)
{
    struct fg_event event;
    uint64_t event_id;
    assert_int_equal(fg_perf_decode(record, 0, &event, &event_id), FG_PERF_EVENT);
    return event;
}

TEST(a_sample_has_its_registers_kernel_frames_and_only_the_used_stack)
{
    struct fg_event event = decoded(WORDS(sample));
    assert_int_equal(event.tid, 11);
    assert_int_equal(event.time, 500);
    assert_int_equal(event.sample.kernel_frame_count, 2);
    assert_int_equal(event.sample.kernel_frames[0], 0xa1);
    assert_int_equal(event.sample.registers.values[FG_FP], 0xb9);
    assert_int_equal(event.sample.registers.values[FG_SP], 0x59);
    assert_int_equal(event.sample.registers.values[FG_PC], 0x19);
    assert_int_equal(event.sample.stack_size, 8);
    assert_int_equal(event.sample.stack[0], 0x51);
    assert_false(event.sample.is_foreign);
}

TEST(a_chain_that_starts_below_the_stack_pointer_is_matched_to_the_copy)
{
    /* As in Go's duffzero. One frame is in the copy, and the next is on another stack. */
    enum {
        SP = 0x70000,
        OUTER = 0x50000,
        REGISTERS = 9,
        STACK = REGISTERS + 1 + FG_REGISTER_COUNT
    };
    /* clang-format off */
    const uint64_t record[] = {
        HEADER(PERF_RECORD_SAMPLE, 0, STACK + 5), PAIR(10, 11), 500,
        5, PERF_CONTEXT_USER, 0xc0, 0xc1, 0xc2, 0xc3,
        [REGISTERS] = PERF_SAMPLE_REGS_ABI_64, 1, 2, 3, 4, 5, 6, SP - 8, SP, 0xc0,
        [STACK] = 24, 0xc1, OUTER, 0xc2, 24,
    };
    /* clang-format on */
    struct fg_chain chain = decoded(WORDS(record)).sample.chain;
    assert_int_equal(chain.start, OUTER);
    assert_int_equal(chain.count, 1);
    assert_int_equal(chain.returns[0], 0xc3);
}

TEST(a_sample_may_have_no_user_side)
{
    const uint64_t minimal[] = {HEADER(PERF_RECORD_SAMPLE, 0, 6), PAIR(1, 1), 5, 0, 0, 0};
    struct fg_event event = decoded(WORDS(minimal));
    assert_int_equal(event.sample.registers.known, 0);
    assert_int_equal(event.sample.stack_size, 0);
}

TEST(a_sample_may_carry_its_event_id_and_its_weight)
{
    const uint64_t rich[] = {HEADER(PERF_RECORD_SAMPLE, 0, 8), PAIR(1, 1), 5, 77, 4000, 0, 0, 0};
    struct fg_event event;
    uint64_t event_id;
    assert_int_equal(
        fg_perf_decode(WORDS(rich), PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD, &event, &event_id),
        FG_PERF_EVENT);
    assert_int_equal(event_id, 77);
    assert_int_equal(event.sample.weight, 4000);
}

TEST(a_sample_may_say_which_copy_of_an_event_took_it_and_when)
{
    const uint64_t extras =
        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ;
    const uint64_t rich[] = {
        HEADER(PERF_RECORD_SAMPLE, 0, 11), PAIR(1, 1), 5, 77, 78, 4000, 12000, 9, 0, 0, 0};
    struct fg_event event;
    uint64_t event_id;
    assert_int_equal(fg_perf_decode(WORDS(rich), extras, &event, &event_id), FG_PERF_EVENT);
    struct fg_perf_origin origin = fg_perf_decode_origin(WORDS(rich), extras);
    assert_int_equal(origin.id, 77);
    assert_int_equal(origin.stream_id, 78);
    assert_int_equal(origin.period, 4000);
    assert_int_equal(origin.count, 12000);
}

TEST(side_band_records_and_losses_are_decoded)
{
    struct fg_event event = decoded(WORDS(map));
    assert_int_equal(event.time, 400);
    assert_int_equal(event.map.file_offset, 0x3000);
    assert_int_equal(event.map.inode, 77);
    assert_string_equal(event.map.path, "ab");
    assert_int_equal(decoded(WORDS(exec)).kind, FG_EVENT_EXEC);
    event = decoded(WORDS(fork_record));
    assert_int_equal(event.tid, 21);
    assert_int_equal(event.parent.pid, 10);
    assert_int_equal(decoded(WORDS(lost)).lost, 42);
}

static void assert_malformed_with(struct fg_perf_words record, size_t index, uint64_t value)
{
    FG_AUTO_FREE uint64_t *copy = fg_allocate(record.count, sizeof(*copy));
    memcpy(copy, record.items, record.count * sizeof(*copy));
    copy[index] = value;
    struct fg_event event;
    uint64_t event_id;
    assert_int_equal(
        fg_perf_decode((struct fg_perf_words){copy, record.count}, 0, &event, &event_id),
        FG_PERF_MALFORMED);
}

TEST(wrong_lengths_are_refused)
{
    assert_malformed_with(WORDS(sample), CHAIN_LENGTH, UINT64_MAX);
    assert_malformed_with(WORDS(sample), STACK_ROOM, 24);
    assert_malformed_with(WORDS(sample), STACK_ROOM, 17);
    assert_malformed_with(WORDS(sample), STACK_USED, 17);
    assert_malformed_with(WORDS(map), 3, UINT64_MAX);
    assert_malformed_with(WORDS(exec), 2, UINT64_MAX);
    for (size_t count = 1; count < SAMPLE_WORDS; count++)
        assert_malformed_with((struct fg_perf_words){sample, count}, 0,
                              HEADER(PERF_RECORD_SAMPLE, 0, count));
}

TEST(a_record_reads_the_same_wherever_it_wraps)
{
    static uint64_t spare[FG_PERF_RECORD_WORDS];
    for (uint64_t start = 0; start < RING_WORDS; start++) {
        struct test_ring ring;
        struct fg_ring_place place;
        start_ring(&ring, start * 8);
        write_record(&ring, WORDS(sample));
        assert_int_equal(fg_ring_find(&ring.reader, UINT64_MAX, &place), FG_RING_FOUND);
        assert_int_equal(place.time, 500);
        assert_memory_equal(fg_ring_record(&ring.reader, place, spare).items, sample,
                            sizeof(sample));
    }
}

TEST(records_past_the_horizon_stay_in_the_ring)
{
    struct test_ring ring;
    struct fg_ring_place place;
    start_ring(&ring, 0);
    write_record(&ring, WORDS(map));
    write_record(&ring, WORDS(sample));
    assert_int_equal(fg_ring_find(&ring.reader, 450, &place), FG_RING_FOUND);
    assert_int_equal(fg_ring_find(&ring.reader, 450, &place), FG_RING_NOTHING);
    fg_ring_release(&ring.reader);
    assert_int_equal(ring.control.data_tail, sizeof(map));
    assert_int_equal(fg_ring_find(&ring.reader, 500, &place), FG_RING_FOUND);
}

TEST(a_damaged_ring_is_skipped)
{
    const uint64_t sizes[] = {0, 2, 6};
    for (size_t index = 0; index < FG_COUNT(sizes); index++) {
        const uint64_t record[5] = {HEADER(PERF_RECORD_LOST, 0, sizes[index])};
        struct test_ring ring;
        struct fg_ring_place place;
        start_ring(&ring, 0);
        write_record(&ring, WORDS(record));
        assert_int_equal(fg_ring_find(&ring.reader, UINT64_MAX, &place), FG_RING_DAMAGED);
        assert_int_equal(fg_ring_find(&ring.reader, UINT64_MAX, &place), FG_RING_NOTHING);
    }
}

TEST(a_full_ring_may_hide_a_loss_until_a_later_record_is_found)
{
    const uint64_t record = FG_PERF_RECORD_WORDS * sizeof(uint64_t);
    struct perf_event_mmap_page control = {.data_head = 4 * record};
    struct fg_ring ring = {&control, NULL, 8 * FG_PERF_RECORD_WORDS, control.data_head};
    fg_ring_release(&ring);
    assert_false(fg_ring_may_hide_loss(&ring));

    /* It fills during a round that has found only three records. The next round finds the rest. */
    control.data_head = 11 * record;
    ring.position = 7 * record;
    fg_ring_release(&ring);
    ring.position = control.data_head;
    fg_ring_release(&ring);
    assert_true(fg_ring_may_hide_loss(&ring));

    control.data_head += record;
    assert_true(fg_ring_may_hide_loss(&ring));
    ring.position = control.data_head;
    assert_false(fg_ring_may_hide_loss(&ring));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_has_its_registers_kernel_frames_and_only_the_used_stack),
        cmocka_unit_test(a_chain_that_starts_below_the_stack_pointer_is_matched_to_the_copy),
        cmocka_unit_test(a_sample_may_have_no_user_side),
        cmocka_unit_test(a_sample_may_carry_its_event_id_and_its_weight),
        cmocka_unit_test(a_sample_may_say_which_copy_of_an_event_took_it_and_when),
        cmocka_unit_test(side_band_records_and_losses_are_decoded),
        cmocka_unit_test(wrong_lengths_are_refused),
        cmocka_unit_test(a_record_reads_the_same_wherever_it_wraps),
        cmocka_unit_test(records_past_the_horizon_stay_in_the_ring),
        cmocka_unit_test(a_full_ring_may_hide_a_loss_until_a_later_record_is_found),
        cmocka_unit_test(a_damaged_ring_is_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
