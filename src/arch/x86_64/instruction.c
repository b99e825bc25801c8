/* Decodes x86-64 instructions with Capstone, and classifies them. Capstone takes about 0.3 us for
 * each, and JIT code is examined at every sample, so results are cached. The cache is keyed by the
 * instruction's bytes and not by its address, because JIT code changes. */
#include "fg/arch/instruction.h"

#include <capstone/capstone.h>
#include <pthread.h>

#include "fg/base/memory.h"
#include "fg/base/table.h"
#include "vector_instruction.h"

#define MAX_LENGTH 15
#define CALL_OPCODE 0xe8
#define JUMP_OPCODE 0xe9
#define BRANCH_OPCODES 0x80 /* and the next 15, each after 0x0f */
#define RIP_MODRM 0x05
#define CACHE_SIZE 4096

struct cache_entry {
    uint8_t bytes[MAX_LENGTH];
    uint8_t key_length;                /* of the bytes that decide the result; 0 if unused */
    struct fg_instruction instruction; /* as if it were at address 0 */
};

/* Opened on first use, and kept for the life of the process. */
static struct {
    pthread_mutex_t lock;
    csh handle;
    cs_insn *decoded;
    struct cache_entry cache[CACHE_SIZE];
} decoder;

enum width {
    WHOLE,
    HALF,
    PART_COUNT = 5
};

/* The register of which `part` is a part no narrower than `least`; or FG_REGISTER_COUNT. */
static enum fg_register register_holding(unsigned part, enum width least)
{
/* clang-format off */
#define LETTERED(r) {X86_REG_R##r##X, X86_REG_E##r##X, X86_REG_##r##X, X86_REG_##r##L, X86_REG_##r##H}
#define POINTER(r) {X86_REG_R##r, X86_REG_E##r, X86_REG_##r, X86_REG_##r##L}
#define NUMBERED(n) {X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B}
    /* clang-format on */
    static const uint16_t parts[FG_REGISTER_COUNT][PART_COUNT] = {
        LETTERED(A),  LETTERED(D),  LETTERED(C),  LETTERED(B),  POINTER(SI),  POINTER(DI),
        POINTER(BP),  POINTER(SP),  NUMBERED(8),  NUMBERED(9),  NUMBERED(10), NUMBERED(11),
        NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15), {X86_REG_RIP}};
    for (size_t width = 0; part != X86_REG_INVALID && width <= least && width < PART_COUNT; width++)
        for (int name = 0; name < FG_REGISTER_COUNT; name++)
            if (parts[name][width] == part)
                return name;
    return FG_REGISTER_COUNT;
}

static enum fg_register register_of(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? register_holding(operand->reg, WHOLE) : FG_REGISTER_COUNT;
}

/* Whether the operand is the memory at a constant offset from `base`. */
static bool is_based_on(const cs_x86_op *operand, x86_reg base)
{
    return operand->type == X86_OP_MEM && operand->mem.base == base &&
           operand->mem.index == X86_REG_INVALID;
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
    case X86_INS_NOP:
        return FG_OP_PADDING;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
    case X86_INS_UD2B:
    case X86_INS_RETF:
    case X86_INS_LJMP:
    case X86_INS_IRETQ:
        return FG_OP_TRAP;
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
            (cs_insn_group(decoder.handle, decoder.decoded, CS_GRP_JUMP) || id == X86_INS_LOOP))
            return FG_OP_BRANCH;
    }
    return name == FG_RSP ? FG_OP_WRITE_SP : FG_OP_OTHER;
}

static struct fg_operand operand_of(const cs_x86_op *operand)
{
    if (operand->type == X86_OP_IMM && operand->imm == (int32_t)operand->imm)
        return (struct fg_operand){(int32_t)operand->imm, FG_OPERAND_CONSTANT};
    enum fg_register name = FG_REGISTER_COUNT;
    if (operand->type == X86_OP_REG && (name = register_holding(operand->reg, HALF)) < FG_PC)
        return (struct fg_operand){0, FG_OPERAND_REGISTER, name};

    const x86_op_mem *memory = &operand->mem;
    if (operand->type != X86_OP_MEM || memory->segment == X86_REG_FS ||
        memory->segment == X86_REG_GS)
        return (struct fg_operand){0};
    if (memory->base == X86_REG_INVALID && memory->scale == FG_WORD)
        return (struct fg_operand){(int32_t)memory->disp, FG_OPERAND_TABLE};
    name = register_holding(memory->base, WHOLE);
    if (name == FG_REGISTER_COUNT || memory->index != X86_REG_INVALID)
        return (struct fg_operand){0};
    return (struct fg_operand){(int32_t)memory->disp, FG_OPERAND_MEMORY, name};
}

