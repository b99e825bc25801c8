#include "ambush.h"

#include <time.h>

void fg_ambush_lay(struct fg_ambush *ambush, size_t cpu, uint64_t delay)
{
    if (sched_getaffinity(0, sizeof(ambush->home), &ambush->home) != 0 ||
        !CPU_ISSET(cpu, &ambush->home))
        return;
    cpu_set_t only = {0};
    CPU_SET(cpu, &only);
    ambush->is_laid = sched_setaffinity(0, sizeof(only), &only) == 0;
    if (ambush->is_laid)
        nanosleep(&(struct timespec){.tv_nsec = (long)delay}, NULL);
}

void fg_ambush_lift(struct fg_ambush *ambush)
{
    if (ambush->is_laid)
        sched_setaffinity(0, sizeof(ambush->home), &ambush->home);
    ambush->is_laid = false;
}
