/* Derives from a function's instructions what its CFI would have said.
 *
 * The first way follows the code from the pc to a return. What the epilogue would load there is the
 * caller's state, so this needs neither symbols nor the function's bounds, and holds for any frame
 * layout that assembly may have.
 *
 * A function that never returns, or only by an indirect jump, is followed from its entry to the pc
 * instead. The entry is recognised by the ABI's alignment: the stack is aligned at each call that a
 * function makes, and so is one word off at its entry, but not at the start of an inner block. */
#include "derived_rule.h"

#include "code_analysis.h"

#define RETURN_BUDGET 20000
#define ENTRY_BUDGET 8000
#define MAX_ENTRY_DISTANCE 8192
#define ENTRY_SEARCH_BUDGET 100000 /* for all the places that are tried */
#define MAX_ENTRIES_TRIED 12

static const struct fg_value lost = {FG_BASE_UNKNOWN};

/* The pc may be in a prologue, before a register is pushed, and the epilogue may load it through
 * the frame pointer. The word at that address is then not yet the register's value. */
static struct fg_value restored_value(const struct fg_path *path, enum fg_register name)
{
    struct fg_value value = path->registers[name];
    if (value.loads == 0 || value.base == FG_SP)
        return value;
    for (const struct fg_store *store = path->stores; store < path->stores + path->store_count;
         store++)
        if (fg_value_equals(store->value, (struct fg_value){name}) &&
            store->address.base == FG_SP && store->address.offsets[0] < 0)
            return lost;
    return value;
}

/* For a path on which the return address is at `slot`. */
static bool rule_at_exit(struct fg_flow *flow, struct fg_value slot, struct fg_derived_rule *rule)
{
    /* Code that follows a call which does not return finds the stack as that call left it. */
    const struct fg_path *path = &flow->path;
    int64_t size;
    if (path->has_called && fg_value_distance(slot, path->call_sp, &size) &&
        (size < 0 || (size + FG_WORD) % FG_STACK_ALIGNMENT != 0))
        return false;
    rule->pc = fg_flow_load(flow, slot);
    rule->sp = fg_value_plus(slot, FG_WORD);
    /* V8 moves the return address over a variable number of arguments, to drop them. */
    if (slot.base >= FG_BASE_UNKNOWN && rule->pc.loads == 1 &&
        (rule->pc.base == FG_SP || rule->pc.base == FG_FP))
        rule->sp = fg_value_plus((struct fg_value){rule->pc.base}, rule->pc.offsets[0] + FG_WORD);
    for (size_t index = 0; index < FG_COUNT(fg_callee_saved); index++)
        rule->saved[index] = restored_value(path, fg_callee_saved[index]);
    bool is_below = rule->sp.base == FG_SP && rule->sp.loads == 0 && rule->sp.offsets[0] < 0;
    return rule->pc.base < FG_PC && rule->sp.base < FG_PC && !is_below;
}

/* The first entry of a PLT pushes a word and jumps to the resolver, which drops that word and the
 * one that the function's own entry pushed. */
static bool jumps_to_resolver(const struct fg_flow *flow)
{
    return fg_code_follows(fg_module_code(flow->source->module, flow->path.pc), FG_OP_PUSH_SLOT);
}

/* Within a prologue, pushes are still to come whose words the epilogue loads through the frame
 * pointer. The distance between the two registers connects them. */
static void relate_frame_pointer(struct fg_flow *flow)
{
    struct fg_code_view code = fg_module_code(flow->source->module, flow->start);
    struct fg_instruction push;
    for (int64_t pushed = 0; pushed == 0 || fg_decode_previous(&code, FG_OP_PUSH, &push);
         pushed += FG_WORD) {
        if (fg_code_follows(code, FG_OP_SET_FP)) {
            flow->path.registers[FG_FP] = fg_value_plus(flow->path.registers[FG_SP], pushed);
            return;
        }
    }
}

bool fg_derive_from_return(const struct fg_code_source *source, uint64_t pc, bool is_after_call,
                           size_t budget, struct fg_derived_rule *rule)
{
    struct fg_flow flow;
    fg_flow_init(&flow, source, pc, budget);
    if (source->module)
        relate_frame_pointer(&flow);
    flow.path.has_called = is_after_call;
    flow.path.call_sp = flow.path.registers[FG_SP];
    bool is_found = false;
    while (!is_found && fg_flow_next(&flow)) {
        struct fg_value sp = flow.path.registers[FG_SP];
        if (flow.instruction.operation == FG_OP_RETURN)
            is_found = rule_at_exit(&flow, sp, rule);
        else if (flow.instruction.operation == FG_OP_JUMP_SLOT && source->module)
            is_found = rule_at_exit(
                &flow, fg_value_plus(sp, jumps_to_resolver(&flow) ? 2 * FG_WORD : 0), rule);
    }
    fg_flow_deinit(&flow);
    return is_found;
}

