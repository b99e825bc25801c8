/* Decodes the instructions of AVX and AVX-512, as far as unwinding needs them. */
#ifndef FG_ARCH_X86_64_VECTOR_INSTRUCTION_H
#define FG_ARCH_X86_64_VECTOR_INSTRUCTION_H

#include "fg/arch/instruction.h"

/* False unless the 15 `bytes` start with a VEX or EVEX prefix and a vector instruction. */
bool fg_decode_vector_instruction(const uint8_t *bytes, struct fg_instruction *instruction);

#endif
