/* Divides a binary JFR file into chunks and records. The first pass over a chunk keeps its metadata
 * and its checkpoints, and the second gives its events.
 *
 * The header says where the metadata and the last checkpoint are, but a pipe cannot seek and a file
 * that is cut lacks them, so they are found by walking the records. */
#include "chunk.h"

#include <endian.h>
#include <fnmatch.h>

#define METADATA_LIMIT ((uint64_t)16 << 20)

/* From the end of one chunk of a recording to the start of the next. */
#define LONGEST_ROTATION (100 * FG_MILLISECOND)

/* Enough for the size and the type of a record, and for the start of a checkpoint. */
#define RECORD_HEAD_SIZE 64

/* A JVM of JDK 14 or later ends each second's events, and their constants, with a checkpoint that
 * has this flag. */
#define FLUSH 1

enum record_type {
    METADATA,
    CHECKPOINT
};

/* Big-endian. */
struct __attribute__((packed)) header {
    char magic[FG_JFR_MAGIC_SIZE];
    uint16_t major;
    uint16_t minor;
    uint64_t size; /* with the header; up to the last flush if the chunk is unfinished */
    uint64_t last_checkpoint;
    uint64_t metadata; /* 0 until it is written */
    uint64_t start_time;
    uint64_t duration;
    uint64_t start_ticks;
    uint64_t ticks_per_second;
    uint8_t state; /* 0 once it is finished */
    uint8_t flags[3];
};

struct record {
    uint64_t size;
    uint64_t type;
    size_t head_size; /* of those two */
    bool is_flush;
};

bool fg_jfr_starts_chunk(struct fg_span bytes)
{
    return bytes.length >= FG_JFR_MAGIC_SIZE && memcmp(bytes.bytes, "FLR", FG_JFR_MAGIC_SIZE) == 0;
}

bool fg_jfr_check(const struct fg_jfr_chunk *chunk, struct fg_error *error)
{
    return !chunk->problem ||
           fg_fail(error, "%s: the JFR chunk at byte %llu %s", fg_input_name(chunk->input),
                   (unsigned long long)chunk->start, chunk->problem);
}

static bool fail(struct fg_jfr_chunk *chunk, const char *problem, struct fg_error *error)
{
    fg_jfr_refuse(chunk, problem);
    fg_jfr_check(chunk, error);
    return false;
}

static void forget_chunk(struct fg_jfr_chunk *chunk)
{
    fg_jfr_forget_types(chunk);
    fg_input_close(chunk->second_pass);
    chunk->second_pass = NULL;
    chunk->metadata.count = chunk->checkpoints.count = chunk->kept_events.count = 0;
    chunk->events_read = chunk->events_size = 0;
}

void fg_jfr_chunk_deinit(struct fg_jfr_chunk *chunk)
{
    forget_chunk(chunk);
    fg_buffer_deinit(&chunk->metadata);
    fg_buffer_deinit(&chunk->checkpoints);
    fg_buffer_deinit(&chunk->kept_events);
}

/* Consumes `length` bytes as they arrive, and adds them to `copy` unless that is NULL. Gives
 * FG_READ_END, and adds none, if the input ends first. */
static enum fg_read pass(struct fg_input *input, uint64_t length, struct fg_buffer *copy,
                         struct fg_error *error)
{
    size_t kept = copy ? copy->count : 0;
    while (length > 0) {
        struct fg_span bytes;
        if (!fg_input_peek(input, 1, &bytes, error))
            return FG_READ_FAILED;
        if (bytes.length == 0) {
            if (copy)
                copy->count = kept;
            return FG_READ_END;
        }
        bytes.length = FG_MIN(bytes.length, length);
        if (copy)
            fg_buffer_add(copy, bytes);
        fg_input_consume(input, bytes.length);
        length -= bytes.length;
    }
    return FG_READ_MORE;
}

