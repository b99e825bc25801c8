/* Names an address in one module. Go's pclntab comes first. Otherwise DWARF gives the inlined calls
 * and lines, and the outermost function is named by a symbol, a PLT stub, DWARF, or its start.
 *
 * In code that several functions were folded into, all that is shown comes from the entries of one
 * function: the one that ran, if that is known, and otherwise the first by name, with a mark. */
#include "resolve.h"

#include <dwarf.h>

#include "dwarf_lines.h"
#include "dwarf_names.h"
#include "elf_symbols.h"
#include "fg/elf/go.h"
#include "plt.h"

#define FOLDED_MARK "[or identical]"

struct fg_resolver {
    struct fg_module *module;
    const struct fg_symbol_options *options;
    struct fg_strings *strings;
    bool has_tables; /* the next three, which Go code does without */
    struct fg_elf_symbols symbols;
    struct fg_scopes scopes;
    struct fg_icf icf;
    struct fg_map known;   /* names already made, by the address of the symbol or DWARF entry */
    struct fg_map unnamed; /* likewise, by the start of a function that has neither */
    struct fg_buffer text;
    FG_ARRAY(struct fg_function) functions;
};

struct fg_resolver *fg_resolver_create(struct fg_module *module,
                                       const struct fg_symbol_options *options,
                                       struct fg_strings *strings)
{
    struct fg_resolver *names = FG_NEW(struct fg_resolver);
    *names = (struct fg_resolver){.module = module, .options = options, .strings = strings};
    names->scopes.module = module;
    names->icf = (struct fg_icf){&names->symbols, &names->scopes};
    return names;
}

void fg_resolver_destroy(struct fg_resolver *names)
{
    if (!names)
        return;
    fg_symbols_deinit(&names->symbols.table);
    fg_scopes_deinit(&names->scopes);
    fg_icf_deinit(&names->icf);
    fg_map_deinit(&names->known);
    fg_map_deinit(&names->unnamed);
    fg_buffer_deinit(&names->text);
    FG_ARRAY_FREE(&names->functions);
    free(names);
}

/* Empties `text`, and returns a lasting copy of what it held. */
static const char *take_text(struct fg_resolver *names)
{
    uint32_t id = fg_strings_intern(names->strings, fg_buffer_span(&names->text));
    names->text.count = 0;
    return fg_strings_get(names->strings, id).bytes;
}

static const char *name_of_symbol(struct fg_resolver *names, const struct fg_symbol *symbol)
{
    struct fg_map_entry *known = fg_map_put(&names->known, (uintptr_t)symbol);
    if (!known->pointer) {
        fg_add_symbol_name(&names->text, symbol->name);
        known->pointer = (void *)take_text(names);
    }
    return known->pointer;
}

/* Marks the first `count` functions, counted from the innermost. */
static void mark_functions(struct fg_resolver *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char **name = &names->functions.items[i].name;
        if (fg_span_ends_with(fg_span_of(*name), FOLDED_MARK))
            continue;
        fg_buffer_printf(&names->text, "%s" FOLDED_MARK, *name);
        *name = take_text(names);
    }
}

/* NULL unless the code at `address` is folded. */
static const struct fg_icf_group *group_at(struct fg_resolver *names, uint64_t address)
{
    return fg_icf_group_of(&names->icf, fg_symbols_find(&names->symbols.table, address));
}

/* "" if it has none. */
static const char *name_of_scope(struct fg_resolver *names, struct fg_dwarf_scope *scope)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(&scope->entry, DW_AT_abstract_origin, &link), &origin))
        origin = scope->entry;
    struct fg_map_entry *known = fg_map_put(&names->known, (uintptr_t)origin.addr);
    if (!known->pointer) {
        fg_dwarf_check_memory();
        uint64_t copy;
        bool is_folded =
            fg_scopes_copy_of(&names->scopes, &scope->entry, &copy) && group_at(names, copy);
        fg_add_scope_name(&names->text, &names->scopes, is_folded ? NULL : &names->symbols.table,
                          &scope->entry);
        known->pointer = (void *)take_text(names);
    }
    return known->pointer;
}

