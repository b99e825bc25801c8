/* Advice to the kernel about large blocks of memory. */
#ifndef FG_BASE_PAGES_H
#define FG_BASE_PAGES_H

#include <stddef.h>

/* Asks that a block from the heap, which will be filled and read all over, be given huge pages:
 * far fewer faults and TLB misses. Does nothing to a small block, or where there are none. */
void fg_prefer_huge_pages(void *block, size_t size);

#endif
