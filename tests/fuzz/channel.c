/* The memory shared with the agent. The input is a horizon, then for each record its slot, its
 * state, itself and the start of its body. */
#include "source/timer/translate.h"
#include "support/fuzz.h"

static struct fg_agent_channel channel;

static void check_record(void *context, struct fg_sender *sender,
                         const struct fg_agent_record *record, struct fg_span body)
{
    size_t start = (size_t)(body.bytes - (const char *)channel.slots);
    const struct fg_size_class *size_class = &fg_size_classes[FG_SIZE_CLASS_COUNT - 1];
    while (size_class->offset > start)
        size_class--;
    require((start - size_class->offset) % size_class->slot_size + body.length <=
                size_class->slot_size,
            "a body stays in its slot");
    require(record->kind < FG_AGENT_KIND_COUNT, "the kind is known");
    require(memchr(record->name, '\0', sizeof(record->name)), "the name ends");
    require(record->kind != FG_AGENT_SAMPLE ||
                record->sample.chain_count <= body.length / sizeof(uint64_t),
            "a chain stays in its body");

    /* A few senders and ids, so that records refer to each other, and none of a real process. */
    struct fg_sender writer = *sender;
    writer.pid = NO_SUCH_PID + (pid_t)(record->sequence % 4);
    writer.serial = record->sequence / 16 % 4;
    struct fg_agent_record copy = *record;
    copy.tid = NO_SUCH_PID + record->tid % 8;
    if (record->kind == FG_AGENT_FORK)
        copy.parent = NO_SUCH_PID + (writer.pid + 1 + record->parent % 3) % 4;
    fg_translate(context, &writer, &copy, body);
}

static void check_events(struct fg_queue *queue)
{
    fg_queue_end(queue, 0);
    for (const struct fg_event *event; (event = fg_queue_pop(queue));)
        require(event->is_unverified || event->kind == FG_EVENT_EXIT ||
                    event->kind == FG_EVENT_PROGRESS,
                "a process that cannot be checked is unverified");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span rest = {(const char *)data, size};
    memset(channel.states, 0, sizeof(channel.states));
    channel.has_updates = true;
    uint64_t horizon;
    take_bytes(&rest, &horizon, sizeof(horizon));
    while (rest.length > 0) {
        const struct fg_size_class *size_class =
            &fg_size_classes[take_byte(&rest) % FG_SIZE_CLASS_COUNT];
        uint32_t slot = size_class->first_slot + size_class->slot_count - 1 -
                        take_byte(&rest) % size_class->slot_count;
        take_bytes(&rest, &channel.states[slot], sizeof(channel.states[slot]));
        take_bytes(&rest, fg_channel_record(&channel, size_class, slot),
                   sizeof(struct fg_agent_record));
        struct fg_agent_record *record = fg_channel_record(&channel, size_class, slot);
        take_bytes(&rest, record + 1,
                   FG_MIN(record->body_size, fg_size_classes[0].slot_size - sizeof(*record)));
    }
    struct fg_channel_reader reader = {0};
    struct fg_sender sender = {&channel, sizeof(channel), .pid = NO_SUCH_PID,
                               .has_our_rights = true};
    struct fg_translator translator;
    fg_translator_init(&translator);
    translator.queue = fg_queue_create(FG_SLOT_BYTES);
    fg_translator_begin_round(&translator, UINT64_MAX);
    fg_channel_reader_scan(&reader, &sender, horizon);
    fg_channel_reader_deliver(&reader, check_record, &translator);
    for (pid_t pid = NO_SUCH_PID; pid < NO_SUCH_PID + 4; pid++)
        fg_translator_mark_exited(&translator, pid);
    for (int round = 0; round < 2; round++)
        fg_translator_sweep(&translator);
    check_events(translator.queue);
    fg_queue_destroy(translator.queue);
    fg_translator_deinit(&translator);
    fg_channel_reader_count_unfinished(&reader, &sender);
    fg_channel_reader_deinit(&reader);
    return 0;
}