/* False if `bytes` end within the size or the type. */
static bool parse_record(struct fg_span bytes, struct record *record)
{
    struct fg_jfr_cursor cursor = fg_jfr_cursor_of(bytes);
    *record = (struct record){0};
    if (!fg_jfr_try_integer(&cursor, &record->size) || !fg_jfr_try_integer(&cursor, &record->type))
        return false;
    record->head_size = (size_t)((const char *)cursor.at - bytes.bytes);
    if (record->type == CHECKPOINT) {
        /* Its flags follow its start, its duration and the distance to the one before it. */
        uint64_t unused;
        for (int i = 0; i < 3; i++)
            fg_jfr_try_integer(&cursor, &unused);
        record->is_flush = cursor.at < cursor.end && *cursor.at & FLUSH;
    }
    return true;
}

static bool fits(const struct record *record, uint64_t room)
{
    return record->size >= record->head_size && record->size <= room;
}

#define MISFIT "is damaged: a record does not fit in it"

/* Reads the record that is next in the input, within `room` bytes. */
static enum fg_read sort_record(struct fg_jfr_chunk *chunk, uint64_t room, struct record *record,
                                struct fg_error *error)
{
    struct fg_span bytes;
    if (!fg_input_peek(chunk->input, FG_MIN(room, RECORD_HEAD_SIZE), &bytes, error))
        return FG_READ_FAILED;
    bool is_parsed = parse_record(bytes, record);
    if (!is_parsed && bytes.length < room)
        return FG_READ_END;

    struct fg_buffer *copy = chunk->second_pass ? NULL : &chunk->kept_events;
    if (record->type <= CHECKPOINT)
        copy = record->type == METADATA ? &chunk->metadata : &chunk->checkpoints;
    if (!is_parsed || !fits(record, room))
        fg_jfr_refuse(chunk, MISFIT);
    else if (record->type == METADATA && record->size > METADATA_LIMIT)
        fg_jfr_refuse(chunk, "has metadata past the limit of 16 MiB");
    else if (record->size > FG_DOCUMENT_LIMIT - chunk->checkpoints.count - chunk->kept_events.count)
        fg_jfr_refuse(chunk, "needs more than the limit of 1 GiB to be held in memory");
    if (!fg_jfr_check(chunk, error))
        return FG_READ_FAILED;

    size_t older_metadata = record->type == METADATA ? chunk->metadata.count : 0;
    enum fg_read result = pass(chunk->input, record->size, copy, error);
    /* The metadata is written again, whole, when the program registers a type of event. */
    if (result == FG_READ_MORE && older_metadata > 0) {
        chunk->metadata.count = record->size;
        memmove(chunk->metadata.items, chunk->metadata.items + older_metadata, record->size);
    }
    return result;
}

/* The first pass, over the `size` bytes that follow the header. */
static bool sort_records(struct fg_jfr_chunk *chunk, uint64_t size, struct fg_error *error)
{
    for (uint64_t done = 0; done < size;) {
        struct record record;
        enum fg_read result = sort_record(chunk, size - done, &record, error);
        if (result != FG_READ_MORE) {
            chunk->is_cut = true;
            return result == FG_READ_END;
        }
        done += record.size;
        chunk->position += record.size;
        if ((record.is_flush || done == size) && chunk->metadata.count > 0) {
            chunk->events_size = chunk->second_pass ? done : chunk->kept_events.count;
            chunk->is_readable = true;
        }
    }
    return true;
}

/* Skips what a recorder wrote after its last flush, up to any chunk that was joined to the file. */
static bool skip_unflushed(struct fg_jfr_chunk *chunk, struct fg_error *error)
{
    static const char start[] = "FLR\0\0\2\0";
    const size_t length = sizeof(start) - 1;
    for (bool is_done = false; !is_done;) {
        struct fg_span bytes;
        if (!fg_input_peek(chunk->input, length, &bytes, error))
            return false;
        const char *found = memmem(bytes.bytes, bytes.length, start, length);
        is_done = found || bytes.length < length;
        size_t skipped = is_done ? bytes.length : bytes.length - (length - 1);
        if (found)
            skipped = (size_t)(found - bytes.bytes);
        fg_input_consume(chunk->input, skipped);
        chunk->position += skipped;
    }
    return true;
}

