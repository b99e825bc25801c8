/* What a caller's DWARF says that it called. */
#ifndef FG_SYMBOL_CALL_SITES_H
#define FG_SYMBOL_CALL_SITES_H

#include "fg/base/strings.h"
#include "icf.h"

struct fg_callee {
    const char *name;     /* as fg_add_linkage_name gives it */
    Dwarf_Die definition; /* zeros if it was not found */
    bool has_unknown_tail_calls;
};

/* The functions that may be running in the frame that one call made. Zeroed says nothing. */
struct fg_callees {
    FG_ARRAY(struct fg_callee) all;
    struct fg_module *module; /* of the caller, and of the definitions */
    uint64_t target;          /* of the instruction; 0 if the call is indirect */
    /* If so, the first is the one called, and the rest are reached by tail calls. If not, they are
     * all that the caller calls, from anywhere. */
    bool has_site;
};

/* For the call in `caller` that returns to `return_address`. Names are kept in `strings`.
 * FG_ARRAY_FREE frees `all`. */
struct fg_callees fg_callees_of(struct fg_scopes *scopes, struct fg_strings *strings,
                                Dwarf_Die *caller, uint64_t return_address);

/* One of the functions in a group. */
struct fg_icf_member {
    const struct fg_symbol *symbol; /* NULL if it is not known which */
    Dwarf_Die definition;           /* in the group's module; or zeros */
};

/* Which function of `group`, in `module`, the call has led to. */
struct fg_icf_member fg_callees_choose(const struct fg_callees *callees,
                                       const struct fg_module *module,
                                       const struct fg_icf_group *group);

/* The innermost scope at `address` within the function that has this symbol or name; or NULL. */
struct fg_dwarf_scope *fg_scope_in_function(struct fg_scopes *scopes, uint64_t address,
                                            const char *name);

#endif
