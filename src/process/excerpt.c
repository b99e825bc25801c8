/* The instructions are those of DWARF 5, section 6.4.2. */
#include <dwarf.h>

#include "byte_reader.h"
#include "fg/process/frame_program.h"
#include "modules.h"

enum {
    PRIMARY_MASK = 0xc0,
    /* libdw keeps a table as long as the highest number, and a copy for each remembered state. */
    MOST_REGISTERS = 256,
    MOST_REMEMBERED = 32,
    /* Larger factors would need a second byte. */
    MOST_FACTOR = 63,
};

/* r is a register, n a number, b a block after its length, and a digit that many bytes. */
static const char *const operands[PRIMARY_MASK + 1] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset] = "n",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_restore] = "",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_expression] = "rb",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

static void skip_operand(struct fg_byte_reader *reader, char kind)
{
    if (kind == 'r')
        reader->has_failed |= fg_read_leb128(reader) >= MOST_REGISTERS;
    else if (kind == 'n')
        fg_read_leb128(reader);
    else
        fg_read_bytes(reader, kind == 'b' ? fg_read_leb128(reader) : (uint64_t)(kind - '0'));
}

static bool is_modest(struct fg_span instructions)
{
    struct fg_byte_reader reader = {instructions};
    for (int remembered = 0; reader.rest.length > 0 && !reader.has_failed;) {
        uint64_t code = fg_read_fixed(&reader, 1);
        const char *kinds = operands[code & PRIMARY_MASK ? code & PRIMARY_MASK : code];
        remembered += (code == DW_CFA_remember_state) - (code == DW_CFA_restore_state);
        if (!kinds || remembered > MOST_REMEMBERED)
            return false;
        for (; *kinds; kinds++)
            skip_operand(&reader, *kinds);
    }
    return !reader.has_failed;
}

struct __attribute__((packed)) common_header {
    uint32_t length;
    uint32_t id;
    uint8_t version;
    uint8_t augmentation; /* none */
    uint8_t code_factor;
    uint8_t data_factor;
    uint8_t return_column;
};

struct __attribute__((packed)) entry_header {
    uint32_t length;
    uint32_t distance; /* from here back to the common entry */
    uint64_t start;
    uint64_t size;
};

/* The least that libdw takes for a file with unwind tables. They follow it. */
struct file_header {
    Elf64_Ehdr elf;
    Elf64_Shdr sections[3];
    char names[16];
};

/* It is the copy that is checked, since the file may change. */
static bool add_entry(struct fg_buffer *file, const void *header, size_t size,
                      struct fg_span instructions)
{
    size_t start = file->count;
    fg_buffer_add(file, (struct fg_span){header, size});
    fg_buffer_add(file, instructions);
    uint32_t length = (uint32_t)(file->count - start - sizeof(length));
    memcpy(file->items + start, &length, sizeof(length));
    return instructions.length <= INT32_MAX / 2 &&
           is_modest(fg_span_drop(fg_buffer_span(file), start + size));
}

static bool add_program(struct fg_buffer *file, const struct fg_frame_program *program)
{
    const Dwarf_CIE *common = &program->common;
    if (common->code_alignment_factor > MOST_FACTOR ||
        common->return_address_register > MOST_FACTOR ||
        common->data_alignment_factor > MOST_FACTOR || common->data_alignment_factor < -MOST_FACTOR)
        return false;

    struct common_header first = {
        .version = 1,
        .code_factor = (uint8_t)common->code_alignment_factor,
        .data_factor = (uint8_t)common->data_alignment_factor & 0x7f,
        .return_column = (uint8_t)common->return_address_register,
    };
    struct fg_span initial = {
        (const char *)common->initial_instructions,
        (size_t)(common->initial_instructions_end - common->initial_instructions)};
    struct entry_header second = {
        .distance = (uint32_t)(sizeof(first) + initial.length + sizeof(second.length)),
        .start = program->start,
        .size = program->end - program->start,
    };
    return add_entry(file, &first, sizeof(first), initial) &&
           add_entry(file, &second, sizeof(second), program->instructions);
}

static struct file_header header_for(GElf_Half machine, size_t size)
{
    struct file_header header = {.names = "\0.eh_frame"};
    header.elf = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct file_header, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = FG_COUNT(header.sections),
        .e_shstrndx = 1,
    };
    header.sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                      .sh_offset = offsetof(struct file_header, names),
                                      .sh_size = sizeof(header.names)};
    header.sections[2] = (Elf64_Shdr){.sh_name = 1,
                                      .sh_type = SHT_PROGBITS,
                                      .sh_offset = sizeof(header),
                                      .sh_size = size - sizeof(header)};
    return header;
}

Dwarf_CFI *fg_excerpt_init(struct fg_excerpt *excerpt, struct fg_module *module,
                           const struct fg_frame_program *program)
{
    *excerpt = (struct fg_excerpt){0};
    struct fg_buffer *file = &excerpt->file;
    struct file_header header = {0};
    fg_buffer_add(file, (struct fg_span){(const char *)&header, sizeof(header)});
    GElf_Ehdr original;
    if (!gelf_getehdr(module->image.elf, &original) || !add_program(file, program))
        return NULL;

    header = header_for(original.e_machine, file->count);
    memcpy(file->items, &header, sizeof(header));
    excerpt->elf = elf_memory(file->items, file->count);
    excerpt->tables = dwarf_getcfi_elf(excerpt->elf);
    return excerpt->tables;
}

void fg_excerpt_deinit(struct fg_excerpt *excerpt)
{
    dwarf_cfi_end(excerpt->tables);
    elf_end(excerpt->elf);
    fg_buffer_deinit(&excerpt->file);
}
