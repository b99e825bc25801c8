/* Decodes x86-64 instructions with Capstone, and classifies them. Capstone takes about 0.3 us for
 * each, and JIT code is examined at every sample, so results are cached. The cache is keyed by the
 * instruction's bytes and not by its address, because JIT code changes. */
#include "fg/arch/instruction.h"

#include <capstone/capstone.h>

#include "fg/base/memory.h"
#include "fg/base/table.h"

#define MAX_LENGTH 15
#define CALL_OPCODE 0xe8
#define CACHE_SIZE 4096

struct cache_entry {
    uint8_t bytes[MAX_LENGTH];
    uint8_t key_length;                /* of the bytes that decide the result; 0 if unused */
    struct fg_instruction instruction; /* as if it were at address 0 */
};

/* Opened on first use, and kept for the life of the process. */
static struct {
    csh handle;
    cs_insn *decoded;
    struct cache_entry cache[CACHE_SIZE];
} decoder;

static enum fg_register register_of(const cs_x86_op *operand)
{
    static const x86_reg names[FG_REGISTER_COUNT] = {
        X86_REG_RAX, X86_REG_RDX, X86_REG_RCX, X86_REG_RBX, X86_REG_RSI, X86_REG_RDI,
        X86_REG_RBP, X86_REG_RSP, X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
        X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15, X86_REG_RIP};
    for (int name = 0; operand->type == X86_OP_REG && name < FG_REGISTER_COUNT; name++)
        if (operand->reg == names[name])
            return name;
    return FG_REGISTER_COUNT;
}

/* Whether the operand is the memory at a constant offset from `base`. */
static bool is_based_on(const cs_x86_op *operand, x86_reg base)
{
    return operand->type == X86_OP_MEM && operand->mem.base == base &&
           operand->mem.index == X86_REG_INVALID;
}

static bool is_trivial_operand(const cs_x86_op *operand)
{
    if (operand->type != X86_OP_REG)
        return operand->type != X86_OP_MEM || is_based_on(operand, X86_REG_RIP);
    x86_reg name = operand->reg;
    return name == X86_REG_RAX || name == X86_REG_RDI || name == X86_REG_RSI ||
           name == X86_REG_EAX || name == X86_REG_EDI || name == X86_REG_ESI;
}

static enum fg_operation classify_move(const cs_x86_op *to, const cs_x86_op *from)
{
    if (register_of(to) == FG_RSP)
        return register_of(from) == FG_RBP ? FG_OP_RESTORE_SP : FG_OP_WRITE_SP;
    if (register_of(to) == FG_RBP && register_of(from) == FG_RSP)
        return FG_OP_SET_FP;
    if (is_based_on(to, X86_REG_RSP) && to->mem.disp < 0)
        return from->type == X86_OP_REG && from->reg == X86_REG_EAX ? FG_OP_PROBE_STACK
                                                                    : FG_OP_OTHER;
    if (is_based_on(to, X86_REG_RSP) && register_of(from) == FG_RBP)
        return FG_OP_SAVE_FP;
    return to->type == X86_OP_REG && from->type == X86_OP_IMM ? FG_OP_LOAD_CONSTANT : FG_OP_OTHER;
}

/* The operands are in Intel's order: the destination is first. */
static enum fg_operation classify(unsigned id, const cs_x86_op *first, const cs_x86_op *second)
{
    enum fg_register name = register_of(first);
    bool is_slot = is_based_on(first, X86_REG_RIP);
    switch (id) {
    case X86_INS_ENDBR64:
        return FG_OP_LANDING_PAD;
    case X86_INS_SYSCALL:
        return FG_OP_SYSCALL;
    case X86_INS_RET:
        return FG_OP_RETURN;
    case X86_INS_LEAVE:
        return FG_OP_LEAVE;
    case X86_INS_CALL:
        return first->type == X86_OP_IMM ? FG_OP_CALL : FG_OP_CALL_INDIRECT;
    case X86_INS_JMP:
        if (first->type == X86_OP_IMM)
            return FG_OP_JUMP;
        return is_slot ? FG_OP_JUMP_SLOT : FG_OP_JUMP_INDIRECT;
    case X86_INS_PUSH:
        if (name == FG_RBP)
            return FG_OP_PUSH_FP;
        return is_slot ? FG_OP_PUSH_SLOT : FG_OP_PUSH;
    case X86_INS_POP:
        return name == FG_RBP ? FG_OP_POP_FP : FG_OP_OTHER;
    case X86_INS_MOV:
        return classify_move(first, second);
    case X86_INS_CMP:
        return name == FG_RSP ? FG_OP_COMPARE_SP : FG_OP_OTHER;
    case X86_INS_LEA:
        if (name == FG_RSP && is_based_on(second, X86_REG_RSP))
            return FG_OP_ADJUST_SP;
        if (name == FG_RSP)
            return is_based_on(second, X86_REG_RBP) ? FG_OP_RESTORE_SP : FG_OP_WRITE_SP;
        return is_based_on(second, X86_REG_RIP) ? FG_OP_LOAD_ADDRESS : FG_OP_OTHER;
    case X86_INS_ADD:
    case X86_INS_SUB:
        if (second->type == X86_OP_IMM && (name == FG_RSP || name == FG_RBP))
            return name == FG_RSP ? FG_OP_ADJUST_SP : FG_OP_ADJUST_FP;
        break;
    case X86_INS_OR:
        if (is_based_on(first, X86_REG_RSP) && second->type == X86_OP_IMM && second->imm == 0)
            return FG_OP_PROBE_STACK;
        break;
    default:
        if (first->type == X86_OP_IMM &&
            cs_insn_group(decoder.handle, decoder.decoded, CS_GRP_JUMP))
            return FG_OP_BRANCH;
    }
    return name == FG_RSP ? FG_OP_WRITE_SP : FG_OP_OTHER;
}

