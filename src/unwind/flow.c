/* Abstract interpretation of machine code. A value is a register's first value plus a constant, a
 * word that is loaded through such a value, or unknown. That is enough to follow the stack pointer,
 * the frame pointer and the saved registers through any prologue and epilogue.
 *
 * The bytes after a call that never returns belong to other code. So a callee is examined before a
 * path goes on past the call, and such paths are followed last. */
#include "flow.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "code_analysis.h"
#include "noreturn.h"

#define CALLEE_BUDGET 2000     /* instructions of one callee */
#define CALL_TREE_BUDGET 20000 /* of it and of the functions that it calls */
#define CALLEE_DISCOUNT 32     /* so many count as one of the caller's, as results are cached */
#define MAX_CALLEE_DEPTH 3
#define MAX_PENDING 4096 /* paths, of 1.4 KB each */
#define MAX_CASES 512
#define MAX_CASE_DISTANCE (UINT64_C(1) << 14)
#define CASE_LIFETIME 10 /* instructions from the range check of a switch to its jump */

/* What the paths that have reached an instruction had there. */
union visit {
    struct {
        uint32_t sp_hash : 30;
        uint32_t constants_hash : 30;
        bool has_first_fp : 1;
        bool sp_varies : 1;
        bool constants_vary : 1;
        bool is_visited : 1;
    } __attribute__((packed));
    uint64_t number;
};

enum callee {
    CALLEE_NEVER_RETURNS,
    CALLEE_MAY_RETURN,
    CALLEE_IS_SELF_CONTAINED
};

static struct fg_value unknown(struct fg_flow *flow)
{
    return (struct fg_value){flow->next_unknown++};
}

static bool is_plain(struct fg_value value, uint32_t base)
{
    return value.base == base && value.loads == 0;
}

bool fg_value_distance(struct fg_value a, struct fg_value b, int64_t *distance)
{
    *distance = (int64_t)a.offsets[a.loads] - b.offsets[b.loads];
    return fg_value_equals(a, fg_value_plus(b, *distance));
}

void fg_flow_init(struct fg_flow *flow, const struct fg_code_source *source, uint64_t start,
                  size_t budget)
{
    *flow = (struct fg_flow){.path = {.pc = start, .compared = UINT32_MAX},
                             .source = source,
                             .start = start,
                             .budget = budget,
                             .next_unknown = FG_BASE_UNKNOWN};
    for (uint32_t name = 0; name < FG_PC; name++)
        flow->path.registers[name].base = name;
}

void fg_flow_deinit(struct fg_flow *flow)
{
    fg_map_deinit(&flow->visits);
    FG_ARRAY_FREE(&flow->pending);
    FG_ARRAY_FREE(&flow->after_calls);
}

static struct fg_store *find_store(struct fg_path *path, struct fg_value address)
{
    for (size_t index = 0; index < path->store_count; index++)
        if (fg_value_equals(path->stores[index].address, address))
            return &path->stores[index];
    return NULL;
}

struct fg_value fg_flow_load(struct fg_flow *flow, struct fg_value address)
{
    const struct fg_store *store = find_store(&flow->path, address);
    if (store)
        return store->value;
    if (address.loads == FG_MAX_LOADS || address.base >= FG_PC)
        return unknown(flow);
    address.loads++;
    return address;
}

/* A store through one base is taken not to change what is loaded through another. To leave room,
 * only stores to the top of the stack are kept, and those of registers that a caller needs. */
static void store(struct fg_flow *flow, struct fg_value address, struct fg_value value)
{
    struct fg_path *path = &flow->path;
    struct fg_store *found = find_store(path, address);
    bool is_needed = value.loads == 0 && value.base < FG_PC && FG_KNOWN_IN_CALLER >> value.base & 1;
    if (!found && (is_needed || fg_value_equals(address, path->registers[FG_SP])) &&
        path->store_count < FG_MAX_STORES)
        found = &path->stores[path->store_count++];
    if (found)
        *found = (struct fg_store){address, value.base == FG_BASE_CONSTANT ? unknown(flow) : value};
}

