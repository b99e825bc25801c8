/* Finds Go's table in a file. The layouts are those of pcHeader, moduledata, _func and inlinedCall
 * in Go's package runtime. */
#ifndef FG_ELF_GO_TABLE_H
#define FG_ELF_GO_TABLE_H

#include <endian.h>

#include "fg/elf/image.h"

/* What differs between versions. Offsets are in bytes. */
struct fg_go_format {
    unsigned char magic;
    size_t parts_at;     /* in the header: the offsets of the table's parts */
    size_t address_size; /* 8 for addresses; 4 for offsets from `text` and `data` */
    size_t flags_at;     /* in a function's record, counted from after its address */
    size_t data_word;    /* which word of the runtime's description of the module is `data` */
    size_t call_size;    /* of an inlined call's record */
    size_t call_name_at; /* the offset of its site follows */
};

/* Zeroed is none. Each part runs to the end of its segment. */
struct fg_go_table {
    const struct fg_go_format *format;
    const struct fg_image *image;
    uint64_t text;
    uint64_t data;
    uint64_t function_count;
    unsigned instruction_size;
    struct fg_span names;
    struct fg_span units;
    struct fg_span paths;
    struct fg_span values;
    struct fg_span functions;
};

/* Leaves `table` zeroed if there is none. `image` must outlast it. */
void fg_go_table_find(const struct fg_image *image, struct fg_go_table *table);

/* The bytes from `offset` on; empty if there are none. */
static inline struct fg_span fg_go_from(struct fg_span bytes, uint64_t offset)
{
    return fg_span_drop(bytes, FG_MIN(offset, bytes.length));
}

/* The little-endian number of `size` bytes at `offset`; 0 if it is out of bounds. */
static inline uint64_t fg_go_number(struct fg_span bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (fg_go_from(bytes, offset).length >= size)
        memcpy(&number, bytes.bytes + offset, size);
    return le64toh(number);
}

#endif
