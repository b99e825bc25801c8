#include "source/timer/channel_reader.h"

#include <sys/mman.h>

#include "support/test.h"

struct received {
    uint64_t weights[8];
    size_t count;
};

static struct fg_sender create_sender(uint64_t serial)
{
    void *memory = mmap(NULL, sizeof(struct fg_agent_channel), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return (struct fg_sender){memory, sizeof(struct fg_agent_channel), serial, .pid = 1};
}

static void destroy_sender(struct fg_sender *sender)
{
    munmap(sender->channel, sender->mapped_size);
}

static struct fg_agent_record *send_sample(struct fg_sender *sender, int size_class, uint32_t place,
                                           uint64_t weight)
{
    uint32_t slot = fg_size_classes[size_class].first_slot + place;
    struct fg_agent_record *record =
        fg_channel_record(sender->channel, &fg_size_classes[size_class], slot);
    *record = (struct fg_agent_record){sender->channel->sequence++, .tid = 1};
    record->sample.weight = weight;
    memset(record->name, 'x', sizeof(record->name));
    sender->channel->states[slot] = FG_SLOT_READY;
    sender->channel->has_updates = true;
    return record;
}

static void handle(void *context, struct fg_sender *sender, const struct fg_agent_record *record,
                   struct fg_span body)
{
    (void)sender;
    struct received *received = context;
    assert_int_equal(strlen(record->name), FG_AGENT_NAME_SIZE - 1);
    assert_int_equal(body.length, record->body_size);
    received->weights[received->count++] = record->sample.weight;
}

static struct received drain(struct fg_channel_reader *reader, struct fg_sender *sender,
                             uint64_t horizon)
{
    struct received received = {0};
    fg_channel_reader_scan(reader, sender, horizon);
    fg_channel_reader_deliver(reader, handle, &received);
    return received;
}

TEST(the_shelves_fill_the_channel_exactly)
{
    size_t slot = 0;
    size_t offset = 0;
    for (const struct fg_size_class *size_class = fg_size_classes;
         size_class < fg_size_classes + FG_SIZE_CLASS_COUNT; size_class++) {
        assert_int_equal(size_class->first_slot, slot);
        assert_int_equal(size_class->offset, offset);
        assert_true(size_class->slot_size > sizeof(struct fg_agent_record));
        slot += size_class->slot_count;
        offset += size_class->slot_count * size_class->slot_size;
    }
    assert_int_equal(slot, FG_SLOT_COUNT);
    assert_int_equal(offset, FG_SLOT_BYTES);
}

TEST(records_come_once_and_in_the_order_of_sending)
{
    struct fg_channel_reader reader = {0};
    struct fg_sender sender = create_sender(1);
    send_sample(&sender, 4, 1, 1);
    send_sample(&sender, 0, 9, 2);
    send_sample(&sender, 0, 3, 3)->time = UINT64_MAX;
    struct received received = drain(&reader, &sender, 1);
    assert_int_equal(received.count, 3);
    assert_memory_equal(received.weights, ((uint64_t[]){1, 2, 3}), 3 * sizeof(uint64_t));
    assert_int_equal(drain(&reader, &sender, 1).count, 0);
    destroy_sender(&sender);
    fg_channel_reader_deinit(&reader);
}

TEST(invalid_records_are_counted_and_dropped)
{
    struct fg_channel_reader reader = {0};
    struct fg_sender sender = create_sender(1);
    uint32_t room = fg_size_classes[0].slot_size - sizeof(struct fg_agent_record);
    send_sample(&sender, 0, 0, 1)->body_size = room;
    send_sample(&sender, 0, 1, 1)->body_size = room + 1;
    send_sample(&sender, 0, 2, 1)->kind = FG_AGENT_KIND_COUNT;
    send_sample(&sender, 0, 3, 1)->tid = -1;
    send_sample(&sender, 0, 4, UINT64_MAX);
    send_sample(&sender, 0, 5, 1000)->kind = FG_AGENT_SKIPPED;
    send_sample(&sender, 0, 6, 1)->kind = FG_AGENT_FORK;
    assert_int_equal(drain(&reader, &sender, 1).count, 1);
    assert_int_equal(reader.lost_changes, 6);
    destroy_sender(&sender);
    fg_channel_reader_deinit(&reader);
}

TEST(a_writer_that_dies_halfway_costs_its_own_record_only)
{
    struct fg_channel_reader reader = {0};
    struct fg_sender sender = create_sender(1);
    sender.channel->states[FG_SLOT_COUNT - 1] = FG_SLOT_WRITING;
    sender.channel->lost_weight = 5;
    send_sample(&sender, 0, 1, 1);
    assert_int_equal(drain(&reader, &sender, 1).count, 1);
    fg_channel_reader_count_unfinished(&reader, &sender);
    assert_int_equal(reader.lost_weight, 6);
    destroy_sender(&sender);
    fg_channel_reader_deinit(&reader);
}

TEST(channels_are_merged_by_time_up_to_the_horizon)
{
    struct fg_channel_reader reader = {0};
    struct fg_sender parent = create_sender(1);
    struct fg_sender child = create_sender(2);
    send_sample(&child, 0, 0, 2)->time = 10;
    send_sample(&child, 0, 1, 3)->time = 20;
    send_sample(&parent, 0, 0, 1)->time = 10;
    send_sample(&parent, 0, 1, 4)->time = 30;
    send_sample(&parent, 0, 2, 5)->time = 40;
    fg_channel_reader_scan(&reader, &child, 40);
    struct received received = drain(&reader, &parent, 40);
    assert_int_equal(received.count, 4);
    assert_memory_equal(received.weights, ((uint64_t[]){1, 2, 3, 4}), 4 * sizeof(uint64_t));
    assert_int_equal(drain(&reader, &parent, 41).weights[0], 5);
    destroy_sender(&parent);
    destroy_sender(&child);
    fg_channel_reader_deinit(&reader);
}

TEST(the_mapping_grows_to_reach_a_record)
{
    struct fg_channel_reader reader = {0};
    struct fg_sender sender = create_sender(1);
    send_sample(&sender, 0, 0, 1);
    send_sample(&sender, 4, 1, 2);
    assert_true(mremap(sender.channel, sender.mapped_size, FG_MIB, 0) != MAP_FAILED);
    sender.mapped_size = FG_MIB;
    assert_int_equal(drain(&reader, &sender, 1).weights[1], 2);
    destroy_sender(&sender);
    fg_channel_reader_deinit(&reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shelves_fill_the_channel_exactly),
        cmocka_unit_test(records_come_once_and_in_the_order_of_sending),
        cmocka_unit_test(invalid_records_are_counted_and_dropped),
        cmocka_unit_test(a_writer_that_dies_halfway_costs_its_own_record_only),
        cmocka_unit_test(channels_are_merged_by_time_up_to_the_horizon),
        cmocka_unit_test(the_mapping_grows_to_reach_a_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
