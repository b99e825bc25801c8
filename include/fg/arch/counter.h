/* The processor's own clock, by which a jitdump file may give its times. */
#ifndef FG_ARCH_COUNTER_H
#define FG_ARCH_COUNTER_H

#include <stdint.h>

uint64_t fg_read_timestamp_counter(void);

#endif
