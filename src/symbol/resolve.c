/* Names an address in one module. Go's pclntab comes first. Otherwise DWARF gives the inlined calls
 * and lines, and the outermost function is named by a symbol, a PLT stub, DWARF, or its start. */
#include "resolve.h"

#include <dwarf.h>

#include "dwarf_names.h"
#include "elf_symbols.h"
#include "fg/elf/go.h"
#include "plt.h"

struct fg_resolver {
    struct fg_module *module;
    const struct fg_symbol_options *options;
    struct fg_strings *strings;
    bool has_tables; /* the next two, which Go code does without */
    struct fg_elf_symbols symbols;
    struct fg_scopes scopes;
    struct fg_map known; /* names already made, by the address of the symbol or DWARF entry */
    struct fg_buffer text;
    FG_ARRAY(struct fg_function) functions;
};

struct fg_resolver *fg_resolver_create(struct fg_module *module,
                                       const struct fg_symbol_options *options,
                                       struct fg_strings *strings)
{
    struct fg_resolver *names = FG_NEW(struct fg_resolver);
    *names = (struct fg_resolver){.module = module, .options = options, .strings = strings};
    return names;
}

void fg_resolver_destroy(struct fg_resolver *names)
{
    if (!names)
        return;
    fg_symbols_deinit(&names->symbols.table);
    fg_scopes_deinit(&names->scopes);
    fg_map_deinit(&names->known);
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
        fg_add_scope_name(&names->text, &names->scopes, &names->symbols.table, &scope->entry);
        known->pointer = (void *)take_text(names);
    }
    return known->pointer;
}

static const char *name_by_start(struct fg_resolver *names, uint64_t start)
{
    struct fg_span module = fg_span_base_name(fg_span_of(fg_module_path(names->module)));
    if (fg_span_starts_with(module, "[") && fg_span_ends_with(module, "]"))
        module = fg_span_drop(fg_span_take(module, module.length - 1), 1);
    fg_buffer_printf(&names->text, "[%.*s@0x", FG_SPAN_ARGUMENTS(module));
    fg_buffer_add_hex(&names->text, start);
    fg_buffer_add_byte(&names->text, ']');
    return take_text(names);
}

/* Names the outermost function, which DWARF knows as `scope` unless that is NULL. */
static const char *name_function(struct fg_resolver *names, struct fg_dwarf_scope *scope,
                                 struct fg_location *location)
{
    uint64_t address = location->address;
    uint64_t start = address;
    const struct fg_symbol *symbol = fg_elf_symbols_find(&names->symbols, address);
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

/* A function with no name yet. The path lasts as long as the module. */
static struct fg_function at_line(const char *path, uint64_t line)
{
    if (!path || line == 0)
        return (struct fg_function){0};
    return (struct fg_function){
        .file = fg_span_base_name(fg_span_of(path)).bytes,
        .line = (unsigned)line,
    };
}

static struct fg_function at_address(struct fg_resolver *names, uint64_t address)
{
    Dwarf_Die *root = fg_scopes_root(&names->scopes, address);
    Dwarf_Line *row = root ? dwarf_getsrc_die(root, address) : NULL;
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct fg_function){0};
    return at_line(dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

/* 0 if neither the entry nor what it is an instance of has the attribute. */
static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0 ? number
                                                                                        : 0;
}

static struct fg_function at_call(Dwarf_Die *call)
{
    Dwarf_Die root;
    Dwarf_Files *files;
    if (!dwarf_diecu(call, &root, NULL, NULL) || dwarf_getsrcfiles(&root, &files, NULL) != 0)
        return (struct fg_function){0};
    return at_line(dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL),
                   number_of(call, DW_AT_call_line));
}

/* gcc may split a function and inline the part back. That reads as a recursive call, but one made
 * from the function's own declaration. */
static bool is_rejoined_part(struct fg_dwarf_scope *call)
{
    Dwarf_Die *entry = &call->entry;
    return number_of(entry, DW_AT_call_line) == number_of(entry, DW_AT_decl_line) &&
           number_of(entry, DW_AT_call_column) == number_of(entry, DW_AT_decl_column) &&
           fg_declaration_of(*entry).addr == fg_declaration_of(fg_scope_parent(call)->entry).addr;
}

static void resolve_from_tables(struct fg_resolver *names, struct fg_location *location)
{
    const struct fg_symbol_options *options = names->options;
    if (!names->has_tables) {
        fg_elf_symbols_init(&names->symbols, names->module);
        if (options->wants_inlined || options->wants_lines)
            fg_scopes_init(&names->scopes, names->module, fg_module_dwarf(names->module));
        names->has_tables = true;
    }

    struct fg_function function = {0};
    if (options->wants_lines)
        function = at_address(names, location->address);

    struct fg_dwarf_scope *scope = fg_scopes_at(&names->scopes, location->address);
    for (; scope && scope->tag == DW_TAG_inlined_subroutine; scope = fg_scope_parent(scope)) {
        if (is_rejoined_part(scope))
            continue;
        function.name = options->wants_inlined ? name_of_scope(names, scope) : "";
        if (function.name[0] != '\0')
            FG_ARRAY_PUSH(&names->functions, function);
        if (options->wants_lines)
            function = at_call(&scope->entry);
    }
    function.name = name_function(names, scope, location);
    FG_ARRAY_PUSH(&names->functions, function);
}

static void add_go_function(struct fg_resolver *names, const struct fg_go_function *outermost,
                            const char *name, uint64_t address)
{
    struct fg_function function = {0};
    const char *path;
    unsigned line;
    if (names->options->wants_lines && fg_go_line(outermost, address, &path, &line))
        function = at_line(path, line);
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

void fg_resolver_resolve(struct fg_resolver *names, struct fg_location *location)
{
    names->functions.count = 0;
    if (!resolve_from_go(names, location))
        resolve_from_tables(names, location);
    location->module = fg_module_path(names->module);
    location->functions = names->functions.items;
    location->function_count = names->functions.count;
}
