/* Recognises a frame of HotSpot's interpreter by its words, which point into the stack around them.
 *
 * The interpreter always keeps a frame pointer. But compiled methods may leave that register alone,
 * so it can be the frame pointer of an interpreted method further out. That method is then in a
 * call, and has noted its stack pointer, which shows whether another frame lies below it. */
#include "fg/arch/hotspot.h"

#define MAX_LOCALS_SIZE (UINT16_MAX * FG_WORD)

#define REX_B '\x41'
#define TEST_OPCODE '\x85'
#define MODRM_SOURCE_AND_MODE 0xf8

/* In words below the frame pointer, with the names of HotSpot's frame_x86.hpp. */
enum slot {
    SENDER_SP = 1,
    LAST_SP = 2, /* zero unless it is calling a Java method */
    METHOD = 3,
    LOCALS = 7,
    BYTECODE = 8,
    MONITOR_BLOCK_TOP = 9,
};

/* Newer versions store a distance in words from the frame pointer in place of an address. */
static bool read_pointer(const struct fg_stack_memory *stack, uint64_t fp, enum slot slot,
                         uint64_t *pointer)
{
    if (!fg_stack_read(stack, fp - slot * FG_WORD, pointer))
        return false;
    if (*pointer != 0 && *pointer + UINT16_MAX <= 2 * UINT16_MAX)
        *pointer = fp + *pointer * FG_WORD;
    return *pointer % FG_WORD == 0;
}

static bool is_between(uint64_t value, uint64_t least, uint64_t most)
{
    return value >= least && value <= most;
}

static bool read_frame(const struct fg_stack_memory *stack, const struct fg_registers *registers,
                       uint64_t *caller_sp, uint64_t *last_sp)
{
    uint64_t fp = registers->values[FG_FP];
    uint64_t sp = registers->values[FG_SP];
    uint64_t monitors, locals;
    return fg_register_is_known(registers, FG_FP) &&
           read_pointer(stack, fp, MONITOR_BLOCK_TOP, &monitors) &&
           is_between(monitors, sp, fp - MONITOR_BLOCK_TOP * FG_WORD) &&
           read_pointer(stack, fp, LOCALS, &locals) &&
           is_between(locals, fp + FG_WORD, fp + FG_WORD + MAX_LOCALS_SIZE) &&
           read_pointer(stack, fp, SENDER_SP, caller_sp) &&
           is_between(*caller_sp, fp + FG_WORD, locals + MAX_LOCALS_SIZE) &&
           read_pointer(stack, fp, LAST_SP, last_sp) && *last_sp <= monitors;
}

/* A word of alignment is too small for a frame. The adapter that enters a compiled method may take
 * more for arguments; it copies the return address, and leaves the original in place. */
static bool is_returned_to(const struct fg_stack_memory *stack,
                           const struct fg_registers *registers, uint64_t last_sp)
{
    uint64_t pushed;
    return last_sp <= registers->values[FG_SP] + FG_WORD ||
           (fg_stack_read(stack, last_sp - FG_WORD, &pushed) && pushed == registers->values[FG_PC]);
}

bool fg_is_hotspot_interpreter_frame(const struct fg_stack_memory *stack,
                                     const struct fg_registers *registers, bool is_interrupted,
                                     uint64_t *caller_sp)
{
    uint64_t last_sp;
    return read_frame(stack, registers, caller_sp, &last_sp) &&
           (last_sp == 0 || (!is_interrupted && last_sp >= registers->values[FG_SP] &&
                             is_returned_to(stack, registers, last_sp)));
}

/* `link` is the address of the saved frame pointer, which the return address follows. */
static bool read_caller(const struct fg_stack_memory *stack, uint64_t link, uint64_t sp,
                        struct fg_registers *caller)
{
    *caller = (struct fg_registers){.known = 1U << FG_PC | 1U << FG_FP};
    fg_register_set(caller, FG_SP, sp);
    return fg_stack_read(stack, link, &caller->values[FG_FP]) &&
           fg_stack_read(stack, link + FG_WORD, &caller->values[FG_PC]);
}

