/* Opening the DWARF of an image. */
#ifndef FG_ELF_DWARF_H
#define FG_ELF_DWARF_H

#include <elfutils/libdw.h>

#include "fg/elf/image.h"

/* ".debug_NAME", or ".zdebug_NAME" as it is called when compressed in GNU's older way; or NULL. */
Elf_Scn *fg_debug_section(Elf *elf, const char *name);

/* NULL if there is none. It may inflate large sections. Call dwarf_end before the image goes. */
Dwarf *fg_image_dwarf(struct fg_image *image);

/* libdw aborts or faults if it cannot allocate its hash table for a unit, and does not call its
 * out-of-memory handler. This makes sure that there is room for such tables, or exits with
 * fg_out_of_memory. Call it before reading entries, and again after allocating in between. */
void fg_dwarf_check_memory(void);

struct fg_debug_section {
    const char *name; /* after ".debug_" */
    struct fg_span contents;
};

/* Makes an image that has just these sections. Their contents are not copied, and outlast it. */
bool fg_image_compose(struct fg_image *image, const struct fg_debug_section *sections,
                      size_t count);

#endif