/* HotSpot's adapters move the return address to a place that depends on the number of arguments.
 * The caller's stack pointer is then unknown, and the current one serves as a lower bound. */
static bool rule_at_frame_edge(struct fg_flow *flow, struct fg_value slot,
                               struct fg_derived_rule *rule)
{
    rule->pc = lost;
    if (!rule_at_exit(flow, slot, rule))
        rule->sp = (struct fg_value){FG_SP};
    return rule->pc.base < FG_PC;
}

bool fg_derive_from_frame_edge(const struct fg_code_source *source, uint64_t pc, size_t budget,
                               struct fg_derived_rule *rule)
{
    struct fg_flow flow;
    fg_flow_init(&flow, source, pc, budget);
    struct fg_derived_rule at_jump;
    bool has_jump = false;
    bool has_call = false;
    bool is_found = false;
    while (!is_found && fg_flow_next(&flow)) {
        enum fg_operation operation = flow.instruction.operation;
        struct fg_value sp = flow.path.registers[FG_SP];
        if (operation == FG_OP_CALL || operation == FG_OP_CALL_INDIRECT) {
            has_call = true;
            fg_flow_end_path(&flow);
        } else if (operation == FG_OP_RETURN) {
            is_found = rule_at_frame_edge(&flow, sp, rule);
        } else if (operation == FG_OP_SET_FP) {
            is_found = fg_value_equals(fg_flow_load(&flow, sp), (struct fg_value){FG_FP}) &&
                       rule_at_frame_edge(&flow, fg_value_plus(sp, FG_WORD), rule);
        } else if (!has_jump &&
                   (operation == FG_OP_JUMP_INDIRECT || operation == FG_OP_JUMP_SLOT)) {
            has_jump = rule_at_frame_edge(&flow, sp, &at_jump);
        }
    }
    fg_flow_deinit(&flow);
    /* In code that makes calls and has left the stack alone, the jump may be a switch statement. */
    if (is_found || !has_jump ||
        (has_call && fg_value_equals(at_jump.sp, (struct fg_value){FG_SP, 0, {FG_WORD}})))
        return is_found;
    *rule = at_jump;
    return true;
}

/* How far the first value of the stack pointer is above `value`. */
static bool depth_of(struct fg_value value, int64_t *depth)
{
    return fg_value_distance((struct fg_value){FG_SP}, value, depth);
}

/* The word at `address`, in terms of the registers as they are at the end of the path. */
static struct fg_value word_at(const struct fg_path *path, struct fg_value address)
{
    static const enum fg_register bases[] = {FG_FP, FG_SP};
    int64_t distance;
    for (size_t index = 0; index < FG_COUNT(bases); index++)
        if (fg_value_distance(address, path->registers[bases[index]], &distance))
            return (struct fg_value){bases[index], 1, {(int32_t)distance}};
    return lost;
}

/* Likewise, the stack pointer of the entry. A realigned frame holds a copy of it. */
static struct fg_value find_entry_sp(const struct fg_path *path)
{
    int64_t depth;
    if (depth_of(path->registers[FG_FP], &depth) && depth == FG_WORD)
        return (struct fg_value){FG_FP, 0, {FG_WORD}};
    if (depth_of(path->registers[FG_SP], &depth))
        return (struct fg_value){FG_SP, 0, {(int32_t)depth}};
    for (size_t index = 0; index < path->store_count; index++)
        if (depth_of(path->stores[index].value, &depth))
            return fg_value_plus(word_at(path, path->stores[index].address), depth);
    return lost;
}

/* Likewise, the value that a register had at the entry. */
static struct fg_value find_saved(const struct fg_path *path, enum fg_register name,
                                  struct fg_value entry_sp)
{
    if (fg_value_equals(path->registers[name], (struct fg_value){name}))
        return path->registers[name];
    for (size_t index = 0; index < path->store_count; index++) {
        const struct fg_store *store = &path->stores[index];
        int64_t depth;
        if (!fg_value_equals(store->value, (struct fg_value){name}))
            continue;
        if (!depth_of(store->address, &depth))
            return word_at(path, store->address);
        struct fg_value value = fg_value_plus(entry_sp, -depth);
        value.loads++;
        return value;
    }
    return lost;
}

