/* Reads what Go's table says of one function. */
#include "fg/elf/go.h"
#include "go_table.h"

/* The 32-bit fields that follow the address in a function's record. */
enum field {
    NAME = 0,
    STACK_DELTAS = 3,
    FILES = 4,
    LINES = 5,
    TABLE_COUNT = 6,
    UNIT = 7,
};

enum {
    CALL_INDEX_TABLE = 2, /* PCDATA_InlTreeIndex */
    CALL_DATA = 3,        /* FUNCDATA_InlTree */
    /* From the flags, on to the count of data and to the offsets of the tables. */
    DATA_COUNT_AFTER = 2,
    TABLES_AFTER = 3,
};

static uint64_t field_of(const struct fg_go_function *function, enum field field)
{
    return fg_go_number(function->record, function->table->format->address_size + 4UL * field, 4);
}

/* NULL unless a whole string, which is not empty, starts at `offset`. */
static const char *string_at(struct fg_span strings, uint64_t offset)
{
    struct fg_span rest = fg_go_from(strings, offset);
    if (!memchr(rest.bytes, '\0', rest.length) || (offset > 0 && rest.bytes[-1] != '\0'))
        return NULL;
    return rest.bytes[0] != '\0' ? rest.bytes : NULL;
}

/* The index has pairs of an address and a record's offset, and then the last function's end. */
static uint64_t start_of(const struct fg_go_table *table, uint64_t index)
{
    size_t size = table->format->address_size;
    return table->text + fg_go_number(table->functions, index * 2 * size, size);
}

bool fg_go_function_at(const struct fg_go_table *table, uint64_t address,
                       struct fg_go_function *function)
{
    if (!table || address < start_of(table, 0) || address >= start_of(table, table->function_count))
        return false;
    uint64_t low = 0;
    for (uint64_t high = table->function_count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }

    size_t size = table->format->address_size;
    struct fg_span record =
        fg_go_from(table->functions, fg_go_number(table->functions, (low * 2 + 1) * size, size));
    *function = (struct fg_go_function){
        .table = table,
        .start = start_of(table, low),
        .end = start_of(table, low + 1),
        .flags = (unsigned)fg_go_number(record, size + table->format->flags_at, 1),
        .record = record,
    };
    function->name = string_at(table->names, field_of(function, NAME));
    /* Go's own linker lists C functions too, but knows nothing of their frames. */
    return function->name && field_of(function, STACK_DELTAS) != 0 &&
           table->text + fg_go_number(record, 0, size) == function->start;
}

static bool take_varint(struct fg_span *bytes, uint32_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 32 && bytes->length > 0; shift += 7) {
        uint32_t byte = (unsigned char)bytes->bytes[0];
        *bytes = fg_span_drop(*bytes, 1);
        *number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* A table of values is pairs: a zigzag change to the value, which starts at -1, and the number of
 * instructions for which it then holds. Negative if there is no value. */
static int32_t value_at(const struct fg_go_function *function, uint64_t offset, uint64_t address)
{
    if (offset == 0 || address < function->start || address >= function->end)
        return -1;
    struct fg_span pairs = fg_go_from(function->table->values, offset);
    uint32_t value = UINT32_MAX;
    uint32_t change;
    uint32_t length;
    for (uint64_t reached = function->start; reached <= address;) {
        if (!take_varint(&pairs, &change) || (change == 0 && reached != function->start) ||
            !take_varint(&pairs, &length))
            return -1;
        value += (change >> 1) ^ -(change & 1);
        reached += (uint64_t)length * function->table->instruction_size;
    }
    return (int32_t)value;
}

bool fg_go_stack_delta(const struct fg_go_function *function, uint64_t address, uint32_t *delta)
{
    int32_t value = value_at(function, field_of(function, STACK_DELTAS), address);
    *delta = (uint32_t)value;
    return value >= 0;
}

bool fg_go_line(const struct fg_go_function *function, uint64_t address, const char **path,
                unsigned *line)
{
    int32_t file = value_at(function, field_of(function, FILES), address);
    int32_t number = value_at(function, field_of(function, LINES), address);
    uint64_t slot = 4 * (field_of(function, UNIT) + (uint32_t)file);
    if (file < 0 || number <= 0 || fg_go_from(function->table->units, slot).length < 4)
        return false;
    *path = string_at(function->table->paths, fg_go_number(function->table->units, slot, 4));
    *line = (unsigned)number;
    return *path != NULL;
}

static uint64_t flags_offset(const struct fg_go_function *function)
{
    return function->table->format->address_size + function->table->format->flags_at;
}

static int32_t call_index_at(const struct fg_go_function *function, uint64_t address)
{
    if (field_of(function, TABLE_COUNT) <= CALL_INDEX_TABLE)
        return -1;
    uint64_t slot = flags_offset(function) + TABLES_AFTER + 4UL * CALL_INDEX_TABLE;
    return value_at(function, fg_go_number(function->record, slot, 4), address);
}

/* The records of the function's inlined calls; empty if it has none. */
static struct fg_span calls_of(const struct fg_go_function *function)
{
    const struct fg_go_table *table = function->table;
    size_t size = table->format->address_size;
    uint64_t slots = flags_offset(function) + TABLES_AFTER + 4 * field_of(function, TABLE_COUNT);
    slots += -slots % size;
    uint64_t place = fg_go_number(function->record, slots + size * CALL_DATA, size);
    uint64_t absent = size == 4 ? UINT32_MAX : 0;
    if (fg_go_number(function->record, flags_offset(function) + DATA_COUNT_AFTER, 1) <= CALL_DATA ||
        place == absent)
        return fg_span_of("");
    return fg_image_bytes(table->image, table->data + place);
}

bool fg_go_inlined_call(const struct fg_go_function *function, uint64_t address,
                        struct fg_go_call *call)
{
    const struct fg_go_format *format = function->table->format;
    int32_t index = call_index_at(function, address);
    if (index < 0)
        return false;
    struct fg_span record = fg_go_from(calls_of(function), (uint64_t)index * format->call_size);
    call->name = string_at(function->table->names, fg_go_number(record, format->call_name_at, 4));
    call->site = function->start + fg_go_number(record, format->call_name_at + 4, 4);
    /* The compiler lists a call after the one that it lies within. */
    return record.length >= format->call_size && call->name && call->site < function->end &&
           call_index_at(function, call->site) < index;
}