static struct fg_value address_of(const struct fg_flow *flow, struct fg_operand operand)
{
    if (operand.base != FG_PC)
        return fg_value_plus(flow->path.registers[operand.base], operand.offset);
    uint64_t next = flow->path.pc + flow->instruction.length;
    return fg_value_plus((struct fg_value){FG_PC}, (int32_t)(next - flow->start + operand.offset));
}

static struct fg_value value_of(struct fg_flow *flow, struct fg_operand operand)
{
    switch (operand.kind) {
    case FG_OPERAND_CONSTANT:
        return (struct fg_value){FG_BASE_CONSTANT, 0, {operand.offset}};
    case FG_OPERAND_REGISTER:
        return address_of(flow, operand);
    case FG_OPERAND_MEMORY:
        return fg_flow_load(flow, address_of(flow, operand));
    case FG_OPERAND_TABLE:
        return (struct fg_value){FG_BASE_ABSOLUTE_CASE, 0, {operand.offset}};
    default:
        return unknown(flow);
    }
}

/* Constants matter only as sizes, so one that is negative or large is unknown. */
static struct fg_value compute_constant(struct fg_flow *flow, int64_t a, int64_t b)
{
    bool is_shift_small = b >= 0 && b < 32 && a >= 0;
    const int64_t results[] = {
        [FG_COMPUTE_MOVE] = b,
        [FG_COMPUTE_ADD] = a + b,
        [FG_COMPUTE_SUBTRACT] = a - b,
        [FG_COMPUTE_AND] = a & b,
        [FG_COMPUTE_SHIFT_LEFT] = is_shift_small ? a << b : -1,
        [FG_COMPUTE_SHIFT_RIGHT] = is_shift_small ? a >> b : -1,
    };
    int64_t result = results[flow->instruction.computation];
    if (!flow->tracks_constants || result < 0 || result > INT32_MAX)
        return unknown(flow);
    return (struct fg_value){FG_BASE_CONSTANT, 0, {(int32_t)result}};
}

static struct fg_value compute(struct fg_flow *flow, struct fg_value from)
{
    const struct fg_instruction *instruction = &flow->instruction;
    struct fg_path *path = &flow->path;
    enum fg_computation computation = instruction->computation;
    bool is_move = computation == FG_COMPUTE_MOVE;
    struct fg_value to = is_move ? from : value_of(flow, instruction->to);
    bool is_constant = is_plain(from, FG_BASE_CONSTANT);
    int64_t constant = from.offsets[0];
    if (is_constant && is_plain(to, FG_BASE_CONSTANT))
        return compute_constant(flow, to.offsets[0], constant);
    if (instruction->is_narrow)
        return unknown(flow);
    if (is_move)
        return from;
    if (is_constant && (computation == FG_COMPUTE_ADD || computation == FG_COMPUTE_SUBTRACT))
        return fg_value_plus(to, computation == FG_COMPUTE_ADD ? constant : -constant);
    if (computation == FG_COMPUTE_ADD && (is_plain(to, FG_PC) || is_plain(from, FG_PC)))
        return (struct fg_value){
            FG_BASE_RELATIVE_CASE, 0, {(is_plain(to, FG_PC) ? to : from).offsets[0]}};
    if (computation == FG_COMPUTE_AND && is_constant && constant < 0 &&
        instruction->operand == FG_SP) {
        path->unaligned = to;
        path->alignment = (uint32_t)-constant;
        return path->aligned = unknown(flow);
    }
    return unknown(flow);
}

static void compare(struct fg_flow *flow)
{
    const struct fg_instruction *instruction = &flow->instruction;
    struct fg_path *path = &flow->path;
    bool is_constant = instruction->from.kind == FG_OPERAND_CONSTANT;
    path->compared = is_constant ? (uint32_t)instruction->from.offset : UINT32_MAX;
    /* A loop that probes a large frame lowers the stack pointer until it equals a register. */
    if (instruction->operation == FG_OP_COMPARE_SP && instruction->from.kind == FG_OPERAND_REGISTER)
        path->registers[FG_SP] = value_of(flow, instruction->from);
}

