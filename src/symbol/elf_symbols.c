/* Collects a module's code symbols from the best table that it has. A module with no sections, such
 * as one copied from memory, still has exported symbols, which are found as the loader finds them.
 */
#include "elf_symbols.h"

#include <gelf.h>

#include "fg/base/memory.h"

struct dynamic_symbols {
    struct fg_span entries; /* Elf64_Sym, perhaps unaligned */
    struct fg_span names;   /* ends in NUL */
};

/* The bytes that the entry `tag` of the dynamic segment points to; empty if there is none. */
static struct fg_span table_of(struct fg_module *module, int64_t tag)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(fg_module_elf(module), index, &segment); index++) {
        struct fg_span rest = fg_module_bytes(module, segment.p_vaddr);
        Elf64_Dyn entry = {.d_tag = tag};
        while (segment.p_type == PT_DYNAMIC && entry.d_tag != DT_NULL &&
               rest.length >= sizeof(entry)) {
            memcpy(&entry, rest.bytes, sizeof(entry));
            if (entry.d_tag == tag)
                return fg_module_bytes(module, entry.d_un.d_ptr);
            rest = fg_span_drop(rest, sizeof(entry));
        }
    }
    return fg_span_of("");
}

static size_t word_at(struct fg_span table, size_t index)
{
    uint32_t word = 0;
    if (index < table.length / sizeof(word))
        memcpy(&word, table.bytes + index * sizeof(word), sizeof(word));
    return word;
}

/* Only a hash table tells how many symbols there are. GNU's has four words, a Bloom filter, buckets
 * that give the first symbol of a chain, and a word for each symbol, odd at the end of a chain. */
static size_t count_symbols(struct fg_module *module)
{
    struct fg_span table = table_of(module, DT_GNU_HASH);
    if (table.length == 0)
        return word_at(table_of(module, DT_HASH), 1);

    size_t words = table.length / sizeof(uint32_t);
    size_t first_hashed = word_at(table, 1);
    size_t buckets = 4 + 2 * word_at(table, 2);
    size_t chains = FG_MIN(buckets + word_at(table, 0), words);
    size_t last = 0;
    for (size_t index = buckets; index < chains; index++)
        last = FG_MAX(last, word_at(table, index));
    for (; last >= first_hashed && chains + last - first_hashed < words; last++)
        if (word_at(table, chains + last - first_hashed) & 1)
            return last + 1;
    return 0;
}

/* Both parts are empty if there are none. */
static struct dynamic_symbols dynamic_symbols_of(struct fg_module *module)
{
    struct fg_span entries = table_of(module, DT_SYMTAB);
    struct fg_span names = table_of(module, DT_STRTAB);
    const char *last = fg_span_find_last(names, '\0');
    size_t count = count_symbols(module);
    if (!last || count > entries.length / sizeof(Elf64_Sym) ||
        gelf_getclass(fg_module_elf(module)) != ELFCLASS64)
        return (struct dynamic_symbols){0};
    return (struct dynamic_symbols){fg_span_take(entries, count * sizeof(Elf64_Sym)),
                                    fg_span_between(names.bytes, last + 1)};
}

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
    struct dynamic_symbols table = dynamic_symbols_of(symbols->module);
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
