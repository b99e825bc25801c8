/* A call that never returns, with another function's code right after it. */
#include <stdlib.h>

#include "burn.h"

static volatile int value;

DISTINCT static _Noreturn void serve(void)
{
    burn(0.1);
    exit(0);
}

int main(void);

DISTINCT static void run(void)
{
    /* This lies where the next function would find its return address. */
    int (*volatile callbacks[2])(void) = {main, main};
    (void)callbacks;
    serve();
}

DISTINCT static int never_called(void)
{
    return value;
}

int main(void)
{
    run();
    return never_called();
}
