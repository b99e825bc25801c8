/* A frame without CFI is unwound by a rule that is derived from its instructions, or else with the
 * frame pointer. But that register may hold anything, or the frame of a function further out, and a
 * step with it would then skip callers. So it is used only if the runtime is known to keep frame
 * pointers, or if the stack shows that no caller lies in between. */
#include "no_cfi.h"

#include "code_analysis.h"
#include "fg/arch/hotspot.h"

/* How many instructions are followed; few, if the frame holds no return address. */
#define SHORT_BUDGET 48
#define EDGE_BUDGET 400
#define JIT_RETURN_BUDGET 4000

/* Code of the process: a module's own bytes, or a copy of JIT code in `buffer`. */
struct code_window {
    struct fg_code_view code;
    char buffer[2 * FG_CODE_CONTEXT];
};

static bool read_code(const struct fg_unwinder *unwinder, const struct fg_unwind_cursor *cursor,
                      uint64_t address, size_t before, size_t after, struct code_window *window)
{
    uint64_t start = address - before;
    size_t size = before + after;
    const struct fg_mapping *mapping = fg_process_mapping(cursor->process, start + size / 2);
    struct fg_span bytes = {window->buffer};
    if (mapping && mapping->module)
        bytes = fg_module_bytes(mapping->module, start - mapping->bias);
    else if (mapping && unwinder->read_memory)
        bytes.length = unwinder->read_memory(
            unwinder->reader_context, fg_process_pid(cursor->process), start, window->buffer, size);
    if (bytes.length < size)
        return false;
    window->code = (struct fg_code_view){bytes.bytes + before, address, before, after};
    return true;
}

/* A word of the stack, taken as a return address. */
struct call_site {
    uint64_t pc;
    struct fg_frame frame;
    struct code_window call;
};

/* False unless the word that is `words` above the stack pointer points into code. */
static bool find_call_site(const struct fg_unwind_cursor *cursor, size_t words,
                           struct call_site *site)
{
    uint64_t address = cursor->registers.values[FG_SP] + words * FG_WORD;
    return fg_stack_read(&cursor->stack, address, &site->pc) &&
           fg_cursor_caller(cursor, site->pc, &site->frame);
}

static bool read_call(const struct fg_unwinder *unwinder, const struct fg_unwind_cursor *cursor,
                      struct call_site *site)
{
    return read_code(unwinder, cursor, site->pc, FG_MAX_CALL_LENGTH, 0, &site->call);
}

static bool follows_call(const struct call_site *site)
{
    return fg_code_follows(site->call.code, FG_OP_CALL) ||
           fg_code_follows(site->call.code, FG_OP_CALL_INDIRECT);
}

/* Steps to the return address that is `words` above the stack pointer. */
static bool step_over(struct fg_unwind_cursor *cursor, size_t words)
{
    struct fg_compact_rule rule = fg_compact_rule_for_size(words * FG_WORD);
    return fg_step_compact(cursor, &rule);
}

static bool is_python(struct fg_unwinder *unwinder, struct fg_module *module)
{
    struct fg_map_entry *entry = fg_map_find(&unwinder->python_modules, fg_module_id(module));
    if (!entry) {
        entry = fg_map_put(&unwinder->python_modules, fg_module_id(module));
        entry->number = fg_elf_section(fg_module_elf(module), ".PyRuntime") != NULL;
    }
    return entry->number != 0;
}

/* With -X perf, CPython enters each function through a copy of one trampoline, which takes a word
 * of the stack and calls the evaluator. Some versions save the frame pointer there and set up a
 * frame; the others leave it alone. The trampoline returns into the interpreter. */
static bool is_python_trampoline(struct fg_unwinder *unwinder,
                                 const struct fg_unwind_cursor *cursor, size_t words)
{
    struct call_site site;
    return find_call_site(cursor, words, &site) && site.frame.module &&
           is_python(unwinder, site.frame.module) &&
           (cursor->is_interrupted || cursor->callee_module == site.frame.module) &&
           read_call(unwinder, cursor, &site) && follows_call(&site);
}

