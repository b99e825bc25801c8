/* Recovers the frame pointer of a blocked thread. The kernel does not show that register for a
 * thread that is read from outside, and the C library's wrappers do not save it, so a walk stops at
 * the first frame that is unwound through it.
 *
 * Nearly always the function's instructions give its distance from the stack pointer. A frame that
 * is realigned or calls alloca leaves a choice of values, and its unused space holds the frames of
 * earlier calls, which can look just like live ones. So every value is tried, and those that the
 * code contradicts are ruled out. The true one never is. If only one is left, it is therefore the
 * true one; if several are, the stack stays truncated. */
#include "frame_pointer.h"

#include "code_analysis.h"
#include "frame_size.h"
#include "walk.h"

#define MAX_JIT_PROLOGUE_DISTANCE 512 /* from the prologue of JIT code to its call */
#define MAX_TRIALS 256

struct search {
    struct fg_unwinder *unwinder;
    struct fg_map *cache;
    struct fg_frames *frames;
    size_t count;                   /* of the frames that are certain */
    struct fg_frame frame;          /* the last of them */
    struct fg_unwind_cursor cursor; /* as it was in that frame */
    uint64_t sp;
};

static struct fg_rule rule_of(struct search *search, struct fg_frame frame)
{
    return *fg_rules_find(&search->unwinder->rules, frame, false);
}

/* A signal handler and a coroutine return to a trampoline, which has called nothing. */
static bool is_trampoline(struct search *search, struct fg_frame frame)
{
    enum fg_rule_kind kind = rule_of(search, frame).kind;
    return kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN || kind == FG_RULE_START_CONTEXT;
}

static enum fg_call_match match_call(struct search *search, struct fg_frame caller,
                                     struct fg_frame callee)
{
    enum fg_call_match match = fg_match_call(search->cache, caller, callee);
    return match < FG_MATCH_INDIRECT && is_trampoline(search, caller) ? FG_MATCH_INDIRECT : match;
}

/* The frame that the word above `fp` returns to, if that can have called the searched one. */
static bool find_caller(struct search *search, uint64_t fp, struct fg_frame *caller,
                        enum fg_call_match *match)
{
    uint64_t pc;
    if (!fg_stack_read(&search->cursor.stack, fp + FG_WORD, &pc) ||
        !fg_cursor_caller(&search->cursor, pc, caller))
        return false;
    *match = match_call(search, *caller, search->frame);
    return *match >= FG_MATCH_INDIRECT;
}

static void drop_uncertain_frames(struct search *search, size_t count)
{
    search->unwinder->cursor = search->cursor;
    search->frames->count = count;
    search->unwinder->stack_pointers.count = count;
}

static enum fg_unwind_stop walk_from(struct search *search, uint64_t fp)
{
    struct fg_unwinder *unwinder = search->unwinder;
    drop_uncertain_frames(search, search->count - 1);
    fg_register_set(&unwinder->cursor.registers, FG_FP, fp);
    return fg_unwind_from(unwinder, &unwinder->cursor, search->frames);
}

static bool allows(struct fg_frame_size size, uint64_t distance)
{
    return distance >= size.least && distance <= size.most;
}

/* Frames that have returned still lead to the root, through a live one. But that may be at a call
 * of another function by now, or the frame that joins them may have a size that it cannot have. */
static bool is_contradicted(struct search *search)
{
    const struct fg_frames *frames = search->frames;
    const uint64_t *stack_pointers = search->unwinder->stack_pointers.items;
    const struct fg_registers *last = &search->unwinder->cursor.registers;
    for (size_t index = search->count; index < frames->count; index++) {
        struct fg_frame frame = frames->items[index];
        /* What a signal interrupted is not at a call. */
        if (is_trampoline(search, frame))
            return false;
        bool is_last = index + 1 == frames->count;
        if (!is_last && frame.module &&
            match_call(search, frames->items[index + 1], frame) < FG_MATCH_INDIRECT)
            return true;
        struct fg_rule rule = rule_of(search, frame);
        if (rule.kind != FG_RULE_COMPACT || rule.compact.base != FG_FP ||
            (is_last && !fg_register_is_known(last, FG_FP)))
            continue;
        uint64_t fp =
            is_last ? last->values[FG_FP] : stack_pointers[index + 1] - rule.compact.offset;
        if (!allows(fg_frame_size(search->cache, frame, NULL), fp - stack_pointers[index]))
            return true;
    }
    return false;
}

static bool is_candidate(struct search *search, uint64_t fp, struct fg_frame *caller)
{
    enum fg_call_match match;
    if (!find_caller(search, fp, caller, &match))
        return false;
    if (match == FG_MATCH_INDIRECT)
        return fg_may_be_called_indirectly(search->cache, search->frame);
    return allows(fg_frame_size(search->cache, search->frame, caller), fp - search->sp);
}

static bool is_same_function(struct fg_frame a, struct fg_frame b)
{
    uint64_t starts[2];
    return a.module == b.module &&
           (!a.module || !fg_module_function_start(a.module, a.address, &starts[0]) ||
            !fg_module_function_start(b.module, b.address, &starts[1]) || starts[0] == starts[1]);
}

