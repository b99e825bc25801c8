/* Wraps the checked copy of an FDE in a minimal ELF file, since libdw reads CFI only from ELF. */
#include "fg/elf/cfi.h"
#include "fg/elf/module.h"

/* The least that libdw takes for a file with unwind tables. They follow it. */
struct file_header {
    Elf64_Ehdr elf;
    Elf64_Shdr sections[3];
    char names[16];
};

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

Dwarf_CFI *fg_libdw_cfi_init(struct fg_libdw_cfi *cfi, struct fg_module *module,
                             const struct fg_frame_program *program)
{
    *cfi = (struct fg_libdw_cfi){0};
    struct fg_buffer *file = &cfi->file;
    struct file_header header = {0};
    fg_buffer_add(file, (struct fg_span){(const char *)&header, sizeof(header)});
    GElf_Ehdr original;
    if (!gelf_getehdr(fg_module_elf(module), &original) || !fg_frame_program_copy(program, file))
        return NULL;

    header = header_for(original.e_machine, file->count);
    memcpy(file->items, &header, sizeof(header));
    cfi->elf = elf_memory(file->items, file->count);
    cfi->tables = dwarf_getcfi_elf(cfi->elf);
    return cfi->tables;
}

void fg_libdw_cfi_deinit(struct fg_libdw_cfi *cfi)
{
    dwarf_cfi_end(cfi->tables);
    elf_end(cfi->elf);
    fg_buffer_deinit(&cfi->file);
}
