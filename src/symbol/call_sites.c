/* Reads DW_TAG_call_site, and its forerunner DW_TAG_GNU_call_site, which optimising compilers write
 * for each call: its return address, and the function that the source named. That function may have
 * passed its frame on by a tail call, so the tail calls in its definition are followed too.
 *
 * lld sets the addresses in a folded function's entries to 0. Its calls can then be told apart only
 * by their targets, which is enough if it names just one of the functions there. */
#include "call_sites.h"

#include <dwarf.h>

#include "dwarf_names.h"
#include "fg/arch/instruction.h"

enum {
    TAIL_CALLEE_LIMIT = 32,
    CALL_BYTES = 8, /* no direct call is longer */
};

struct site {
    Dwarf_Die origin; /* zeros for a call through a pointer */
    uint64_t return_address;
    bool is_tail_call;
};

struct sites {
    FG_ARRAY(struct site) all;
};

static void free_sites(struct sites *sites)
{
    FG_ARRAY_FREE(&sites->all);
}

static struct site site_of(Dwarf_Die *entry)
{
    bool is_gnu = dwarf_tag(entry) == DW_TAG_GNU_call_site;
    struct site site = {
        .is_tail_call = dwarf_hasattr(entry, is_gnu ? DW_AT_GNU_tail_call : DW_AT_call_tail_call),
    };
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    dwarf_formaddr(dwarf_attr(entry, is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &attribute),
                   &site.return_address);
    /* clang may also name the variable that holds a pointer. */
    if (dwarf_formref_die(
            dwarf_attr(entry, is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin, &attribute),
            &origin) &&
        dwarf_tag(&origin) == DW_TAG_subprogram)
        site.origin = origin;
    return site;
}

static bool visit_site(void *context, Dwarf_Die *entry, size_t *parent)
{
    (void)parent;
    struct sites *sites = context;
    int tag = dwarf_tag(entry);
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
        FG_ARRAY_PUSH(&sites->all, site_of(entry));
    return tag == DW_TAG_inlined_subroutine || fg_is_block(tag);
}

static bool lists_all_calls(Dwarf_Die *function)
{
    return dwarf_hasattr(function, DW_AT_call_all_calls) ||
           dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
}

static bool lists_all_tail_calls(Dwarf_Die *function)
{
    return lists_all_calls(function) || dwarf_hasattr(function, DW_AT_call_all_tail_calls) ||
           dwarf_hasattr(function, DW_AT_GNU_all_tail_call_sites);
}

struct wanted_function {
    struct fg_scopes *scopes;
    const char *name;
};

static bool is_wanted(void *context, Dwarf_Die *function)
{
    const struct wanted_function *wanted = context;
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_add_linkage_name(&name, wanted->scopes, function);
    return fg_symbol_is_function(wanted->name, fg_buffer_text(&name));
}

struct fg_dwarf_scope *fg_scope_in_function(struct fg_scopes *scopes, uint64_t address,
                                            const char *name)
{
    return fg_scopes_search(scopes, address, is_wanted, &(struct wanted_function){scopes, name});
}

/* Of the instruction that ends at `end`; 0 unless it is a direct call. */
static uint64_t call_target(struct fg_module *module, uint64_t end)
{
    struct fg_span bytes = fg_module_bytes(module, end - CALL_BYTES);
    if (bytes.length < CALL_BYTES)
        return 0;
    struct fg_code_view code = {bytes.bytes, end - CALL_BYTES, .after = bytes.length};
    code = fg_code_moved(code, CALL_BYTES);
    struct fg_instruction call;
    return fg_decode_previous(&code, FG_OP_CALL, &call) ? call.value : 0;
}