static bool step_at_frame_edge(struct fg_unwind_cursor *cursor, const struct fg_frame_edge *edge)
{
    if (edge->return_register == FG_REGISTER_COUNT)
        return fg_step_compact(cursor, &edge->rule);
    if (!fg_register_is_known(&cursor->registers, edge->return_register))
        return fg_cursor_stop(cursor, FG_UNWIND_NO_INFORMATION);
    cursor->registers.values[FG_PC] = cursor->registers.values[edge->return_register];
    cursor->registers.known &= FG_KNOWN_IN_CALLER;
    return true;
}

/* JIT code is returned to at addresses that follow no call, as in HotSpot's interpreter. */
static bool is_return_address(const struct fg_unwind_cursor *cursor, uint64_t pc)
{
    struct fg_frame frame;
    if (!fg_cursor_caller(cursor, pc, &frame))
        return false;
    if (!frame.module || !fg_module_elf(frame.module))
        return true;
    struct fg_code_view code = fg_module_code(frame.module, frame.address + 1);
    enum fg_libc_code known = fg_identify_libc_code(code);
    return known == FG_LIBC_SIGRETURN || known == FG_LIBC_START_CONTEXT ||
           fg_code_follows(code, FG_OP_CALL) || fg_code_follows(code, FG_OP_CALL_INDIRECT);
}

/* Moves to `caller`, if that is at a return address. Otherwise notes an address in no mapping,
 * which may be that of JIT code that the source has not reported yet. */
static bool accept_caller(struct fg_unwind_cursor *cursor, const struct fg_unwind_cursor *caller)
{
    uint64_t pc = caller->registers.values[FG_PC];
    if (is_return_address(cursor, pc)) {
        *cursor = *caller;
        cursor->unmapped_address = 0;
        return true;
    }
    if (pc == 0 || fg_process_mapping(cursor->process, pc - 1))
        return false;
    cursor->unmapped_address = pc - 1;
    return fg_cursor_stop(cursor, FG_UNWIND_CORRUPT);
}

static bool step_by_return(struct fg_unwind_cursor *cursor, const struct fg_derived_rule *rule)
{
    if (rule->sp.base == FG_SP && cursor->registers.values[FG_SP] == cursor->inexact_sp)
        return false;
    struct fg_unwind_cursor caller = *cursor;
    if (!fg_step_derived(&caller, rule))
        return fg_cursor_stop(cursor, caller.stop);
    return accept_caller(cursor, &caller);
}

static bool step_by_frame_edge(struct fg_unwind_cursor *cursor, const struct fg_derived_rule *rule)
{
    struct fg_unwind_cursor caller = *cursor;
    if (!fg_step_derived(&caller, rule) ||
        !is_return_address(cursor, caller.registers.values[FG_PC]))
        return false;
    *cursor = caller;
    cursor->inexact_sp = cursor->registers.values[FG_SP];
    return true;
}

static bool may_hold_return_address(const struct fg_unwind_cursor *cursor, uint64_t size)
{
    for (uint64_t offset = 0, word; offset < size; offset += FG_WORD)
        if (!fg_stack_read(&cursor->stack, cursor->registers.values[FG_SP] + offset, &word) ||
            is_return_address(cursor, word))
            return true;
    return false;
}

/* If the frame pointer belonged to a function further out, the return address of this one would lie
 * below it. Earlier calls leave return addresses behind too, so the converse does not hold. */
static bool owns_frame_pointer(const struct fg_unwind_cursor *cursor)
{
    uint64_t size = cursor->registers.values[FG_FP] - cursor->registers.values[FG_SP];
    return fg_register_is_known(&cursor->registers, FG_FP) && size <= FG_MAX_FRAME_SIZE &&
           !may_hold_return_address(cursor, size);
}

