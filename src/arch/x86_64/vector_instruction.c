/* Hand-written assembly uses vector extensions that are newer than the installed Capstone, which
 * knows only a part of AVX-512. Unwinding needs just the length of such an instruction and the
 * general register that it writes, and the VEX and EVEX encodings are regular enough to give both:
 * a prefix that names an opcode map, the opcode, a ModRM operand, and perhaps one more byte. */
#include "vector_instruction.h"

#include <string.h>

#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62
#define VZEROUPPER 0x77
#define FIRST_BMI_OPCODE 0xf0 /* BMI has VEX prefixes too, but works on general registers */

enum opcode_map {
    MAP_0F = 1,
    MAP_0F38,
    MAP_0F3A,
    MAP_FP16 = 5,
    MAP_FP16_MORE
};

static bool is_one_of(uint8_t opcode, const char *opcodes)
{
    return opcode != 0 && strchr(opcodes, opcode);
}

/* Of the ModRM byte, with the SIB byte and the displacement that it asks for. */
static size_t operand_length(const uint8_t *modrm)
{
    unsigned mode = modrm[0] >> 6;
    if (mode == 3)
        return 1;
    bool has_sib = (modrm[0] & 7) == 4;
    bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;
    return 1 + has_sib + (mode == 2 || has_no_base ? 4 : mode);
}

/* `extension` is the prefix's inverted bit for the upper eight registers. */
static uint32_t register_bit(unsigned field, bool extension)
{
    static const uint8_t lower[] = {FG_RAX, FG_RCX, FG_RDX, FG_RBX, FG_RSP, FG_RBP, FG_RSI, FG_RDI};
    return 1U << (extension ? lower[field & 7] : FG_R8 + (field & 7));
}

static uint32_t written_registers(const uint8_t *prefix, unsigned map, const uint8_t *opcode)
{
    uint8_t modrm = opcode[1];
    bool is_first_map = map == MAP_0F || map == MAP_FP16;
    /* Conversions to an integer, masks of signs, kmov and vpextrw. */
    if (is_first_map && is_one_of(*opcode, "\x2c\x2d\x50\x93\xc5\xd7"))
        return register_bit(modrm >> 3, prefix[1] & 0x80);
    /* The string comparisons that give an index. */
    if (map == MAP_0F3A && is_one_of(*opcode, "\x61\x63"))
        return 1U << FG_RCX;
    /* The mandatory prefix tells the scalar forms of some opcodes from the vector ones. */
    unsigned mandatory = prefix[prefix[0] == VEX2 ? 1 : 2] & 3;
    if (is_first_map && is_one_of(*opcode, "\x78\x79") && mandatory >= 2)
        return register_bit(modrm >> 3, prefix[1] & 0x80);
    /* vmovd, vmovq and the extractions of one element. */
    bool extracts = map == MAP_0F3A ? is_one_of(*opcode, "\x14\x15\x16\x17")
                                    : is_first_map && *opcode == 0x7e && mandatory == 1;
    if (extracts && modrm >> 6 == 3)
        return register_bit(modrm, prefix[0] == VEX2 || prefix[1] & 0x20);
    return 0;
}

bool fg_decode_vector_instruction(const uint8_t *bytes, struct fg_instruction *instruction)
{
    if (bytes[0] != VEX2 && bytes[0] != VEX3 && bytes[0] != EVEX)
        return false;
    const uint8_t *opcode = bytes + (bytes[0] == VEX2 ? 2 : bytes[0] == VEX3 ? 3 : 4);
    unsigned map = bytes[0] == VEX2 ? MAP_0F : bytes[1] & (bytes[0] == VEX3 ? 0x1f : 0x0f);
    bool is_fp16 = bytes[0] == EVEX && (map == MAP_FP16 || map == MAP_FP16_MORE);
    if (map != MAP_0F && !is_fp16 &&
        ((map != MAP_0F38 && map != MAP_0F3A) || *opcode >= FIRST_BMI_OPCODE))
        return false;

    size_t length = (size_t)(opcode + 1 - bytes);
    if (map != MAP_0F || *opcode != VZEROUPPER)
        length += operand_length(opcode + 1);
    bool has_immediate = map == MAP_0F3A ||
                         (map == MAP_0F && is_one_of(*opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));
    *instruction = (struct fg_instruction){
        .operation = FG_OP_OTHER,
        .operand = FG_REGISTER_COUNT,
        .length = (uint8_t)(length + has_immediate),
        .written = written_registers(bytes, map, opcode),
    };
    return true;
}