bool fg_read_hotspot_activation(const struct fg_stack_memory *stack,
                                const struct fg_registers *registers,
                                struct fg_hotspot_activation *activation)
{
    uint64_t fp = registers->values[FG_FP];
    uint64_t caller_sp, last_sp;
    if (!read_frame(stack, registers, &caller_sp, &last_sp))
        return false;
    activation->is_innermost = last_sp == 0 || is_returned_to(stack, registers, last_sp);
    activation->live_bytecode =
        fg_register_is_known(registers, FG_R13) ? registers->values[FG_R13] : 0;
    return fg_stack_read(stack, fp - METHOD * FG_WORD, &activation->method) &&
           fg_stack_read(stack, fp - BYTECODE * FG_WORD, &activation->bytecode) &&
           read_caller(stack, fp, caller_sp, &activation->caller);
}

/* The word in a slot, or the register from which it has yet to be pushed. */
static uint64_t pushed_value(const struct fg_stack_memory *stack,
                             const struct fg_registers *registers, enum slot slot,
                             enum fg_register name)
{
    uint64_t value = fg_register_is_known(registers, name) ? registers->values[name] : 0;
    fg_stack_read(stack, registers->values[FG_FP] - slot * FG_WORD, &value);
    return value;
}

bool fg_read_hotspot_new_activation(const struct fg_stack_memory *stack,
                                    const struct fg_registers *registers,
                                    struct fg_hotspot_activation *activation)
{
    uint64_t fp = registers->values[FG_FP];
    uint64_t caller_sp = pushed_value(stack, registers, SENDER_SP, FG_R13);
    *activation = (struct fg_hotspot_activation){
        .method = pushed_value(stack, registers, METHOD, FG_RBX),
        .is_innermost = true,
    };
    return fg_register_is_known(registers, FG_FP) &&
           fp - registers->values[FG_SP] <= MONITOR_BLOCK_TOP * FG_WORD &&
           is_between(caller_sp, fp + FG_WORD, fp + MAX_LOCALS_SIZE) &&
           read_caller(stack, fp, caller_sp, &activation->caller);
}

/* On the heap, the saved frame pointer too is a distance in words, from its own address. */
bool fg_read_hotspot_frozen_activation(const struct fg_stack_memory *frames, uint64_t link,
                                       struct fg_hotspot_frozen_activation *frozen)
{
    uint64_t distance, locals;
    if (!fg_stack_read(frames, link, &distance) || !is_between(distance, 1, UINT32_MAX))
        return false;
    uint64_t fp = link + distance * FG_WORD;
    if (!read_pointer(frames, fp, LOCALS, &locals) ||
        !fg_stack_read(frames, fp - SENDER_SP * FG_WORD, &distance))
        return false;
    *frozen = (struct fg_hotspot_frozen_activation){
        .caller_link = fp,
        .caller_sp = fp + distance * FG_WORD,
        .end = locals + FG_WORD,
    };
    return fg_stack_read(frames, fp - METHOD * FG_WORD, &frozen->activation.method) &&
           fg_stack_read(frames, fp - BYTECODE * FG_WORD, &frozen->activation.bytecode);
}

/* It starts by loading the stack pointer from there. */
uint32_t fg_hotspot_entry_offset(struct fg_code_view barrier)
{
    struct fg_instruction load;
    return fg_decode_next(&barrier, &load) ? (uint32_t)load.from.offset : 0;
}

/* Compiled code saves the frame pointer even if it uses the register for something else. */
bool fg_hotspot_caller_by_size(const struct fg_stack_memory *stack,
                               const struct fg_registers *registers, uint64_t size,
                               struct fg_registers *caller)
{
    uint64_t end = registers->values[FG_SP] + size;
    return read_caller(stack, end - 2 * FG_WORD, end, caller);
}

/* test %eax, (REGISTER), which faults when the thread is to stop. */
bool fg_is_hotspot_poll(struct fg_code_view pc)
{
    size_t start = pc.after > 0 && pc.bytes[0] == REX_B;
    return pc.after >= start + 2 && pc.bytes[start] == TEST_OPCODE &&
           (pc.bytes[start + 1] & MODRM_SOURCE_AND_MODE) == 0;
}