static struct fg_instruction describe(const cs_insn *decoded)
{
    const cs_x86 *detail = &decoded->detail->x86;
    unsigned id = decoded->id;
    cs_x86_op operands[2] = {0};
    uint64_t value = 0;
    for (size_t index = 0; index < FG_MIN(detail->op_count, FG_COUNT(operands)); index++) {
        const cs_x86_op *operand = &detail->operands[index];
        operands[index] = *operand;
        if (operand->type == X86_OP_IMM)
            value = (uint64_t)operand->imm;
        else if (operand->type == X86_OP_MEM)
            value = operand->mem.disp + (operand->mem.base == X86_REG_RIP ? decoded->size : 0);
    }
    struct fg_instruction result = {
        .operation = classify(id, &operands[0], &operands[1]),
        .value = id == X86_INS_SUB ? -value : value,
        .operand = register_of(&operands[0]),
        .length = (uint8_t)decoded->size,
        .is_trivial =
            (id == X86_INS_MOV || id == X86_INS_LEA || id == X86_INS_ADD || id == X86_INS_SUB ||
             id == X86_INS_SHR || id == X86_INS_SAR || id == X86_INS_CMP || id == X86_INS_TEST) &&
            is_trivial_operand(&operands[0]) && is_trivial_operand(&operands[1]),
    };
    if (id == X86_INS_PUSH || id == X86_INS_POP)
        result.stack_change = id == X86_INS_PUSH ? -FG_WORD : FG_WORD;
    else if (result.operation == FG_OP_ADJUST_SP)
        result.stack_change = (int32_t)result.value;
    return result;
}

static void open_decoder(void)
{
    /* Capstone does not check the result of every calloc. */
    cs_opt_mem memory = {malloc, fg_allocate, realloc, free, vsnprintf};
    cs_option(0, CS_OPT_MEM, (size_t)&memory);
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK)
        fg_out_of_memory();
    cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder.decoded = cs_malloc(decoder.handle);
    if (!decoder.decoded)
        fg_out_of_memory();
}

/* `bytes` has MAX_LENGTH of them. */
static const struct fg_instruction *decode(const uint8_t *bytes)
{
    uint32_t start;
    memcpy(&start, bytes, sizeof(start));
    struct cache_entry *entry = &decoder.cache[fg_hash_number(start) % CACHE_SIZE];
    if (entry->key_length > 0 && memcmp(entry->bytes, bytes, entry->key_length) == 0)
        return &entry->instruction;

    if (!decoder.decoded)
        open_decoder();
    memcpy(entry->bytes, bytes, MAX_LENGTH);
    size_t size = MAX_LENGTH;
    uint64_t address = 0;
    bool is_valid = cs_disasm_iter(decoder.handle, &bytes, &size, &address, decoder.decoded);
    entry->instruction = is_valid ? describe(decoder.decoded) : (struct fg_instruction){0};
    entry->key_length = is_valid ? entry->instruction.length : MAX_LENGTH;
    return &entry->instruction;
}

bool fg_decode_next(struct fg_code_view *code, struct fg_instruction *instruction)
{
    if (code->after == 0)
        return false;
    uint8_t padded[MAX_LENGTH] = {0};
    *instruction = *decode(code->after < MAX_LENGTH ? memcpy(padded, code->bytes, code->after)
                                                    : (const void *)code->bytes);
    if (instruction->length == 0 || instruction->length > code->after)
        *instruction = (struct fg_instruction){.operand = FG_REGISTER_COUNT, .length = 1};
    if (instruction->operation >= FG_OP_CALL)
        instruction->value += code->address;
    *code = fg_code_moved(*code, instruction->length);
    return true;
}

bool fg_decode_previous(struct fg_code_view *code, enum fg_operation operation,
                        struct fg_instruction *instruction)
{
    /* Only the lengths that compilers emit are tried, and without prefixes that may be left out. */
    static const uint8_t lengths[FG_OP_COUNT][6] = {
        [FG_OP_CALL] = {5},          [FG_OP_CALL_INDIRECT] = {2, 3, 4, 6, 7},
        [FG_OP_BRANCH] = {2},        [FG_OP_PUSH_SLOT] = {6},
        [FG_OP_PUSH_FP] = {1},       [FG_OP_POP_FP] = {1},
        [FG_OP_SAVE_FP] = {5, 8},    [FG_OP_SET_FP] = {3},
        [FG_OP_ADJUST_SP] = {4, 7},  [FG_OP_COMPARE_SP] = {7},
        [FG_OP_LOAD_CONSTANT] = {5}, [FG_OP_RESTORE_SP] = {3},
    };
    for (const uint8_t *length = lengths[operation]; *length && *length <= code->before; length++) {
        struct fg_code_view candidate = fg_code_moved(*code, -*length);
        candidate.after = *length;
        if (fg_decode_next(&candidate, instruction) && instruction->length == *length &&
            instruction->operation == operation) {
            *code = fg_code_moved(*code, -*length);
            return true;
        }
    }
    return false;
}

bool fg_skip_past_call(struct fg_code_view *code, uint64_t target)
{
    for (int32_t distance; code->after > sizeof(distance);) {
        const char *opcode = memchr(code->bytes, CALL_OPCODE, code->after - sizeof(distance));
        if (!opcode)
            break;
        memcpy(&distance, opcode + 1, sizeof(distance));
        *code = fg_code_moved(*code, opcode + 1 - code->bytes);
        if (code->address + sizeof(distance) + distance == target) {
            *code = fg_code_moved(*code, sizeof(distance));
            return true;
        }
    }
    return false;
}
