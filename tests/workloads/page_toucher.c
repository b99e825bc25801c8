/* page_toucher [MILLISECONDS]: takes exactly 40 page faults in main;fill;TOUCH, so that a recording
 * of those is the same on any machine. Then it computes for that much CPU time. */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "burn.h"

#ifndef TOUCH
#define TOUCH touch
#endif

#define PAGES 40
#define STRIDE (64 << 10)

/* It shares a page with its caller, so its own code takes no fault. */
__attribute__((aligned(1024))) static DISTINCT void TOUCH(volatile char *page)
{
    *page = 1;
}

static DISTINCT void fill(char *pages)
{
    for (size_t page = 0; page < PAGES; page++)
        TOUCH(pages + page * STRIDE);
}

static DISTINCT void spin(void)
{
    for (volatile int round = 0; round < 1000000; round++)
        continue;
}

int main(int count, char **arguments)
{
    size_t size = (size_t)PAGES * STRIDE;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    fill(pages);
    while (count > 1 && clock() < strtol(arguments[1], NULL, 10) * (CLOCKS_PER_SEC / 1000))
        spin();
    return 0;
}
