/* The kernel's symbols, with those of its modules and BPF programs, in the form of /proc/kallsyms.
 */
#ifndef FG_TARGET_KALLSYMS_H
#define FG_TARGET_KALLSYMS_H

#include <libelf.h>

#include "fg/base/log.h"
#include "fg/elf/symbol_table.h"

struct fg_kallsyms;

/* Reads nothing yet. `path` and `log` must outlast it. */
struct fg_kallsyms *fg_kallsyms_create(const char *path, const struct fg_log *log);

/* The same list, from the symbol table of a kernel's ELF file. It keeps nothing of that. */
struct fg_kallsyms *fg_kallsyms_of_vmlinux(Elf *elf);
void fg_kallsyms_destroy(struct fg_kallsyms *kernel);

/* The function that holds `address`, or NULL. It lasts until the next call. If the list is missing
 * or hides its addresses, says so once. */
const struct fg_symbol *fg_kallsyms_find(struct fg_kallsyms *kernel, uint64_t address);

/* Whose the function is that was just found at `address`: "" for the kernel's own, or "[module]".
 * For a module, `start` gets the address of its first symbol. */
const char *fg_kallsyms_owner(const struct fg_kallsyms *kernel, uint64_t address, uint64_t *start);

/* Of one of the kernel's own symbols; 0 if it is not listed. */
uint64_t fg_kallsyms_address(struct fg_kallsyms *kernel, const char *name);

/* The likely cause, and its remedy, if no address at all could be named. */
const char *fg_kallsyms_remedy(void);

#endif
