/* The syntax of a binary JFR file, which the JDK's jdk.jfr.internal.consumer package defines.
 *
 * A file is a series of chunks, each complete in itself: a header, then records that start with
 * their size and the id of their type. Type 0 is the metadata, which describes the fields of every
 * other type. Type 1 is a checkpoint, which adds objects to the constant pools: threads, stack
 * traces, methods, symbols. The other records are events, which refer to those objects by key, and
 * may come before both their metadata and their constants. So a chunk is read twice. */
#ifndef FG_FORMAT_JFR_CHUNK_H
#define FG_FORMAT_JFR_CHUNK_H

#include "fg/base/map.h"
#include "recording.h"

#define FG_JFR_MAGIC_SIZE sizeof("FLR")

/* Of objects within objects, and of elements in the metadata. The JDK needs 5. */
#define FG_JFR_NESTING_LIMIT 32

enum fg_jfr_encoding {
    FG_JFR_OBJECT,
    FG_JFR_BYTE,
    FG_JFR_SHORT,
    FG_JFR_INT,
    FG_JFR_LONG,
    FG_JFR_FLOAT,
    FG_JFR_DOUBLE,
    FG_JFR_STRING,
};

/* The `unit` of a field that counts the ticks of the chunk's clock. */
#define FG_JFR_TICKS UINT32_MAX

/* A field of a type. */
struct fg_jfr_member {
    struct fg_jfr_type *type;
    uint32_t unit; /* in nanoseconds, if it is a time span or a timestamp; or 0 */
    enum fg_jfr_field field;
    bool is_array;
    bool is_key; /* of a constant */
    bool is_unsigned;
    bool is_one_integer; /* a key or a number of variable length, as most fields are */
};

struct fg_jfr_type {
    struct fg_span name;
    enum fg_jfr_encoding encoding;
    unsigned kinds;
    FG_ARRAY(struct fg_jfr_member) members;
    struct fg_jfr_member whole; /* describes an event or a constant of this type */
    struct fg_map constants;    /* from a key to an offset in the chunk's `checkpoints` */
    bool has_events;
};

/* Bytes that have not been decoded yet. */
struct fg_jfr_cursor {
    const uint8_t *at;
    const uint8_t *end;
};

/* Zeroed is null. */
struct fg_jfr_value {
    const struct fg_jfr_member *member;
    struct fg_jfr_cursor bytes;
};

/* The chunk being read. Starts zeroed but for `input`.
 *
 * The functions that decode do not fail. They set `problem`, and give zeros and nulls from then on,
 * so a loop over a count that the file gives must also stop at a problem. */
struct fg_jfr_chunk {
    struct fg_input *input;
    const char *problem;
    uint64_t position;        /* in the input */
    uint64_t work;            /* see fg_jfr_spend */
    uint64_t latest_end_time; /* of any chunk so far */

    uint64_t start; /* of this chunk in the input */
    uint64_t start_time;
    uint64_t end_time;
    uint64_t start_ticks;
    double ticks_per_nanosecond;
    bool is_readable;   /* it has metadata, and is whole or has been flushed */
    bool is_cut;        /* the input ends within it */
    bool is_unfinished; /* its recorder was still writing it */

    struct fg_buffer metadata;
    struct fg_arena names;
    struct fg_map types;                   /* by id */
    const struct fg_jfr_type *thread_type; /* or NULL */
    bool is_from_async_profiler;

    struct fg_buffer checkpoints;

    /* The events are read again from a plain file, and otherwise kept. */
    struct fg_input *second_pass;
    struct fg_buffer kept_events;
    uint64_t events_read;
    uint64_t events_size;
};

/* chunk.c */

bool fg_jfr_starts_chunk(struct fg_span bytes);
void fg_jfr_chunk_deinit(struct fg_jfr_chunk *chunk);

/* Reads the metadata and the constants of the next chunk. Of a chunk that is cut or unfinished, it
 * takes the part up to the last flush, since later events lack their constants. */
enum fg_read fg_jfr_next_chunk(struct fg_jfr_chunk *chunk, struct fg_error *error);

/* Whether a chunk that starts at `start` follows, in one recording, one that ends at `end`. */
bool fg_jfr_adjoins(uint64_t end, uint64_t start);

