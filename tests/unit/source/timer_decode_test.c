#include "source/timer/decode.h"

#include <sys/mman.h>

#include "support/test.h"

struct takings {
    uint64_t weights[8];
    size_t count;
};

static struct fg_decoder create_decoder(void)
{
    void *memory = mmap(NULL, sizeof(struct fg_channel), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return (struct fg_decoder){memory};
}

static void destroy_decoder(struct fg_decoder *decoder)
{
    munmap(decoder->channel, sizeof(struct fg_channel));
    fg_decoder_deinit(decoder);
}

static struct fg_note *send_sample(struct fg_decoder *decoder, int shelf, uint32_t place,
                                   uint64_t weight)
{
    uint32_t slot = fg_shelves[shelf].first_slot + place;
    struct fg_note *note = fg_channel_note(decoder->channel, &fg_shelves[shelf], slot);
    *note = (struct fg_note){decoder->channel->sequence++, .pid = 1, .tid = 1};
    note->sample.weight = weight;
    memset(note->name, 'x', sizeof(note->name));
    decoder->channel->states[slot] = FG_SLOT_READY;
    return note;
}

static void take(void *context, const struct fg_note *note, struct fg_span body)
{
    struct takings *takings = context;
    assert_int_equal(strlen(note->name), FG_AGENT_NAME_SIZE - 1);
    assert_int_equal(body.length, note->body_size);
    takings->weights[takings->count++] = note->sample.weight;
}

static struct takings drain(struct fg_decoder *decoder)
{
    struct takings takings = {0};
    fg_decoder_drain(decoder, take, &takings);
    return takings;
}

static bool is_even(pid_t tid)
{
    return tid % 2 == 0;
}

TEST(the_shelves_fill_the_channel_exactly)
{
    size_t slot = 0;
    size_t offset = 0;
    for (const struct fg_shelf *shelf = fg_shelves; shelf < fg_shelves + FG_SHELF_COUNT; shelf++) {
        assert_int_equal(shelf->first_slot, slot);
        assert_int_equal(shelf->offset, offset);
        assert_true(shelf->slot_size > sizeof(struct fg_note));
        slot += shelf->slot_count;
        offset += shelf->slot_count * shelf->slot_size;
    }
    assert_int_equal(slot, FG_SLOT_COUNT);
    assert_int_equal(offset, FG_SLOT_BYTES);
}

TEST(notes_come_once_and_in_the_order_of_sending)
{
    struct fg_decoder decoder = create_decoder();
    send_sample(&decoder, 4, 1, 1);
    send_sample(&decoder, 0, 9, 2);
    send_sample(&decoder, 0, 3, 3)->sequence = UINT64_MAX;
    struct takings takings = drain(&decoder);
    assert_int_equal(takings.count, 3);
    assert_memory_equal(takings.weights, ((uint64_t[]){1, 2, 3}), 3 * sizeof(uint64_t));
    assert_int_equal(drain(&decoder).count, 0);
    destroy_decoder(&decoder);
}

TEST(notes_that_make_no_sense_are_counted_and_dropped)
{
    struct fg_decoder decoder = create_decoder();
    uint32_t room = fg_shelves[0].slot_size - sizeof(struct fg_note);
    send_sample(&decoder, 0, 0, 1)->body_size = room;
    send_sample(&decoder, 0, 1, 1)->body_size = room + 1;
    send_sample(&decoder, 0, 2, 1)->kind = FG_NOTE_KIND_COUNT;
    send_sample(&decoder, 0, 3, 1)->pid = -1;
    send_sample(&decoder, 0, 4, UINT64_MAX);
    send_sample(&decoder, 0, 5, 1000)->kind = FG_NOTE_ESCAPE;
    send_sample(&decoder, 0, 6, 1)->kind = FG_NOTE_FORK;
    assert_int_equal(drain(&decoder).count, 1);
    assert_int_equal(decoder.lost_changes, 6);
    destroy_decoder(&decoder);
}

TEST(a_writer_that_dies_halfway_costs_its_own_note_only)
{
    struct fg_decoder decoder = create_decoder();
    decoder.channel->states[0] = 100;
    decoder.channel->states[FG_SLOT_COUNT - 1] = 101;
    decoder.channel->lost_weight = 5;
    send_sample(&decoder, 0, 1, 1);
    assert_int_equal(drain(&decoder).count, 1);
    fg_decoder_reclaim(&decoder, is_even);
    assert_int_equal(decoder.channel->states[0], 100);
    assert_int_equal(decoder.channel->states[FG_SLOT_COUNT - 1], FG_SLOT_FREE);
    assert_int_equal(decoder.lost_weight, 6);
    destroy_decoder(&decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shelves_fill_the_channel_exactly),
        cmocka_unit_test(notes_come_once_and_in_the_order_of_sending),
        cmocka_unit_test(notes_that_make_no_sense_are_counted_and_dropped),
        cmocka_unit_test(a_writer_that_dies_halfway_costs_its_own_note_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
