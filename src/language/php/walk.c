/* Walks PHP's frames: a list of zend_execute_data, from current_execute_data in the executor's
 * globals. Interpreted, JIT-compiled and internal functions are all on it, and it goes on from the
 * base of a fiber to the frame that resumed the fiber.
 *
 * The thread may be halted between two stores that belong together. The two cases that matter are
 * those of a script that has been freed and not yet left, and of a generator that has been entered
 * and not yet linked to its caller. */
#include "fg/base/memory.h"
#include "function.h"

/* In the flags of a frame: it is the top level of a script; C code called it; it is a generator. */
#define CALL_CODE (1U << 16)
#define CALL_TOP (1U << 17)
#define CALL_GENERATOR (1U << 24)

/* vm_stack_top and vm_stack_end are this far before current_execute_data. */
#define STACK_TOP_DISTANCE 32

/* In zend_generator. Its placeholder frame is within the size. */
#define GENERATOR_FRAME_OFFSET 56
#define GENERATOR_DELEGATE_OFFSET 152
#define GENERATOR_SIZE 256

/* ZEND_FRAMELESS_ICALL_0 to ZEND_FRAMELESS_ICALL_3. */
#define FIRST_FRAMELESS_OP 204
#define LAST_FRAMELESS_OP 207

#define MOST_DELEGATORS 4096

/* The start of zend_execute_data. */
struct frame {
    uint64_t op;
    uint64_t pending_call;
    uint64_t result;
    uint64_t function;
    uint64_t object;
    uint32_t flags;
    uint32_t argument_count;
    uint64_t caller;
};

struct walker {
    struct fg_php_memory memory;
    struct fg_walk_text text;
    uint64_t delegators[MOST_DELEGATORS];
};

_Static_assert(sizeof(struct walker) <= FG_WALK_SCRATCH_SIZE, "the walker is in the scratch space");
_Static_assert(sizeof(struct fg_php_layout) <= FG_LAYOUT_SIZE, "the layout is in the plan");

/* `globals` is 0 in a thread that has never run PHP. */
static bool find_globals(struct fg_walk *walk, const struct fg_php_layout *layout,
                         uint64_t *globals)
{
    *globals = layout->globals;
    /* The slots are empty until the library has been relocated. */
    if (layout->globals_slot != 0 &&
        !fg_walk_read(walk, layout->globals_slot, globals, sizeof(*globals)))
        return false;
    if (*globals == 0 || (layout->storage_offset == 0 && layout->storage_offset_slot == 0))
        return true;
    uint64_t thread_pointer = fg_walk_subject(walk)->thread_pointer;
    uint64_t offset = layout->storage_offset ?: fg_walk_word(walk, layout->storage_offset_slot);
    uint64_t storage = 0;
    if (thread_pointer == 0 ||
        (offset != 0 && !fg_walk_read(walk, thread_pointer + offset, &storage, sizeof(storage))))
        return false;
    uint64_t place = fg_walk_word(walk, *globals);
    *globals = storage != 0 && place != 0 ? storage + place : 0;
    return true;
}

static bool register_holds(const struct fg_registers *registers, enum fg_register name,
                           uint64_t value)
{
    return fg_register_is_known(registers, name) && registers->values[name] == value;
}

/* The interpreter that GCC builds keeps the running frame and its instruction in registers. It
 * stores the instruction in the frame only before it does something that may throw. */
static bool read_current_op(struct walker *walker, uint64_t address, const struct frame *frame,
                            const struct fg_php_function *function, struct fg_php_op *op)
{
    const struct fg_registers *registers = fg_walk_subject(walker->memory.walk)->registers;
    return (register_holds(registers, FG_PHP_FRAME_REGISTER, address) &&
            fg_register_is_known(registers, FG_PHP_OP_REGISTER) &&
            fg_php_read_op(&walker->memory, function, registers->values[FG_PHP_OP_REGISTER], op)) ||
           fg_php_read_op(&walker->memory, function, frame->op, op);
}

static void add_frameless_call(struct walker *walker, const struct fg_php_op *op)
{
    struct fg_php_memory *memory = &walker->memory;
    struct fg_walk *walk = memory->walk;
    if (op->code < FIRST_FRAMELESS_OP || op->code > LAST_FRAMELESS_OP)
        return;
    uint64_t offset = op->extended_value * sizeof(uint64_t);
    uint64_t functions = fg_walk_word(walk, memory->layout->frameless_functions);
    uint64_t handlers = fg_walk_word(walk, memory->layout->frameless_handlers);
    struct fg_language_frame record = {.flags = FG_PHP_IS_INTERNAL | FG_PHP_IS_FRAMELESS,
                                       .value = fg_walk_word(walk, handlers + offset)};
    struct fg_php_function function;
    if (fg_php_read_function(memory, fg_walk_word(walk, functions + offset), &function) &&
        function.is_internal &&
        fg_php_name_function(memory, &function, &walker->text, &record.file)) {
        record.name = fg_walk_text_span(&walker->text);
        fg_walk_add(walk, &record);
    }
}

