/* Builds a sorted index of the FDEs in .debug_frame, and looks addresses up in it. */
#include "debug_frame.h"

#include "byte_reader.h"

/* Leaves `next` alone if nothing can follow. */
static bool read_any(const struct fg_debug_frame *frame, Dwarf_Off offset, Dwarf_Off *next,
                     Dwarf_CFI_Entry *entry)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(frame->elf, NULL);
    return offset < frame->section->d_size &&
           dwarf_next_cfi(identity, frame->section, false, offset, next, entry) == 0;
}

static bool read_program(const struct fg_debug_frame *frame, Dwarf_Off offset, Dwarf_Off *next,
                         struct fg_frame_program *program)
{
    Dwarf_CFI_Entry entry;
    Dwarf_CFI_Entry common;
    if (!read_any(frame, offset, next, &entry) || dwarf_cfi_cie_p(&entry) ||
        !read_any(frame, entry.fde.CIE_pointer, &offset, &common) || !dwarf_cfi_cie_p(&common))
        return false;

    struct fg_byte_reader reader = {
        {(const char *)entry.fde.start, (size_t)(entry.fde.end - entry.fde.start)}};
    program->common = common.cie;
    program->start = fg_read_fixed(&reader, sizeof(void *));
    program->end = program->start + fg_read_fixed(&reader, sizeof(void *));
    program->instructions = reader.rest;
    /* The linker leaves the entry of a function that it discards, with a start of zero. */
    return !reader.has_failed && program->start != 0 && program->start < program->end;
}

static int compare_rows(const void *a, const void *b)
{
    return FG_COMPARE(((const struct fg_debug_frame_row *)a)->start,
                      ((const struct fg_debug_frame_row *)b)->start);
}

void fg_debug_frame_init(struct fg_debug_frame *frame, Elf *elf, Elf_Scn *section)
{
    *frame = (struct fg_debug_frame){elf, elf_getdata(section, NULL)};
    if (!frame->section || !frame->section->d_buf)
        return;
    for (Dwarf_Off offset = 0, next = 0;; offset = next) {
        struct fg_frame_program program;
        if (read_program(frame, offset, &next, &program))
            FG_ARRAY_PUSH(&frame->rows, {program.start, offset});
        if (next <= offset)
            break;
    }
    FG_ARRAY_SORT(&frame->rows, compare_rows);
}

bool fg_debug_frame_find(const struct fg_debug_frame *frame, uint64_t address,
                         struct fg_frame_program *program)
{
    size_t rank = FG_ARRAY_RANK(&frame->rows, start, address);
    Dwarf_Off next;
    return rank > 0 && read_program(frame, frame->rows.items[rank - 1].offset, &next, program) &&
           program->start <= address && address < program->end;
}

void fg_debug_frame_deinit(struct fg_debug_frame *frame)
{
    FG_ARRAY_FREE(&frame->rows);
}
