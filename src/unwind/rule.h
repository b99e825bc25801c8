/* How to leave the frame of the code at one address. */
#ifndef FG_UNWIND_RULE_H
#define FG_UNWIND_RULE_H

#include "fg/elf/cfi.h"
#include "rule_x86_64.h"

enum fg_rule_kind {
    FG_RULE_NONE, /* nothing describes the code */
    FG_RULE_COMPACT,
    FG_RULE_ROOT,
    FG_RULE_CLONE,     /* a root in the new thread, and compact in its parent */
    FG_RULE_TABLE,     /* libunwind must run the entry in .eh_frame */
    FG_RULE_SIGNAL,    /* likewise, and the caller was interrupted */
    FG_RULE_SIGRETURN, /* a signal trampoline with no entry: the kernel's record is on the stack */
    FG_RULE_CONTEXT,   /* the root that makecontext plants as a return address */
    FG_RULE_INJECTED, /* compact, but a signal handler faked the call, so the caller was interrupted
                       */
    FG_RULE_SWITCH,   /* it has moved to another stack */
    FG_RULE_BORROW,   /* it may have, and only its frame pointer leads back */
};

struct fg_rule {
    struct fg_compact_rule compact;
    uint8_t kind;
};

/* Reduces what `program` says of `frame`: compact, root, table, or none if it cannot be run. */
struct fg_rule fg_rule_from_program(struct fg_frame frame, const struct fg_frame_program *program);

/* Reads the rule off the instructions at `pc`, for the few kinds of code that toolchains put in
 * every program with no unwind entry. None for any other code. */
struct fg_rule fg_rule_from_code(struct fg_module *module, uint64_t pc);

/* For the trampolines that are returned to at `pc`; none for any other code. */
struct fg_rule fg_rule_from_trampoline(struct fg_module *module, uint64_t pc);

/* From the table of functions in a Go program; none for any other code. */
struct fg_rule fg_rule_from_go(struct fg_module *module, uint64_t address);

/* Takes the registers that the kernel saved when it delivered a signal. */
bool fg_step_signal_context(struct fg_walk *walk);

/* Changes nothing but `stop` when it fails. */
bool fg_step_frame_pointer(struct fg_walk *walk);

#endif
