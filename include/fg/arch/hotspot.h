/* The frames of HotSpot's interpreter, compiled methods and stubs, in Java 9 and later. */
#ifndef FG_ARCH_HOTSPOT_H
#define FG_ARCH_HOTSPOT_H

#include "fg/arch/compact_rule.h"
#include "fg/arch/instruction.h"

#if defined(__x86_64__)
#include "fg/arch/x86_64/hotspot_abi.h"
#endif

/* Whether the frame pointer points to a frame of the interpreter, with no other frame between that
 * and the stack pointer. If so, gives the stack pointer that its caller had at the call. */
bool fg_is_hotspot_interpreter_frame(const struct fg_stack_memory *stack,
                                     const struct fg_registers *registers, bool is_interrupted,
                                     uint64_t *caller_sp);

/* One call of an interpreted method. */
struct fg_hotspot_activation {
    uint64_t method;        /* its Method */
    uint64_t bytecode;      /* the address of the one that last made a call; 0 if there is none */
    uint64_t live_bytecode; /* what its register holds, which may be anything */
    bool is_innermost;      /* no frame of a Java method lies between it and the stack pointer */
    struct fg_registers caller;
};

/* False unless the frame pointer points to a whole frame of the interpreter. */
bool fg_read_hotspot_activation(const struct fg_stack_memory *stack,
                                const struct fg_registers *registers,
                                struct fg_hotspot_activation *activation);

/* The same, for a frame whose words are still being pushed. */
bool fg_read_hotspot_new_activation(const struct fg_stack_memory *stack,
                                    const struct fg_registers *registers,
                                    struct fg_hotspot_activation *activation);

/* A frame of a virtual thread that has been moved to the heap. A link is the address of a frame's
 * saved frame pointer, which its pc follows. */
struct fg_hotspot_frozen_activation {
    struct fg_hotspot_activation activation; /* without its caller */
    uint64_t caller_link;
    uint64_t caller_sp;
    uint64_t end; /* of its arguments */
};

bool fg_read_hotspot_frozen_activation(const struct fg_stack_memory *frames, uint64_t link,
                                       struct fg_hotspot_frozen_activation *frozen);

/* Where a JavaThread points to its ContinuationEntry, by the code of the return barrier. */
uint32_t fg_hotspot_entry_offset(struct fg_code_view barrier);

/* For a complete frame of `size` bytes. False if its end was not copied. */
bool fg_hotspot_caller_by_size(const struct fg_stack_memory *stack,
                               const struct fg_registers *registers, uint64_t size,
                               struct fg_registers *caller);

/* Whether it is the instruction with which compiled code polls for a safepoint. */
bool fg_is_hotspot_poll(struct fg_code_view pc);

enum fg_hotspot_code_kind {
    FG_HOTSPOT_COMPILED,
    FG_HOTSPOT_INTERPRETER,
    FG_HOTSPOT_ADAPTER,  /* moves the arguments of a call, and has no frame */
    FG_HOTSPOT_DISPATCH, /* finds the method of a virtual call, and leaves the stack alone */
    FG_HOTSPOT_STUB,
};

struct fg_hotspot_code {
    enum fg_hotspot_code_kind kind;
    uint64_t start;
    uint64_t end;
    uint64_t frame_size; /* 0 if it is not fixed */
    size_t budget;       /* how many instructions may be followed */
    struct fg_code_view (*read)(void *context, uint64_t address);
    bool (*is_safepoint)(void *context, uint64_t return_address);
    void *context;
    bool takes_branches; /* at the first visit; otherwise at the second */
};

#define FG_HOTSPOT_MOST_CALLERS 3

/* The true caller is the first of these whose pc is a return address. */
struct fg_hotspot_callers {
    struct fg_registers items[FG_HOTSPOT_MOST_CALLERS];
    size_t count;
    bool is_beyond_copy; /* one was left out for that reason */
    uint64_t method;     /* the Method that the interpreter is about to enter; or 0 */
};

/* For a pc at which the frame need not be complete. */
void fg_find_hotspot_callers(const struct fg_hotspot_code *code,
                             const struct fg_stack_memory *stack,
                             const struct fg_registers *registers,
                             struct fg_hotspot_callers *callers);

#endif
