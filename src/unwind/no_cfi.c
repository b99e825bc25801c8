/* Code without CFI is unwound with the frame pointer. That would skip a caller wherever the frame
 * is not set up yet, is already torn down, or never exists. So CPython's trampolines, the prologues
 * and epilogues of V8 and HotSpot, and frameless stubs are recognised first, from the instructions
 * around the pc and the words on top of the stack. Other frameless code may lose its caller. */
#include "no_cfi.h"

#include "code_analysis.h"

#define MAX_STUB 128 /* bytes from a function's entry in which it may have no frame yet */
#define MAX_PROLOGUE 192
#define MAX_EPILOGUE 24
#define ROOT_SEARCH_WORDS 32

/* Code of the process: a module's own bytes, or a copy of JIT code in `buffer`. */
struct code_window {
    struct fg_code_view code;
    char buffer[MAX_EPILOGUE + MAX_PROLOGUE];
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

/* Moves past the next push or pop of the frame pointer, and returns its operation. */
static enum fg_operation next_frame_operation(struct fg_code_view *code)
{
    for (struct fg_instruction next; fg_decode_next(code, &next);)
        if (next.operation == FG_OP_PUSH_FP || next.operation == FG_OP_POP_FP ||
            next.operation == FG_OP_LEAVE)
            return next.operation;
    return FG_OP_OTHER;
}

/* Where the instructions before `pc` start is not known. A pair of them is distinctive enough to be
 * looked for at any offset; a single one counts only if decoding from further back arrives at it.
 */
static bool follows_epilogue(struct fg_code_view pc)
{
    for (ptrdiff_t distance = 0; distance < MAX_EPILOGUE; distance++) {
        struct fg_code_view code = fg_code_moved(pc, -distance);
        struct fg_instruction pop;
        if (fg_decode_previous(&code, FG_OP_POP_FP, &pop) &&
            fg_code_follows(code, FG_OP_RESTORE_SP))
            return true;
    }
    struct fg_code_view earlier = fg_code_moved(pc, -MAX_EPILOGUE);
    earlier.after = MAX_EPILOGUE;
    return next_frame_operation(&earlier) == FG_OP_LEAVE;
}

/* Whether a frame was torn down just before the pc, or is set up soon after it. Jumps are not
 * followed, so this needs other evidence beside it. */
static bool is_near_frame_edge(const struct fg_unwinder *unwinder,
                               const struct fg_unwind_cursor *cursor)
{
    struct code_window window;
    struct fg_instruction next;
    return read_code(unwinder, cursor, cursor->registers.values[FG_PC], MAX_EPILOGUE, MAX_PROLOGUE,
                     &window) &&
           (follows_epilogue(window.code) ||
            (next_frame_operation(&window.code) == FG_OP_PUSH_FP &&
             fg_decode_next(&window.code, &next) && next.operation == FG_OP_SET_FP));
}

/* Whether the word on top of the stack is this code's own return address. */
static bool is_frameless(const struct fg_unwinder *unwinder, const struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    struct call_site site;
    if (!find_call_site(cursor, 0, &site) || !read_call(unwinder, cursor, &site))
        return false;
    /* V8 calls its first bytecode handler, and each handler jumps to the next. */
    struct fg_code_view code = site.call.code;
    struct fg_instruction call;
    if (frame.module && fg_decode_previous(&code, FG_OP_CALL_INDIRECT, &call) &&
        call.operand == FG_V8_DISPATCH_REGISTER)
        return true;
    if (follows_call(&site) && is_near_frame_edge(unwinder, cursor))
        return true;

    /* The call entered just before the pc, and no frame was set up since. */
    if (!fg_decode_previous(&site.call.code, FG_OP_CALL, &call))
        return false;
    struct code_window stub;
    uint64_t length = cursor->registers.values[FG_PC] - call.value;
    if (length >= MAX_STUB || !read_code(unwinder, cursor, call.value, 0, length + 1, &stub))
        return false;
    stub.code.after = length;
    return next_frame_operation(&stub.code) != FG_OP_PUSH_FP;
}

/* musl's callers of main and of a thread's function have neither CFI nor frame pointers. A return
 * address into a root exists only at the base of a stack, so if it is the first one above this
 * frame, nothing lies between. */
static bool step_to_root(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor)
{
    for (size_t words = 0; words < ROOT_SEARCH_WORDS; words++) {
        struct call_site site;
        if (!find_call_site(cursor, words, &site))
            continue;
        if (!site.frame.module || !read_call(unwinder, cursor, &site))
            return false;
        if (follows_call(&site))
            return fg_rules_find(&unwinder->rules, site.frame, false)->kind == FG_RULE_ROOT &&
                   step_over(cursor, words);
    }
    return false;
}

/* JIT code cannot be read once its process has exited. But the top of the stack is a return address
 * before the prologue and after the epilogue, and equals the frame pointer once that is pushed. */
static bool step_unreadable_code(struct fg_unwind_cursor *cursor)
{
    const struct fg_registers *registers = &cursor->registers;
    struct call_site site = {0};
    if (find_call_site(cursor, 0, &site))
        return step_over(cursor, 0);
    if (fg_register_is_known(registers, FG_FP) && site.pc == registers->values[FG_FP] &&
        find_call_site(cursor, 1, &site))
        return step_over(cursor, 1);
    return fg_step_frame_pointer(cursor);
}

bool fg_step_without_cfi(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    const struct fg_registers *registers = &cursor->registers;
    bool has_just_set_fp = fg_register_is_known(registers, FG_FP) &&
                           registers->values[FG_FP] == registers->values[FG_SP];
    bool may_be_frameless_jit = !frame.module && !has_just_set_fp;
    for (size_t words = !cursor->is_interrupted; may_be_frameless_jit && words <= 1; words++)
        if (is_python_trampoline(unwinder, cursor, words))
            return step_over(cursor, words);

    if (cursor->is_interrupted) {
        struct code_window window;
        struct fg_frame_edge edge;
        if (read_code(unwinder, cursor, registers->values[FG_PC], FG_CODE_CONTEXT, FG_CODE_CONTEXT,
                      &window)) {
            if (fg_jit_frame_edge(window.code, &edge))
                return step_at_frame_edge(cursor, &edge);
        } else if (may_be_frameless_jit) {
            return step_unreadable_code(cursor);
        }
        if (is_frameless(unwinder, cursor, frame))
            return step_over(cursor, 0);
    }
    return fg_step_frame_pointer(cursor) || (frame.module && step_to_root(unwinder, cursor));
}
