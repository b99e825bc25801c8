/* Looks up symbols by address, chooses among aliases, and tidies the chosen name. */
#include "fg/elf/symbol_table.h"

#include "fg/base/demangle.h"

void fg_symbols_add(struct fg_symbols *symbols, struct fg_symbol symbol)
{
    fg_ranges_add(&symbols->ranges, symbol.start, symbol.start + symbol.size,
                  symbols->entries.count);
    FG_ARRAY_PUSH(&symbols->entries, symbol);
}

void fg_symbols_deinit(struct fg_symbols *symbols)
{
    FG_ARRAY_FREE(&symbols->entries);
    FG_ARRAY_FREE(&symbols->ranges);
}

/* Without "@VERSION" or "@@VERSION". Go puts a module's version inside a name, before a dot. */
static struct fg_span unversioned(const char *name)
{
    const char *at = strchr(name + (name[0] != '\0'), '@');
    bool is_version = at && !(at[1] == 'v' && fg_is_digit(at[2]));
    return is_version ? fg_span_between(name, at) : fg_span_of(name);
}

/* Lower is better known. An exported name beats an internal one, "puts" beats "_IO_puts" though it
 * is weak, "strchr" beats the weak "index", and "open" beats "open64". */
static int compare_aliases(const struct fg_symbol *a, const struct fg_symbol *b)
{
    const int orders[] = {
        FG_COMPARE(a->binding == FG_LOCAL, b->binding == FG_LOCAL),
        FG_COMPARE(strspn(a->name, "_"), strspn(b->name, "_")),
        FG_COMPARE(a->binding, b->binding),
        FG_COMPARE(unversioned(a->name).length, unversioned(b->name).length),
    };
    for (size_t i = 0; i < FG_COUNT(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(a->name, b->name);
}

const struct fg_symbol *fg_symbols_find(const struct fg_symbols *symbols, uint64_t address)
{
    const struct fg_symbol *best = NULL;
    const struct fg_range *range = NULL;
    while ((range = fg_ranges_next(&symbols->ranges, address, range))) {
        const struct fg_symbol *symbol = &symbols->entries.items[range->index];
        if (best && symbol->start != best->start)
            break;
        if (!best || compare_aliases(symbol, best) < 0)
            best = symbol;
    }
    return best;
}

const struct fg_symbol *fg_symbols_find_label(const struct fg_symbols *symbols, uint64_t address)
{
    const struct fg_symbol *best = NULL;
    for (size_t i = fg_ranges_rank(&symbols->ranges, address); i-- > 0;) {
        const struct fg_symbol *symbol = &symbols->entries.items[symbols->ranges.items[i].index];
        if (best && symbol->start != best->start)
            break;
        if (symbol->size != 0)
            return NULL;
        if (!best || compare_aliases(symbol, best) < 0)
            best = symbol;
    }
    return best;
}

bool fg_symbols_mention(const struct fg_symbols *symbols, uint64_t address, struct fg_span part)
{
    const struct fg_range *range = NULL;
    while ((range = fg_ranges_next(&symbols->ranges, address, range))) {
        const char *name = symbols->entries.items[range->index].name;
        if (memmem(name, strlen(name), part.bytes, part.length))
            return true;
    }
    return false;
}

void fg_add_symbol_name(struct fg_buffer *buffer, const char *name)
{
    struct fg_span text = unversioned(name);
    /* ThinLTO's number changes with every build, which would keep two profiles from matching. */
    const char *number = fg_span_find(text, ".llvm.");
    if (number && number != name)
        text = fg_span_between(name, number);
    /* glibc calls itself through such aliases, and the parts of a function inherit them. */
    static const char internal[] = "__GI_";
    if (fg_span_starts_with(text, internal) && text.length > strlen(internal))
        text = fg_span_drop(text, strlen(internal));
    if (!fg_demangle(text, buffer))
        fg_buffer_add(buffer, text);
}
