/* The layouts are those of tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#include "header.h"

#include <inttypes.h>

#include "fg/perf/generic_events.h"

/* An event has an id for each CPU, or for each thread that perf attached to, or for each pair. */
#define MOST_EVENTS 65536
#define MOST_IDS (UINT32_C(1) << 22)

#define LONGEST_TEXT 256

#define UPDATE_OF_NAME 2

void fg_perf_header_deinit(struct fg_perf_header *header)
{
    for (size_t index = 0; index < header->events.count; index++)
        free(header->events.items[index].name);
    FG_ARRAY_FREE(&header->events);
    fg_map_deinit(&header->ids);
    fg_build_ids_deinit(&header->build_ids);
    free(header->host);
    free(header->release);
    free(header->machine);
}

/* Removes `size` bytes, or all if there are fewer. */
static struct fg_span take_bytes(struct fg_span *rest, uint64_t size)
{
    struct fg_span bytes = fg_span_take(*rest, FG_MIN(size, rest->length));
    *rest = fg_span_drop(*rest, bytes.length);
    return bytes;
}

/* What is missing reads as zeros. */
static void take_fields(struct fg_span *rest, void *fields, size_t size)
{
    struct fg_span bytes = take_bytes(rest, size);
    memcpy(memset(fields, 0, size), bytes.bytes, bytes.length);
}

static uint32_t take_half_word(struct fg_span *rest)
{
    uint32_t number;
    take_fields(rest, &number, sizeof(number));
    return number;
}

static uint64_t take_word(struct fg_span *rest)
{
    uint64_t number;
    take_fields(rest, &number, sizeof(number));
    return number;
}

/* `bytes` are padded with NULs. An empty text changes nothing. */
static void set_text(char **text, struct fg_span bytes)
{
    bytes = fg_span_split(&bytes, '\0');
    if (bytes.length == 0)
        return;
    free(*text);
    *text = fg_format("%.*s", (int)FG_MIN(bytes.length, LONGEST_TEXT), bytes.bytes);
}

static void take_text(struct fg_span *rest, char **text)
{
    uint32_t size = take_half_word(rest);
    set_text(text, take_bytes(rest, size));
}

/* A recording that was cut short has lost the names, which perf writes last. */
static char *name_by_number(const struct perf_event_attr *attributes)
{
    if (attributes->type == PERF_TYPE_SOFTWARE && attributes->config == PERF_COUNT_SW_DUMMY)
        return fg_duplicate("dummy");
    const struct fg_generic_event *generic =
        fg_generic_event_numbered(attributes->type, attributes->config);
    const char *scope = attributes->exclude_kernel ? ":u" : attributes->exclude_user ? ":k" : "";
    return generic ? fg_format("%s%s", generic->name, scope)
                   : fg_format("event-%" PRIu32 "-0x%llx", attributes->type, attributes->config);
}

bool fg_perf_header_add_event(struct fg_perf_header *header, struct fg_span attributes,
                              struct fg_span ids, struct fg_error *error)
{
    if (header->events.count == MOST_EVENTS)
        return fg_fail(error, "it has more than %d events", MOST_EVENTS);
    header->id_count += ids.length / sizeof(uint64_t);
    if (header->id_count > MOST_IDS)
        return fg_fail(error, "its events have more than %" PRIu32 " ids", MOST_IDS);
    struct fg_recorded_event event = {0};
    take_fields(&attributes, &event.attributes, sizeof(event.attributes));
    event.layout = (struct fg_perf_layout){
        event.attributes.sample_type, event.attributes.read_format,
        event.attributes.branch_sample_type, event.attributes.sample_regs_user};
    if (!fg_perf_layout_is_known(&event.layout))
        return fg_fail(error, "its samples have fields that are newer than this fg-record; "
                              "use perf script --header -i FILE | fg-fold");
    event.name = name_by_number(&event.attributes);
    while (ids.length >= sizeof(uint64_t))
        fg_map_put(&header->ids, take_word(&ids))->number = header->events.count;
    FG_ARRAY_PUSH(&header->events, event);
    return true;
}

static void read_build_ids(struct fg_perf_header *header, struct fg_span bytes)
{
    for (struct fg_perf_record record; bytes.length > 0;) {
        take_fields(&bytes, &record.header, sizeof(record.header));
        if (record.header.size < sizeof(record.header))
            return;
        record.body = take_bytes(&bytes, record.header.size - sizeof(record.header));
        fg_build_ids_add(&header->build_ids, &record, &(struct fg_map_event){0});
    }
}

static void read_host(struct fg_perf_header *header, struct fg_span bytes)
{
    take_text(&bytes, &header->host);
}

static void read_release(struct fg_perf_header *header, struct fg_span bytes)
{
    take_text(&bytes, &header->release);
}

static void read_machine(struct fg_perf_header *header, struct fg_span bytes)
{
    take_text(&bytes, &header->machine);
}

