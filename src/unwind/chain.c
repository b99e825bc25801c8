/* The kernel makes a call chain by following frame pointers, without knowing whether the code keeps
 * them. Where a function has no frame record, the next address is taken from its caller's record,
 * so the caller is skipped; or it is whatever lay where the register happened to point.
 *
 * The files tell which it is. The chain ends at a function that has put the register to another
 * use, and before an address that follows no call. Earlier calls leave addresses on the stack that
 * do follow one, so after a skip the next must also be one that a record can hold. A skipped caller
 * is often the function that the next address called, and is then put back. Otherwise a gap marks
 * the place, as it does where a file's code cannot tell. The chain of JIT code is taken as it is.
 */
#include "chain.h"

#include <gelf.h>

#include "code_analysis.h"

/* Callees of one function that are searched for calls. */
#define MOST_CALLEES 256

enum record {
    HAS_RECORD,
    HAS_NO_RECORD,
    MAY_HAVE_RECORD,
    HAS_REUSED_REGISTER, /* no record, and the frame pointer holds something else */
    HAS_EXTRA_RECORD,    /* one on top of its own, for a callee that makes none */
};

/* What lies between a frame with no record and the next address. */
enum skipped {
    SKIPPED_UNKNOWN,
    SKIPPED_ALL, /* the address is from no record */
    SKIPPED_NOTHING,
    SKIPPED_CALL,          /* one frame, at a known call */
    SKIPPED_FUNCTION,      /* one frame, in a known function */
    SKIPPED_FUNCTION_PLUS, /* that, and perhaps others that it called */
    SKIPPED_COUNT,
};

struct function {
    struct fg_module *module;
    uint64_t start;
    uint64_t end;
    bool is_go;
};

static bool has_our_code(struct fg_frame frame)
{
    if (!frame.module || fg_module_bytes(frame.module, frame.address).length == 0)
        return false;
    const Elf64_Ehdr *header = elf64_getehdr(fg_module_elf(frame.module));
    return header && header->e_machine == FG_ARCH_ELF_MACHINE;
}

static bool find_function(struct fg_frame frame, struct function *function)
{
    struct fg_unwind_entry entry;
    struct fg_go_function go;
    if (fg_module_unwind_entry(frame.module, frame.address, &entry))
        *function = (struct function){frame.module, entry.start, entry.end};
    else if (fg_go_function_at(fg_module_go_table(frame.module), frame.address, &go))
        *function = (struct function){frame.module, go.start, go.end, true};
    else
        return false;
    return true;
}

/* Go's rules go by the stack pointer, and say nothing of the frame pointer. Each frame that has a
 * size has a record, but not for all of its prologue and epilogue. A call into the middle of
 * runtime.duffzero or runtime.duffcopy has one of its own, below the stack pointer. */
static enum record go_record_after(enum record record, const struct fg_instruction *instruction)
{
    enum fg_operation operation = instruction->operation;
    struct fg_operand from = instruction->from;
    /* What follows an epilogue is more of the body. */
    if (operation == FG_OP_RETURN || operation == FG_OP_JUMP || operation == FG_OP_JUMP_INDIRECT)
        return record == HAS_NO_RECORD ? HAS_RECORD : record;
    if (operation == FG_OP_POP_FP)
        return HAS_NO_RECORD;
    if (operation == FG_OP_PUSH_FP || !(instruction->written >> FG_FP & 1))
        return record;
    if (from.kind == FG_OPERAND_REGISTER && from.base == FG_SP)
        return from.offset < 0 ? HAS_EXTRA_RECORD : HAS_RECORD;
    if (from.kind == FG_OPERAND_MEMORY && record == HAS_EXTRA_RECORD)
        return HAS_RECORD;
    return from.base == FG_SP ? HAS_NO_RECORD : HAS_REUSED_REGISTER;
}

static enum record go_record_at(struct fg_unwinder *unwinder, struct function function,
                                struct fg_frame frame)
{
    uint64_t key = fg_analysis_key(FG_ANALYSIS_GO_RECORD, &frame, sizeof(frame));
    uint64_t record;
    if (!fg_analysis_find(&unwinder->rules.analyses, key, &record)) {
        record = HAS_NO_RECORD;
        struct fg_code_view code =
            fg_module_code_range(function.module, function.start, frame.address);
        for (struct fg_instruction next; fg_decode_next(&code, &next);)
            record = go_record_after((enum record)record, &next);
        fg_analysis_store(&unwinder->rules.analyses, key, record);
    }
    return (enum record)record;
}

