/* The kernel's ring and its records. Two bytes give the layout and where in the ring they start. */
#include "source/perf/ring.h"
#include "support/fuzz.h"

#define RING_WORDS 256
#define WORD sizeof(uint64_t)

static void decode(struct fg_perf_words record, uint64_t extras)
{
    /* Of the exact size, so that ASan sees a read past it. */
    FG_AUTO_FREE uint64_t *copy = fg_allocate(record.count, WORD);
    record.items = memcpy(copy, record.items, record.count * WORD);
    struct fg_event event;
    uint64_t event_id;
    if (fg_perf_decode(record, extras, &event, &event_id) != FG_PERF_EVENT)
        return;
    if (event.kind == FG_EVENT_SAMPLE) {
        require(fg_perf_decode_origin(record, extras).id == event_id, "both read the same id");
        touch(event.sample.stack, event.sample.stack_size);
        touch(event.sample.kernel_frames, event.sample.kernel_frame_count * WORD);
        touch(event.sample.chain.returns, event.sample.chain.count * WORD);
    } else if (event.kind == FG_EVENT_MAP) {
        touch(event.map.path, strlen(event.map.path));
    } else if (event.kind == FG_EVENT_EXEC || event.kind == FG_EVENT_NAME) {
        touch(event.name, strlen(event.name));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t spare[FG_PERF_RECORD_WORDS];
    struct fg_span rest = {(const char *)data, size};
    uint8_t layout = take_byte(&rest);
    uint64_t extras = (layout & 1 ? PERF_SAMPLE_ID : 0) | (layout & 2 ? PERF_SAMPLE_PERIOD : 0) |
                      (layout & 4 ? PERF_SAMPLE_STREAM_ID : 0) |
                      (layout & 8 ? PERF_SAMPLE_READ : 0);
    size_t start = take_byte(&rest);
    struct perf_event_mmap_page control = {.data_tail = start * WORD,
                                           .data_head = start * WORD + rest.length};
    uint64_t words[RING_WORDS];
    take_bytes(&rest, words + start, (RING_WORDS - start) * WORD);
    take_bytes(&rest, words, start * WORD);

    struct fg_ring ring = {&control, words, RING_WORDS, control.data_tail, extras};
    struct fg_ring_place place;
    while (fg_ring_find(&ring, UINT64_MAX, &place) == FG_RING_FOUND)
        decode(fg_ring_record(&ring, place, spare), extras);
    fg_ring_release(&ring);
    require(control.data_tail == control.data_head, "the whole ring is given back");
    return 0;
}
