/* Finds and reads Go's pclntab. The layouts are those of pcHeader, moduledata, _func and
 * inlinedCall in Go's package runtime.
 *
 * An external linker may merge the table into another section, and a program may carry another
 * program as data. So a table counts only if the runtime's moduledata points to it. That also tells
 * where the code starts, which the header has left out since Go 1.26.
 *
 * The moduledata changes without a new magic number, so each word that is taken from it is checked
 * against the table. */
#include "fg/elf/go.h"

#include <endian.h>

/* What differs between versions. Offsets are in bytes. */
struct table_format {
    unsigned char magic;
    size_t parts_at;     /* in the header: the offsets of the table's parts; 0 if it is all one */
    size_t address_size; /* 8 for addresses; 4 for offsets from `text` and `data` */
    size_t flags_at;     /* in a function's record, counted from after its address */
    size_t call_size;    /* of an inlined call's record */
    size_t call_name_at; /* the offset of its site follows */
    size_t call_table;   /* PCDATA_InlTreeIndex */
    size_t call_data;    /* FUNCDATA_InlTree */
};

/* Each part runs to the end of its segment. */
struct fg_go_table {
    const struct table_format *format;
    const struct fg_image *image;
    uint64_t text;
    uint64_t data;
    bool has_data; /* without which there are no inlined calls */
    uint64_t moduledata;
    uint64_t function_count;
    unsigned instruction_size;
    struct fg_span names;
    struct fg_span units;
    struct fg_span paths;
    struct fg_span values;
    struct fg_span functions;
    struct fg_span records;
};

/* The bytes from `offset` on; empty if there are none. */
static struct fg_span bytes_from(struct fg_span bytes, uint64_t offset)
{
    return fg_span_drop(bytes, FG_MIN(offset, bytes.length));
}

/* The little-endian number of `size` bytes at `offset`; 0 if it is out of bounds. */
static uint64_t number_at(struct fg_span bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (bytes_from(bytes, offset).length >= size)
        memcpy(&number, bytes.bytes + offset, size);
    return le64toh(number);
}

#define WORD sizeof(uint64_t)

enum {
    /* In the moduledata: minpc, which maxpc follows, and text. */
    FIRST_PC_WORD = 20,
    TEXT_WORD = 22,
    OLD_FIRST_PC_WORD = 10,
    /* Its first word points to the header, and this one to the names, or in old versions to the
     * index. */
    NAMES_WORD = 1,
    OLD_INDEX_WORD = 3,
    /* gofunc is word 38 in Go 1.18, 40 in Go 1.20, and 43 in Go 1.27. */
    DATA_WORD_LIMIT = 64,
    CHECKED_FUNCTIONS = 1024,
    /* Each candidate costs a pass over the writable data. */
    CANDIDATE_LIMIT = 64,
};

static const struct table_format formats[] = {
    {0xfb, 0, 8, 29, 20, 12, 2, 4},  /* Go 1.13 */
    {0xfb, 0, 8, 29, 20, 12, 1, 2},  /* Go 1.2, with inlined calls since 1.12 */
    {0xfa, 24, 8, 33, 20, 12, 2, 3}, /* Go 1.16 */
    {0xf0, 32, 4, 33, 20, 12, 2, 3}, /* Go 1.18 */
    {0xf1, 32, 4, 37, 16, 4, 2, 3},  /* Go 1.20 */
};

static Elf_Data *relocations_of(const struct fg_image *image)
{
    return elf_getdata(fg_elf_section(image->elf, ".rela.dyn"), NULL);
}

/* lld leaves a pointer zero in the file, and its value in a relocation. */
static uint64_t pointer_at(const struct fg_image *image, uint64_t address)
{
    uint64_t value = number_at(fg_image_bytes(image, address), 0, WORD);
    Elf_Data *relocations = value ? NULL : relocations_of(image);
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(relocations, index, &relocation); index++)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return value;
}

static struct fg_span writable_bytes(const struct fg_image *image, const GElf_Phdr *segment)
{
    bool is_writable = segment->p_type == PT_LOAD && (segment->p_flags & PF_W);
    return is_writable ? fg_image_bytes(image, segment->p_vaddr) : fg_span_of("");
}

