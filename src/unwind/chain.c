/* The kernel makes a call chain by following frame pointers, without knowing whether the code keeps
 * them. Where a function has no frame record, the next address is taken from its caller's record,
 * so the caller is skipped; or it is whatever lay where the register happened to point.
 *
 * The files tell which it is. An address must follow a call, or the chain ends before it. A skipped
 * caller is often the function that the next address called, and is then put back. Otherwise a gap
 * marks the place. Where the code is not at hand, the chain is taken as it is. */
#include "chain.h"

#include <gelf.h>

#include "code_analysis.h"

/* Callees of one function that are searched for calls. */
#define MOST_CALLEES 256

enum record {
    HAS_RECORD,
    HAS_NO_RECORD,
    MAY_HAVE_RECORD,
};

/* What lies between a frame with no record and the next address. */
enum skipped {
    SKIPPED_UNKNOWN,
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

static enum record record_of(struct fg_unwinder *unwinder, struct fg_frame frame,
                             bool is_interrupted)
{
    struct fg_rule rule = *fg_rules_find(&unwinder->rules, frame, is_interrupted);
    struct function function;
    switch (rule.kind) {
    case FG_RULE_COMPACT:
    case FG_RULE_INJECTED_CALL:
        /* Go's rules go by the stack pointer, but each frame that has a size has a record. */
        return rule.compact.base == FG_FP || (rule.compact.offset > FG_WORD &&
                                              find_function(frame, &function) && function.is_go)
                   ? HAS_RECORD
                   : HAS_NO_RECORD;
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

/* What the function that owns a record may have done before `callee` ran. */
struct calls {
    size_t direct; /* of the callee */
    uint64_t site; /* of the last of those */
    size_t others;
    bool has_unknown;   /* through a pointer or the PLT */
    bool has_frameless; /* of a function that calls others with no record of its own */
    bool has_tail_call; /* so the record may be another function's */
};

static void note_call(struct fg_unwinder *unwinder, struct function owner, uint64_t target,
                      struct calls *calls)
{
    struct function other;
    struct fg_plt_reference reference;
    if (fg_plt_stub_reference(fg_module_code(owner.module, target), &reference))
        calls->has_unknown = true;
    else if (!calls->has_frameless)
        calls->has_frameless = ++calls->others > MOST_CALLEES ||
                               !find_function((struct fg_frame){target, owner.module}, &other) ||
                               !calls_with_record(unwinder, other);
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
                      ((operation == FG_OP_JUMP || operation == FG_OP_BRANCH) &&
                       is_outside(owner, next.value));
        if (operation == FG_OP_CALL && callee.module == owner.module &&
            next.value == callee.start) {
            calls.direct++;
            calls.site = code.address - 1;
        } else if (operation == FG_OP_CALL && !owner.is_go) {
            note_call(unwinder, owner, next.value, &calls);
        } else if (operation == FG_OP_CALL_INDIRECT) {
            calls.has_unknown = true;
        } else if (operation == FG_OP_INVALID || leaves) {
            calls.has_tail_call |= record_of(unwinder, here, true) != HAS_RECORD;
            calls.has_unknown |= operation == FG_OP_INVALID;
        }
    }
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
    if (calls.has_tail_call || (!owner.is_go && !calls_with_record(unwinder, owner)))
        return SKIPPED_UNKNOWN;
    if (calls.direct == 0 || calls.has_frameless)
        return SKIPPED_FUNCTION_PLUS;
    bool may_be_indirect = calls.has_unknown && fg_may_be_called_indirectly(
                                                    &unwinder->rules.analyses,
                                                    (struct fg_frame){callee.start, callee.module});
    if (may_be_indirect && !owner.is_go)
        return SKIPPED_FUNCTION_PLUS;
    if (calls.direct > 1 || may_be_indirect)
        return SKIPPED_FUNCTION;
    *address = calls.site;
    return SKIPPED_CALL;
}

static void add_frame(struct fg_unwinder *unwinder, struct fg_frames *frames, struct fg_frame frame,
                      enum fg_frame_detail detail)
{
    FG_ARRAY_PUSH(frames, frame);
    FG_ARRAY_PUSH(&unwinder->details, detail);
}

static void add_skipped(struct fg_unwinder *unwinder, struct fg_frames *frames,
                        struct fg_frame caller)
{
    struct function callee = {0};
    find_function(FG_ARRAY_LAST(frames), &callee);
    const struct fg_frame pair[] = {{callee.start, callee.module}, caller};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_SKIPPED_CALLER, pair, sizeof(pair));
    uint64_t result;
    if (!fg_analysis_find(&unwinder->rules.analyses, key, &result)) {
        uint64_t address = 0;
        enum skipped skipped = has_our_code(caller)
                                   ? derive_skipped(unwinder, callee, caller, &address)
                                   : SKIPPED_UNKNOWN;
        result = address * SKIPPED_COUNT + skipped;
        fg_analysis_store(&unwinder->rules.analyses, key, result);
    }
    enum skipped skipped = result % SKIPPED_COUNT;
    if (skipped == SKIPPED_UNKNOWN || skipped == SKIPPED_FUNCTION_PLUS)
        add_frame(unwinder, frames, (struct fg_frame){0}, FG_FRAME_GAP);
    if (skipped >= SKIPPED_CALL)
        add_frame(unwinder, frames, (struct fg_frame){result / SKIPPED_COUNT, caller.module},
                  skipped == SKIPPED_CALL ? FG_FRAME_EXACT : FG_FRAME_FUNCTION);
}

static bool is_trampoline(enum fg_rule_kind kind)
{
    return kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN || kind == FG_RULE_START_CONTEXT;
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
            fg_direct_call_target(frame, &target) ||
            fg_code_follows(fg_module_code(frame.module, frame.address + 1), FG_OP_CALL_INDIRECT) ||
            is_trampoline(fg_rules_find(&unwinder->rules, frame, false)->kind) ||
            (find_function(frame, &function) && function.is_go);
        fg_analysis_store(&unwinder->rules.analyses, key, is_possible);
    }
    return is_possible;
}

