/* A stub jumps through a slot of the global offset table, and the relocation that fills the slot
 * names the target. Decoding the jump serves every linker, whatever order it lays stubs out in. */
#include "plt.h"

#include <gelf.h>

enum {
    SHORT_STUB = 8,
    LONG_STUB = 16,
    OPERAND_SIZE = 4
};

static const char end_branch[] = "\xf3\x0f\x1e\xfa";
static const char bound_prefix[] = "\xf2";
static const char jump_through_slot[] = "\xff\x25";
static const char push_number[] = "\x68";
static const char move_to_r11[] = "\x41\xbb";
static const char two_byte_nop[] = "\x66\x90";

/* Which relocation is a stub's: the one for a slot, or one by its number in .rela.plt. */
struct reference {
    bool is_numbered;
    uint64_t value;
};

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

/* Not every linker fills in the section's entry size. */
static size_t stub_size(struct fg_span code)
{
    bool is_short = code.length >= SHORT_STUB && fg_span_starts_with(code, jump_through_slot) &&
                    fg_span_ends_with(fg_span_take(code, SHORT_STUB), two_byte_nop);
    return is_short ? SHORT_STUB : LONG_STUB;
}

static bool skip(struct fg_span *code, const char *instruction)
{
    bool is_there = fg_span_starts_with(*code, instruction);
    if (is_there)
        *code = fg_span_drop(*code, strlen(instruction));
    return is_there;
}

static bool decode(struct fg_span stub, uint64_t start, struct reference *reference)
{
    struct fg_span code = stub;
    skip(&code, end_branch);
    skip(&code, bound_prefix);
    reference->is_numbered = skip(&code, push_number) || skip(&code, move_to_r11);
    if ((!reference->is_numbered && !skip(&code, jump_through_slot)) || code.length < OPERAND_SIZE)
        return false;
    int32_t operand;
    memcpy(&operand, code.bytes, sizeof(operand));
    uint64_t next = start + (stub.length - code.length) + OPERAND_SIZE;
    reference->value = (uint64_t)operand + (reference->is_numbered ? 0 : next);
    return true;
}

static bool find_relocation(Elf_Data *data, struct reference reference, GElf_Rela *relocation)
{
    if (reference.is_numbered)
        return gelf_getrela(data, (int)reference.value, relocation) != NULL;
    for (int i = 0; gelf_getrela(data, i, relocation); i++)
        if (relocation->r_offset == reference.value)
            return true;
    return false;
}

static const char *target_of(const struct fg_elf_symbols *symbols, Elf_Scn *table,
                             const GElf_Rela *relocation)
{
    /* A function of this module that is chosen at load time is known by its resolver. */
    if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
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
                          struct reference reference)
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
    size_t size = stub_size(fg_module_bytes(symbols->module, header.sh_addr));
    *start = address - (address - header.sh_addr) % size;

    struct reference reference;
    if (!decode(fg_module_bytes(symbols->module, *start), *start, &reference))
        return NULL;
    const char *name = search(symbols, ".rela.plt", reference);
    return name || reference.is_numbered ? name : search(symbols, ".rela.dyn", reference);
}
