/* Go's table gives the depth of the stack at every instruction. What its runtime does to stacks
 * beyond that is known by name, since older versions have no flags for it. */
#include "fg/elf/go.h"
#include "rule.h"

static const struct {
    const char *name;
    enum fg_rule_kind kind;
} special_functions[] = {
    {"runtime.goexit", FG_RULE_ROOT},
    {"runtime.mstart", FG_RULE_ROOT},
    {"runtime.rt0_go", FG_RULE_ROOT},
    {"runtime.mcall", FG_RULE_ROOT}, /* enters the scheduler, and never returns */
    {"runtime.systemstack", FG_RULE_SWITCH},
    {"runtime.morestack", FG_RULE_SWITCH},
    {"runtime.asmcgocall", FG_RULE_SWITCH},
    {"runtime.cgocallback", FG_RULE_SWITCH},
    {"runtime.clone", FG_RULE_SWITCH},
    {"gogo", FG_RULE_SWITCH},
    {"runtime.gogo", FG_RULE_SWITCH},
    {"runtime.nanotime1", FG_RULE_BORROW},
    {"runtime.walltime", FG_RULE_BORROW},
    {"runtime.walltime1", FG_RULE_BORROW},
    {"time.now", FG_RULE_BORROW},
    {"runtime.vgetrandom1", FG_RULE_BORROW},
    {"runtime.callCgoMmap", FG_RULE_BORROW},
    {"runtime.callCgoMunmap", FG_RULE_BORROW},
    {"runtime.callCgoSigaction", FG_RULE_BORROW},
    {"runtime.asyncPreempt", FG_RULE_INJECTED},
    {"runtime.sigtramp",
     FG_RULE_COMPACT}, /* a root to the runtime, but the kernel's record follows */
};

static enum fg_rule_kind kind_of(const struct fg_go_function *function)
{
    for (size_t index = 0; index < FG_COUNT(special_functions); index++)
        if (strcmp(function->name, special_functions[index].name) == 0)
            return special_functions[index].kind;
    if (function->flags & FG_GO_TOP_FRAME)
        return FG_RULE_ROOT;
    return function->flags & FG_GO_WRITES_SP ? FG_RULE_SWITCH : FG_RULE_COMPACT;
}

struct fg_rule fg_rule_from_go(struct fg_module *module, uint64_t address)
{
    struct fg_go_function function;
    uint32_t delta;
    if (!fg_go_function_at(fg_module_go_table(module), address, &function) ||
        !fg_go_stack_delta(&function, address, &delta) || delta > INT32_MAX - FG_WORD)
        return (struct fg_rule){.kind = FG_RULE_NONE};

    struct fg_rule rule = {
        .compact = {.base = FG_RSP, .offset = (int32_t)delta + FG_WORD},
        .kind = kind_of(&function),
    };
    /* A function that has a frame keeps its caller's frame pointer below the return address. */
    if (delta > 0) {
        rule.compact.saved = 1U << FG_FRAME_POINTER_INDEX;
        rule.compact.depths[FG_FRAME_POINTER_INDEX] = 2;
    }
    return rule;
}
