#include "dynamic_symbols.h"

#include <gelf.h>

#include "fg/base/memory.h"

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

struct fg_dynamic_symbols fg_dynamic_symbols_of(struct fg_module *module)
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