static void forget_registers(struct fg_flow *flow, uint32_t mask)
{
    for (; mask != 0; mask &= mask - 1)
        flow->path.registers[__builtin_ctz(mask)] = unknown(flow);
}

static void move_data(struct fg_flow *flow)
{
    const struct fg_instruction *instruction = &flow->instruction;
    struct fg_value *registers = flow->path.registers;
    if (instruction->operation == FG_OP_LEAVE) {
        registers[FG_SP] = fg_value_plus(registers[FG_FP], FG_WORD);
        registers[FG_FP] = fg_flow_load(flow, registers[FG_FP]);
        return;
    }
    if (instruction->computation == FG_COMPUTE_COMPARE)
        compare(flow);
    bool has_result = instruction->computation >= FG_COMPUTE_MOVE;
    struct fg_value result = {0};
    if (has_result)
        result = compute(flow, value_of(flow, instruction->from));
    registers[FG_SP] = fg_value_plus(registers[FG_SP], instruction->stack_change);
    forget_registers(flow, instruction->written);
    if (has_result && instruction->to.kind == FG_OPERAND_REGISTER)
        registers[instruction->to.base] = result;
    else if (instruction->computation == FG_COMPUTE_MOVE && !instruction->is_narrow &&
             instruction->to.kind == FG_OPERAND_MEMORY)
        store(flow, address_of(flow, instruction->to), result);
}

static void fork_path(struct fg_flow *flow, uint64_t pc, bool is_after_call)
{
    __auto_type paths = is_after_call ? &flow->after_calls : &flow->pending;
    if (paths->count == MAX_PENDING) {
        flow->is_incomplete = true;
        return;
    }
    FG_ARRAY_RESERVE(paths, paths->count + 1);
    paths->items[paths->count] = flow->path;
    paths->items[paths->count++].pc = pc;
}

/* False unless all the cases are followed. A table of unknown length has at least one. */
static bool fork_cases(struct fg_flow *flow)
{
    const struct fg_path *path = &flow->path;
    struct fg_value target = value_of(flow, flow->instruction.from);
    bool is_relative = target.base == FG_BASE_RELATIVE_CASE;
    if (!flow->source->module || (!is_relative && target.base != FG_BASE_ABSOLUTE_CASE))
        return false;
    bool is_bounded = path->case_lifetime > 0 && path->case_count - 1 < MAX_CASES;
    size_t count = is_bounded ? path->case_count : 1;
    size_t size = is_relative ? sizeof(int32_t) : FG_WORD;
    uint64_t table = target.offsets[0] + (is_relative ? flow->start : 0);
    struct fg_span entries = fg_module_bytes(flow->source->module, table);
    if (entries.length < count * size)
        return false;
    for (size_t index = 0; index < count; index++) {
        uint64_t entry = 0;
        memcpy(&entry, entries.bytes + index * size, size);
        uint64_t pc = is_relative ? table + (int32_t)entry : entry;
        if (is_bounded || pc - path->pc + MAX_CASE_DISTANCE < 2 * MAX_CASE_DISTANCE)
            fork_path(flow, pc, false);
    }
    return is_bounded;
}

static enum callee classify_callee(const struct fg_code_source *source, uint64_t start, int depth,
                                   size_t *budget);

/* A path that runs on from a call which never returns into the next function reaches a return too,
 * but with the stack pointer of the call, and not that of the entry. */
