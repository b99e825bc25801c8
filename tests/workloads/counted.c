/* counted: takes 3,000 page faults in `many` and 1,000 in `few`, then makes 100 writes in
 * `chatter`. */
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define PAGE 4096L

/* The pauses leave time to read the samples. */
static inline __attribute__((always_inline)) void touch(long pages)
{
    volatile char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * PAGE, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) {
        memory[page * PAGE] = 1;
        if (page % 100 == 0)
            usleep(2000);
    }
}

static DISTINCT void many(void)
{
    touch(3000);
}

static DISTINCT void few(void)
{
    touch(1000);
}

static DISTINCT int chatter(void)
{
    for (int round = 0; round < 100; round++)
        if (write(STDOUT_FILENO, "", 0) != 0 || usleep(200) != 0)
            return 1;
    return 0;
}

int main(void)
{
    many();
    few();
    return chatter() == 0 ? 0 : 2;
}
