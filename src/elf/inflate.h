/* Compressed sections: how large they may be, and those that libelf cannot always inflate. */
#ifndef FG_ELF_INFLATE_H
#define FG_ELF_INFLATE_H

#include "fg/elf/image.h"

/* Marks as empty the compressed sections that claim to be larger than any real ones could be. It
 * comes before all else, since libelf inflates even a table of names unasked. */
void fg_limit_inflation(struct fg_image *image);

/* Makes the debug sections that are compressed with zstd read as plain ones. */
void fg_inflate_zstd_sections(struct fg_image *image);

/* Makes one section read as a plain one, however it is compressed. */
void fg_inflate_section(struct fg_image *image, Elf_Scn *section);

/* Loads the ELF file that `image` holds in .gnu_debugdata, compressed with xz. */
bool fg_inflate_mini_debug_info(const struct fg_image *image, struct fg_image *inner);

#endif
