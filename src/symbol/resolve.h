/* Names the addresses of one module, from all that it has: symbols, stubs, unwind entries, DWARF.
 */
#ifndef FG_SYMBOL_RESOLVE_H
#define FG_SYMBOL_RESOLVE_H

#include "fg/base/strings.h"
#include "fg/symbol/symbol.h"

struct fg_resolver;

/* Names are kept in `strings`. It and `options` must outlast the result. */
struct fg_resolver *fg_resolver_create(struct fg_module *module,
                                       const struct fg_symbol_options *options,
                                       struct fg_strings *strings);
void fg_resolver_destroy(struct fg_resolver *names);

/* Fills in all of `location` but its id and address. Its functions last until the next call. */
void fg_resolver_resolve(struct fg_resolver *names, struct fg_location *location);

#endif
