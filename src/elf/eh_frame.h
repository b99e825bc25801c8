/* Finds the FDE of .eh_frame that covers an address. libdw can run one, but does not say
 * where it lies or where its function starts. */
#ifndef FG_ELF_EH_FRAME_H
#define FG_ELF_EH_FRAME_H

#include "fg/elf/cfi.h"
#include "fg/elf/image.h"

/* As in .eh_frame_hdr: two addresses, relative to the index's base. */
struct fg_eh_row {
    int32_t start;
    int32_t location;
};

/* Zeroed is ready: it is filled in at the first look-up. */
struct fg_eh_index {
    bool is_built;
    struct fg_unwind_entry
        last; /* that was found; one address is often asked about several times */
    uint64_t last_address;
    uint64_t base;
    const char *rows; /* sorted by start; in the file, so perhaps not aligned */
    size_t row_count;
    FG_ARRAY(struct fg_eh_row) own_rows; /* for a file that has no table */
};

bool fg_eh_index_find(struct fg_eh_index *index, const struct fg_image *image, uint64_t address,
                      struct fg_unwind_entry *entry);
void fg_eh_index_deinit(struct fg_eh_index *index);

/* Of the entry at `location`. */
bool fg_eh_program(const struct fg_image *image, uint64_t location,
                   struct fg_frame_program *program);

#endif
