/* The kernel's symbols, with those of its modules and BPF programs, in the form of /proc/kallsyms.
 */
#ifndef FG_SYMBOL_KERNEL_H
#define FG_SYMBOL_KERNEL_H

#include "fg/base/log.h"
#include "symbols.h"

struct fg_kernel;

/* Reads nothing yet. `path` and `log` must outlast it. */
struct fg_kernel *fg_kernel_create(const char *path, const struct fg_log *log);
void fg_kernel_destroy(struct fg_kernel *kernel);

/* The function that holds `address`, or NULL. It lasts until the next call. If the list is missing
 * or hides its addresses, says so once. */
const struct fg_symbol *fg_kernel_find(struct fg_kernel *kernel, uint64_t address);

#endif
