/* Maps perf's numbers for the x86-64 registers to DWARF's. */
#include "fg/arch/perf_registers.h"

#include <asm/perf_regs.h>

static const struct {
    enum perf_event_x86_regs number;
    enum fg_register name;
} sampled[FG_REGISTER_COUNT] = {
    {PERF_REG_X86_AX, FG_RAX},  {PERF_REG_X86_BX, FG_RBX},  {PERF_REG_X86_CX, FG_RCX},
    {PERF_REG_X86_DX, FG_RDX},  {PERF_REG_X86_SI, FG_RSI},  {PERF_REG_X86_DI, FG_RDI},
    {PERF_REG_X86_BP, FG_RBP},  {PERF_REG_X86_SP, FG_RSP},  {PERF_REG_X86_IP, FG_RIP},
    {PERF_REG_X86_R8, FG_R8},   {PERF_REG_X86_R9, FG_R9},   {PERF_REG_X86_R10, FG_R10},
    {PERF_REG_X86_R11, FG_R11}, {PERF_REG_X86_R12, FG_R12}, {PERF_REG_X86_R13, FG_R13},
    {PERF_REG_X86_R14, FG_R14}, {PERF_REG_X86_R15, FG_R15},
};

uint64_t fg_perf_register_mask(void)
{
    uint64_t mask = 0;
    for (int index = 0; index < FG_REGISTER_COUNT; index++)
        mask |= UINT64_C(1) << sampled[index].number;
    return mask;
}

void fg_perf_read_registers(uint64_t mask, const uint64_t *values, struct fg_registers *registers)
{
    for (int index = 0; index < FG_REGISTER_COUNT; index++) {
        uint64_t bit = UINT64_C(1) << sampled[index].number;
        if (mask & bit)
            fg_register_set(registers, sampled[index].name,
                            values[__builtin_popcountll(mask & (bit - 1))]);
    }
}