/* For a path that started at the function's entry. */
static bool rule_from_entry(const struct fg_path *path, struct fg_derived_rule *rule)
{
    struct fg_value entry_sp = find_entry_sp(path);
    rule->pc = entry_sp;
    rule->pc.loads++;
    rule->sp = fg_value_plus(entry_sp, FG_WORD);
    for (size_t index = 0; index < FG_COUNT(fg_callee_saved); index++)
        rule->saved[index] = find_saved(path, fg_callee_saved[index], entry_sp);
    return entry_sp.base < FG_PC;
}

enum entry_verdict {
    NOT_AN_ENTRY,
    ENTRY_OF_OTHER_CODE,
    ENTRY_OF_FRAME
};

/* `start` is an entry if its first call shows the alignment of one, or if it sets up a frame
 * pointer or returns; and if no path drops more of the stack than it took, as an inner block's
 * would. */
static enum entry_verdict try_entry(const struct fg_code_source *source, uint64_t start,
                                    uint64_t address, size_t *spent, struct fg_derived_rule *rule)
{
    struct fg_flow flow;
    fg_flow_init(&flow, source, start, ENTRY_BUDGET);
    const struct fg_value return_address = {FG_SP, 1};
    bool is_entry = false;
    bool is_reached = false;
    bool has_rule = false;
    while (fg_flow_next(&flow)) {
        if (!is_reached && address - flow.path.pc < flow.instruction.length) {
            is_reached = true;
            has_rule = rule_from_entry(&flow.path, rule);
        }
        enum fg_operation operation = flow.instruction.operation;
        struct fg_value sp = flow.path.registers[FG_SP];
        is_entry |=
            operation == FG_OP_SET_FP &&
            fg_value_equals(fg_flow_load(&flow, fg_value_plus(sp, FG_WORD)), return_address);
        int64_t depth;
        if (!depth_of(sp, &depth))
            continue;
        bool is_call = operation == FG_OP_CALL || operation == FG_OP_CALL_INDIRECT;
        if (depth < 0 || (is_call && !is_entry && (depth + FG_WORD) % FG_STACK_ALIGNMENT != 0)) {
            is_entry = false;
            break;
        }
        is_entry |= is_call || (depth == 0 && operation == FG_OP_RETURN);
    }
    *spent += ENTRY_BUDGET - flow.budget;
    fg_flow_deinit(&flow);
    return !is_entry ? NOT_AN_ENTRY : has_rule ? ENTRY_OF_FRAME : ENTRY_OF_OTHER_CODE;
}

/* A function starts after an instruction that control may not come back from, and after padding. */
static bool may_end_function(enum fg_operation operation)
{
    return operation == FG_OP_RETURN || operation == FG_OP_JUMP || operation == FG_OP_JUMP_SLOT ||
           operation == FG_OP_JUMP_INDIRECT || operation == FG_OP_CALL ||
           operation == FG_OP_CALL_INDIRECT || operation == FG_OP_TRAP;
}

/* Decoding that starts within an instruction falls into step after a few more. */
static bool search_entry(struct fg_map *cache, struct fg_frame frame, uint64_t *entry,
                         struct fg_derived_rule *rule)
{
    size_t after = fg_module_bytes(frame.module, frame.address).length;
    size_t before = MAX_ENTRY_DISTANCE;
    while (before > 0 &&
           fg_module_bytes(frame.module, frame.address - before).length != after + before)
        before -= FG_MAX(before / 16, 1);
    struct fg_code_view code =
        fg_module_code_range(frame.module, frame.address - before, UINT64_MAX);
    FG_ARRAY(uint64_t) starts = {0};
    bool may_start = false;
    for (struct fg_instruction next;
         code.address <= frame.address && fg_decode_next(&code, &next);) {
        if (next.operation == FG_OP_PADDING)
            continue;
        if (may_start)
            FG_ARRAY_PUSH(&starts, code.address - next.length);
        may_start = may_end_function(next.operation);
    }

