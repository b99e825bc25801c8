/* Finds symbols through the dynamic segment and its GNU hash table, or by a pass over a table. */
#include "fg/elf/lookup.h"

#include <gelf.h>

#include "fg/base/memory.h"
#include "fg/elf/image.h"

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

struct fg_dynamic_symbols fg_module_dynamic_symbols(struct fg_module *module)
{
    struct fg_span entries = table_of(module, DT_SYMTAB);
    struct fg_span names = table_of(module, DT_STRTAB);
    const char *last = fg_span_find_last(names, '\0');
    size_t count = count_symbols(module);
    if (!last || count > entries.length / sizeof(Elf64_Sym) ||
        gelf_getclass(fg_module_elf(module)) != ELFCLASS64)
        return (struct fg_dynamic_symbols){0};
    return (struct fg_dynamic_symbols){fg_span_take(entries, count * sizeof(Elf64_Sym)),
                                       fg_span_between(names.bytes, last + 1)};
}

static bool is_named(struct fg_span entries, struct fg_span names, size_t index, const char *name,
                     struct fg_named_symbol *found)
{
    Elf64_Sym symbol;
    size_t size = strlen(name) + 1;
    if (index >= entries.length / sizeof(symbol))
        return false;
    memcpy(&symbol, entries.bytes + index * sizeof(symbol), sizeof(symbol));
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name + size > names.length ||
        memcmp(names.bytes + symbol.st_name, name, size) != 0)
        return false;
    *found = (struct fg_named_symbol){symbol.st_value, symbol.st_size};
    return true;
}

static bool find_exported(struct fg_module *module, const char *name, struct fg_named_symbol *found)
{
    struct fg_span table = table_of(module, DT_GNU_HASH);
    struct fg_span entries = table_of(module, DT_SYMTAB);
    struct fg_span names = table_of(module, DT_STRTAB);
    size_t bucket_count = word_at(table, 0);
    if (bucket_count == 0) {
        size_t count = FG_MIN(count_symbols(module), entries.length / sizeof(Elf64_Sym));
        for (size_t index = 0; index < count; index++)
            if (is_named(entries, names, index, name, found))
                return true;
        return false;
    }
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    size_t first_hashed = word_at(table, 1);
    size_t buckets = 4 + 2 * word_at(table, 2);
    size_t index = word_at(table, buckets + hash % bucket_count);
    for (bool is_last = index < first_hashed; !is_last; index++) {
        size_t link = word_at(table, buckets + bucket_count + index - first_hashed);
        if ((link | 1) == (hash | 1) && is_named(entries, names, index, name, found))
            return true;
        is_last = link == 0 || (link & 1);
    }
    return false;
}

static bool find_in_symtab(Elf *elf, const char *name, struct fg_named_symbol *found)
{
    Elf_Scn *section = fg_elf_section(elf, ".symtab");
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    const Elf_Data *entries = elf_getdata(section, NULL);
    const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
    if (!entries || !entries->d_buf || !names || !names->d_buf)
        return false;
    for (size_t index = 0; index < entries->d_size / sizeof(Elf64_Sym); index++)
        if (is_named((struct fg_span){entries->d_buf, entries->d_size},
                     (struct fg_span){names->d_buf, names->d_size}, index, name, found))
            return true;
    return false;
}

struct fg_named_symbol fg_module_find_symbol(struct fg_module *module, const char *name,
                                             enum fg_symbol_scope scope)
{
    struct fg_named_symbol found = {0};
    Elf *elf = fg_module_elf(module);
    if (elf && gelf_getclass(elf) == ELFCLASS64 && !find_exported(module, name, &found) &&
        scope == FG_ALL_SYMBOLS && !find_in_symtab(elf, name, &found))
        find_in_symtab(fg_module_debug_elf(module), name, &found);
    return found;
}
