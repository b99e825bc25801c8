/* A library for plugin_host. -DWORK=NAME names the function that uses the time. */
#include "burn.h"

#ifndef WORK
#define WORK work
#endif

void plugin_run(double seconds);

static DISTINCT int WORK(double seconds)
{
    burn(seconds);
    return 0;
}

void plugin_run(double seconds)
{
    /* Storing the result keeps the call from becoming a jump. */
    volatile int result = WORK(seconds);
    (void)result;
}