static bool saves_frame_pointer(struct fg_compact_rule rule)
{
    struct fg_compact_rule alone = {0};
    fg_compact_rule_save(&alone, FG_FP, 2 * FG_WORD);
    return rule.saved & alone.saved;
}

static enum record record_by_rule(struct fg_unwinder *unwinder, struct fg_frame frame,
                                  struct fg_compact_rule rule, bool is_interrupted)
{
    struct function function;
    if (rule.base == FG_FP)
        return HAS_RECORD;
    if (rule.offset > FG_WORD && find_function(frame, &function) && function.is_go)
        return is_interrupted ? go_record_at(unwinder, function, frame) : HAS_RECORD;
    /* The rule has the register as saved before a record is made, and after it is taken down. */
    bool is_at_edge = is_interrupted && rule.offset <= 2 * FG_WORD;
    return saves_frame_pointer(rule) && !is_at_edge ? HAS_REUSED_REGISTER : HAS_NO_RECORD;
}

static enum record record_of(struct fg_unwinder *unwinder, struct fg_frame frame,
                             bool is_interrupted)
{
    struct fg_rule rule = *fg_rules_find(&unwinder->rules, frame, is_interrupted);
    switch (rule.kind) {
    case FG_RULE_COMPACT:
    case FG_RULE_INJECTED_CALL:
        return record_by_rule(unwinder, frame, rule.compact, is_interrupted);
    case FG_RULE_DERIVED:
        return unwinder->rules.derived.items[rule.derived].sp.base == FG_FP ? HAS_RECORD
               : is_interrupted                                             ? HAS_NO_RECORD
                                                                            : MAY_HAVE_RECORD;
    case FG_RULE_LIBUNWIND: /* a PLT stub, or a function that has realigned its stack */
        return is_interrupted ? HAS_NO_RECORD : MAY_HAVE_RECORD;
    case FG_RULE_CLONE:
    case FG_RULE_SIGNAL:
    case FG_RULE_SIGRETURN:
        return HAS_NO_RECORD;
    default:
        return MAY_HAVE_RECORD;
    }
}

static bool is_outside(struct function function, uint64_t address)
{
    return address < function.start || address >= function.end;
}

/* Whether it has a record at each of its calls, so that a chain cannot skip it and its caller. */
static bool calls_with_record(struct fg_unwinder *unwinder, struct function function)
{
    struct fg_code_view code = fg_module_code_range(function.module, function.start, function.end);
    for (struct fg_instruction next; fg_decode_next(&code, &next);)
        if ((next.operation == FG_OP_CALL || next.operation == FG_OP_CALL_INDIRECT) &&
            record_of(unwinder, (struct fg_frame){code.address - 1, function.module}, false) !=
                HAS_RECORD)
            return false;
    return true;
}

/* Whether no instruction of it makes a record. */
static bool never_has_record(struct fg_unwinder *unwinder, struct function function)
{
    struct fg_code_view code = fg_module_code_range(function.module, function.start, function.end);
    for (struct fg_instruction next; fg_decode_next(&code, &next);)
        if (next.written >> FG_FP & 1 && next.from.base == FG_SP &&
            (next.operation == FG_OP_SET_FP ||
             record_of(unwinder, (struct fg_frame){code.address, function.module}, true) ==
                 HAS_RECORD))
            return false;
    return true;
}

/* What the function that owns a record may have done before `callee` ran. */
struct calls {
    size_t direct;                 /* of the callee */
    uint64_t site;                 /* of the last of those */
    uint64_t others[MOST_CALLEES]; /* that it calls, and that those jump to */
    size_t other_count;
    bool has_unknown;    /* through a pointer or the PLT */
    bool has_frameless;  /* of a function that calls others with no record of its own */
    bool has_other_site; /* in a part that lies elsewhere, or by way of a callee's tail call */
    bool has_tail_call;  /* so the record may be another function's */
};

static bool jumps_out(struct function function, const struct fg_instruction *instruction)
{
    return (instruction->operation == FG_OP_JUMP || instruction->operation == FG_OP_BRANCH) &&
           is_outside(function, instruction->value);
}

