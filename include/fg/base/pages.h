/* Hints that make large blocks of memory faster to use. */
#ifndef FG_BASE_PAGES_H
#define FG_BASE_PAGES_H

#include <stddef.h>

/* Asks that a block from the heap, which will be filled and accessed at random, be given huge
 * pages: far fewer faults and TLB misses. Does nothing to a small block, or where there are none.
 */
void fg_prefer_huge_pages(void *block, size_t size);

/* Starts loading the cache line at `address`, which need not be valid. */
static inline void fg_prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* GCC treats a function that only prefetches as having no effect, and drops calls to it. */
    __asm__ volatile("");
}

#endif
