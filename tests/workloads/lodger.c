/* A program to attach to: it says "ready", and then spins in its library for up to a minute. With
 * LIBRARY defined, this is that library. */
#include <stdio.h>

#include "burn.h"

void lodge(void);

#ifdef LIBRARY
static DISTINCT void pace(void)
{
    burn(60);
}

void lodge(void)
{
    pace();
    __asm__ volatile("");
}
#else
int main(void)
{
    puts("ready");
    fflush(stdout);
    lodge();
    return 0;
}
#endif