/* The moduledata starts with a pointer to the header, and has `part` at `word`. 0 if there is none.
 */
static uint64_t find_moduledata(const struct fg_image *image, uint64_t header, size_t word,
                                uint64_t part)
{
    const uint64_t start = htole64(header);
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        struct fg_span bytes = writable_bytes(image, segment);
        struct fg_span rest = bytes;
        for (const char *found; (found = memmem(rest.bytes, rest.length, &start, WORD));) {
            uint64_t offset = (uint64_t)(found - bytes.bytes);
            if (number_at(bytes, offset + word * WORD, WORD) == part)
                return segment->p_vaddr + offset;
            rest = fg_span_drop(bytes, offset + 1);
        }
    }
    Elf_Data *relocations = relocations_of(image);
    GElf_Rela relocation;
    for (int index = 0, tries = 0;
         tries < CANDIDATE_LIMIT && gelf_getrela(relocations, index, &relocation); index++) {
        if ((uint64_t)relocation.r_addend != header)
            continue;
        if (pointer_at(image, relocation.r_offset + word * WORD) == part)
            return relocation.r_offset;
        tries++;
    }
    return 0;
}

static const struct table_format *format_of(struct fg_span header)
{
    for (size_t index = 0; index < FG_COUNT(formats); index++)
        if (number_at(header, 0, 6) == (0xffffff00U | formats[index].magic) &&
            number_at(header, 7, 1) == WORD)
            return &formats[index];
    return NULL;
}

/* The index has pairs of an address and a record's offset, and then the last function's end. */
static uint64_t start_of(const struct fg_go_table *table, uint64_t index)
{
    size_t size = table->format->address_size;
    return table->text + number_at(table->functions, index * 2 * size, size);
}

static uint64_t moduledata_word(const struct fg_go_table *table, size_t index)
{
    return pointer_at(table->image, table->moduledata + index * WORD);
}

static void find_parts(struct fg_go_table *table, struct fg_span header)
{
    struct fg_span *parts[] = {&table->names, &table->units, &table->paths, &table->values,
                               &table->functions};
    size_t parts_at = table->format->parts_at;
    for (size_t index = 0; index < FG_COUNT(parts); index++)
        *parts[index] =
            bytes_from(header, parts_at ? number_at(header, parts_at + index * WORD, WORD) : 0);
    table->records = table->functions;
    if (parts_at != 0)
        return;
    /* Before Go 1.16, every offset is from the header. The index follows that, and is followed by
     * the offset of the one list of files. */
    table->functions = bytes_from(header, 2 * WORD);
    table->units =
        bytes_from(header, number_at(table->functions, (2 * table->function_count + 1) * WORD, 4));
}

static bool read_header(const struct fg_image *image, uint64_t address, struct fg_go_table *table)
{
    struct fg_span header = fg_image_bytes(image, address);
    const struct table_format *format = format_of(header);
    if (!format)
        return false;
    struct fg_go_table found = {
        .format = format,
        .image = image,
        .function_count = number_at(header, WORD, WORD),
        .instruction_size = (unsigned)number_at(header, 6, 1),
    };
    find_parts(&found, header);
    if (found.function_count >= found.functions.length / (2 * format->address_size))
        return false;

    bool is_old = format->parts_at == 0;
    const char *part = is_old ? found.functions.bytes : found.names.bytes;
    found.moduledata = find_moduledata(image, address, is_old ? OLD_INDEX_WORD : NAMES_WORD,
                                       address + (uint64_t)(part - header.bytes));
    if (found.moduledata == 0)
        return false;
    if (format->address_size < WORD)
        found.text = moduledata_word(&found, TEXT_WORD);
    /* The runtime makes the same check when it starts. */
    size_t first_pc = is_old ? OLD_FIRST_PC_WORD : FIRST_PC_WORD;
    if (moduledata_word(&found, first_pc) != start_of(&found, 0) ||
        moduledata_word(&found, first_pc + 1) != start_of(&found, found.function_count))
        return false;
    *table = found;
    return true;
}

