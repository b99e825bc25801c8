/* An external linker may merge the table into another section, and a program may carry another
 * program as data. So a table counts only if the runtime's description of the module points to it.
 * That also tells where the code starts, which the header has left out since Go 1.26. */
#include "go_table.h"

#include "fg/elf/module.h"

#define WORD sizeof(uint64_t)

enum {
    TEXT_WORD = 22,
    /* Each candidate costs a pass over the writable data. */
    CANDIDATE_LIMIT = 64,
};

static const struct fg_go_format formats[] = {
    {0xfa, 24, 8, 33, 0, 20, 12},  /* Go 1.16 */
    {0xf0, 32, 4, 33, 38, 20, 12}, /* Go 1.18 */
    {0xf1, 32, 4, 37, 40, 16, 4},  /* Go 1.20 */
};

static Elf_Data *relocations_of(const struct fg_image *image)
{
    return elf_getdata(fg_elf_section(image->elf, ".rela.dyn"), NULL);
}

/* lld leaves a pointer zero in the file, and its value in a relocation. */
static uint64_t pointer_at(const struct fg_image *image, uint64_t address)
{
    uint64_t value = fg_go_number(fg_image_bytes(image, address), 0, WORD);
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

/* The description starts with pointers to the header and to the names. 0 if there is none. */
static uint64_t find_description(const struct fg_image *image, uint64_t header, uint64_t names)
{
    const uint64_t start[] = {htole64(header), htole64(names)};
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        struct fg_span bytes = writable_bytes(image, segment);
        const char *found = memmem(bytes.bytes, bytes.length, start, sizeof(start));
        if (found)
            return segment->p_vaddr + (uint64_t)(found - bytes.bytes);
    }
    Elf_Data *relocations = relocations_of(image);
    GElf_Rela relocation;
    for (int index = 0, tries = 0;
         tries < CANDIDATE_LIMIT && gelf_getrela(relocations, index, &relocation); index++) {
        if ((uint64_t)relocation.r_addend != header)
            continue;
        if (pointer_at(image, relocation.r_offset + WORD) == names)
            return relocation.r_offset;
        tries++;
    }
    return 0;
}

static const struct fg_go_format *format_of(struct fg_span header)
{
    for (size_t index = 0; index < FG_COUNT(formats); index++)
        if (fg_go_number(header, 0, 6) == (0xffffff00U | formats[index].magic) &&
            fg_go_number(header, 7, 1) == WORD)
            return &formats[index];
    return NULL;
}

static bool read_header(const struct fg_image *image, uint64_t address, struct fg_go_table *table)
{
    struct fg_span header = fg_image_bytes(image, address);
    const struct fg_go_format *format = format_of(header);
    if (!format)
        return false;
    struct fg_go_table found = {
        .format = format,
        .image = image,
        .function_count = fg_go_number(header, WORD, WORD),
        .instruction_size = (unsigned)fg_go_number(header, 6, 1),
    };
    struct fg_span *parts[] = {&found.names, &found.units, &found.paths, &found.values,
                               &found.functions};
    for (size_t index = 0; index < FG_COUNT(parts); index++)
        *parts[index] =
            fg_go_from(header, fg_go_number(header, format->parts_at + index * WORD, WORD));
    if (found.function_count >= found.functions.length / (2 * format->address_size))
        return false;

    uint64_t names = address + (uint64_t)(found.names.bytes - header.bytes);
    uint64_t description = find_description(image, address, names);
    if (description == 0)
        return false;
    if (format->address_size < WORD) {
        found.text = pointer_at(image, description + TEXT_WORD * WORD);
        found.data = pointer_at(image, description + format->data_word * WORD);
    }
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

void fg_go_table_find(const struct fg_image *image, struct fg_go_table *table)
{
    *table = (struct fg_go_table){0};
    GElf_Shdr section;
    if (gelf_getshdr(fg_elf_section(image->elf, ".gopclntab"), &section) &&
        read_header(image, section.sh_addr, table))
        return;
    if (fg_elf_section(image->elf, ".go.buildinfo") ||
        fg_elf_section(image->elf, ".note.go.buildid") || !elf_nextscn(image->elf, NULL))
        scan(image, table);
}
