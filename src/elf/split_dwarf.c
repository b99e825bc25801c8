/* Opens a unit of split DWARF from a file that is already in memory. libdw would open the file by
 * its path, in our own root, and reads a .dwp only since version 0.191.
 *
 * So the unit's part of each section is cut out, as the index of a .dwp gives it, and the parts are
 * shown to libdw as the sections of a .dwo that has only this unit. The skeleton's part of
 * .debug_addr is among them. Range lists are read here, since they also depend on the skeleton's
 * base address. The formats are in sections 7.3.5 and 7.25 of DWARF 5. The GNU extension to DWARF 4
 * has the same index, as version 2, and keeps the range lists in the program. */
#include "fg/elf/split_dwarf.h"

#include <dwarf.h>

#include "byte_reader.h"

enum part {
    INFO,
    ABBREVIATIONS,
    STRING_OFFSETS,
    RANGE_LISTS,
    STRINGS,
    ADDRESSES,
    PART_COUNT,
};

static const struct {
    const char *section; /* after ".debug_" */
    uint32_t column;     /* its DW_SECT code in the index; 0 if the units share it */
} parts[PART_COUNT] = {
    [INFO] = {"info.dwo", 1},
    [ABBREVIATIONS] = {"abbrev.dwo", 3},
    [STRING_OFFSETS] = {"str_offsets.dwo", 6},
    [RANGE_LISTS] = {"rnglists.dwo", 8}, /* version 2 has macros there, and no such section */
    [STRINGS] = {"str.dwo"},
    [ADDRESSES] = {"addr.dwo"},
};

struct fg_split_unit {
    struct fg_span parts[PART_COUNT];
    struct fg_image image;
    Dwarf *dwarf;
    Dwarf_Die root;
    Dwarf_Half version;
    uint8_t address_size;
    uint8_t offset_size;
    uint64_t base_address;
};

/* Empty if `offset` is out of bounds. */
static struct fg_span bytes_from(struct fg_span bytes, uint64_t offset)
{
    return fg_span_drop(bytes, FG_MIN(offset, bytes.length));
}

/* Item `index` of an array of numbers; 0 if it is out of bounds. */
static uint64_t item_of(struct fg_span array, uint64_t index, size_t size)
{
    struct fg_byte_reader reader = {bytes_from(array, FG_MIN(index, array.length) * size)};
    return fg_read_fixed(&reader, size);
}

static struct fg_span contents_of(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct fg_span){data->d_buf, data->d_size} : fg_span_of("");
}

static struct fg_span inflated(struct fg_image *file, Elf_Scn *section)
{
    if (section)
        fg_inflate_section(file, section);
    return contents_of(section);
}

static struct fg_span section_of(struct fg_image *file, const char *name)
{
    return inflated(file, fg_debug_section(file->elf, name));
}

