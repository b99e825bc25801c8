/* An ELF file in memory. It holds no descriptor. Zeroed is empty. */
#ifndef FG_PROCESS_IMAGE_H
#define FG_PROCESS_IMAGE_H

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

/* Opens `path` for reading only if it is a regular file: opening a FIFO can block, and opening a
 * device can act on it. Returns -1 and sets errno otherwise. */
int fg_open_regular(const char *path);

/* The same, for what `path` has been opened as with O_PATH, which it closes; or for -1. */
int fg_reopen_regular(int handle, const char *path);

/* Each leaves the image empty, and returns false, unless it is given ELF. */
bool fg_image_load(struct fg_image *image, int descriptor);
bool fg_image_load_vdso(struct fg_image *image);
bool fg_image_adopt(struct fg_image *image, char *bytes, size_t size); /* which it will free */

void fg_image_deinit(struct fg_image *image);

/* Both are empty if there is none. The bytes run from `address` to the end of their segment. */
struct fg_span fg_image_build_id(const struct fg_image *image);
struct fg_span fg_image_bytes(const struct fg_image *image, uint64_t address);

#endif
