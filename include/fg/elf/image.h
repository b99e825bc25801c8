/* An ELF file in memory. It holds no descriptor. Zeroed is empty. */
#ifndef FG_ELF_IMAGE_H
#define FG_ELF_IMAGE_H

#include <gelf.h>

#include "fg/base/array.h"
#include "fg/base/span.h"

struct fg_image {
    char *bytes;
    size_t size;
    bool is_mapped;
    Elf *elf;
    FG_ARRAY(GElf_Phdr) segments;
    FG_ARRAY(char *) inflated; /* the contents of sections, which libelf does not own */
};

/* Prepares libelf, and makes the lost pages of a truncated file read as zeros. */
void fg_images_prepare(void);

/* Each leaves the image empty, and returns false, unless it is given ELF. */
bool fg_image_load(struct fg_image *image, int descriptor);
bool fg_image_load_vdso(struct fg_image *image);
bool fg_image_adopt(struct fg_image *image, char *bytes, size_t size); /* which it will free */

void fg_image_deinit(struct fg_image *image);

/* Both are empty if there is none. The bytes run from `address` to the end of their segment. */
struct fg_span fg_image_build_id(const struct fg_image *image);
struct fg_span fg_image_bytes(const struct fg_image *image, uint64_t address);

/* The section called `name`, if it has contents in the file; or NULL. `elf` may be NULL. */
Elf_Scn *fg_elf_section(Elf *elf, const char *name);

/* Makes a section read as `contents`, which are not copied. */
void fg_elf_set_contents(Elf_Scn *section, struct fg_span contents);

/* Makes the debug sections that are marked as compressed read as plain ones. */
void fg_inflate_sections(struct fg_image *image);

/* Makes one section read as a plain one, however it is compressed. */
void fg_inflate_section(struct fg_image *image, Elf_Scn *section);

/* Loads the ELF file that `image` holds in .gnu_debugdata, compressed with xz. */
bool fg_inflate_mini_debug_info(const struct fg_image *image, struct fg_image *inner);

#endif
