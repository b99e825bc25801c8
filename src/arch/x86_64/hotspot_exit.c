/* Finds the caller of HotSpot's generated code at any instruction: in a prologue or an epilogue, in
 * a stub or an adapter, or where registers have been pushed around a call.
 *
 * The code is run forward on the sample's registers and stack, until it returns, jumps away or
 * comes to a place where its frame is complete. Only moves and simple arithmetic are computed; any
 * other result is unknown. Every path leaves the stack in the same state, so a branch is not
 * decided: it is taken on every second visit, which leads out of loops. */
#include "fg/arch/hotspot.h"

#include "fg/base/memory.h"

#define MOST_STORES 48
#define BRANCH_SLOTS 64

/* The body of a compiled method is this far from a prologue or an epilogue, or is in neither. */
#define BODY_BUDGET 32

/* The adapters and the interpreter's entries get the caller's stack pointer in a register, since
 * they move the return address. */
#define SENDER_SP FG_R13
#define MOST_ARGUMENT_BYTES 4096

#define METHOD FG_RBX
#define EXCEPTION_PC FG_RDX /* the return address of a frame to which an exception is passed */

struct value {
    uint64_t number;
    bool is_known;
};

struct machine {
    const struct fg_hotspot_code *code;
    const struct fg_stack_memory *stack;
    struct fg_hotspot_callers *callers;
    uint64_t first_sp;
    struct fg_registers registers;
    struct {
        uint64_t address;
        struct value value;
    } stores[MOST_STORES]; /* the latest */
    size_t store_count;
    uint64_t branches[BRANCH_SLOTS]; /* those that have been met an odd number of times */
    uint64_t call_sp;                /* at the first call; or 0 */
    struct value exception_pc;       /* the latest known value of that register */
};

static struct value known(uint64_t number)
{
    return (struct value){number, true};
}

static struct value get(const struct machine *machine, enum fg_register name)
{
    return (struct value){machine->registers.values[name],
                          fg_register_is_known(&machine->registers, name)};
}

static void set(struct fg_registers *registers, enum fg_register name, struct value value)
{
    fg_register_set(registers, name, value.number);
    if (!value.is_known)
        registers->known &= ~(UINT64_C(1) << name);
}

static struct value load(const struct machine *machine, uint64_t address)
{
    for (size_t age = 1; age <= FG_MIN(machine->store_count, MOST_STORES); age++)
        if (machine->stores[(machine->store_count - age) % MOST_STORES].address == address)
            return machine->stores[(machine->store_count - age) % MOST_STORES].value;
    struct value value = {0};
    value.is_known = fg_stack_read(machine->stack, address, &value.number);
    return value;
}

static struct value address_of(const struct machine *machine, struct fg_operand operand)
{
    struct value base = operand.base < FG_PC ? get(machine, operand.base) : (struct value){0};
    return (struct value){base.number + (uint64_t)operand.offset, base.is_known};
}

static struct value evaluate(const struct machine *machine, struct fg_operand operand)
{
    struct value address = address_of(machine, operand);
    if (operand.kind == FG_OPERAND_CONSTANT)
        return known((uint64_t)operand.offset);
    if (operand.kind == FG_OPERAND_REGISTER)
        return address;
    return operand.kind == FG_OPERAND_MEMORY && address.is_known ? load(machine, address.number)
                                                                 : (struct value){0};
}

static void assign(struct machine *machine, struct fg_operand operand, struct value value)
{
    struct value address = address_of(machine, operand);
    if (operand.kind == FG_OPERAND_REGISTER) {
        set(&machine->registers, operand.base, value);
    } else if (operand.kind == FG_OPERAND_MEMORY && address.is_known &&
               (operand.base == FG_SP || operand.base == FG_FP)) {
        size_t index = machine->store_count++ % MOST_STORES;
        machine->stores[index].address = address.number;
        machine->stores[index].value = value;
    }
}

static struct value compute(const struct machine *machine, const struct fg_instruction *instruction)
{
    struct value from = evaluate(machine, instruction->from);
    struct value to = evaluate(machine, instruction->to);
    bool is_known = from.is_known && to.is_known && !instruction->is_narrow;
    switch (instruction->computation) {
    case FG_COMPUTE_MOVE:
        return (struct value){from.number, from.is_known && !instruction->is_narrow};
    case FG_COMPUTE_ADD:
        return (struct value){to.number + from.number, is_known};
    case FG_COMPUTE_SUBTRACT:
        return (struct value){to.number - from.number, is_known};
    case FG_COMPUTE_AND:
        return (struct value){to.number & from.number, is_known};
    default:
        return (struct value){0};
    }
}