static bool add_frame(struct walker *walker, uint64_t address, const struct frame *frame,
                      bool is_innermost)
{
    struct fg_php_memory *memory = &walker->memory;
    struct fg_php_function function;
    if (!fg_php_read_function(memory, frame->function, &function))
        return false;
    /* A fiber has no caller while it is being suspended. */
    if (function.is_internal && function.name == 0)
        return fg_walk_add(memory->walk,
                           &(struct fg_language_frame){.flags = FG_PHP_IS_FIBER_BASE}) &&
               frame->caller != 0;

    struct fg_language_frame record = {
        .flags = (frame->flags & CALL_TOP ? FG_FRAME_IS_ENTRY : 0) |
                 (function.is_internal ? FG_PHP_IS_INTERNAL : 0),
        .anchor = function.is_internal ? 0 : frame->result,
        .value = function.handler,
    };
    bool may_be_frameless = is_innermost && memory->layout->frameless_functions != 0;
    struct fg_php_op op;
    if ((may_be_frameless || fg_walk_wants_lines(memory->walk)) &&
        (is_innermost ? read_current_op(walker, address, frame, &function, &op)
                      : fg_php_read_op(memory, &function, frame->op, &op))) {
        record.line = op.line;
        if (may_be_frameless)
            add_frameless_call(walker, &op);
    }
    if (!fg_php_name_function(memory, &function, &walker->text, &record.file))
        return false;
    record.name = fg_walk_text_span(&walker->text);
    if (!fg_walk_wants_lines(memory->walk))
        record.file.length = 0;
    return fg_walk_add(memory->walk, &record);
}

/* With "yield from" the innermost generator runs in place of the one that was resumed, and its
 * caller is a placeholder within that one. Each generator points to the one that it waits for. */
static bool add_delegators(struct walker *walker, uint64_t generator)
{
    struct fg_walk *walk = walker->memory.walk;
    size_t count = 0;
    for (uint64_t next; (next = fg_walk_word(walk, generator + GENERATOR_DELEGATE_OFFSET)) != 0;
         generator = next) {
        if (count == MOST_DELEGATORS)
            return false;
        walker->delegators[count++] = fg_walk_word(walk, generator + GENERATOR_FRAME_OFFSET);
    }
    while (count > 0) {
        uint64_t address = walker->delegators[--count];
        struct frame frame;
        if (!fg_walk_read(walk, address, &frame, sizeof(frame)))
            return false;
        frame.flags &= ~CALL_TOP;
        if (!add_frame(walker, address, &frame, false))
            return false;
    }
    return true;
}

static bool is_placeholder(uint64_t address, const struct frame *frame)
{
    return frame->function == 0 && address - frame->object < GENERATOR_SIZE;
}

/* zend_generator_resume makes the generator current before it links it, and until then the link is
 * to whatever resumed it last. The true caller is then in a register, and is not in the unused part
 * of the stack of frames. The generator is not running yet, or any more, so `current` skips it. */
static bool skip_resumed_generator(struct fg_walk *walk, const struct fg_php_layout *layout,
                                   uint64_t globals, uint64_t *current)
{
    const struct fg_registers *registers = fg_walk_subject(walk)->registers;
    struct frame frame;
    if (registers->values[FG_PC] - layout->resume_start >= layout->resume_size ||
        !fg_walk_read(walk, *current, &frame, sizeof(frame)) || !(frame.flags & CALL_GENERATOR))
        return true;
    *current = frame.caller;
    if (fg_walk_read(walk, *current, &frame, sizeof(frame)) && is_placeholder(*current, &frame))
        *current = frame.caller;
    uint64_t unused[2];
    if (!fg_walk_read(walk, globals + layout->offsets.current_frame - STACK_TOP_DISTANCE, unused,
                      sizeof(unused)) ||
        (*current >= unused[0] && *current < unused[1]))
        return false;
    for (int name = 0; *current != 0 && name < FG_REGISTER_COUNT; name++)
        if (register_holds(registers, name, *current))
            return true;
    return false;
}

static bool add_frames(struct walker *walker, uint64_t address)
{
    struct fg_walk *walk = walker->memory.walk;
    struct frame frame;
    for (bool is_innermost = true; address != 0; address = frame.caller, is_innermost = false) {
        if (!fg_walk_read(walk, address, &frame, sizeof(frame)))
            return false;
        if (is_placeholder(address, &frame) && !add_delegators(walker, frame.object))
            return false;
        /* PHP 8.0 puts a frame with no function before a call from C. */
        if (frame.function == 0 || add_frame(walker, address, &frame, is_innermost))
            continue;
        /* An included script is freed just before its frame is left. */
        if (!is_innermost || frame.caller == 0 || !(frame.flags & CALL_CODE))
            return false;
    }
    return true;
}

bool fg_walk_php(struct fg_walk *walk, const void *layout)
{
    const struct fg_php_layout *php = layout;
    uint64_t globals;
    uint64_t current = 0;
    if (!find_globals(walk, php, &globals) ||
        (globals != 0 &&
         !fg_walk_read(walk, globals + php->offsets.current_frame, &current, sizeof(current))))
        return false;
    if (current == 0)
        return true;
    if (!skip_resumed_generator(walk, php, globals, &current))
        return false;

    struct walker *walker = fg_walk_scratch(walk);
    fg_php_memory_init(&walker->memory, walk, php);
    const struct fg_php_shared_memory *shared = &walker->memory.shared;
    if (shared->jit_size > 0)
        fg_walk_add(walk, &(struct fg_language_frame){.flags = FG_PHP_IS_JIT_BUFFER,
                                                      .anchor = shared->jit_start,
                                                      .value = shared->jit_size});
    return add_frames(walker, current);
}
