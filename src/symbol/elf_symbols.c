/* Collects a module's code symbols from the best table that it has. A module with no sections, such
 * as one copied from memory, still has exported symbols, which are found as the loader finds them.
 */
#include "elf_symbols.h"

#include <gelf.h>

#include "fg/base/memory.h"
#include "fg/elf/lookup.h"

static bool is_code(Elf *elf, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF)
        return false;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    /* The linker's markers, such as "etext", have no type either, and lie at a section's end. */
    GElf_Shdr section;
    return type == STT_NOTYPE && gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) &&
           (section.sh_flags & SHF_EXECINSTR) &&
           symbol->st_value - section.sh_addr < section.sh_size;
}

static enum fg_binding binding_of(const GElf_Sym *symbol)
{
    if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
        return FG_LOCAL;
    return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? FG_WEAK : FG_GLOBAL;
}

static void add_symbol(struct fg_elf_symbols *symbols, const GElf_Sym *symbol, const char *name)
{
    if (!name || name[0] == '\0')
        return;
    struct fg_symbol entry = {name, symbol->st_value, symbol->st_size, binding_of(symbol)};
    fg_symbols_add(&symbols->table, entry);
    symbols->has_locals |= entry.binding == FG_LOCAL;
}

static void read_table(struct fg_elf_symbols *symbols, Elf *elf, Elf_Data *data, size_t names)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
        if (is_code(elf, &symbol))
            add_symbol(symbols, &symbol, elf_strptr(elf, names, symbol.st_name));
}

static void read_tables(struct fg_elf_symbols *symbols, Elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            read_table(symbols, elf, elf_getdata(section, NULL), header.sh_link);
}

static void read_without_sections(struct fg_elf_symbols *symbols)
{
    struct fg_dynamic_symbols table = fg_module_dynamic_symbols(symbols->module);
    Elf64_Sym symbol;
    for (size_t offset = 0; offset < table.entries.length; offset += sizeof(symbol)) {
        memcpy(&symbol, table.entries.bytes + offset, sizeof(symbol));
        if (symbol.st_name < table.names.length && is_code(fg_module_elf(symbols->module), &symbol))
            add_symbol(symbols, &symbol, table.names.bytes + symbol.st_name);
    }
}

void fg_elf_symbols_init(struct fg_elf_symbols *symbols, struct fg_module *module)
{
    *symbols = (struct fg_elf_symbols){.module = module};
    read_tables(symbols, fg_module_elf(module), SHT_SYMTAB);
    if (!symbols->has_locals)
        read_tables(symbols, fg_module_debug_elf(module), SHT_SYMTAB);
    if (!symbols->has_locals)
        read_tables(symbols, fg_module_mini_debug_elf(module), SHT_SYMTAB);
    if (fg_elf_section(fg_module_elf(module), ".dynsym"))
        read_tables(symbols, fg_module_elf(module), SHT_DYNSYM);
    else
        read_without_sections(symbols);
    fg_ranges_sort(&symbols->table.ranges);
}

static bool share_section(Elf *elf, uint64_t first, uint64_t last)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
            first >= header.sh_addr && last - header.sh_addr < header.sh_size)
            return true;
    return false;
}

const struct fg_symbol *fg_elf_symbols_find(const struct fg_elf_symbols *symbols, uint64_t address)
{
    const struct fg_symbol *symbol = fg_symbols_find(&symbols->table, address);
    if (symbol)
        return symbol;

    uint64_t start;
    if (fg_module_function_start(symbols->module, address, &start)) {
        /* A signal trampoline's unwind entry starts a byte early, to catch "return less one". */
        uint64_t last = address == start ? address + 1 : address;
        symbol = fg_symbols_find_label(&symbols->table, last);
        return symbol && symbol->start >= start ? symbol : NULL;
    }
    symbol = symbols->has_locals ? fg_symbols_find_label(&symbols->table, address) : NULL;
    if (symbol && share_section(fg_module_elf(symbols->module), symbol->start, address))
        return symbol;
    return NULL;
}