static void add_other(struct calls *calls, uint64_t target)
{
    for (size_t index = 0; index < calls->other_count; index++)
        if (calls->others[index] == target)
            return;
    if (calls->other_count < MOST_CALLEES)
        calls->others[calls->other_count++] = target;
    else
        calls->has_frameless = true;
}

static void examine_other(struct fg_unwinder *unwinder, struct fg_frame entry,
                          struct function callee, struct calls *calls)
{
    struct function other;
    struct fg_plt_reference reference;
    if (fg_plt_stub_reference(fg_module_code(entry.module, entry.address), &reference)) {
        calls->has_unknown = true;
        return;
    }
    if (!find_function(entry, &other) || !calls_with_record(unwinder, other)) {
        calls->has_frameless = true;
        return;
    }
    struct fg_code_view code = fg_module_code_range(entry.module, other.start, other.end);
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        calls->has_unknown |=
            next.operation == FG_OP_JUMP_INDIRECT || next.operation == FG_OP_JUMP_SLOT;
        if (!jumps_out(other, &next))
            continue;
        if (callee.module == entry.module && next.value == callee.start)
            calls->has_other_site = true;
        else
            add_other(calls, next.value);
    }
}

/* In Go, every function that makes a call has a record. */
static struct calls find_calls(struct fg_unwinder *unwinder, struct function owner,
                               struct function callee)
{
    struct calls calls = {0};
    struct fg_code_view code = fg_module_code_range(owner.module, owner.start, owner.end);
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        enum fg_operation operation = next.operation;
        struct fg_frame here = {code.address - next.length, owner.module};
        bool leaves = operation == FG_OP_JUMP_INDIRECT || operation == FG_OP_JUMP_SLOT ||
                      jumps_out(owner, &next);
        if (operation == FG_OP_CALL && callee.module == owner.module &&
            next.value == callee.start) {
            calls.direct++;
            calls.site = code.address - 1;
        } else if (operation == FG_OP_CALL && !owner.is_go) {
            add_other(&calls, next.value);
        } else if (operation == FG_OP_CALL_INDIRECT) {
            calls.has_unknown = true;
        } else if (operation == FG_OP_INVALID || leaves) {
            calls.has_tail_call |= record_of(unwinder, here, true) != HAS_RECORD;
            calls.has_unknown |= operation == FG_OP_INVALID;
            calls.has_other_site |= jumps_out(owner, &next);
        }
    }
    for (size_t index = 0; index < calls.other_count && !calls.has_frameless; index++)
        examine_other(unwinder, (struct fg_frame){calls.others[index], owner.module}, callee,
                      &calls);
    return calls;
}

/* `address` gets that of the frame, if there is one. `callee` is zeroed if it is not known. */
static enum skipped derive_skipped(struct fg_unwinder *unwinder, struct function callee,
                                   struct fg_frame caller, uint64_t *address)
{
    struct function owner;
    struct fg_plt_reference reference;
    if (fg_code_follows(fg_module_code(caller.module, caller.address + 1), FG_OP_CALL_INDIRECT) ||
        !fg_direct_call_target(caller, address) ||
        fg_plt_stub_reference(fg_module_code(caller.module, *address), &reference) ||
        !find_function((struct fg_frame){*address, caller.module}, &owner))
        return SKIPPED_UNKNOWN;
    struct calls calls = find_calls(unwinder, owner, callee);
    /* Code that is written by hand may make a record that its unwind entry does not go by. */
    if (owner.module == callee.module && owner.start == callee.start && calls.direct == 0)
        return SKIPPED_NOTHING;
    if (calls.has_tail_call)
        return SKIPPED_UNKNOWN;
    if (never_has_record(unwinder, owner))
        return SKIPPED_ALL;
    if (!owner.is_go && !calls_with_record(unwinder, owner))
        return SKIPPED_UNKNOWN;
    if (calls.direct == 0 || calls.has_frameless)
        return SKIPPED_FUNCTION_PLUS;
    bool may_be_indirect = calls.has_unknown && fg_may_be_called_indirectly(
                                                    &unwinder->rules.analyses,
                                                    (struct fg_frame){callee.start, callee.module});
    if (may_be_indirect && !owner.is_go)
        return SKIPPED_FUNCTION_PLUS;
    if (calls.direct > 1 || may_be_indirect || calls.has_other_site)
        return SKIPPED_FUNCTION;
    *address = calls.site;
    return SKIPPED_CALL;
}