static void scan(const struct fg_image *image, struct fg_go_table *table)
{
    int candidates = 0;
    for (size_t index = 0; index < image->segments.count; index++) {
        uint64_t start = image->segments.items[index].p_vaddr;
        if (image->segments.items[index].p_type != PT_LOAD)
            continue;
        struct fg_span bytes = fg_image_bytes(image, start);
        for (size_t offset = -start % WORD; offset < bytes.length; offset += WORD)
            if (format_of(fg_span_drop(bytes, offset)) &&
                (read_header(image, start + offset, table) || ++candidates == CANDIDATE_LIMIT))
                return;
    }
}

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
    /* From the flags, on to the count of data and to the offsets of the tables. */
    DATA_COUNT_AFTER = 2,
    TABLES_AFTER = 3,
};

static uint64_t field_of(const struct fg_go_function *function, enum field field)
{
    return number_at(function->record, function->table->format->address_size + 4UL * field, 4);
}

/* NULL unless a whole string, which is not empty, starts at `offset`. In old versions, strings lie
 * among other data. */
static const char *string_at(const struct fg_go_table *table, struct fg_span strings,
                             uint64_t offset)
{
    struct fg_span rest = bytes_from(strings, offset);
    if (!memchr(rest.bytes, '\0', rest.length) ||
        (offset > 0 && table->format->parts_at != 0 && rest.bytes[-1] != '\0'))
        return NULL;
    return rest.bytes[0] != '\0' ? rest.bytes : NULL;
}

uint64_t fg_go_code_start(const struct fg_go_table *table)
{
    return start_of(table, 0);
}

static bool read_function(const struct fg_go_table *table, uint64_t index,
                          struct fg_go_function *function)
{
    size_t size = table->format->address_size;
    struct fg_span record =
        bytes_from(table->records, number_at(table->functions, (index * 2 + 1) * size, size));
    *function = (struct fg_go_function){
        .table = table,
        .start = start_of(table, index),
        .end = start_of(table, index + 1),
        .flags = (unsigned)number_at(record, size + table->format->flags_at, 1),
        .record = record,
    };
    function->name = string_at(table, table->names, field_of(function, NAME));
    /* Later versions have other names for these, which the unwinder knows. */
    if (table->format->parts_at == 0 && function->name &&
        (strcmp(function->name, "runtime.nanotime") == 0 ||
         strcmp(function->name, "runtime.cgocallback_gofunc") == 0))
        function->flags |= FG_GO_WRITES_SP;
    /* Go's own linker lists C functions too, but knows nothing of their frames. */
    return function->name && field_of(function, STACK_DELTAS) != 0 &&
           table->text + number_at(record, 0, size) == function->start;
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
    return read_function(table, low, function);
}

bool fg_go_next_function(const struct fg_go_table *table, uint64_t *index,
                         struct fg_go_function *function)
{
    while (table && *index < table->function_count)
        if (read_function(table, (*index)++, function))
            return true;
    return false;
}