    const struct fg_code_source source = {frame.module, .cache = cache};
    enum entry_verdict verdict = NOT_AN_ENTRY;
    size_t spent = 0;
    size_t entries = 0;
    while (verdict != ENTRY_OF_FRAME && starts.count > 0 && entries < MAX_ENTRIES_TRIED &&
           spent < ENTRY_SEARCH_BUDGET) {
        *entry = starts.items[--starts.count];
        verdict = try_entry(&source, *entry, frame.address, &spent, rule);
        entries += verdict != NOT_AN_ENTRY;
    }
    FG_ARRAY_FREE(&starts);
    return verdict == ENTRY_OF_FRAME;
}

bool fg_find_entry(struct fg_map *cache, struct fg_frame frame, uint64_t *entry)
{
    struct fg_derived_rule rule;
    return search_entry(cache, frame, entry, &rule);
}

static bool arrives_without_frame(const struct fg_code_source *source, uint64_t entry, uint64_t pc)
{
    struct fg_flow flow;
    fg_flow_init(&flow, source, entry, ENTRY_BUDGET);
    bool is_reached = false;
    while (!is_reached && fg_flow_next(&flow) && !flow.path.has_called)
        is_reached = flow.path.pc == pc;
    fg_flow_deinit(&flow);
    for (size_t index = 0; index < FG_COUNT(fg_callee_saved); index++)
        is_reached &= fg_value_equals(flow.path.registers[fg_callee_saved[index]],
                                      (struct fg_value){fg_callee_saved[index]});
    return is_reached && fg_value_equals(flow.path.registers[FG_SP], (struct fg_value){FG_SP});
}

bool fg_is_frameless_from(struct fg_map *cache, struct fg_frame frame, uint64_t entry)
{
    const struct fg_code_source source = {frame.module, .cache = cache};
    const uint64_t fields[] = {fg_module_id(frame.module), frame.address, entry};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_FRAMELESS, fields, sizeof(fields));
    uint64_t is_frameless;
    if (!fg_analysis_find(cache, key, &is_frameless)) {
        is_frameless = arrives_without_frame(&source, entry, frame.address);
        fg_analysis_store(cache, key, is_frameless);
    }
    return is_frameless;
}

bool fg_derive_rule(struct fg_map *cache, struct fg_frame frame, bool is_interrupted,
                    struct fg_derived_rule *rule)
{
    const struct fg_code_source source = {frame.module, .cache = cache};
    uint64_t callee;
    bool is_direct = !is_interrupted && fg_direct_call_target(frame, &callee);
    bool goes_on = !is_direct || fg_function_may_return(&source, callee);
    bool is_after_call =
        !is_interrupted && !(is_direct && fg_function_is_self_contained(&source, callee));
    uint64_t pc = frame.address + !is_interrupted;
    uint64_t entry;
    return (goes_on && fg_derive_from_return(&source, pc, is_after_call, RETURN_BUDGET, rule)) ||
           search_entry(cache, frame, &entry, rule);
}

/* `missing` is the address that was not copied, if that is why it fails. */
static bool evaluate(const struct fg_unwind_cursor *cursor, struct fg_value value, uint64_t *result,
                     uint64_t *missing)
{
    if (value.base >= FG_PC || !fg_register_is_known(&cursor->registers, value.base))
        return false;
    *result = cursor->registers.values[value.base] + value.offsets[0];
    for (size_t load = 1; load <= value.loads; load++) {
        if (!fg_stack_read(&cursor->stack, *result, result)) {
            *missing = *result;
            return false;
        }
        *result += value.offsets[load];
    }
    return true;
}

bool fg_step_derived(struct fg_unwind_cursor *cursor, const struct fg_derived_rule *rule)
{
    struct fg_registers caller = {.known = 1U << FG_PC | 1U << FG_SP};
    uint64_t missing = 0;
    if (!evaluate(cursor, rule->pc, &caller.values[FG_PC], &missing) ||
        !evaluate(cursor, rule->sp, &caller.values[FG_SP], &missing)) {
        bool is_in_frame = missing - cursor->registers.values[FG_SP] <= FG_MAX_FRAME_SIZE;
        return fg_cursor_stop(cursor,
                              is_in_frame ? FG_UNWIND_COPY_EXHAUSTED : FG_UNWIND_NO_INFORMATION);
    }
    for (size_t index = 0; index < FG_COUNT(fg_callee_saved); index++) {
        uint64_t value;
        if (evaluate(cursor, rule->saved[index], &value, &missing))
            fg_register_set(&caller, fg_callee_saved[index], value);
    }
    cursor->registers = caller;
    return true;
}