static bool is_trampoline(enum fg_rule_kind kind)
{
    return kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN || kind == FG_RULE_START_CONTEXT;
}

/* The C library's functions that call main and a thread's function have no record, and no name once
 * they are stripped. They are the ones there that call through a pointer, and never return. */
static bool is_start_code(struct fg_map *cache, struct fg_frame frame)
{
    static const char *const libraries[] = {"libc.so", "libc-2.", "libpthread", "ld-musl-", NULL};
    struct function function;
    return fg_span_matches_any(fg_span_base_name(fg_span_of(fg_module_path(frame.module))),
                               fg_span_starts_with, libraries) &&
           fg_code_follows(fg_module_code(frame.module, frame.address + 1), FG_OP_CALL_INDIRECT) &&
           find_function(frame, &function) &&
           !fg_function_may_return(&(struct fg_code_source){frame.module, .cache = cache},
                                   function.start);
}

/* Of the two, it is the one that is entered through a pointer. */
static bool starts_thread(struct fg_unwinder *unwinder, struct fg_frame frame)
{
    struct fg_map *cache = &unwinder->rules.analyses;
    uint64_t key = fg_analysis_key(FG_ANALYSIS_THREAD_START, &frame, sizeof(frame));
    uint64_t is_start;
    if (!fg_analysis_find(cache, key, &is_start)) {
        is_start = is_start_code(cache, frame) && fg_may_be_called_indirectly(cache, frame);
        fg_analysis_store(cache, key, is_start);
    }
    return is_start;
}

static bool lacks_record(enum record record)
{
    return record == HAS_NO_RECORD || record == HAS_REUSED_REGISTER;
}

/* Where it is not known whose record held the address, only code that keeps frame pointers itself,
 * and the code that starts the program's, is likely to have called a function that has one. */
static bool may_call_owner(struct fg_unwinder *unwinder, struct fg_frame caller)
{
    return !lacks_record(record_of(unwinder, caller, false)) ||
           is_trampoline(fg_rules_find(&unwinder->rules, caller, false)->kind) ||
           is_start_code(&unwinder->rules.analyses, caller);
}

static void add_frame(struct fg_unwinder *unwinder, struct fg_frames *frames, struct fg_frame frame,
                      enum fg_frame_detail detail)
{
    FG_ARRAY_PUSH(frames, frame);
    FG_ARRAY_PUSH(&unwinder->details, detail);
}

/* False if the chain must end before `caller`. */
static bool add_skipped(struct fg_unwinder *unwinder, struct fg_frames *frames,
                        struct fg_frame caller)
{
    struct function callee = {0};
    find_function(FG_ARRAY_LAST(frames), &callee);
    const struct fg_frame pair[] = {{callee.start, callee.module}, caller};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_SKIPPED_CALLER, pair, sizeof(pair));
    uint64_t result;
    if (!fg_analysis_find(&unwinder->rules.analyses, key, &result)) {
        uint64_t address = 0;
        bool is_known = has_our_code(caller);
        enum skipped skipped =
            is_known ? derive_skipped(unwinder, callee, caller, &address) : SKIPPED_UNKNOWN;
        if (is_known && skipped == SKIPPED_UNKNOWN && !may_call_owner(unwinder, caller))
            skipped = SKIPPED_ALL;
        result = address * SKIPPED_COUNT + skipped;
        fg_analysis_store(&unwinder->rules.analyses, key, result);
    }
    enum skipped skipped = result % SKIPPED_COUNT;
    if (skipped == SKIPPED_UNKNOWN || skipped == SKIPPED_FUNCTION_PLUS)
        add_frame(unwinder, frames, (struct fg_frame){0}, FG_FRAME_GAP);
    if (skipped >= SKIPPED_CALL)
        add_frame(unwinder, frames, (struct fg_frame){result / SKIPPED_COUNT, caller.module},
                  skipped == SKIPPED_CALL ? FG_FRAME_EXACT : FG_FRAME_FUNCTION);
    return skipped != SKIPPED_ALL;
}