/* NOLINTBEGIN(misc-no-recursion): as far as MAX_CALLEE_DEPTH, since this flow trusts calls */
static enum callee examine_callee(const struct fg_code_source *source, uint64_t start, int depth,
                                  size_t *budget)
{
    struct fg_flow flow;
    fg_flow_init(&flow, source, start, CALLEE_BUDGET);
    flow.trusts_calls = true;
    bool returns = false;
    bool is_contained = true;
    while ((is_contained || !returns) && fg_flow_next(&flow)) {
        enum fg_operation operation = flow.instruction.operation;
        struct fg_value sp = flow.path.registers[FG_SP];
        if (operation == FG_OP_RETURN || operation == FG_OP_JUMP_SLOT)
            returns |= !is_plain(sp, FG_SP) || sp.offsets[0] == 0;
        enum callee callee = CALLEE_MAY_RETURN;
        if (operation == FG_OP_CALL && depth<MAX_CALLEE_DEPTH && * budget> 0)
            callee = classify_callee(source, flow.instruction.value, depth + 1, budget);
        if (callee == CALLEE_NEVER_RETURNS)
            fg_flow_end_path(&flow);
        is_contained &= operation != FG_OP_CALL_INDIRECT && operation != FG_OP_JUMP_SLOT &&
                        (operation != FG_OP_CALL || callee == CALLEE_IS_SELF_CONTAINED);
    }
    *budget -= FG_MIN(*budget, CALLEE_BUDGET - flow.budget);
    fg_flow_deinit(&flow);
    if (!returns && !flow.is_incomplete)
        return CALLEE_NEVER_RETURNS;
    return is_contained && !flow.is_incomplete ? CALLEE_IS_SELF_CONTAINED : CALLEE_MAY_RETURN;
}

/* Takes the instructions that it follows from `budget`. */
static enum callee classify_callee(const struct fg_code_source *source, uint64_t start, int depth,
                                   size_t *budget)
{
    if (!source->module)
        return CALLEE_MAY_RETURN;
    const uint64_t fields[] = {fg_module_id(source->module), start, (uint64_t)depth};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_CALLEE, fields, sizeof(fields));
    uint64_t callee;
    if (!fg_analysis_find(source->cache, key, &callee)) {
        callee = fg_stub_never_returns(source->module, start)
                     ? CALLEE_NEVER_RETURNS
                     : examine_callee(source, start, depth, budget);
        fg_analysis_store(source->cache, key, callee);
    }
    return (enum callee)callee;
}

bool fg_function_may_return(const struct fg_code_source *source, uint64_t start)
{
    return classify_callee(source, start, 0, &(size_t){CALL_TREE_BUDGET}) != CALLEE_NEVER_RETURNS;
}

bool fg_function_is_self_contained(const struct fg_code_source *source, uint64_t start)
{
    return classify_callee(source, start, 0, &(size_t){CALL_TREE_BUDGET}) ==
           CALLEE_IS_SELF_CONTAINED;
}

static void step_over_call(struct fg_flow *flow)
{
    struct fg_path *path = &flow->path;
    const struct fg_instruction *call = &flow->instruction;
    enum callee callee = CALLEE_MAY_RETURN;
    size_t left = CALL_TREE_BUDGET;
    if (call->operation == FG_OP_CALL && !flow->trusts_calls)
        callee = classify_callee(flow->source, call->value, 0, &left);
    flow->budget -= FG_MIN(flow->budget, (CALL_TREE_BUDGET - left) / CALLEE_DISCOUNT);
    if (callee == CALLEE_NEVER_RETURNS)
        return;
    if (callee == CALLEE_MAY_RETURN) {
        /* The stack is aligned at every such call, unless the path has left its function. */
        int64_t moved;
        if (path->has_called && fg_value_distance(path->registers[FG_SP], path->call_sp, &moved) &&
            moved % FG_STACK_ALIGNMENT != 0 && !flow->trusts_calls) {
            flow->is_incomplete = true;
            return;
        }
        if (!path->has_called)
            path->call_sp = path->registers[FG_SP];
        path->has_called = true;
    }
    forget_registers(flow, ~FG_KNOWN_IN_CALLER & ((1U << FG_PC) - 1));
    path->case_lifetime = 0;
    fork_path(flow, path->pc + call->length, callee == CALLEE_MAY_RETURN);
}