static const char *name_by_start(struct fg_resolver *names, uint64_t start)
{
    struct fg_map_entry *known = fg_map_put(&names->unnamed, start);
    if (known->pointer)
        return known->pointer;
    struct fg_span module = fg_span_base_name(fg_span_of(fg_module_path(names->module)));
    if (fg_span_starts_with(module, "[") && fg_span_ends_with(module, "]"))
        module = fg_span_drop(fg_span_take(module, module.length - 1), 1);
    fg_buffer_printf(&names->text, "[%.*s@0x", FG_SPAN_ARGUMENTS(module));
    fg_buffer_add_hex(&names->text, start);
    fg_buffer_add_byte(&names->text, ']');
    return known->pointer = (void *)take_text(names);
}

/* Names the outermost function. Its `symbol` and its `scope` may each be NULL. */
static const char *name_function(struct fg_resolver *names, const struct fg_symbol *symbol,
                                 struct fg_dwarf_scope *scope, struct fg_location *location)
{
    uint64_t address = location->address;
    uint64_t start = address;
    const char *name = symbol ? NULL : fg_plt_target(&names->symbols, address, &start);
    location->is_named = true;
    if (symbol) {
        start = FG_MIN(symbol->start, address);
        name = name_of_symbol(names, symbol);
    } else if (name) {
        fg_add_symbol_name(&names->text, name);
        fg_buffer_add_text(&names->text, "@plt");
        name = take_text(names);
    } else {
        bool has_start = fg_module_function_start(names->module, address, &start);
        start = has_start ? start : address;
        name = scope ? name_of_scope(names, scope) : "";
        location->is_named = name[0] != '\0';
        if (!location->is_named)
            name = has_start ? name_by_start(names, start) : "[unknown]";
    }
    location->offset = address - start;
    return name;
}

static bool is_called_at_declaration(Dwarf_Die *call, Dwarf_Die *function)
{
    return fg_dwarf_number(call, DW_AT_call_line) == fg_dwarf_number(function, DW_AT_decl_line) &&
           fg_dwarf_number(call, DW_AT_call_column) == fg_dwarf_number(function, DW_AT_decl_column);
}

static bool is_own_caller(struct fg_dwarf_scope *call)
{
    return fg_declaration_of(call->entry).addr ==
           fg_declaration_of(fg_scope_parent(call)->entry).addr;
}

/* gcc may split a function and inline the part back. That reads as a recursive call, but one made
 * from the function's own declaration. */
static bool is_rejoined_part(struct fg_dwarf_scope *call)
{
    return is_called_at_declaration(&call->entry, &call->entry) && is_own_caller(call);
}

/* Without the arguments of a template. */
static struct fg_span plain_name_of(Dwarf_Die *entry)
{
    const char *name = dwarf_diename(entry);
    return name ? (struct fg_span){name, strcspn(name, "<")} : fg_span_of("");
}

/* gcc may fold an instance of a template into a call of another, and then inline that. The call is
 * made from the declaration that they share. Only members that the compiler writes call from there.
 */
static bool is_identical_instance(struct fg_dwarf_scope *call)
{
    Dwarf_Die *entry = &call->entry;
    Dwarf_Die *caller = &fg_scope_parent(call)->entry;
    return is_called_at_declaration(entry, entry) && is_called_at_declaration(entry, caller) &&
           fg_dwarf_number(entry, DW_AT_call_column) != 0 && !is_own_caller(call) &&
           fg_span_equals(plain_name_of(entry), plain_name_of(caller)) &&
           !dwarf_hasattr_integrate(caller, DW_AT_artificial) &&
           !dwarf_hasattr_integrate(caller, DW_AT_defaulted);
}

static bool wants_dwarf(const struct fg_resolver *names)
{
    return names->options->wants_inlined || names->options->wants_lines;
}

/* Adds the inlined calls from `scope` outwards, and then the function. `function` has the line. */
static void add_functions(struct fg_resolver *names, const struct fg_symbol *symbol,
                          struct fg_dwarf_scope *scope, struct fg_function function,
                          struct fg_location *location)
{
    const struct fg_symbol_options *options = names->options;
    for (; scope && scope->tag == DW_TAG_inlined_subroutine; scope = fg_scope_parent(scope)) {
        if (is_rejoined_part(scope))
            continue;
        if (is_identical_instance(scope)) {
            mark_functions(names, names->functions.count);
            continue;
        }
        function.name = options->wants_inlined ? name_of_scope(names, scope) : "";
        if (function.name[0] != '\0')
            FG_ARRAY_PUSH(&names->functions, function);
        if (options->wants_lines)
            function = fg_line_of_call(&names->scopes, &scope->entry);
    }
    function.name = name_function(names, symbol, scope, location);
    FG_ARRAY_PUSH(&names->functions, function);
}