/* `size` is that of the records that can be read. */
static bool read_header(struct fg_jfr_chunk *chunk, const struct header *header, uint64_t *size,
                        struct fg_error *error)
{
    unsigned major = be16toh(header->major);
    if (major != 1 && major != 2)
        return fg_fail(error,
                       "%s: this is version %u.%u of JFR's format, and only 1 and 2 are read%s",
                       fg_input_name(chunk->input), major, be16toh(header->minor),
                       major == 0 ? "; Oracle's JDK 7 and 8 wrote it, and JDK Mission Control "
                                    "opens it"
                                  : "");
    uint64_t whole = be64toh(header->size);
    uint64_t metadata = be64toh(header->metadata);
    chunk->start_time = be64toh(header->start_time);
    chunk->end_time = chunk->start_time + be64toh(header->duration);
    chunk->latest_end_time = FG_MAX(chunk->latest_end_time, chunk->end_time);
    chunk->start_ticks = be64toh(header->start_ticks);
    chunk->ticks_per_nanosecond = (double)be64toh(header->ticks_per_second) / (double)FG_SECOND;
    chunk->is_unfinished = header->state != 0 || metadata == 0;
    *size = 0;
    if (metadata == 0)
        return true;
    if (metadata < sizeof(*header) || metadata >= whole ||
        be64toh(header->last_checkpoint) >= whole)
        return fail(chunk, "is damaged: its header points outside it", error);
    if (header->ticks_per_second == 0)
        return fail(chunk, "is damaged: its clock has no frequency", error);
    *size = whole - sizeof(*header);
    return true;
}

static bool read_chunk(struct fg_jfr_chunk *chunk, struct fg_span bytes, struct fg_error *error)
{
    struct header header;
    if (memcmp(bytes.bytes, "FLR", FG_MIN(bytes.length, FG_JFR_MAGIC_SIZE)) != 0)
        return fail(chunk, "is damaged: it does not start with FLR", error);
    if (bytes.length < sizeof(header)) {
        fg_input_consume(chunk->input, bytes.length);
        chunk->is_cut = true;
        return true;
    }
    memcpy(&header, bytes.bytes, sizeof(header));
    fg_input_consume(chunk->input, sizeof(header));
    chunk->position += sizeof(header);

    uint64_t size;
    if (!read_header(chunk, &header, &size, error))
        return false;
    struct fg_file_extent rest;
    if (size > 0 && fg_input_extent(chunk->input, &rest))
        chunk->second_pass = fg_input_open_extent(chunk->input, rest, NULL);
    if (!sort_records(chunk, size, error) ||
        ((chunk->is_unfinished || chunk->is_cut) && !skip_unflushed(chunk, error)))
        return false;

    if (chunk->is_readable) {
        fg_jfr_read_types(chunk);
        fg_jfr_read_constants(chunk);
    } else if (size > 0 && !chunk->is_cut) {
        fg_jfr_refuse(chunk, "is damaged: it has no metadata");
    }
    return fg_jfr_check(chunk, error);
}

enum fg_read fg_jfr_next_chunk(struct fg_jfr_chunk *chunk, struct fg_error *error)
{
    forget_chunk(chunk);
    chunk->start = chunk->position;
    chunk->is_readable = chunk->is_cut = chunk->is_unfinished = false;
    struct fg_span bytes;
    if (!fg_input_peek(chunk->input, sizeof(struct header), &bytes, error))
        return FG_READ_FAILED;
    if (bytes.length == 0)
        return FG_READ_END;
    return read_chunk(chunk, bytes, error) ? FG_READ_MORE : FG_READ_FAILED;
}

bool fg_jfr_adjoins(uint64_t end, uint64_t start)
{
    return FG_MAX(end, start) - FG_MIN(end, start) < LONGEST_ROTATION;
}