/* perf inject --jit writes a file for each function, so its calls lead out of the file. */
static bool is_jitted(struct fg_module *module)
{
    return fg_span_starts_with(fg_span_base_name(fg_span_of(fg_module_path(module))), "jitted-");
}

/* Go's runtime puts addresses on stacks that follow no call. */
static bool may_be_returned_to(struct fg_unwinder *unwinder, struct fg_frame frame)
{
    uint64_t key = fg_analysis_key(FG_ANALYSIS_CHAIN_LINK, &frame, sizeof(frame));
    uint64_t is_possible;
    if (!fg_analysis_find(&unwinder->rules.analyses, key, &is_possible)) {
        struct function function;
        uint64_t target;
        is_possible =
            fg_direct_call_target(frame, &target) || is_jitted(frame.module) ||
            fg_code_follows(fg_module_code(frame.module, frame.address + 1), FG_OP_CALL_INDIRECT) ||
            is_trampoline(fg_rules_find(&unwinder->rules, frame, false)->kind) ||
            (find_function(frame, &function) && function.is_go);
        fg_analysis_store(&unwinder->rules.analyses, key, is_possible);
    }
    return is_possible;
}

/* For a frame that may have a record. The innermost function of any file may be a leaf without one.
 * A missing file may have none at all, which matters where that would hide a name. */
static bool may_hide_caller(struct fg_frame frame, bool is_interrupted, struct fg_frame next)
{
    if (!frame.module || is_jitted(frame.module))
        return false;
    if (fg_module_elf(frame.module))
        return is_interrupted;
    return next.module != frame.module;
}

static struct fg_frame frame_at(const struct fg_mapping *mapping, uint64_t address)
{
    return mapping ? (struct fg_frame){address - mapping->bias, mapping->module}
                   : (struct fg_frame){address};
}

enum fg_unwind_stop fg_follow_chain(struct fg_unwinder *unwinder, struct fg_process *process,
                                    const struct fg_sample *sample, struct fg_frames *frames)
{
    uint64_t pc = sample->registers.values[FG_PC];
    struct fg_frame frame = frame_at(fg_process_mapping(process, pc), pc);
    bool is_known = has_our_code(frame);
    bool is_interrupted = true;
    bool skips = sample->callers == FG_CALLERS_BY_FRAME_POINTER;
    for (size_t index = 0;; index++) {
        enum fg_rule_kind kind =
            is_known ? fg_rules_find(&unwinder->rules, frame, is_interrupted)->kind : FG_RULE_NONE;
        /* A trampoline is returned to, but has called nothing. */
        add_frame(unwinder, frames,
                  (struct fg_frame){frame.address + (is_trampoline(kind) && !is_interrupted),
                                    frame.module},
                  FG_FRAME_EXACT);
        if (kind == FG_RULE_ROOT || kind == FG_RULE_START_CONTEXT)
            return FG_UNWIND_COMPLETE;
        enum record record =
            is_known ? record_of(unwinder, frame, is_interrupted) : MAY_HAVE_RECORD;
        if (lacks_record(record) && !is_interrupted && starts_thread(unwinder, frame))
            return FG_UNWIND_COMPLETE;
        if (skips && record == HAS_REUSED_REGISTER)
            return FG_UNWIND_NO_INFORMATION;
        index += skips && record == HAS_EXTRA_RECORD;

        uint64_t address = index < sample->chain.count ? sample->chain.returns[index] - 1 : 0;
        const struct fg_mapping *mapping = address ? fg_process_mapping(process, address) : NULL;
        bool needs_gap = skips && record == MAY_HAVE_RECORD &&
                         may_hide_caller(frame, is_interrupted, frame_at(mapping, address));
        frame = frame_at(mapping, address);
        is_known = has_our_code(frame);
        if (!mapping || (skips && is_known && !may_be_returned_to(unwinder, frame)) ||
            (skips && record == HAS_NO_RECORD && !add_skipped(unwinder, frames, frame)))
            return FG_UNWIND_NO_INFORMATION;
        if (needs_gap)
            add_frame(unwinder, frames, (struct fg_frame){0}, FG_FRAME_GAP);
        is_interrupted = kind == FG_RULE_INJECTED_CALL;
        frame.address += is_interrupted;
    }
}