uint64_t fg_go_pointer_at(const struct fg_go_table *table, uint64_t address)
{
    return pointer_at(table->image, address);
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
    struct fg_span pairs = bytes_from(function->table->values, offset);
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

static uint64_t flags_offset(const struct fg_go_function *function)
{
    return function->table->format->address_size + function->table->format->flags_at;
}

static int32_t call_index_at(const struct fg_go_function *function, uint64_t address)
{
    if (field_of(function, TABLE_COUNT) <= function->table->format->call_table)
        return -1;
    uint64_t slot =
        flags_offset(function) + TABLES_AFTER + 4UL * function->table->format->call_table;
    return value_at(function, number_at(function->record, slot, 4), address);
}

bool fg_go_line(const struct fg_go_function *function, uint64_t address, const char **path,
                unsigned *line)
{
    int32_t file = value_at(function, field_of(function, FILES), address);
    int32_t number = value_at(function, field_of(function, LINES), address);
    uint64_t unit = function->table->format->parts_at ? field_of(function, UNIT) : 0;
    uint64_t slot = 4 * (unit + (uint32_t)file);
    if (file < 0 || number <= 0 || bytes_from(function->table->units, slot).length < 4)
        return false;
    /* It would be a line of the inlined function, whose name is not known. */
    if (!function->table->has_data && call_index_at(function, address) >= 0)
        return false;
    *path = string_at(function->table, function->table->paths,
                      number_at(function->table->units, slot, 4));
    *line = (unsigned)number;
    return *path != NULL;
}

/* Where the records of the function's inlined calls are, counted from `data`. */
static bool find_calls(const struct fg_go_function *function, uint64_t *place)
{
    size_t size = function->table->format->address_size;
    uint64_t slots = flags_offset(function) + TABLES_AFTER + 4 * field_of(function, TABLE_COUNT);
    slots += -slots % size;
    *place = number_at(function->record, slots + size * function->table->format->call_data, size);
    uint64_t absent = size == 4 ? UINT32_MAX : 0;
    return number_at(function->record, flags_offset(function) + DATA_COUNT_AFTER, 1) >
               function->table->format->call_data &&
           *place != absent;
}

static bool read_call(const struct fg_go_function *function, uint64_t place, int32_t index,
                      struct fg_go_call *call)
{
    const struct fg_go_table *table = function->table;
    const struct table_format *format = table->format;
    struct fg_span record = bytes_from(fg_image_bytes(table->image, table->data + place),
                                       (uint64_t)index * format->call_size);
    call->name = string_at(table, table->names, number_at(record, format->call_name_at, 4));
    call->site = function->start + number_at(record, format->call_name_at + 4, 4);
    /* The compiler lists a call after the one that it lies within. */
    return record.length >= format->call_size && call->name && call->site < function->end &&
           call_index_at(function, call->site) < index;
}

bool fg_go_inlined_call(const struct fg_go_function *function, uint64_t address,
                        struct fg_go_call *call)
{
    int32_t index = call_index_at(function, address);
    uint64_t place;
    return function->table->has_data && index >= 0 && find_calls(function, &place) &&
           read_call(function, place, index, call);
}

/* Whether `data` leads each of the first functions to a sound first call. Zeros would pass for
 * calls of the first name, so some call must be of another. */
static bool is_data_right(const struct fg_go_table *table)
{
    bool has_other_name = false;
    for (uint64_t index = 0; index < FG_MIN(table->function_count, CHECKED_FUNCTIONS); index++) {
        struct fg_go_function function;
        struct fg_go_call call;
        uint64_t place;
        if (!fg_go_function_at(table, start_of(table, index), &function) ||
            !find_calls(&function, &place))
            continue;
        if (!read_call(&function, place, 0, &call))
            return false;
        has_other_name = has_other_name || call.name != table->names.bytes;
    }
    return has_other_name;
}

static void find_data(struct fg_go_table *table)
{
    /* The two old formats have one magic number. */
    if (table->format->parts_at == 0) {
        table->format += !is_data_right(table);
        table->has_data = is_data_right(table);
        return;
    }
    table->has_data = table->format->address_size == WORD;
    for (size_t word = TEXT_WORD; !table->has_data && word < DATA_WORD_LIMIT; word++) {
        table->data = moduledata_word(table, word);
        table->has_data = is_data_right(table);
    }
}

struct fg_go_table *fg_go_table_find(const struct fg_image *image)
{
    struct fg_go_table table = {0};
    GElf_Shdr section;
    bool is_found = gelf_getshdr(fg_elf_section(image->elf, ".gopclntab"), &section) &&
                    read_header(image, section.sh_addr, &table);
    if (!is_found &&
        (fg_elf_section(image->elf, ".go.buildinfo") ||
         fg_elf_section(image->elf, ".note.go.buildid") || !elf_nextscn(image->elf, NULL)))
        scan(image, &table);
    if (!table.format)
        return NULL;
    find_data(&table);
    return memcpy(FG_NEW(struct fg_go_table), &table, sizeof(table));
}
