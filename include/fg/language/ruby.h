/* What the walker of CRuby's frames is told, and what it tells beyond the frames' names. */
#ifndef FG_LANGUAGE_RUBY_H
#define FG_LANGUAGE_RUBY_H

#include "fg/language/frames.h"
#include "fg/language/plan.h"

/* Where a class keeps its name, and a singleton class its object. */
enum fg_ruby_class_form {
    FG_RUBY_CLASS_TABLE,  /* hidden instance variables, in a hash table */
    FG_RUBY_CLASS_SHAPE,  /* hidden instance variables, in an array that a shape describes */
    FG_RUBY_CLASS_FIELDS, /* members of rb_classext_t */
};

/* The offsets that differ between versions, named for the struct and its member. */
struct fg_ruby_offsets {
    uint16_t context_thread;  /* rb_execution_context_t.thread_ptr */
    uint16_t context_machine; /* .machine */
    uint16_t thread_context;  /* rb_thread_t.ec */
    uint16_t thread_name;
    uint16_t control_frame_size;
    uint16_t body_instructions; /* rb_iseq_constant_body.insns_info */
    uint16_t body_parent;
    uint16_t instruction_info_size;
    uint16_t class_form;
    uint16_t class_path; /* these two are from the start of the class */
    uint16_t class_attached;
    uint16_t singleton_flag;
    uint16_t last_operator_id;
    uint8_t has_wide_slots;          /* objects vary in size, and so embed longer contents */
    uint8_t jit_pushes_frames_early; /* YJIT makes a frame current before it fills it in */
};

struct fg_ruby_layout {
    uint64_t symbols;    /* the address of ruby_global_symbols; 0 if it was not found */
    uint64_t code_start; /* of the interpreter's machine code */
    uint64_t code_end;
    struct fg_ruby_offsets offsets;
    uint8_t wants_thread_start; /* the native frames beyond a VM stack on the thread's own stack */
};

_Static_assert(sizeof(struct fg_ruby_layout) <= FG_LAYOUT_SIZE, "the layout must fit in a plan");

/* FG_FRAME_IS_ENTRY marks a frame for which vm_exec was called. The `value` of a frame of bytecode
 * is the address of an instruction's handler, which is within vm_exec_core. */
enum {
    /* Its `value` is the address of the C function. */
    FG_RUBY_IS_C_METHOD = FG_FRAME_FIRST_OWN_FLAG,
    /* The first record, which is no frame. Its `file` is the name of the Ruby thread, if it has
     * one, and its `anchor` the start of the VM stack. */
    FG_RUBY_IS_THREAD = FG_FRAME_FIRST_OWN_FLAG << 1,
};

#endif