/* After the last chunk of an input: goes on in `next` if that starts with the following chunk.
 * Otherwise gives FG_READ_END, and consumes nothing. */
enum fg_read fg_jfr_continue_in(struct fg_jfr_chunk *chunk, struct fg_input *next,
                                struct fg_error *error);

/* The next event of the chunk, which lasts until the next call. Only an event whose type has
 * `kinds` has its bytes. */
enum fg_read fg_jfr_next_event(struct fg_jfr_chunk *chunk, struct fg_jfr_value *event,
                               struct fg_error *error);

/* Fails if the chunk has a problem. */
bool fg_jfr_check(const struct fg_jfr_chunk *chunk, struct fg_error *error);

/* metadata.c */

void fg_jfr_read_types(struct fg_jfr_chunk *chunk);
void fg_jfr_forget_types(struct fg_jfr_chunk *chunk);

/* value.c */

/* Keeps the first problem. */
void fg_jfr_refuse(struct fg_jfr_chunk *chunk, const char *problem);

/* Counts values decoded and bytes made. A small file can refer to one large constant from many
 * places, so there is a problem once they are out of all proportion to the input. */
void fg_jfr_spend(struct fg_jfr_chunk *chunk, uint64_t work);

static inline struct fg_jfr_cursor fg_jfr_cursor_of(struct fg_span bytes)
{
    const uint8_t *start = (const uint8_t *)bytes.bytes;
    return (struct fg_jfr_cursor){start, start + bytes.length};
}

/* Seven bits to a byte, lowest first; a ninth byte has eight. False if the bytes end first. */
static inline bool fg_jfr_try_integer(struct fg_jfr_cursor *cursor, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; cursor->at < cursor->end; shift += 7) {
        uint64_t byte = *cursor->at++;
        *number |= (shift == 56 ? byte : byte & 0x7f) << shift;
        if (byte < 0x80 || shift == 56)
            return true;
    }
    return false;
}

uint64_t fg_jfr_take_integer(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor);

/* A number of things, of at least a byte each, that follow it. */
size_t fg_jfr_take_count(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor);

/* Adds the string to `text` as UTF-8, unless it is null or a key, for which it returns false. */
bool fg_jfr_take_string(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor,
                        struct fg_buffer *text);

/* Indexes the constants in the chunk's `checkpoints`. */
void fg_jfr_read_constants(struct fg_jfr_chunk *chunk);

/* The constant that an entry of the `constants` of `type` stands for. */
struct fg_jfr_value fg_jfr_constant(const struct fg_jfr_chunk *chunk,
                                    const struct fg_jfr_type *type,
                                    const struct fg_map_entry *entry);

/* The constant that `value` is the key of, or else `value` itself. */
struct fg_jfr_value fg_jfr_resolve(struct fg_jfr_chunk *chunk, struct fg_jfr_value value);

/* The fields of an object. Those that it lacks are null. */
struct fg_jfr_object {
    struct fg_jfr_value fields[FG_JFR_NO_FIELD + 1];
};

/* False if `value` is null or is no object. */
bool fg_jfr_object(struct fg_jfr_chunk *chunk, struct fg_jfr_value value,
                   struct fg_jfr_object *object);

/* False if `value` is null, is no integer, or is the least of its type, which JFR uses for none. */
bool fg_jfr_integer(struct fg_jfr_chunk *chunk, struct fg_jfr_value value, int64_t *number);

/* Adds a string, or the one field of an object such as a symbol. False if it is null. */
bool fg_jfr_add_text(struct fg_jfr_chunk *chunk, struct fg_jfr_value value, struct fg_buffer *text);

/* The elements of an array that have not been taken yet. */
struct fg_jfr_array {
    struct fg_jfr_member element;
    struct fg_jfr_cursor bytes;
    size_t count;
};

/* Empty if `value` is no array. */
struct fg_jfr_array fg_jfr_array(struct fg_jfr_chunk *chunk, struct fg_jfr_value value);

/* Takes the next element, and gives its fields. False if none is left. */
bool fg_jfr_next_object(struct fg_jfr_chunk *chunk, struct fg_jfr_array *array,
                        struct fg_jfr_object *object);

#endif
