/* The compression that libelf cannot undo, or not in every version. */
#ifndef FG_PROCESS_INFLATE_H
#define FG_PROCESS_INFLATE_H

#include "image.h"

/* Makes the debug sections that are compressed with zstd read as plain ones. */
void fg_inflate_zstd_sections(struct fg_image *image);

/* Loads the ELF file that `image` holds in .gnu_debugdata, compressed with xz. */
bool fg_inflate_mini_debug_info(const struct fg_image *image, struct fg_image *inner);

#endif
