/* Names the addresses of one module, from all that it has: symbols, stubs, unwind entries, DWARF.
 */
#ifndef FG_SYMBOL_RESOLVE_H
#define FG_SYMBOL_RESOLVE_H

#include "call_sites.h"
#include "fg/base/strings.h"
#include "fg/symbol/symbol.h"

struct fg_resolver;

/* Names are kept in `strings`. It and `options` must outlast the result. */
struct fg_resolver *fg_resolver_create(struct fg_module *module,
                                       const struct fg_symbol_options *options,
                                       struct fg_strings *strings);
void fg_resolver_destroy(struct fg_resolver *names);

/* Fills in all of `location` but its id and address. Its functions last until the next call. In
 * folded code, `member` says which function ran; it is zeros if that is not known, and elsewhere.
 */
void fg_resolver_resolve(struct fg_resolver *names, struct fg_icf_member member,
                         struct fg_location *location);

/* What the call at `address` may have led to. `member` is as it was for that address. */
struct fg_callees fg_resolver_callees(struct fg_resolver *names, struct fg_icf_member member,
                                      uint64_t address);

/* Which function ran at `address`, which is in folded code. */
struct fg_icf_member fg_resolver_choose(struct fg_resolver *names, const struct fg_callees *callees,
                                        uint64_t address);

#endif