/* The one value that is not ruled out; or 0. */
static uint64_t eliminate(struct search *search, struct fg_frame_size size)
{
    const struct fg_stack_memory *stack = &search->cursor.stack;
    const struct fg_frames *frames = search->frames;
    uint64_t copied = stack->size - (search->sp - stack->start);
    uint64_t most = size.most;
    uint64_t found = 0;
    size_t trials = 0;
    for (uint64_t distance = size.least; distance <= most; distance += FG_WORD) {
        struct fg_frame caller;
        if (distance + 2 * FG_WORD > copied)
            return 0;
        if (!is_candidate(search, search->sp + distance, &caller))
            continue;
        if (++trials > MAX_TRIALS)
            return 0;
        enum fg_unwind_stop stop = walk_from(search, search->sp + distance);
        /* A realigned frame leads to its return address, which lies just above its copy of it. */
        bool leads_nowhere = stop == FG_UNWIND_COPY_EXHAUSTED && frames->count == search->count &&
                             distance + 2 * FG_WORD + FG_MAX_ALIGNMENT <= copied;
        if (stop == FG_UNWIND_CORRUPT || leads_nowhere || is_contradicted(search))
            continue;
        if (found != 0 || (stop != FG_UNWIND_COMPLETE && size.most == FG_UNBOUNDED))
            return 0;
        found = search->sp + distance;
        if (stop != FG_UNWIND_COMPLETE || frames->count < 2)
            continue;
        /* No frame lies beyond the root. The root makes only one call, so unless that is of this
         * function, another frame lies between the two. */
        uint64_t root_sp = FG_ARRAY_LAST(&search->unwinder->stack_pointers);
        bool calls_other = !is_same_function(frames->items[frames->count - 2], search->frame);
        most = FG_MIN(most, root_sp - search->sp - (calls_other ? 3 : 2) * FG_WORD);
    }
    return found;
}

static struct fg_frame_size size_of_frame(struct search *search)
{
    struct fg_unwinder *unwinder = search->unwinder;
    if (search->frame.module)
        return fg_frame_size(search->cache, search->frame, NULL);
    /* JIT code is sure to have set up its frame only while it calls other code. */
    char code[MAX_JIT_PROLOGUE_DISTANCE];
    if (search->cursor.is_interrupted || !search->cursor.callee_module || !unwinder->read_memory ||
        unwinder->read_memory(unwinder->reader_context, fg_process_pid(search->cursor.process),
                              search->frame.address - sizeof(code), code,
                              sizeof(code)) != sizeof(code))
        return (struct fg_frame_size){0, FG_UNBOUNDED};
    return fg_jit_frame_size(search->cache, (struct fg_span){code, sizeof(code)});
}

/* 0 if it cannot be proved. */
static uint64_t find_frame_pointer(struct search *search)
{
    struct fg_frame_size size = size_of_frame(search);
    if (size.least == size.most) {
        /* Where the word was not copied, the walk says so. */
        uint64_t fp = search->sp + size.least;
        struct fg_frame caller;
        enum fg_call_match match;
        uint64_t pc;
        bool is_known = fg_stack_read(&search->cursor.stack, fp + FG_WORD, &pc) &&
                        fg_cursor_caller(&search->cursor, pc, &caller);
        return !is_known || find_caller(search, fp, &caller, &match) ? fp : 0;
    }
    /* Elimination takes it for granted that the frame has a frame pointer at this instruction. */
    struct fg_rules *rules = &search->unwinder->rules;
    struct fg_rule rule = *fg_rules_find(rules, search->frame, search->cursor.is_interrupted);
    if (rule.kind == FG_RULE_COMPACT && rule.compact.base == FG_FP &&
        rule.compact.offset == 2 * FG_WORD)
        size.least = FG_MAX(size.least, fg_compact_rule_saved_size(&rule.compact) - FG_WORD);
    else if (rule.kind == FG_RULE_DERIVED ? rules->derived.items[rule.derived].sp.base != FG_FP
                                          : rule.kind != FG_RULE_LIBUNWIND)
        return 0;
    return eliminate(search, size);
}

enum fg_unwind_stop fg_recover_frame_pointer(struct fg_unwinder *unwinder, struct fg_frames *frames)
{
    struct search search = {
        .unwinder = unwinder,
        .cache = &unwinder->rules.analyses,
        .frames = frames,
        .count = frames->count,
        .frame = FG_ARRAY_LAST(frames),
        .cursor = unwinder->cursor,
        .sp = unwinder->cursor.registers.values[FG_SP],
    };
    if (fg_register_is_known(&search.cursor.registers, FG_FP) ||
        search.sp - search.cursor.stack.start >= search.cursor.stack.size)
        return FG_UNWIND_NO_INFORMATION;
    uint64_t fp = find_frame_pointer(&search);
    if (fp != 0)
        return walk_from(&search, fp);
    drop_uncertain_frames(&search, search.count - 1);
    FG_ARRAY_PUSH(frames, search.frame);
    FG_ARRAY_PUSH(&unwinder->stack_pointers, search.sp);
    return FG_UNWIND_NO_INFORMATION;
}