/* Those that are available, and then those that are online. */
static void read_cpus(struct fg_perf_header *header, struct fg_span bytes)
{
    take_half_word(&bytes);
    header->cpus = take_half_word(&bytes);
}

/* They are in the order of the events. */
static void read_names(struct fg_perf_header *header, struct fg_span bytes)
{
    uint32_t count = take_half_word(&bytes);
    uint32_t attributes_size = take_half_word(&bytes);
    for (size_t index = 0; count == header->events.count && index < count; index++) {
        take_bytes(&bytes, attributes_size);
        uint64_t id_count = take_half_word(&bytes);
        take_text(&bytes, &header->events.items[index].name);
        take_bytes(&bytes, id_count * sizeof(uint64_t));
    }
}

static void note_trace(struct fg_perf_header *header, struct fg_span bytes)
{
    (void)bytes;
    header->has_trace = true;
}

static void note_parts(struct fg_perf_header *header, struct fg_span bytes)
{
    (void)bytes;
    header->has_parts = true;
}

static void read_clock(struct fg_perf_header *header, struct fg_span bytes)
{
    struct {
        uint32_t version, clock;
        uint64_t date, time;
    } fields;
    take_fields(&bytes, &fields, sizeof(fields));
    if (fields.version == 1)
        header->date_less_time = fields.date - fields.time;
}

/* By the numbers of HEADER_BUILD_ID and the others. */
static void (*const feature_readers[])(struct fg_perf_header *, struct fg_span) = {
    [2] = read_build_ids, [3] = read_host,   [4] = read_release,
    [6] = read_machine,   [7] = read_cpus,   [12] = read_names,
    [18] = note_trace,    [24] = note_parts, [29] = read_clock,
};

bool fg_perf_feature_is_used(uint64_t number)
{
    return number < FG_COUNT(feature_readers) && feature_readers[number];
}

void fg_perf_header_add_feature(struct fg_perf_header *header, uint64_t number,
                                struct fg_span bytes)
{
    if (fg_perf_feature_is_used(number))
        feature_readers[number](header, bytes);
}

bool fg_perf_header_add_record(struct fg_perf_header *header, const struct fg_perf_record *record,
                               struct fg_error *error)
{
    struct fg_span rest = record->body;
    if (record->header.type == FG_RECORD_ATTR) {
        struct perf_event_attr start;
        take_fields(&(struct fg_span){rest.bytes, rest.length}, &start, sizeof(start));
        struct fg_span attributes = take_bytes(&rest, FG_MAX(start.size, PERF_ATTR_SIZE_VER0));
        return fg_perf_header_add_event(header, attributes, rest, error);
    }
    uint64_t number = take_word(&rest);
    if (record->header.type == FG_RECORD_FEATURE)
        fg_perf_header_add_feature(header, number, rest);
    if (record->header.type == FG_RECORD_EVENT_UPDATE && number == UPDATE_OF_NAME) {
        struct fg_recorded_event *event = fg_perf_event_with_id(header, take_word(&rest));
        if (event)
            set_text(&event->name, rest);
    }
    return true;
}

struct fg_recorded_event *fg_perf_event_with_id(const struct fg_perf_header *header, uint64_t id)
{
    const struct fg_map_entry *entry = fg_map_find(&header->ids, id);
    return entry ? &header->events.items[entry->number] : NULL;
}

/* perf sees to it that the id has the same place in the records of all events. 0 if they have none.
 */
static uint64_t id_of(uint64_t fields, const struct fg_perf_record *record)
{
    bool is_sample = record->header.type == PERF_RECORD_SAMPLE;
    uint64_t outer_fields =
        is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                  : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t place =
        fields & PERF_SAMPLE_IDENTIFIER ? 0 : (size_t)__builtin_popcountll(fields & outer_fields);
    struct fg_perf_words body = fg_perf_body(record);
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || place >= body.count)
        return 0;
    return body.items[is_sample ? place : body.count - 1 - place];
}

/* The records that perf makes up itself have the id 0, and the first event's layout. */
struct fg_recorded_event *fg_perf_event_of(const struct fg_perf_header *header,
                                           const struct fg_perf_record *record)
{
    struct fg_recorded_event *first = header->events.items;
    if (header->events.count <= 1)
        return first;
    uint64_t id = id_of(first->layout.sample_type, record);
    struct fg_recorded_event *found = id ? fg_perf_event_with_id(header, id) : first;
    return found || record->header.type == PERF_RECORD_SAMPLE ? found : first;
}

bool fg_perf_take_owner(const struct fg_perf_header *header, const struct fg_perf_record *record,
                        struct fg_perf_words *body, struct fg_perf_sample_id *owner)
{
    const struct fg_recorded_event *event = fg_perf_event_of(header, record);
    *body = fg_perf_body(record);
    *owner = (struct fg_perf_sample_id){0};
    return event && (!event->attributes.sample_id_all ||
                     fg_perf_take_sample_id(&event->layout, body, owner));
}