static enum fg_computation computation_of(unsigned id)
{
    switch (id) {
    case X86_INS_CMP:
        return FG_COMPUTE_COMPARE;
    case X86_INS_MOV:
    case X86_INS_MOVSXD:
    case X86_INS_LEA:
        return FG_COMPUTE_MOVE;
    case X86_INS_ADD:
        return FG_COMPUTE_ADD;
    case X86_INS_SUB:
        return FG_COMPUTE_SUBTRACT;
    case X86_INS_AND:
        return FG_COMPUTE_AND;
    case X86_INS_SHL:
        return FG_COMPUTE_SHIFT_LEFT;
    case X86_INS_SHR:
        return FG_COMPUTE_SHIFT_RIGHT;
    default:
        return FG_COMPUTE_OTHER;
    }
}

static uint32_t written_registers(const cs_insn *decoded, const cs_x86_op *operands)
{
    if (decoded->id == X86_INS_SYSCALL)
        return 1U << FG_RAX | 1U << FG_RCX | 1U << FG_R11;
    cs_regs read;
    cs_regs written;
    uint8_t read_count;
    uint8_t count = 0;
    cs_regs_access(decoder.handle, decoded, read, &read_count, written, &count);
    /* Capstone 4 leaves out the destination of some instructions, and calls that of TEST written.
     */
    uint32_t mask = 0;
    if (operands[0].type == X86_OP_REG && operands[1].type != X86_OP_INVALID)
        mask = 1U << register_holding(operands[0].reg, PART_COUNT);
    for (size_t index = 0; index < count; index++)
        mask |= 1U << register_holding(written[index], PART_COUNT);
    bool only_reads =
        decoded->id == X86_INS_CMP || decoded->id == X86_INS_TEST || decoded->id == X86_INS_BT;
    return only_reads ? 0 : mask & ((1U << FG_PC) - 1);
}

static void describe_data(const cs_insn *decoded, const cs_x86_op *operands,
                          struct fg_instruction *result)
{
    static const struct fg_operand top = {0, FG_OPERAND_MEMORY, FG_RSP};
    unsigned id = decoded->id;
    struct fg_operand first = operand_of(&operands[0]);
    result->written = written_registers(decoded, operands);
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ || id == X86_INS_POP || id == X86_INS_POPFQ) {
        bool is_push = id == X86_INS_PUSH || id == X86_INS_PUSHFQ;
        result->stack_change = is_push ? -FG_WORD : FG_WORD;
        result->computation = FG_COMPUTE_MOVE;
        result->to = is_push ? top : first;
        result->from = is_push ? first : top;
        result->written &= ~(1U << FG_RSP);
    } else if (result->operation == FG_OP_ADJUST_SP) {
        result->stack_change = (int32_t)result->value;
        result->written = 0;
    } else if (id == X86_INS_JMP) {
        result->from = first;
    } else {
        result->computation = computation_of(id);
        result->is_narrow = operands[0].size < FG_WORD || id == X86_INS_MOVSXD;
        result->to = first;
        result->from = operand_of(&operands[1]);
        if (id == X86_INS_LEA)
            result->from.kind =
                result->from.kind == FG_OPERAND_MEMORY ? FG_OPERAND_REGISTER : FG_OPERAND_OTHER;
    }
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
        .is_range_check = id == X86_INS_JA || id == X86_INS_JBE,
    };
    describe_data(decoded, operands, &result);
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
    if (!fg_decode_vector_instruction(bytes, &entry->instruction))
        entry->instruction =
            cs_disasm_iter(decoder.handle, &bytes, &size, &address, decoder.decoded)
                ? describe(decoder.decoded)
                : (struct fg_instruction){0};
    entry->key_length = entry->instruction.length > 0 ? entry->instruction.length : MAX_LENGTH;
    return &entry->instruction;
}

bool fg_decode_next(struct fg_code_view *code, struct fg_instruction *instruction)
{
    if (code->after == 0)
        return false;
    uint8_t padded[MAX_LENGTH] = {0};
    pthread_mutex_lock(&decoder.lock);
    *instruction = *decode(code->after < MAX_LENGTH ? memcpy(padded, code->bytes, code->after)
                                                    : (const void *)code->bytes);
    pthread_mutex_unlock(&decoder.lock);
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
        [FG_OP_PUSH] = {2, 1},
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

bool fg_code_may_refer_to(struct fg_code_view code, uint64_t target)
{
    for (size_t index = 1; index < code.after; index++) {
        uint8_t opcode = (uint8_t)code.bytes[index - 1];
        uint64_t address = code.address + index;
        int32_t distance;
        bool precedes_distance =
            opcode == JUMP_OPCODE || (opcode & 0xc7) == RIP_MODRM ||
            (index > 1 && code.bytes[index - 2] == 0x0f && (opcode & 0xf0) == BRANCH_OPCODES);
        if (!precedes_distance || code.after - index < sizeof(distance))
            continue;
        memcpy(&distance, code.bytes + index, sizeof(distance));
        if (address + sizeof(distance) + distance == target)
            return true;
    }
    return false;
}