/* The C library's function that starts a thread has no record, and no name once it is stripped. It
 * is the one there that is entered through a pointer, calls through one, and never returns. */
static bool starts_thread(struct fg_unwinder *unwinder, struct fg_frame frame)
{
    static const char *const libraries[] = {"libc.so", "libc-2.", "libpthread", "ld-musl-", NULL};
    struct fg_map *cache = &unwinder->rules.analyses;
    uint64_t key = fg_analysis_key(FG_ANALYSIS_THREAD_START, &frame, sizeof(frame));
    uint64_t is_start;
    if (!fg_analysis_find(cache, key, &is_start)) {
        struct function function;
        is_start =
            fg_span_matches_any(fg_span_base_name(fg_span_of(fg_module_path(frame.module))),
                                fg_span_starts_with, libraries) &&
            fg_code_follows(fg_module_code(frame.module, frame.address + 1), FG_OP_CALL_INDIRECT) &&
            find_function(frame, &function) &&
            !fg_function_may_return(&(struct fg_code_source){frame.module, .cache = cache},
                                    function.start) &&
            fg_may_be_called_indirectly(cache, frame);
        fg_analysis_store(cache, key, is_start);
    }
    return is_start;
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
        bool has_no_record =
            is_known && record_of(unwinder, frame, is_interrupted) == HAS_NO_RECORD;
        if (has_no_record && !is_interrupted && starts_thread(unwinder, frame))
            return FG_UNWIND_COMPLETE;

        uint64_t address = index < sample->chain.count ? sample->chain.returns[index] - 1 : 0;
        const struct fg_mapping *mapping = address ? fg_process_mapping(process, address) : NULL;
        frame = frame_at(mapping, address);
        is_known = has_our_code(frame);
        if (!mapping || (skips && is_known && !may_be_returned_to(unwinder, frame)))
            return FG_UNWIND_NO_INFORMATION;
        if (skips && has_no_record)
            add_skipped(unwinder, frames, frame);
        is_interrupted = kind == FG_RULE_INJECTED_CALL;
        frame.address += is_interrupted;
    }
}