static void execute(struct machine *machine, const struct fg_instruction *instruction)
{
    struct fg_registers *registers = &machine->registers;
    if (instruction->operation == FG_OP_LEAVE) {
        struct value fp = get(machine, FG_FP);
        set(registers, FG_SP, (struct value){fp.number + FG_WORD, fp.is_known});
        set(registers, FG_FP, load(machine, fp.number));
    } else if (instruction->operation == FG_OP_CALL ||
               instruction->operation == FG_OP_CALL_INDIRECT) {
        registers->known &= FG_KNOWN_IN_CALLER;
    } else {
        struct value result = compute(machine, instruction);
        registers->values[FG_SP] += (uint64_t)instruction->stack_change;
        registers->known &= ~(uint64_t)instruction->written;
        if (instruction->computation > FG_COMPUTE_COMPARE)
            assign(machine, instruction->to, result);
    }
}

static bool is_beyond_copy(const struct machine *machine, uint64_t address)
{
    uint64_t offset = address - machine->stack->start;
    return offset + FG_WORD > machine->stack->size && offset < UINT32_MAX;
}

static void add_caller(struct machine *machine, struct value pc, uint64_t sp, struct value fp)
{
    struct fg_hotspot_callers *callers = machine->callers;
    callers->is_beyond_copy |= !pc.is_known && is_beyond_copy(machine, sp - FG_WORD);
    if (!pc.is_known || callers->count == FG_HOTSPOT_MOST_CALLERS)
        return;
    struct fg_registers *caller = &callers->items[callers->count++];
    *caller = (struct fg_registers){0};
    set(caller, FG_PC, pc);
    /* An adapter's is lower if it is making room for a call from the interpreter. */
    set(caller, FG_SP, known(FG_MAX(sp, machine->first_sp)));
    set(caller, FG_FP, fp);
    /* The interpreter's entries for intrinsics call stubs, and then return by this. */
    if (machine->code->kind == FG_HOTSPOT_STUB)
        set(caller, SENDER_SP, get(machine, SENDER_SP));
}

/* For a return address at `slot`, in code that has no frame. */
static void add_caller_at(struct machine *machine, uint64_t slot, bool is_entry)
{
    enum fg_hotspot_code_kind kind = machine->code->kind;
    struct value sender = get(machine, SENDER_SP);
    bool has_sender = is_entry && (kind == FG_HOTSPOT_ADAPTER || kind == FG_HOTSPOT_INTERPRETER) &&
                      sender.is_known && sender.number - slot <= MOST_ARGUMENT_BYTES;
    add_caller(machine, load(machine, slot), has_sender ? sender.number : slot + FG_WORD,
               get(machine, FG_FP));
}

static void add_caller_of_frame(struct machine *machine, uint64_t sp)
{
    uint64_t end = sp + machine->code->frame_size;
    if (machine->code->frame_size > 0)
        add_caller(machine, load(machine, end - FG_WORD), end, load(machine, end - 2 * FG_WORD));
}

/* The code that passes an exception on to a handler keeps the return address in a register. */
static void add_exception_caller(struct machine *machine, uint64_t sp)
{
    if (machine->exception_pc.is_known)
        add_caller(machine, machine->exception_pc, sp, get(machine, FG_FP));
}

/* The interpreter goes to each bytecode through a table, and returns through a register. */
static void leave_interpreter(struct machine *machine, const struct fg_instruction *jump)
{
    uint64_t sp = machine->registers.values[FG_SP];
    if (jump->operation == FG_OP_JUMP || jump->from.kind == FG_OPERAND_MEMORY) {
        add_caller_at(machine, sp, false);
    } else if (jump->from.kind == FG_OPERAND_REGISTER) {
        if (evaluate(machine, jump->from).is_known)
            add_caller(machine, evaluate(machine, jump->from), sp, get(machine, FG_FP));
        else
            add_exception_caller(machine, sp);
    }
}

