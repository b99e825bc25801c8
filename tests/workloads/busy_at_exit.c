/* busy_at_exit: exits while another thread runs, and holds the only pointer to a block. A leak
 * check that cannot trace that thread reports the block. */
#include <pthread.h>
#include <stdlib.h>

#include "burn.h"

static void *hold_block(void *unused)
{
    void *block = malloc(100);
    for (;;)
        __asm__ volatile("" : : "r"(block));
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, hold_block, NULL);
    burn(0.004);
    return 0;
}