/* A JVM names a chunk file after the second in which it starts, and numbers any later ones of that
 * second. In most locales the shell lists those first, so they do not adjoin their neighbours. */
static bool are_misordered(const char *a, const char *b)
{
    static const char numbered[] = "[0-9][0-9][0-9][0-9]_??_??_??_??_??_[0-9]*.jfr*";
    const char *a_name = fg_span_base_name(fg_span_of(a)).bytes;
    const char *b_name = fg_span_base_name(fg_span_of(b)).bytes;
    return fg_span_equals(fg_span_between(a, a_name), fg_span_between(b, b_name)) &&
           (fnmatch(numbered, a_name, 0) == 0 || fnmatch(numbered, b_name, 0) == 0);
}

enum fg_read fg_jfr_continue_in(struct fg_jfr_chunk *chunk, struct fg_input *next,
                                struct fg_error *error)
{
    struct header header;
    struct fg_span bytes;
    if (!fg_input_peek(next, sizeof(header), &bytes, error))
        return FG_READ_FAILED;
    bool goes_on = are_misordered(fg_input_name(chunk->input), fg_input_name(next));
    if (bytes.length >= sizeof(header) && fg_jfr_starts_chunk(bytes)) {
        memcpy(&header, bytes.bytes, sizeof(header));
        goes_on |= fg_jfr_adjoins(chunk->latest_end_time, be64toh(header.start_time));
    } else {
        goes_on &= bytes.length == 0; /* as the chunk that JDK 11 is writing may be */
    }
    if (!goes_on)
        return FG_READ_END;
    chunk->input = next;
    chunk->position = chunk->work = 0;
    return FG_READ_MORE;
}

/* Shows at least `wanted` bytes of the events that are left, unless there are fewer. */
static bool peek_events(struct fg_jfr_chunk *chunk, size_t wanted, struct fg_span *bytes,
                        struct fg_error *error)
{
    if (chunk->second_pass)
        return fg_input_peek(chunk->second_pass, wanted, bytes, error);
    *bytes = fg_span_drop(fg_buffer_span(&chunk->kept_events), chunk->events_read);
    return true;
}

/* Gives a null `event` for a record that is not one. */
static bool read_event(struct fg_jfr_chunk *chunk, struct fg_jfr_value *event,
                       struct fg_error *error)
{
    struct fg_span bytes;
    struct record record;
    if (!peek_events(chunk, RECORD_HEAD_SIZE, &bytes, error))
        return false;
    /* The file may have changed since the first pass. */
    uint64_t room = FG_MIN(chunk->events_size - chunk->events_read, FG_DOCUMENT_LIMIT);
    if (!parse_record(bytes, &record) || !fits(&record, room))
        return fail(chunk, MISFIT, error);

    /* The JDK too skips an event of a type that the metadata lacks. */
    const struct fg_jfr_type *type =
        record.type > CHECKPOINT ? fg_map_pointer(&chunk->types, record.type) : NULL;
    *event = (struct fg_jfr_value){.member = type ? &type->whole : NULL};
    if (type && type->kinds != 0) {
        if (!peek_events(chunk, record.size, &bytes, error))
            return false;
        if (bytes.length < record.size)
            return fail(chunk, MISFIT, error);
        event->bytes =
            fg_jfr_cursor_of(fg_span_drop(fg_span_take(bytes, record.size), record.head_size));
    }
    chunk->events_read += record.size;
    return !chunk->second_pass ||
           pass(chunk->second_pass, record.size, NULL, error) != FG_READ_FAILED;
}

enum fg_read fg_jfr_next_event(struct fg_jfr_chunk *chunk, struct fg_jfr_value *event,
                               struct fg_error *error)
{
    while (chunk->events_read < chunk->events_size) {
        if (!read_event(chunk, event, error))
            return FG_READ_FAILED;
        if (event->member)
            return FG_READ_MORE;
    }
    return FG_READ_END;
}
