/* The kernel's symbols, with those of its modules and BPF programs, in the form of /proc/kallsyms.
 */
#ifndef FG_TARGET_KALLSYMS_H
#define FG_TARGET_KALLSYMS_H

#include "fg/base/log.h"
#include "fg/elf/symbol_table.h"

struct fg_kallsyms;

/* Reads nothing yet. `path` and `log` must outlast it. */
struct fg_kallsyms *fg_kallsyms_create(const char *path, const struct fg_log *log);
void fg_kallsyms_destroy(struct fg_kallsyms *kernel);

/* The function that holds `address`, or NULL. It lasts until the next call. If the list is missing
 * or hides its addresses, says so once. */
const struct fg_symbol *fg_kallsyms_find(struct fg_kallsyms *kernel, uint64_t address);

/* The likely cause, and its remedy, if no address at all could be named. */
const char *fg_kallsyms_remedy(void);

#endif
