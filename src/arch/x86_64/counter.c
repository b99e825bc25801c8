/* The time stamp counter. */
#include "fg/arch/counter.h"

uint64_t fg_read_timestamp_counter(void)
{
    return __builtin_ia32_rdtsc();
}
