/* The JIT's code takes the place of an instruction's handler. The evaluator that GCC builds jumps
 * to its handlers, so the code runs in the evaluator's own frame, and the step is to pretend that
 * the evaluator is about to make that jump. Any other evaluator calls its handlers.
 *
 * The code's shared stubs use a little more stack, and the exit from a trace saves all registers.
 * So in both cases the stack is searched for the evaluator's return address. */
#include "jit.h"

#include "fg/arch/instruction.h"

#define MOST_WORDS 64

/* The evaluator's frame has unused words, in which old return addresses linger. But only three
 * functions call it, through a pointer: the JIT is off if an extension has changed that. */
static bool returns_from_evaluator(const struct fg_php_engine *engine, struct fg_target *target,
                                   uint64_t return_address)
{
    uint64_t end = return_address - engine->bias;
    char bytes[FG_MAX_CALL_LENGTH];
    return (fg_php_symbol_holds(engine->execute, end) ||
            fg_php_symbol_holds(engine->call_function, end) ||
            fg_php_symbol_holds(engine->resume, end)) &&
           fg_target_read_file(target, engine->module, end - sizeof(bytes), bytes, sizeof(bytes)) ==
               sizeof(bytes) &&
           fg_code_follows((struct fg_code_view){bytes + sizeof(bytes), end, sizeof(bytes), 0},
                           FG_OP_CALL_INDIRECT);
}

static enum fg_step enter_evaluator(const struct fg_php_engine *engine,
                                    struct fg_unwind_cursor *cursor, uint64_t sp)
{
    fg_register_set(&cursor->registers, FG_PC, engine->dispatch + engine->bias);
    fg_register_set(&cursor->registers, FG_SP, sp);
    cursor->is_interrupted = true;
    return FG_STEP_MADE;
}

/* Nothing says where the code saved the evaluator's registers, but its frame has a fixed size. */
static enum fg_step return_to_evaluator(const struct fg_php_engine *engine,
                                        struct fg_unwind_cursor *cursor, uint64_t pc, uint64_t sp)
{
    cursor->registers.known = 0;
    if (engine->has_frame_pointer)
        fg_register_set(&cursor->registers, FG_FP, sp + engine->frame_size - FG_WORD);
    fg_register_set(&cursor->registers, FG_PC, pc);
    fg_register_set(&cursor->registers, FG_SP, sp);
    cursor->is_interrupted = false;
    return FG_STEP_MADE;
}

enum fg_step fg_php_step_jit(const struct fg_php_engine *engine, struct fg_target *target,
                             struct fg_unwind_cursor *cursor)
{
    bool is_jumped_to = engine->dispatch != 0;
    uint64_t sp = cursor->registers.values[FG_SP];
    /* The code leaves the frame pointer alone. */
    if (is_jumped_to && engine->has_frame_pointer &&
        fg_register_is_known(&cursor->registers, FG_FP))
        return enter_evaluator(engine, cursor, sp);
    for (size_t count = 0; count < MOST_WORDS; count++, sp += FG_WORD) {
        uint64_t address = sp + engine->frame_size + (is_jumped_to ? 0 : FG_WORD);
        uint64_t word;
        if (!fg_stack_read(&cursor->stack, address, &word)) {
            fg_cursor_miss(cursor, address);
            return FG_STEP_STOPPED;
        }
        if ((address + FG_WORD) % FG_STACK_ALIGNMENT != 0 ||
            !returns_from_evaluator(engine, target, word))
            continue;
        if (is_jumped_to)
            return enter_evaluator(engine, cursor, sp);
        if (fg_stack_read(&cursor->stack, sp, &word) &&
            fg_php_is_evaluator(engine, engine->module, word - engine->bias))
            return return_to_evaluator(engine, cursor, word, sp + FG_WORD);
    }
    fg_cursor_stop(cursor, FG_UNWIND_NO_INFORMATION);
    return FG_STEP_STOPPED;
}
