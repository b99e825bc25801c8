/* Names a function from its DIE. In order of preference: the mangled name; the symbol of an
 * out-of-line copy; the plain name, qualified by the scopes around it. gcc gives no mangled name to
 * what is private to a file. */
#include "dwarf_names.h"

#include <dwarf.h>

#include "fg/base/demangle.h"

/* More than any source nests; a damaged file may nest in a loop. */
enum {
    QUALIFIER_LIMIT = 32
};

static const char *linkage_name_of(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    return dwarf_formstring(&attribute);
}

static bool add_mangled_name(struct fg_buffer *name, Dwarf_Die *entry)
{
    const char *mangled = linkage_name_of(entry);
    return mangled && fg_demangle(fg_span_of(mangled), name);
}

static bool add_name_of_copy(struct fg_buffer *name, struct fg_scopes *scopes,
                             const struct fg_symbols *symbols, Dwarf_Die *entry)
{
    const char *plain = dwarf_diename(entry);
    uint64_t address;
    if (!symbols || !plain || !fg_scopes_copy_of(scopes, entry, &address))
        return false;
    /* Identical functions may have been merged under another's name. Operators, which are mangled
     * as codes, cannot be checked for that. */
    plain += plain[0] == '~';
    struct fg_span word = {plain, strcspn(plain, "<")};
    bool is_operator = fg_span_starts_with(word, "operator");
    const struct fg_symbol *symbol = fg_symbols_find(symbols, address);
    if (!symbol || !(is_operator || fg_symbols_mention(symbols, address, word)))
        return false;
    /* The copy may be a clone, such as "name.part.0". Go's names have dots of their own. */
    size_t length = strchr(plain, '.') ? strlen(symbol->name) : strcspn(symbol->name, ".");
    FG_AUTO_FREE char *original = fg_format("%.*s", (int)length, symbol->name);
    fg_add_symbol_name(name, original);
    return true;
}

static const char *part_for(struct fg_dwarf_scope *scope, struct fg_dwarf_scope *member)
{
    const char *plain = dwarf_diename(&scope->entry);
    if (plain)
        return plain;
    if (scope->tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    const char *inner = dwarf_diename(&member->entry);
    bool is_lambda = inner && (fg_span_starts_with(fg_span_of(inner), "operator()") ||
                               strstr(inner, "<lambda>") || strcmp(inner, "_FUN") == 0);
    return is_lambda ? "{lambda}" : "{unnamed type}";
}

static void add_qualifiers(struct fg_buffer *name, struct fg_scopes *scopes, Dwarf_Die *entry)
{
    const char *parts[QUALIFIER_LIMIT];
    size_t count = 0;
    Dwarf_Die declaration = fg_declaration_of(*entry);
    struct fg_dwarf_scope *member = fg_scopes_of(scopes, &declaration);
    for (struct fg_dwarf_scope *scope; member && count < QUALIFIER_LIMIT;) {
        if (!(scope = fg_scope_parent(member)))
            break;
        if (scope->tag == DW_TAG_subprogram && add_mangled_name(name, &scope->entry)) {
            fg_buffer_add_text(name, "::");
            break;
        }
        parts[count++] = part_for(scope, member);
        declaration = fg_declaration_of(scope->entry);
        member = fg_scopes_of(scopes, &declaration);
    }
    while (count > 0)
        fg_buffer_printf(name, "%s::", parts[--count]);
}

static bool is_c(Dwarf_Die *entry)
{
    Dwarf_Die root;
    int language = dwarf_diecu(entry, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

void fg_add_scope_name(struct fg_buffer *name, struct fg_scopes *scopes,
                       const struct fg_symbols *symbols, Dwarf_Die *entry)
{
    if (add_mangled_name(name, entry) || add_name_of_copy(name, scopes, symbols, entry))
        return;
    const char *plain = dwarf_diename(entry);
    if (!plain)
        return;
    if (!is_c(entry))
        add_qualifiers(name, scopes, entry);
    fg_buffer_add_text(name, plain);
}

void fg_add_linkage_name(struct fg_buffer *name, struct fg_scopes *scopes, Dwarf_Die *entry)
{
    const char *linkage_name = linkage_name_of(entry);
    if (linkage_name)
        fg_buffer_add_text(name, linkage_name);
    else
        fg_add_scope_name(name, scopes, NULL, entry);
}
