/* The call-frame instructions of one function, and libdw's view of them. libdw believes what a file
 * says, so that a few bytes can make it take gigabytes; it is given only a checked copy. */
#ifndef FG_PROCESS_FRAME_PROGRAM_H
#define FG_PROCESS_FRAME_PROGRAM_H

#include "fg/base/buffer.h"
#include "fg/process/module.h"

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

/* Unwind tables that hold one program. Zeroed is empty. */
struct fg_excerpt {
    struct fg_buffer file;
    Elf *elf;
    Dwarf_CFI *tables;
};

/* Gives NULL for a program that is unlike any that a compiler writes. The tables last until
 * fg_excerpt_deinit, which is due either way. */
Dwarf_CFI *fg_excerpt_init(struct fg_excerpt *excerpt, struct fg_module *module,
                           const struct fg_frame_program *program);
void fg_excerpt_deinit(struct fg_excerpt *excerpt);

#endif
