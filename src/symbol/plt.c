/* Names PLT stubs. A stub jumps through a slot of the global offset table, and the relocation that
 * fills the slot names the target. Decoding the stub works for every linker's order of stubs. */
#include "plt.h"

#include <gelf.h>

#include "fg/arch/known_code.h"

static struct fg_span section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return fg_span_of(name ? name : "");
}

static bool find_stub_section(Elf *elf, uint64_t address, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || !(header->sh_flags & SHF_EXECINSTR) ||
            address - header->sh_addr >= header->sh_size)
            continue;
        struct fg_span name = section_name(elf, header);
        return fg_span_starts_with(name, ".plt") || fg_span_is(name, ".iplt");
    }
    return false;
}

static struct fg_code_view code_at(struct fg_module *module, uint64_t address)
{
    struct fg_span code = fg_module_bytes(module, address);
    return (struct fg_code_view){code.bytes, address, .after = code.length};
}

static bool find_relocation(Elf_Data *data, struct fg_plt_reference reference,
                            GElf_Rela *relocation)
{
    if (reference.is_index)
        return gelf_getrela(data, (int)reference.value, relocation) != NULL;
    for (int i = 0; gelf_getrela(data, i, relocation); i++)
        if (relocation->r_offset == reference.value)
            return true;
    return false;
}

static const char *target_of(const struct fg_elf_symbols *symbols, Elf_Scn *table,
                             const GElf_Rela *relocation)
{
    /* An IFUNC of this module has no symbol in its relocation, only the address of its resolver. */
    if (GELF_R_TYPE(relocation->r_info) == FG_RELOCATION_IRELATIVE) {
        const struct fg_symbol *resolver = fg_symbols_find(&symbols->table, relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    const char *name = elf_strptr(fg_module_elf(symbols->module), header.sh_link, symbol.st_name);
    return name && name[0] != '\0' ? name : NULL;
}

static const char *search(const struct fg_elf_symbols *symbols, const char *name,
                          struct fg_plt_reference reference)
{
    Elf *elf = fg_module_elf(symbols->module);
    GElf_Shdr header;
    GElf_Rela relocation;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && fg_span_is(section_name(elf, &header), name) &&
            find_relocation(elf_getdata(section, NULL), reference, &relocation))
            return target_of(symbols, elf_getscn(elf, header.sh_link), &relocation);
    return NULL;
}

const char *fg_plt_target(const struct fg_elf_symbols *symbols, uint64_t address, uint64_t *start)
{
    GElf_Shdr header;
    if (!find_stub_section(fg_module_elf(symbols->module), address, &header))
        return NULL;
    size_t size = fg_plt_stub_size(code_at(symbols->module, header.sh_addr));
    *start = address - (address - header.sh_addr) % size;

    struct fg_plt_reference reference;
    if (!fg_plt_stub_reference(code_at(symbols->module, *start), &reference))
        return NULL;
    const char *name = search(symbols, ".rela.plt", reference);
    return name || reference.is_index ? name : search(symbols, ".rela.dyn", reference);
}