/* False if the path ends here, or has been put off. */
static bool run_instruction(struct fg_flow *flow)
{
    const struct fg_instruction *instruction = &flow->instruction;
    struct fg_path *path = &flow->path;
    switch (instruction->operation) {
    case FG_OP_INVALID:
        flow->is_incomplete = true;
        return false;
    case FG_OP_JUMP_INDIRECT:
        flow->is_incomplete |= !fork_cases(flow);
        return false;
    case FG_OP_CALL:
    case FG_OP_CALL_INDIRECT:
        step_over_call(flow);
        return false;
    case FG_OP_RETURN:
    case FG_OP_JUMP_SLOT:
    case FG_OP_TRAP:
        return false;
    case FG_OP_JUMP:
        path->pc = instruction->value;
        return true;
    case FG_OP_BRANCH:
        move_data(flow);
        if (instruction->is_range_check) {
            path->case_count = path->compared + 1;
            path->case_lifetime = CASE_LIFETIME;
        }
        fork_path(flow, instruction->value, false);
        break;
    default:
        move_data(flow);
    }
    path->case_lifetime -= path->case_lifetime > 0;
    path->pc += instruction->length;
    return true;
}

static uint32_t constant_registers(const struct fg_flow *flow, uint32_t *hash)
{
    int32_t constants[FG_PC];
    uint32_t mask = 0;
    for (size_t name = 0; name < FG_PC; name++) {
        struct fg_value value = flow->path.registers[name];
        constants[name] = is_plain(value, FG_BASE_CONSTANT) ? value.offsets[0] : -1;
        mask |= (uint32_t)(constants[name] >= 0) << name;
    }
    *hash = (uint32_t)XXH3_64bits(constants, sizeof(constants));
    return mask;
}

/* Merges this path with those that came to its instruction before. False if it adds nothing. */
static bool join_earlier_paths(struct fg_flow *flow)
{
    struct fg_value *registers = flow->path.registers;
    uint32_t constants_hash = 0;
    uint32_t constants = flow->tracks_constants ? constant_registers(flow, &constants_hash) : 0;
    union visit now = {
        .sp_hash = XXH3_64bits(&registers[FG_SP], sizeof(struct fg_value)),
        .constants_hash = constants_hash,
        .has_first_fp = fg_value_equals(registers[FG_FP], (struct fg_value){FG_FP}),
        .is_visited = true,
    };
    uint64_t *stored = &fg_map_put(&flow->visits, flow->path.pc)->number;
    union visit earlier = {.number = *stored};
    if (!earlier.is_visited) {
        *stored = now.number;
        return true;
    }
    /* Without a frame pointer the stack has one height at each instruction. Another height means
     * that this path has run on from a call that does not return. */
    bool sp_differs = !earlier.sp_varies && now.sp_hash != earlier.sp_hash;
    if (sp_differs && (earlier.has_first_fp || now.has_first_fp))
        return false;
    if (!sp_differs && (earlier.constants_vary || now.constants_hash == earlier.constants_hash))
        return false;
    earlier.sp_varies |= sp_differs;
    earlier.constants_vary = true;
    *stored = earlier.number;
    forget_registers(flow, constants | (uint32_t)earlier.sp_varies << FG_SP);
    return true;
}

static bool take_pending_path(struct fg_flow *flow)
{
    if (flow->pending.count == 0) {
        __auto_type emptied = flow->pending;
        flow->pending = flow->after_calls;
        flow->after_calls = emptied;
    }
    if (flow->pending.count == 0)
        return false;
    flow->path = flow->pending.items[--flow->pending.count];
    return true;
}

static bool decode(struct fg_flow *flow)
{
    const struct fg_code_source *source = flow->source;
    uint64_t pc = flow->path.pc;
    struct fg_code_view code = source->module ? fg_module_code_range(source->module, pc, UINT64_MAX)
                                              : source->read(source->context, pc);
    bool is_decoded = fg_decode_next(&code, &flow->instruction);
    flow->is_incomplete |= !is_decoded;
    return is_decoded;
}

bool fg_flow_next(struct fg_flow *flow)
{
    bool has_path = flow->has_instruction ? run_instruction(flow) : flow->visits.entries.count == 0;
    flow->has_instruction = false;
    for (; has_path || take_pending_path(flow); has_path = false) {
        if (flow->budget == 0) {
            flow->is_incomplete = true;
            return false;
        }
        flow->budget--;
        if (join_earlier_paths(flow) && decode(flow))
            return flow->has_instruction = true;
    }
    return false;
}

/* NOLINTEND(misc-no-recursion) */

void fg_flow_end_path(struct fg_flow *flow)
{
    flow->has_instruction = false;
}