/* The caller's stack pointer is not exact, since arguments may lie above the return address. */
static bool step_jit_frame_pointer(struct fg_unwind_cursor *cursor)
{
    if (!fg_step_frame_pointer(cursor))
        return false;
    cursor->inexact_sp = cursor->registers.values[FG_SP];
    return true;
}

/* A frame that gcc realigns starts with a copy of its return address, at an unknown distance below
 * the original and the caller's stack pointer. */
static bool may_be_realigned(const struct fg_unwind_cursor *caller)
{
    const uint64_t *registers = caller->registers.values;
    for (uint64_t offset = 0, word; offset < FG_MAX_ALIGNMENT; offset += FG_WORD)
        if (fg_stack_read(&caller->stack, registers[FG_SP] + offset, &word) &&
            word == registers[FG_PC])
            return true;
    return false;
}

static bool step_own_frame_pointer(struct fg_unwind_cursor *cursor, struct fg_frame frame)
{
    struct fg_unwind_cursor caller = *cursor;
    if (!owns_frame_pointer(cursor))
        return false;
    if (!(frame.module ? fg_step_frame_pointer(&caller) : step_jit_frame_pointer(&caller)))
        return fg_cursor_stop(cursor, caller.stop);
    return !(frame.module && may_be_realigned(&caller)) && accept_caller(cursor, &caller);
}

/* A return address on top of the stack may mean that the pc is in a stub that has no frame. */
static bool step_hotspot_interpreter(struct fg_unwind_cursor *cursor)
{
    uint64_t caller_sp;
    if (!fg_is_hotspot_interpreter_frame(&cursor->stack, &cursor->registers, cursor->is_interrupted,
                                         &caller_sp) ||
        (cursor->is_interrupted && may_hold_return_address(cursor, FG_WORD)) ||
        !fg_step_frame_pointer(cursor))
        return false;
    cursor->registers.values[FG_SP] = caller_sp;
    return true;
}

/* The barrier stays at one address for the life of a JVM, so each address is read only once. */
static bool is_return_barrier(struct fg_unwinder *unwinder, const struct fg_unwind_cursor *cursor)
{
    uint64_t pc = cursor->registers.values[FG_PC];
    const uint64_t fields[] = {(uint64_t)fg_process_pid(cursor->process), pc};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_RETURN_BARRIER, fields, sizeof(fields));
    uint64_t is_barrier;
    if (!fg_analysis_find(&unwinder->rules.analyses, key, &is_barrier)) {
        struct code_window window;
        is_barrier = read_code(unwinder, cursor, pc, 0, FG_WORD, &window) &&
                     fg_is_hotspot_return_barrier(window.code);
        fg_analysis_store(&unwinder->rules.analyses, key, is_barrier);
    }
    return is_barrier;
}

/* V8 calls its first bytecode handler, and each handler jumps to the next. */
static bool is_bytecode_handler(const struct fg_unwinder *unwinder,
                                const struct fg_unwind_cursor *cursor)
{
    struct call_site site;
    struct fg_instruction call;
    return find_call_site(cursor, 0, &site) && read_call(unwinder, cursor, &site) &&
           fg_decode_previous(&site.call.code, FG_OP_CALL_INDIRECT, &call) &&
           call.operand == FG_V8_DISPATCH_REGISTER;
}

/* For code that neither calls nor returns, such as an endless loop. */
static bool is_called_from_top(struct fg_unwinder *unwinder, const struct fg_unwind_cursor *cursor,
                               struct fg_frame frame)
{
    struct call_site site;
    uint64_t entry;
    return find_call_site(cursor, 0, &site) && site.frame.module == frame.module &&
           fg_direct_call_target(site.frame, &entry) &&
           fg_is_frameless_from(&unwinder->rules.analyses, frame, entry);
}