/* The function's code is at `address`, unless that is 0. */
static void add_callee(struct fg_callees *callees, struct fg_scopes *scopes,
                       struct fg_strings *strings, Dwarf_Die *origin, uint64_t address)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_linkage_name(&text, scopes, origin);
    uint32_t id = fg_strings_intern(strings, fg_buffer_span(&text));
    struct fg_callee callee = {fg_strings_get(strings, id).bytes};
    if (lists_all_tail_calls(origin)) {
        callee.definition = *origin;
    } else if (address != 0 || fg_scopes_copy_of(scopes, origin, &address)) {
        struct fg_dwarf_scope *body =
            fg_scope_function(fg_scope_in_function(scopes, address, callee.name));
        callee.definition = body ? body->entry : callee.definition;
    }
    for (size_t i = 0; i < callees->all.count; i++)
        if (callees->all.items[i].name == callee.name &&
            callees->all.items[i].definition.addr == callee.definition.addr)
            return;
    FG_ARRAY_PUSH(&callees->all, callee);
}

static void add_tail_callees(struct fg_callees *callees, struct fg_scopes *scopes,
                             struct fg_strings *strings)
{
    for (size_t next = 0; next < callees->all.count; next++) {
        Dwarf_Die function = callees->all.items[next].definition;
        FG_CLEANUP(free_sites) struct sites sites = {0};
        if (function.addr && lists_all_tail_calls(&function))
            fg_dwarf_visit(&function, visit_site, &sites);
        else
            callees->all.items[next].has_unknown_tail_calls = true;
        for (size_t i = 0; i < sites.all.count; i++) {
            struct site *site = &sites.all.items[i];
            if (!site->is_tail_call)
                continue;
            if (site->origin.addr && callees->all.count < TAIL_CALLEE_LIMIT)
                add_callee(callees, scopes, strings, &site->origin, 0);
            else
                callees->all.items[next].has_unknown_tail_calls = true;
        }
    }
}

struct fg_callees fg_callees_of(struct fg_scopes *scopes, struct fg_strings *strings,
                                Dwarf_Die *caller, uint64_t return_address)
{
    struct fg_callees callees = {
        .module = scopes->module,
        .target = call_target(scopes->module, return_address),
    };
    FG_CLEANUP(free_sites) struct sites sites = {0};
    fg_dwarf_visit(caller, visit_site, &sites);
    for (size_t i = 0; i < sites.all.count; i++) {
        struct site *site = &sites.all.items[i];
        if (site->is_tail_call || site->return_address != return_address)
            continue;
        callees.has_site = true;
        if (site->origin.addr)
            add_callee(&callees, scopes, strings, &site->origin, callees.target);
        add_tail_callees(&callees, scopes, strings);
        return callees;
    }

    Dwarf_Addr start;
    if (dwarf_lowpc(caller, &start) != 0 || start != 0 || !lists_all_calls(caller))
        return callees;
    for (size_t i = 0; i < sites.all.count; i++)
        if (!sites.all.items[i].is_tail_call && sites.all.items[i].origin.addr)
            add_callee(&callees, scopes, strings, &sites.all.items[i].origin, 0);
    return callees;
}

struct fg_icf_member fg_callees_choose(const struct fg_callees *callees,
                                       const struct fg_module *module,
                                       const struct fg_icf_group *group)
{
    const struct fg_icf_member unknown = {0};
    bool is_here = module == callees->module;
    if (!callees->has_site && !(is_here && callees->target == group->symbols.items[0]->start))
        return unknown;

    struct fg_icf_member member = unknown;
    for (size_t i = 0; i < callees->all.count; i++) {
        const struct fg_callee *callee = &callees->all.items[i];
        const struct fg_symbol *symbol = fg_icf_symbol_of(group, callee->name);
        /* An unknown tail call may lead into the group. That is unlikely enough to be ignored
         * when the caller called a member directly. */
        bool is_called_directly =
            member.symbol && fg_icf_symbol_of(group, callees->all.items[0].name);
        if (!symbol && callee->has_unknown_tail_calls && !is_called_directly)
            return unknown;
        if (symbol && member.symbol && symbol != member.symbol)
            return unknown;
        if (symbol)
            member =
                (struct fg_icf_member){symbol, is_here ? callee->definition : unknown.definition};
    }
    return member;
}
