/* Requests transparent huge pages with madvise. */
#include "fg/base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Two of the usual huge pages, so that one fits however the block is aligned. */
#define SMALLEST_BLOCK ((size_t)4 << 20)

void fg_prefer_huge_pages(void *block, size_t size)
{
#ifdef MADV_HUGEPAGE
    if (size < SMALLEST_BLOCK)
        return;
    /* Rounding inwards would split the block's mapping, and realloc would then have to copy it. */
    size_t offset = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - offset, offset + size, MADV_HUGEPAGE);
#else
    (void)block;
    (void)size;
#endif
}
