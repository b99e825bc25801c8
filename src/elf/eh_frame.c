/* Parses the CIEs and FDEs of .eh_frame, and searches them through .eh_frame_hdr or, without that,
 * an index of its own. The format is that of the Linux Standard Base, "Exception Frames". */
#include "eh_frame.h"

#include <dwarf.h>

#include "byte_reader.h"

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
};

/* What an FDE takes from its CIE. */
struct cie {
    uint64_t location;
    unsigned encoding;
    bool is_signal_frame;
};

static struct fg_byte_reader reader_at(const struct fg_image *image, uint64_t address)
{
    return (struct fg_byte_reader){fg_image_bytes(image, address), address, false};
}

static uint64_t read_pointer(struct fg_byte_reader *reader, unsigned encoding)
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
    return base + ((fg_read_fixed(reader, size) ^ sign) - sign);
}

static bool read_cie(const struct fg_image *image, uint64_t location, struct cie *common)
{
    struct fg_byte_reader reader = reader_at(image, location);
    fg_read_fixed(&reader, 4); /* length */
    if (fg_read_fixed(&reader, 4) != 0)
        return false;
    fg_read_fixed(&reader, 1); /* version */
    struct fg_byte_reader letters = reader;
    while (fg_read_fixed(&reader, 1) != 0)
        continue;

    *common = (struct cie){location, DW_EH_PE_absptr, false};
    if (fg_read_fixed(&letters, 1) != 'z')
        return !reader.has_failed;

    fg_read_leb128(&reader); /* code alignment */
    fg_read_leb128(&reader); /* data alignment */
    fg_read_leb128(&reader); /* return address column */
    fg_read_leb128(&reader); /* length of the augmentation data */
    for (uint64_t letter; (letter = fg_read_fixed(&letters, 1)) != 0;) {
        if (letter == 'R')
            common->encoding = fg_read_fixed(&reader, 1);
        else if (letter == 'P')
            read_pointer(&reader, fg_read_fixed(&reader, 1) & FORMAT_MASK);
        else if (letter == 'L')
            fg_read_fixed(&reader, 1);
        else if (letter == 'S')
            common->is_signal_frame = true;
    }
    return !reader.has_failed;
}

struct entry {
    struct fg_unwind_entry extent;
    struct cie common;
    struct fg_byte_reader rest; /* what follows the addresses */
};

static bool read_entry(const struct fg_image *image, uint64_t location, struct entry *entry)
{
    struct fg_byte_reader reader = reader_at(image, location);
    uint64_t length = fg_read_fixed(&reader, 4);
    if (length > reader.rest.length)
        return false;
    reader.rest.length = length;

    struct cie *common = &entry->common;
    uint64_t distance = fg_read_fixed(&reader, 4);
    if (distance == 0 || !read_cie(image, location + 4 - distance, common))
        return false;
    uint64_t start = read_pointer(&reader, common->encoding);
    uint64_t end = start + read_pointer(&reader, common->encoding & FORMAT_MASK);
    entry->extent = (struct fg_unwind_entry){start, end, location, common->is_signal_frame};
    entry->rest = reader;
    return !reader.has_failed && start < end;
}

bool fg_eh_program(const struct fg_image *image, uint64_t location,
                   struct fg_frame_program *program)
{
    struct entry entry;
    if (!read_entry(image, location, &entry))
        return false;

    struct fg_span bytes = fg_image_bytes(image, entry.common.location);
    Elf_Data data = {.d_buf = (void *)bytes.bytes, .d_size = bytes.length};
    Dwarf_Off next;
    Dwarf_CFI_Entry common;
    if (dwarf_next_cfi((const unsigned char *)image->bytes, &data, true, 0, &next, &common) != 0 ||
        !dwarf_cfi_cie_p(&common))
        return false;
    if (common.cie.augmentation[0] == 'z')
        fg_read_bytes(&entry.rest, fg_read_leb128(&entry.rest));
    *program = (struct fg_frame_program){entry.extent.start, entry.extent.end, common.cie,
                                         entry.rest.rest};
    return !entry.rest.has_failed;
}

static bool use_table(struct fg_eh_index *index, const struct fg_image *image, uint64_t address)
{
    struct fg_byte_reader reader = reader_at(image, address);
    uint64_t version = fg_read_fixed(&reader, 1);
    unsigned pointer_encoding = fg_read_fixed(&reader, 1);
    unsigned count_encoding = fg_read_fixed(&reader, 1);
    unsigned row_encoding = fg_read_fixed(&reader, 1);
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
        struct entry entry;
        if (read_entry(image, index->base + offset, &entry))
            FG_ARRAY_PUSH(&index->own_rows,
                          {(int32_t)(entry.extent.start - index->base), (int32_t)offset});
        struct fg_byte_reader reader = reader_at(image, index->base + offset);
        offset += 4 + fg_read_fixed(&reader, 4);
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
    *entry = index->last;
    if (address == index->last_address && entry->end != 0)
        return true;

    size_t low = 0;
    for (size_t high = index->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->base + row_at(index, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct entry found;
    if (low == 0 || !read_entry(image, index->base + row_at(index, low - 1).location, &found))
        return false;
    *entry = found.extent;
    if (address < entry->start || address >= entry->end)
        return false;
    index->last = *entry;
    index->last_address = address;
    return true;
}

void fg_eh_index_deinit(struct fg_eh_index *index)
{
    FG_ARRAY_FREE(&index->own_rows);
}
