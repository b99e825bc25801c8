/* Unwinds and names the frames that lie in a JVM's code cache. */
#ifndef FG_RUNTIME_JVM_FRAMES_H
#define FG_RUNTIME_JVM_FRAMES_H

#include "code.h"
#include "objects.h"
#include "stubs.h"

/* What a step has learnt of one frame. */
struct fg_jvm_frame {
    uint64_t address; /* as in its location */
    uint64_t sp;
    struct fg_jvm_blob *blob;           /* NULL if it is not known what was there */
    uint32_t scope;                     /* in compiled code; 0 if it is at no safepoint */
    const struct fg_jvm_method *method; /* in the interpreter */
    uint32_t index;                     /* of its bytecode */
    bool is_hidden; /* the code is between two methods, and is counted to the caller */
    bool is_return_barrier;
    bool is_above_entry; /* the step from it has passed over the frame of enterSpecial */
};

/* Set the first three, and zero the rest. */
struct fg_jvm_frames {
    struct fg_jvm_code *code;
    uint64_t call_stub_return;
    bool has_all_sites;                   /* the JVM runs with -XX:+DebugNonSafepoints */
    FG_ARRAY(struct fg_jvm_frame) walked; /* of the sample, innermost first */
    FG_ARRAY(struct fg_function) functions;
    struct fg_stack_frames spare; /* empty; it is exchanged with those of a stack */
    struct fg_jvm_stubs stubs;

    /* For virtual threads. */
    bool is_planned;
    uint64_t entry_code;       /* of Continuation.enterSpecial */
    struct fg_jvm_frame entry; /* its frame in the sample; the blob is NULL if that is not known */
    FG_ARRAY(struct fg_jvm_frame) frozen; /* innermost first; none unless all are known */
};

/* As the `step` of a runtime. */
enum fg_step fg_jvm_step(struct fg_jvm_frames *frames, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame);

/* Gives `frame`, whose blob is a compiled method, the scope of the return address `pc`, if it has
 * one. */
void fg_jvm_find_scope(struct fg_jvm_frame *frame, const struct fg_stack_memory *stack,
                       uint64_t pc);

/* Gives `frame` the method of the activation, unless its words contradict each other. */
void fg_jvm_find_bytecode(struct fg_jvm_frames *frames, struct fg_jvm_frame *frame,
                          const struct fg_hotspot_activation *activation);

/* Names the frames of the stack that the latest walk has stepped from, and adds the frozen ones. */
void fg_jvm_name_frames(struct fg_jvm_frames *frames, struct fg_stack *stack);

/* The offset of the innermost scope that is known to hold the instruction at `pc`; or 0. Its
 * bytecode is one nearby. `has_all_sites` says that the JVM records the scope of every instruction.
 */
uint32_t fg_jvm_scope_around(struct fg_jvm_code *code, const struct fg_jvm_blob *blob, uint64_t pc,
                             bool has_all_sites);

/* Gives the instance a plan for the walker that copies them, once the latest walk has met a return
 * barrier and `objects` is known. */
void fg_jvm_plan_for_virtual_threads(struct fg_jvm_frames *frames,
                                     const struct fg_jvm_objects *objects);

/* Takes what that walker has read, before the sample is unwound. */
void fg_jvm_read_frozen_frames(struct fg_jvm_frames *frames, struct fg_span records);

#endif