static void resolve_member(struct fg_resolver *names, struct fg_icf_member member,
                           struct fg_location *location)
{
    const struct fg_symbol *symbol = member.symbol;
    struct fg_dwarf_scope *scope =
        wants_dwarf(names) ? fg_scope_in_function(&names->scopes, location->address, symbol->name)
                           : NULL;
    struct fg_function function = {0};
    if (names->options->wants_lines && (scope || member.definition.addr))
        function =
            fg_line_of_folded(&names->scopes, location->address, symbol->start + symbol->size,
                              scope ? &scope->entry : &member.definition, scope != NULL);
    add_functions(names, symbol, scope, function, location);
}

static void resolve_from_tables(struct fg_resolver *names, struct fg_location *location)
{
    if (!names->has_tables) {
        fg_elf_symbols_init(&names->symbols, names->module);
        if (wants_dwarf(names))
            fg_scopes_open(&names->scopes);
        names->has_tables = true;
    }

    uint64_t address = location->address;
    const struct fg_symbol *symbol = fg_elf_symbols_find(&names->symbols, address);
    const struct fg_icf_group *group = fg_icf_group_of(&names->icf, symbol);
    if (group) {
        location->is_folded = true;
        resolve_member(names, (struct fg_icf_member){symbol}, location);
        mark_functions(names, names->functions.count - group->has_one_name);
        return;
    }
    struct fg_function function = {0};
    if (names->options->wants_lines)
        function = fg_line_of_address(&names->scopes, address);
    add_functions(names, symbol, wants_dwarf(names) ? fg_scopes_at(&names->scopes, address) : NULL,
                  function, location);
}

static void add_go_function(struct fg_resolver *names, const struct fg_go_function *outermost,
                            const char *name, uint64_t address)
{
    struct fg_function function = {0};
    const char *path;
    unsigned line;
    if (names->options->wants_lines && fg_go_line(outermost, address, &path, &line))
        function = fg_line_of(path, line);
    function.name = name;
    FG_ARRAY_PUSH(&names->functions, function);
}

/* Even where there is DWARF, so that names are those of Go's own tools, stripped or not. */
static bool resolve_from_go(struct fg_resolver *names, struct fg_location *location)
{
    uint64_t address = location->address;
    struct fg_go_function function;
    if (!fg_go_function_at(fg_module_go_table(names->module), address, &function))
        return false;
    for (struct fg_go_call call; fg_go_inlined_call(&function, address, &call); address = call.site)
        if (names->options->wants_inlined)
            add_go_function(names, &function, call.name, address);
    add_go_function(names, &function, function.name, address);
    location->is_named = true;
    location->offset = location->address - function.start;
    return true;
}

void fg_resolver_resolve(struct fg_resolver *names, struct fg_icf_member member,
                         struct fg_location *location)
{
    names->functions.count = 0;
    if (member.symbol)
        resolve_member(names, member, location);
    else if (!resolve_from_go(names, location))
        resolve_from_tables(names, location);
    location->module = fg_module_path(names->module);
    location->functions = names->functions.items;
    location->function_count = names->functions.count;
}

struct fg_callees fg_resolver_callees(struct fg_resolver *names, struct fg_icf_member member,
                                      uint64_t address)
{
    fg_scopes_open(&names->scopes);
    struct fg_dwarf_scope *body =
        member.symbol ? fg_scope_in_function(&names->scopes, address, member.symbol->name)
                      : fg_scopes_at(&names->scopes, address);
    for (; body && body->tag == DW_TAG_inlined_subroutine; body = fg_scope_parent(body))
        if (is_identical_instance(body))
            return (struct fg_callees){0};
    Dwarf_Die caller = body ? body->entry : member.definition;
    if (!caller.addr)
        return (struct fg_callees){0};
    return fg_callees_of(&names->scopes, names->strings, &caller, address + 1);
}

struct fg_icf_member fg_resolver_choose(struct fg_resolver *names, const struct fg_callees *callees,
                                        uint64_t address)
{
    return fg_callees_choose(callees, names->module, group_at(names, address));
}
