/* The user registers of a perf sample. */
#ifndef FG_ARCH_PERF_REGISTERS_H
#define FG_ARCH_PERF_REGISTERS_H

#include "fg/arch/registers.h"

/* For sample_regs_user: FG_REGISTER_COUNT bits. */
uint64_t fg_perf_register_mask(void);

/* `values` holds one for each bit of `mask`, the lowest bit first. That may be any mask. */
void fg_perf_read_registers(uint64_t mask, const uint64_t *values, struct fg_registers *registers);

#endif
