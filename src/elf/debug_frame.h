/* Finds the FDE of .debug_frame that covers an address. The section has no index of its own. */
#ifndef FG_ELF_DEBUG_FRAME_H
#define FG_ELF_DEBUG_FRAME_H

#include "fg/elf/cfi.h"

struct fg_debug_frame_row {
    uint64_t start;
    uint64_t offset; /* of the entry, in the section */
};

/* Zeroed is empty. */
struct fg_debug_frame {
    Elf *elf;
    Elf_Data *section;
    FG_ARRAY(struct fg_debug_frame_row) rows; /* sorted by start */
};

/* `section` is of `elf`, and has been inflated. */
void fg_debug_frame_init(struct fg_debug_frame *frame, Elf *elf, Elf_Scn *section);
bool fg_debug_frame_find(const struct fg_debug_frame *frame, uint64_t address,
                         struct fg_frame_program *program);
void fg_debug_frame_deinit(struct fg_debug_frame *frame);

#endif