/* A complete frame leaves the stack aligned, and a return address alone does not. */
static void leave_by_jump(struct machine *machine, const struct fg_instruction *jump)
{
    enum fg_hotspot_code_kind kind = machine->code->kind;
    uint64_t sp = machine->registers.values[FG_SP];
    bool is_direct = jump->operation == FG_OP_JUMP;
    bool is_aligned = sp % FG_STACK_ALIGNMENT == 0;
    if (kind == FG_HOTSPOT_INTERPRETER) {
        leave_interpreter(machine, jump);
    } else if (kind == FG_HOTSPOT_ADAPTER) {
        add_caller_at(machine, sp, !is_direct);
    } else if (is_aligned && machine->code->frame_size > 0 &&
               (kind == FG_HOTSPOT_COMPILED || is_direct)) {
        add_caller_of_frame(machine, sp);
    } else if (is_aligned && kind == FG_HOTSPOT_STUB) {
        add_exception_caller(machine, sp);
    } else {
        add_caller_at(machine, sp, false);
    }
}

static bool is_taken(struct machine *machine, uint64_t pc)
{
    uint64_t *visit = &machine->branches[pc % BRANCH_SLOTS];
    *visit = *visit == pc ? 0 : pc;
    return (*visit == 0) != machine->code->takes_branches;
}

/* Whether the walk ends at this instruction, which has not been run. `next` follows it. */
static bool ends_at(struct machine *machine, const struct fg_instruction *instruction,
                    uint64_t *next)
{
    const struct fg_hotspot_code *code = machine->code;
    uint64_t sp = machine->registers.values[FG_SP];
    bool is_inside = instruction->value >= code->start && instruction->value < code->end;
    switch (instruction->operation) {
    case FG_OP_RETURN:
        add_caller_at(machine, sp, false);
        return true;
    case FG_OP_SET_FP:
        if (code->kind == FG_HOTSPOT_COMPILED)
            return false;
        set(&machine->registers, FG_FP, load(machine, sp));
        add_caller_at(machine, sp + FG_WORD, true);
        machine->callers->method = get(machine, METHOD).is_known ? get(machine, METHOD).number : 0;
        return true;
    case FG_OP_BRANCH:
        if (is_inside && is_taken(machine, *next))
            *next = instruction->value;
        return false;
    case FG_OP_JUMP:
        *next = instruction->value;
        if (is_inside)
            return false;
        __attribute__((fallthrough));
    case FG_OP_JUMP_INDIRECT:
    case FG_OP_JUMP_SLOT:
        leave_by_jump(machine, instruction);
        return true;
    case FG_OP_CALL:
    case FG_OP_CALL_INDIRECT:
        machine->call_sp = machine->call_sp == 0 ? sp : machine->call_sp;
        if (!code->is_safepoint(code->context, *next))
            return false;
        __attribute__((fallthrough));
    case FG_OP_TRAP:
    case FG_OP_INVALID:
        add_caller_of_frame(machine, sp);
        return true;
    default:
        return false;
    }
}

static void run(struct machine *machine)
{
    const struct fg_hotspot_code *code = machine->code;
    uint64_t sp = machine->first_sp;
    uint64_t pc = machine->registers.values[FG_PC];
    for (size_t count = 0; count < code->budget; count++) {
        bool is_in_body = code->kind == FG_HOTSPOT_COMPILED && count >= BODY_BUDGET &&
                          sp == machine->first_sp && sp % FG_STACK_ALIGNMENT == 0;
        if (is_in_body)
            break;
        struct fg_code_view view = code->read(code->context, pc);
        struct fg_instruction instruction;
        if (!fg_decode_next(&view, &instruction))
            return;
        pc = view.address;
        if (get(machine, EXCEPTION_PC).is_known)
            machine->exception_pc = get(machine, EXCEPTION_PC);
        if (ends_at(machine, &instruction, &pc))
            return;
        execute(machine, &instruction);
        if (!fg_register_is_known(&machine->registers, FG_SP))
            break;
        sp = machine->registers.values[FG_SP];
    }
    add_caller_of_frame(machine, sp);
}

void fg_find_hotspot_callers(const struct fg_hotspot_code *code,
                             const struct fg_stack_memory *stack,
                             const struct fg_registers *registers,
                             struct fg_hotspot_callers *callers)
{
    *callers = (struct fg_hotspot_callers){0};
    uint64_t sp = registers->values[FG_SP];
    struct machine machine = {code, stack, callers, sp, *registers};
    if (code->kind == FG_HOTSPOT_DISPATCH)
        add_caller_at(&machine, sp, false);
    else
        run(&machine);
    /* A stub's frame is complete when it calls the runtime, wherever it goes after that. */
    if (code->kind == FG_HOTSPOT_STUB && machine.call_sp != 0)
        add_caller_of_frame(&machine, machine.call_sp);
}