static const char *text_of(Dwarf_Die *entry, unsigned name, unsigned gnu_name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(
        dwarf_attr(entry, dwarf_hasattr(entry, name) ? name : gnu_name, &attribute));
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

/* libdw takes it from the unit's header, or before DWARF 5 from DW_AT_GNU_dwo_id. */
static uint64_t id_of(Dwarf_Die *root)
{
    uint64_t id = 0;
    dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

bool fg_skeleton_read(Dwarf_Die *root, struct fg_skeleton *skeleton)
{
    *skeleton = (struct fg_skeleton){
        .id = id_of(root),
        .file = text_of(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name),
        .folder = text_of(root, DW_AT_comp_dir, DW_AT_comp_dir),
    };
    return skeleton->file != NULL;
}

bool fg_is_dwarf_package(struct fg_image *file)
{
    return section_of(file, "cu_index").length > 0;
}

/* The index has a hash table of ids, the row of each, and two tables with a row for each unit and a
 * column for each section: of offsets, under a heading of DW_SECT codes, and of sizes. */
struct package_index {
    uint64_t columns;
    uint64_t slots;
    struct fg_span ids;
    struct fg_span rows;
    struct fg_span heading;
    struct fg_span offsets;
    struct fg_span sizes;
};

static bool read_index(struct fg_span bytes, struct package_index *index)
{
    enum {
        COLUMN_LIMIT = 64
    };
    struct fg_byte_reader reader = {bytes};
    uint64_t version = fg_read_fixed(&reader, 4);
    index->columns = fg_read_fixed(&reader, 4);
    uint64_t units = fg_read_fixed(&reader, 4);
    index->slots = fg_read_fixed(&reader, 4);
    if ((version != 2 && version != 5) || index->columns > COLUMN_LIMIT)
        return false;
    index->ids = fg_read_bytes(&reader, index->slots * 8);
    index->rows = fg_read_bytes(&reader, index->slots * 4);
    index->heading = fg_read_bytes(&reader, index->columns * 4);
    index->offsets = fg_read_bytes(&reader, units * index->columns * 4);
    index->sizes = fg_read_bytes(&reader, units * index->columns * 4);
    return !reader.has_failed;
}

/* Counted from 1; 0 if there is none. */
static uint64_t row_of(const struct package_index *index, uint64_t id)
{
    uint64_t mask = index->slots - 1;
    uint64_t step = ((id >> 32) & mask) | 1;
    for (uint64_t tries = 0; tries < index->slots; tries++) {
        uint64_t slot = (id + tries * step) & mask;
        uint64_t row = item_of(index->rows, slot, 4);
        if (row == 0 || item_of(index->ids, slot, 8) == id)
            return row;
    }
    return 0;
}

static struct fg_span cut_part(const struct package_index *index, uint64_t row, uint32_t code,
                               struct fg_span section)
{
    for (uint64_t column = 0; column < index->columns; column++) {
        if (item_of(index->heading, column, 4) != code)
            continue;
        uint64_t cell = (row - 1) * index->columns + column;
        struct fg_span rest = bytes_from(section, item_of(index->offsets, cell, 4));
        uint64_t size = item_of(index->sizes, cell, 4);
        return fg_span_take(rest, size <= rest.length ? size : 0);
    }
    return fg_span_of("");
}

static bool open_parts(struct fg_split_unit *unit, uint64_t id)
{
    struct fg_debug_section sections[PART_COUNT];
    for (size_t part = 0; part < PART_COUNT; part++)
        sections[part] = (struct fg_debug_section){parts[part].section, unit->parts[part]};
    if (!fg_image_compose(&unit->image, sections, PART_COUNT))
        return false;
    unit->dwarf = fg_image_dwarf(&unit->image);

    uint8_t type;
    for (Dwarf_CU *next = NULL;
         unit->dwarf && dwarf_get_units(unit->dwarf, next, &next, &unit->version, &type,
                                        &unit->root, NULL) == 0;) {
        fg_dwarf_check_memory();
        if (type == DW_UT_split_compile && id_of(&unit->root) == id)
            return dwarf_cu_info(next, NULL, NULL, NULL, NULL, NULL, &unit->address_size,
                                 &unit->offset_size) == 0;
    }
    dwarf_end(unit->dwarf);
    unit->dwarf = NULL;
    fg_image_deinit(&unit->image);
    return false;
}

static bool open_unit(struct fg_split_unit *unit, struct fg_image *file, uint64_t id)
{
    struct package_index index;
    uint64_t row = read_index(section_of(file, "cu_index"), &index) ? row_of(&index, id) : 0;
    if (row == 0 && fg_is_dwarf_package(file))
        return false;
    for (size_t part = 0; part < ADDRESSES; part++) {
        unit->parts[part] = section_of(file, parts[part].section);
        if (row != 0 && parts[part].column != 0)
            unit->parts[part] = cut_part(&index, row, parts[part].column, unit->parts[part]);
    }

    /* In a .dwo, gcc gives each type unit a section of the same name as the compilation unit's. */
    Elf_Scn *first = fg_debug_section(file->elf, parts[INFO].section);
    GElf_Shdr wanted;
    GElf_Shdr header;
    for (Elf_Scn *section = first; row == 0 && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(first, &wanted) && gelf_getshdr(section, &header) &&
            header.sh_name == wanted.sh_name)
            unit->parts[INFO] = inflated(file, section);
    return open_parts(unit, id);
}

bool fg_has_split_unit(struct fg_image *file, uint64_t id)
{
    struct fg_split_unit *unit = FG_NEW(struct fg_split_unit);
    bool is_there = open_unit(unit, file, id);
    fg_split_unit_close(unit);
    return is_there;
}

struct fg_split_unit *fg_split_unit_open(struct fg_image *file, Dwarf_Die *skeleton)
{
    /* libdw has inflated the sections of the program. */
    Elf *program = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
    struct fg_split_unit *unit = FG_NEW(struct fg_split_unit);
    unit->parts[ADDRESSES] =
        bytes_from(contents_of(fg_debug_section(program, "addr")),
                   number_of(skeleton, DW_AT_addr_base) + number_of(skeleton, DW_AT_GNU_addr_base));
    if (!open_unit(unit, file, id_of(skeleton))) {
        fg_split_unit_close(unit);
        return NULL;
    }
    if (unit->version < 5)
        unit->parts[RANGE_LISTS] = bytes_from(contents_of(fg_debug_section(program, "ranges")),
                                              number_of(skeleton, DW_AT_GNU_ranges_base));
    dwarf_lowpc(skeleton, &unit->base_address);
    return unit;
}

void fg_split_unit_close(struct fg_split_unit *unit)
{
    dwarf_end(unit->dwarf);
    fg_image_deinit(&unit->image);
    free(unit);
}

Dwarf_Die fg_split_unit_root(const struct fg_split_unit *unit)
{
    return unit->root;
}

struct range_list {
    const struct fg_split_unit *unit;
    struct fg_byte_reader reader;
    uint64_t base;
    uint64_t start;
    uint64_t end;
};

static uint64_t read_address(struct range_list *list)
{
    return fg_read_fixed(&list->reader, list->unit->address_size);
}

static uint64_t read_indexed_address(struct range_list *list)
{
    return item_of(list->unit->parts[ADDRESSES], fg_read_leb128(&list->reader),
                   list->unit->address_size);
}

/* Each of these two reads one entry, which may give no range. False at the end of the list. */
static bool read_pair(struct range_list *list)
{
    uint64_t first = read_address(list);
    uint64_t second = read_address(list);
    if (first == (list->unit->address_size == 4 ? UINT32_MAX : UINT64_MAX)) {
        list->base = second;
    } else {
        list->start = list->base + first;
        list->end = list->base + second;
    }
    return first != 0 || second != 0;
}

static bool read_entry(struct range_list *list)
{
    switch (fg_read_fixed(&list->reader, 1)) {
    case DW_RLE_base_addressx:
        list->base = read_indexed_address(list);
        return true;
    case DW_RLE_startx_endx:
        list->start = read_indexed_address(list);
        list->end = read_indexed_address(list);
        return true;
    case DW_RLE_startx_length:
        list->start = read_indexed_address(list);
        list->end = list->start + fg_read_leb128(&list->reader);
        return true;
    case DW_RLE_offset_pair:
        list->start = list->base + fg_read_leb128(&list->reader);
        list->end = list->base + fg_read_leb128(&list->reader);
        return true;
    default: /* the end; the other kinds would need relocations, which a .dwo cannot have */
        return false;
    }
}

/* DWARF 5 gives the list's number in a table of offsets, which follows a header. */
static struct fg_span list_of(const struct fg_split_unit *unit, Dwarf_Attribute *attribute)
{
    struct fg_span lists = unit->parts[RANGE_LISTS];
    /* libdw would check the value against sections that it does not have. */
    struct fg_span info = unit->parts[INFO];
    struct fg_byte_reader value = {
        bytes_from(info, (uintptr_t)attribute->valp - (uintptr_t)info.bytes)};
    if (attribute->form != DW_FORM_rnglistx) {
        uint64_t offset = fg_read_fixed(&value, unit->offset_size);
        return bytes_from(lists, value.has_failed ? lists.length : offset);
    }
    struct fg_span table = bytes_from(lists, unit->offset_size == 8 ? 20 : 12);
    uint64_t offset = item_of(table, fg_read_leb128(&value), unit->offset_size);
    return bytes_from(table, offset == 0 ? table.length : offset);
}

void fg_split_unit_ranges(const struct fg_split_unit *unit, Dwarf_Die *entry,
                          struct fg_ranges *ranges, size_t index)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(entry, DW_AT_ranges, &attribute))
        return;
    struct range_list list = {unit, {list_of(unit, &attribute)}, unit->base_address};
    while ((unit->version < 5 ? read_pair(&list) : read_entry(&list)) && !list.reader.has_failed) {
        fg_ranges_add_code(ranges, list.start, list.end, index);
        list.start = list.end = 0;
    }
}