static bool step_module_code(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                             struct fg_frame frame, struct fg_rule rule)
{
    if (rule.kind == FG_RULE_DERIVED &&
        step_by_return(cursor, &unwinder->rules.derived.items[rule.derived]))
        return true;
    if (cursor->is_interrupted &&
        (is_bytecode_handler(unwinder, cursor) || is_called_from_top(unwinder, cursor, frame)))
        return step_over(cursor, 0);
    /* V8's built-in functions are in its own file, but follow the conventions of its JIT code. */
    const struct fg_code_source source = {frame.module, .cache = &unwinder->rules.analyses};
    if (cursor->is_interrupted && unwinder->jit_keeps_frame_pointers) {
        struct fg_derived_rule edge;
        if (fg_derive_from_frame_edge(&source, frame.address, EDGE_BUDGET, &edge) &&
            step_by_frame_edge(cursor, &edge))
            return true;
    }
    if (step_own_frame_pointer(cursor, frame))
        return true;
    /* One that has no frame may call the write barrier, without aligning the stack as C would. */
    struct fg_derived_rule derived;
    return !cursor->is_interrupted && unwinder->jit_keeps_frame_pointers &&
           cursor->callee_module == frame.module &&
           fg_derive_from_return(&source, frame.address + 1, false, SHORT_BUDGET, &derived) &&
           step_by_return(cursor, &derived);
}

static bool step_jit_code(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                          struct fg_frame frame)
{
    bool is_trusted = unwinder->jit_keeps_frame_pointers;
    if (!cursor->is_interrupted && is_return_barrier(unwinder, cursor))
        return fg_cursor_stop(cursor, FG_UNWIND_OTHER_STACK);
    if (!cursor->is_interrupted && is_trusted)
        return step_jit_frame_pointer(cursor);
    if (step_hotspot_interpreter(cursor))
        return true;

    struct code_window window;
    struct fg_jit_query query = {
        .reader = unwinder->read_memory,
        .context = unwinder->reader_context,
        .pid = fg_process_pid(cursor->process),
        .pc = cursor->registers.values[FG_PC],
        .is_interrupted = cursor->is_interrupted,
    };
    /* Code may start at the first byte of its mapping. */
    if (read_code(unwinder, cursor, query.pc, FG_CODE_CONTEXT, FG_CODE_CONTEXT, &window) ||
        read_code(unwinder, cursor, query.pc, 0, FG_CODE_CONTEXT, &window))
        query.code = window.code;

    struct fg_frame_edge edge;
    if (is_trusted && query.code.bytes && fg_jit_frame_edge(query.code, &edge))
        return step_at_frame_edge(cursor, &edge);
    if (!is_trusted) {
        query.budget = JIT_RETURN_BUDGET;
        const struct fg_jit_rule *found = fg_jit_rule(&unwinder->jit_rules, &query);
        if (found && found->is_derived && step_by_return(cursor, &found->rule))
            return true;
    }
    if (cursor->is_interrupted) {
        query.is_for_frame_edge = true;
        query.budget = owns_frame_pointer(cursor) ? SHORT_BUDGET : EDGE_BUDGET;
        const struct fg_jit_rule *found = fg_jit_rule(&unwinder->jit_rules, &query);
        if (found && found->is_derived && step_by_frame_edge(cursor, &found->rule))
            return true;
        /* The code could be read, and is no prologue, epilogue or stub. */
        if (is_trusted && found)
            return step_jit_frame_pointer(cursor);
    }
    return step_own_frame_pointer(cursor, frame);
}

bool fg_step_without_cfi(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame, struct fg_rule rule)
{
    cursor->stop = FG_UNWIND_NO_INFORMATION;
    if (frame.module)
        return step_module_code(unwinder, cursor, frame, rule);
    const struct fg_registers *registers = &cursor->registers;
    bool has_just_set_fp = fg_register_is_known(registers, FG_FP) &&
                           registers->values[FG_FP] == registers->values[FG_SP];
    for (size_t words = !cursor->is_interrupted; !has_just_set_fp && words <= 1; words++)
        if (is_python_trampoline(unwinder, cursor, words))
            return step_over(cursor, words);
    return step_jit_code(unwinder, cursor, frame);
}
