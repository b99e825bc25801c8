/* The memory shared with the agent. The input is a sequence number, then slots, states and notes.
 */
#include "source/timer/decode.h"
#include "support/fuzz.h"

static struct fg_channel channel;

static void check_note(void *context, const struct fg_note *note, struct fg_span body)
{
    (void)context;
    size_t start = (size_t)(body.bytes - (const char *)channel.slots);
    const struct fg_shelf *shelf = &fg_shelves[FG_SHELF_COUNT - 1];
    while (shelf->offset > start)
        shelf--;
    require((start - shelf->offset) % shelf->slot_size + body.length <= shelf->slot_size,
            "a body stays in its slot");
    require(note->kind < FG_NOTE_KIND_COUNT, "the kind is known");
    require(memchr(note->name, '\0', sizeof(note->name)), "the name ends");
    require(note->kind != FG_NOTE_SAMPLE ||
                note->sample.chain_count <= body.length / sizeof(uint64_t),
            "a chain stays in its body");
}

static bool is_alive(pid_t tid)
{
    require(tid > 0, "only a thread is asked after");
    return tid % 2 == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span rest = {(const char *)data, size};
    memset(channel.states, 0, sizeof(channel.states));
    take_bytes(&rest, &channel.sequence, sizeof(channel.sequence));
    while (rest.length > 0) {
        const struct fg_shelf *shelf = &fg_shelves[take_byte(&rest) % FG_SHELF_COUNT];
        uint32_t slot =
            shelf->first_slot + shelf->slot_count - 1 - take_byte(&rest) % shelf->slot_count;
        take_bytes(&rest, &channel.states[slot], sizeof(channel.states[slot]));
        take_bytes(&rest, fg_channel_note(&channel, shelf, slot), sizeof(struct fg_note));
    }
    struct fg_decoder decoder = {.channel = &channel};
    fg_decoder_drain(&decoder, check_note, NULL);
    fg_decoder_reclaim(&decoder, is_alive);
    fg_decoder_deinit(&decoder);
    return 0;
}
