/* The format is that of the Linux Standard Base, "Exception Frames". */
#include "eh_frame.h"

#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
};

/* Once a read has failed, the later ones give 0, so a parser checks only at its end. */
struct reader {
    struct fg_span rest;
    uint64_t address;
    bool has_failed;
};

/* What an entry takes from the common entry that it refers to. */
struct common_entry {
    unsigned encoding;
    bool is_signal_frame;
};

static struct reader reader_at(const struct fg_image *image, uint64_t address)
{
    return (struct reader){fg_image_bytes(image, address), address, false};
}

static uint64_t read_fixed(struct reader *reader, size_t size)
{
    reader->has_failed |= reader->rest.length < size;
    if (reader->has_failed)
        return 0;
    uint64_t value = 0;
    for (size_t index = 0; index < size; index++)
        value |= (uint64_t)(unsigned char)reader->rest.bytes[index] << (8 * index);
    reader->rest = fg_span_drop(reader->rest, size);
    reader->address += size;
    return value;
}

static void skip_leb128(struct reader *reader)
{
    while (read_fixed(reader, 1) & 0x80)
        continue;
}

static uint64_t read_pointer(struct reader *reader, unsigned encoding)
{
    static const unsigned char sizes[FORMAT_MASK + 1] = {
        [DW_EH_PE_absptr] = sizeof(void *),
        [DW_EH_PE_udata2] = 2,
        [DW_EH_PE_udata4] = 4,
        [DW_EH_PE_udata8] = 8,
        [DW_EH_PE_sdata2] = 2,
        [DW_EH_PE_sdata4] = 4,
        [DW_EH_PE_sdata8] = 8,
    };
    size_t size = sizes[encoding & FORMAT_MASK];
    if (size == 0 || (encoding & BASE_MASK) > DW_EH_PE_pcrel) {
        reader->has_failed = true;
        return 0;
    }
    uint64_t base = encoding & DW_EH_PE_pcrel ? reader->address : 0;
    uint64_t sign = encoding & DW_EH_PE_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return base + ((read_fixed(reader, size) ^ sign) - sign);
}

static bool read_common_entry(const struct fg_image *image, uint64_t location,
                              struct common_entry *common)
{
    struct reader reader = reader_at(image, location);
    read_fixed(&reader, 4); /* length */
    if (read_fixed(&reader, 4) != 0)
        return false;
    read_fixed(&reader, 1); /* version */
    struct reader letters = reader;
    while (read_fixed(&reader, 1) != 0)
        continue;

    *common = (struct common_entry){DW_EH_PE_absptr, false};
    if (read_fixed(&letters, 1) != 'z')
        return !reader.has_failed;

    skip_leb128(&reader); /* code alignment */
    skip_leb128(&reader); /* data alignment */
    skip_leb128(&reader); /* return address column */
    skip_leb128(&reader); /* length of what the letters describe */
    for (uint64_t letter; (letter = read_fixed(&letters, 1)) != 0;) {
        if (letter == 'R')
            common->encoding = read_fixed(&reader, 1);
        else if (letter == 'P')
            read_pointer(&reader, read_fixed(&reader, 1) & FORMAT_MASK);
        else if (letter == 'L')
            read_fixed(&reader, 1);
        else if (letter == 'S')
            common->is_signal_frame = true;
    }
    return !reader.has_failed;
}

static bool read_entry(const struct fg_image *image, uint64_t location,
                       struct fg_unwind_entry *entry)
{
    struct reader reader = reader_at(image, location);
    uint64_t length = read_fixed(&reader, 4);
    if (length > reader.rest.length)
        return false;

    struct common_entry common;
    uint64_t distance = read_fixed(&reader, 4);
    if (distance == 0 || !read_common_entry(image, location + 4 - distance, &common))
        return false;
    entry->start = read_pointer(&reader, common.encoding);
    entry->end = entry->start + read_pointer(&reader, common.encoding & FORMAT_MASK);
    entry->location = location;
    entry->is_signal_frame = common.is_signal_frame;
    return !reader.has_failed && entry->start < entry->end;
}

static bool use_table(struct fg_eh_index *index, const struct fg_image *image, uint64_t address)
{
    struct reader reader = reader_at(image, address);
    uint64_t version = read_fixed(&reader, 1);
    unsigned pointer_encoding = read_fixed(&reader, 1);
    unsigned count_encoding = read_fixed(&reader, 1);
    unsigned row_encoding = read_fixed(&reader, 1);
    read_pointer(&reader, pointer_encoding);
    uint64_t count = read_pointer(&reader, count_encoding);
    if (reader.has_failed || version != 1 || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > reader.rest.length / sizeof(struct fg_eh_row))
        return false;

    index->base = address;
    index->rows = reader.rest.bytes;
    index->row_count = count;
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    return FG_COMPARE(((const struct fg_eh_row *)a)->start, ((const struct fg_eh_row *)b)->start);
}

static void make_table(struct fg_eh_index *index, const struct fg_image *image)
{
    GElf_Shdr section;
    if (!gelf_getshdr(fg_elf_section(image->elf, ".eh_frame"), &section))
        return;

    index->base = section.sh_addr;
    uint64_t size = FG_MIN(section.sh_size, fg_image_bytes(image, index->base).length);
    for (uint64_t offset = 0; offset < size;) {
        struct fg_unwind_entry entry;
        if (read_entry(image, index->base + offset, &entry))
            FG_ARRAY_PUSH(&index->own_rows,
                          {(int32_t)(entry.start - index->base), (int32_t)offset});
        struct reader reader = reader_at(image, index->base + offset);
        offset += 4 + read_fixed(&reader, 4);
    }
    FG_ARRAY_SORT(&index->own_rows, compare_rows);
    index->rows = (const char *)index->own_rows.items;
    index->row_count = index->own_rows.count;
}

static void build(struct fg_eh_index *index, const struct fg_image *image)
{
    index->is_built = true;
    for (size_t number = 0; number < image->segments.count; number++) {
        const GElf_Phdr *segment = &image->segments.items[number];
        if (segment->p_type == PT_GNU_EH_FRAME && use_table(index, image, segment->p_vaddr))
            return;
    }
    make_table(index, image);
}

static struct fg_eh_row row_at(const struct fg_eh_index *index, size_t number)
{
    struct fg_eh_row row;
    memcpy(&row, index->rows + number * sizeof(row), sizeof(row));
    return row;
}

bool fg_eh_index_find(struct fg_eh_index *index, const struct fg_image *image, uint64_t address,
                      struct fg_unwind_entry *entry)
{
    if (!index->is_built)
        build(index, image);

    size_t low = 0;
    for (size_t high = index->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->base + row_at(index, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && read_entry(image, index->base + row_at(index, low - 1).location, entry) &&
           entry->start <= address && address < entry->end;
}

void fg_eh_index_deinit(struct fg_eh_index *index)
{
    FG_ARRAY_FREE(&index->own_rows);
}
