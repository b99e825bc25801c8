/* Walks CRuby's control frames, which form an array at the end of the context's VM stack. Each
 * points to its environment, whose last three words give the frame's kind, the enclosing
 * environment and the method. YJIT keeps the same frames as the interpreter. */
#include "context.h"
#include "fg/base/memory.h"
#include "names.h"
#include "yjit.h"

#define KIND_MASK 0x7fff0001

enum kind {
    KIND_METHOD = 0x11110001,
    KIND_BLOCK = 0x22220001,
    KIND_CLASS = 0x33330001,
    KIND_TOP = 0x44440001,
    KIND_C_METHOD = 0x55550001,
    KIND_C_BLOCK = 0x66660001,
    KIND_EVAL = 0x77770001,
    KIND_RESCUE = 0x78880001,
    KIND_DUMMY = 0x79990001,
};

enum {
    IS_LOCAL = 0x02,  /* no environment encloses it */
    IS_FINISH = 0x20, /* vm_exec returns when the frame does */
    IS_DEFINED_BY_BLOCK = 0x40,
};

#define POINTER_TAG_MASK 3

/* Between a VM stack on a thread's own stack and its thread pointer: a few frames, and the TLS. */
#define MOST_BYTES_ABOVE_VM_STACK ((uint64_t)256 << 10)

/* The start of rb_control_frame_t. */
struct control_frame {
    uint64_t pc, sp, iseq, self, environment;
};

/* A pointer to an environment points to `flags`. */
struct environment {
    uint64_t method, outer, flags;
};

_Static_assert(sizeof(struct fg_ruby) <= FG_WALK_SCRATCH_SIZE, "a walk must fit in its scratch");

static bool read_environment(struct fg_ruby *ruby, uint64_t address,
                             struct environment *environment)
{
    return fg_walk_read(ruby->walk, address - offsetof(struct environment, flags), environment,
                        sizeof(*environment));
}

static uint64_t enclosing_method(struct fg_ruby *ruby, struct environment environment)
{
    for (size_t depth = 0; !(environment.flags & IS_LOCAL); depth++)
        if (depth == FG_RUBY_MOST_NESTED_BLOCKS ||
            !read_environment(ruby, environment.outer & ~(uint64_t)POINTER_TAG_MASK, &environment))
            return 0;
    return environment.method;
}

static bool name_bytecode(struct fg_ruby *ruby, const struct control_frame *control,
                          struct environment environment, struct fg_language_frame *frame)
{
    struct fg_ruby_place place = {control->iseq, control->pc, environment.method,
                                  environment.flags & IS_DEFINED_BY_BLOCK};
    if (!place.is_defined_by_block)
        place.method = enclosing_method(ruby, environment);
    frame->flags = environment.flags & IS_FINISH ? FG_FRAME_IS_ENTRY : 0;
    return fg_ruby_name_bytecode(ruby, place, frame);
}

static bool add_frame(struct fg_ruby *ruby, uint64_t address)
{
    struct control_frame control;
    struct environment environment;
    if (!fg_walk_read(ruby->walk, address, &control, sizeof(control)) ||
        !read_environment(ruby, control.environment, &environment))
        return false;
    struct fg_language_frame frame = {0};
    switch (environment.flags & KIND_MASK) {
    case KIND_C_BLOCK:
    case KIND_DUMMY:
        return true;
    case KIND_C_METHOD:
        frame.flags = FG_RUBY_IS_C_METHOD;
        if (!fg_ruby_name_c_method(ruby, environment.method, &frame))
            return false;
        break;
    case KIND_METHOD:
    case KIND_BLOCK:
    case KIND_CLASS:
    case KIND_TOP:
    case KIND_EVAL:
    case KIND_RESCUE:
        if (!name_bytecode(ruby, &control, environment, &frame))
            return false;
        break;
    default:
        return false;
    }
    return frame.name.length == 0 || fg_walk_add(ruby->walk, &frame);
}

static bool add_thread(struct fg_ruby *ruby, const struct fg_ruby_context *context)
{
    ruby->name.length = 0;
    fg_ruby_add_string(ruby, fg_walk_word(ruby->walk, context->thread + ruby->offsets->thread_name),
                       &ruby->name);
    struct fg_language_frame record = {
        .file = fg_walk_text_span(&ruby->name),
        .flags = FG_RUBY_IS_THREAD,
        .anchor = context->stack,
    };
    return fg_walk_add(ruby->walk, &record);
}

bool fg_walk_ruby(struct fg_walk *walk, const void *layout)
{
    struct fg_ruby *ruby = fg_walk_scratch(walk);
    ruby->walk = walk;
    ruby->layout = layout;
    ruby->offsets = &ruby->layout->offsets;
    uint64_t frame_size = ruby->offsets->control_frame_size;
    if (frame_size == 0)
        return false;

    struct fg_ruby_context context;
    enum fg_ruby_search result = fg_ruby_find_context(ruby, &context);
    if (result != FG_RUBY_CONTEXT_FOUND)
        return result == FG_RUBY_CONTEXT_NONE;
    ruby->thread = context.thread;
    /* Up to Ruby 3.2, a thread other than the main one has that megabyte in its first frame. */
    if (!ruby->layout->wants_thread_start &&
        fg_walk_subject(walk)->thread_pointer - context.end < MOST_BYTES_ABOVE_VM_STACK)
        fg_walk_set_stack_root(walk, context.stack);
    if (!add_thread(ruby, &context))
        return false;
    if (fg_ruby_is_pushing_frame(ruby))
        context.frame += frame_size;
    for (uint64_t address = context.frame; address < context.end; address += frame_size)
        if (!add_frame(ruby, address))
            return false;
    return true;
}
