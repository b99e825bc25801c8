/* DWARF call frame information (CFI): the FDE that says how to unwind one function, with its CIE.
 * libdw and libunwind trust what a file says, so a few bad bytes can make them crash, spin or take
 * gigabytes. They are therefore given only a checked copy. */
#ifndef FG_ELF_CFI_H
#define FG_ELF_CFI_H

#include "fg/base/buffer.h"
#include <elfutils/libdw.h>

struct fg_module;

/* Where an FDE of .eh_frame lies. All three addresses are in the module. */
struct fg_unwind_entry {
    uint64_t start; /* of the code that it covers */
    uint64_t end;
    uint64_t location; /* of the entry itself */
    bool is_signal_frame;
};

/* It points into its module. */
struct fg_frame_program {
    uint64_t start; /* of the code that it covers */
    uint64_t end;
    Dwarf_CIE common;
    struct fg_span instructions;
};

/* Adds to `file` the CIE and then the FDE, in the format of .eh_frame, and returns
 * the size of the first; or 0 if their instructions are unlike any that a compiler writes. */
size_t fg_frame_program_copy(const struct fg_frame_program *program, struct fg_buffer *file);

/* libdw's view of such a copy. Zeroed is empty. */
struct fg_libdw_cfi {
    struct fg_buffer file;
    Elf *elf;
    Dwarf_CFI *tables;
};

/* NULL if there can be no copy. The tables last until fg_libdw_cfi_deinit, which is due either way.
 */
Dwarf_CFI *fg_libdw_cfi_init(struct fg_libdw_cfi *cfi, struct fg_module *module,
                             const struct fg_frame_program *program);
void fg_libdw_cfi_deinit(struct fg_libdw_cfi *cfi);

#endif
