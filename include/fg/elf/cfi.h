/* The call-frame instructions of one function. libdw and libunwind believe what a file says, so a
 * few bytes can make them crash, spin or take gigabytes; they are given only a checked copy. */
#ifndef FG_ELF_CFI_H
#define FG_ELF_CFI_H

#include "fg/base/buffer.h"
#include "fg/elf/module.h"

/* It points into its module. */
struct fg_frame_program {
    uint64_t start; /* of the code that it covers */
    uint64_t end;
    Dwarf_CIE common;
    struct fg_span instructions;
};

bool fg_module_eh_program(struct fg_module *module, const struct fg_unwind_entry *entry,
                          struct fg_frame_program *program);

/* From .debug_frame, in the module or its debug file. To have none costs little. */
bool fg_module_debug_program(struct fg_module *module, uint64_t address,
                             struct fg_frame_program *program);

/* Adds to `file` a common entry and then the program's own, in the format of .eh_frame, and returns
 * the size of the first; or 0 for a program that is unlike any that a compiler writes. */
size_t fg_frame_program_copy(const struct fg_frame_program *program, struct fg_buffer *file);

/* libdw's view of such a copy. Zeroed is empty. */
struct fg_excerpt {
    struct fg_buffer file;
    Elf *elf;
    Dwarf_CFI *tables;
};

/* NULL if there can be no copy. The tables last until fg_excerpt_deinit, which is due either way.
 */
Dwarf_CFI *fg_excerpt_init(struct fg_excerpt *excerpt, struct fg_module *module,
                           const struct fg_frame_program *program);
void fg_excerpt_deinit(struct fg_excerpt *excerpt);

#endif
