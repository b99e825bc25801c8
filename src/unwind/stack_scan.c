/* Stack scanning, for blocked threads. The kernel shows no frame pointer for a thread that is read
 * from outside, and the C library's wrappers save none, so a walk stops at the first frame whose
 * CFI is based on the frame pointer.
 *
 * That function's prologue gives the least distance to its return address. In a frame of fixed size
 * the return address is just there, and the result is exact. A frame that is realigned, calls
 * alloca or has no CFI is scanned for a word that follows a call which can lead to the function,
 * and from which a walk reaches the root. Earlier calls leave such words behind, so stale ones are
 * rejected, and the result counts as inferred. If the frame has grown and was called through a
 * pointer, several callers may fit, and then none is chosen. */
#include "stack_scan.h"

#include "code_analysis.h"
#include "walk.h"

#define MAX_ARGUMENT_BYTES 128 /* that a fixed frame may have pushed for its call */
#define MAX_PADDING 64         /* that aligning a frame adds to it */
#define MAX_FRAME_WITHOUT_CFI 1024
#define MAX_JIT_PROLOGUE_DISTANCE 512 /* from the prologue of JIT code to its call */
#define STARTUP_FRAMES 3              /* of the C library, below main */
#define MAX_TRIALS 256

struct scan {
    struct fg_unwinder *unwinder;
    struct fg_frames *frames;
    size_t count;                   /* of the frames that are certain */
    struct fg_frame frame;          /* the last of them */
    struct fg_unwind_cursor cursor; /* as it was in that frame */
    struct fg_rule rule;
    bool is_fixed_size;
    uint64_t size;   /* the least distance from the stack pointer to the return address */
    uint64_t lowest; /* slot that may hold the return address */
};

static enum fg_call_match match_call(struct scan *scan, struct fg_frame caller,
                                     struct fg_frame callee)
{
    return fg_match_call(&scan->unwinder->analyses, caller, callee);
}

static struct fg_frame_layout analyze_frame(struct scan *scan)
{
    struct fg_unwinder *unwinder = scan->unwinder;
    if (scan->frame.module)
        return fg_analyze_prologue(&unwinder->analyses, scan->frame);
    char code[MAX_JIT_PROLOGUE_DISTANCE];
    if (scan->cursor.is_interrupted || !unwinder->read_memory ||
        unwinder->read_memory(unwinder->reader_context, fg_process_pid(scan->cursor.process),
                              scan->frame.address - sizeof(code), code,
                              sizeof(code)) != sizeof(code))
        return (struct fg_frame_layout){.may_be_in_epilogue = true};
    return fg_analyze_jit_prologue(&unwinder->analyses, (struct fg_span){code, sizeof(code)});
}

/* A signal handler and a coroutine return to a trampoline, which has called nothing. */
static bool is_trampoline(struct scan *scan, struct fg_frame frame)
{
    enum fg_rule_kind kind = fg_rules_find(&scan->unwinder->rules, frame, false)->kind;
    return kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN || kind == FG_RULE_START_CONTEXT;
}

/* Takes the word at `slot` as the frame's return address. */
static enum fg_call_match match_slot(struct scan *scan, uint64_t slot)
{
    uint64_t pc;
    struct fg_frame caller;
    if (!fg_stack_read(&scan->cursor.stack, slot, &pc) ||
        !fg_cursor_caller(&scan->cursor, pc, &caller))
        return FG_MATCH_NOT_A_CALL;
    enum fg_call_match match = match_call(scan, caller, scan->frame);
    return match == FG_MATCH_NOT_A_CALL && is_trampoline(scan, caller) ? FG_MATCH_POSSIBLE : match;
}

static enum fg_unwind_stop walk_from(struct scan *scan, uint64_t slot)
{
    struct fg_unwinder *unwinder = scan->unwinder;
    const struct fg_compact_rule *rule = &scan->rule.compact;
    unwinder->cursor = scan->cursor;
    if (scan->rule.kind == FG_RULE_COMPACT)
        fg_register_set(&unwinder->cursor.registers, rule->base, slot + FG_WORD - rule->offset);
    else
        fg_register_set(&unwinder->cursor.registers, FG_FP, slot - FG_WORD);
    scan->frames->count = scan->count - 1;
    unwinder->stack_pointers.count = scan->count - 1;
    return fg_unwind_from(unwinder, &unwinder->cursor, scan->frames);
}

static bool is_same_function(struct fg_frame a, struct fg_frame b)
{
    struct fg_unwind_entry entry;
    return a.module && a.module == b.module &&
           fg_module_unwind_entry(a.module, a.address, &entry) && b.address >= entry.start &&
           b.address < entry.end;
}

/* Frames that have returned stay on the stack, and still lead to the root through a live frame. But
 * by now that live frame calls something else; or it is the scanned frame, before it grew. */
static bool is_stale(struct scan *scan, uint64_t slot)
{
    const struct fg_frames *frames = scan->frames;
    const uint64_t *stack_pointers = scan->unwinder->stack_pointers.items;
    bool has_grown = slot > scan->lowest + MAX_PADDING;
    for (size_t index = scan->count; index + 1 < frames->count; index++) {
        struct fg_frame callee = frames->items[index];
        struct fg_frame caller = frames->items[index + 1];
        enum fg_call_match match = match_call(scan, caller, callee);
        /* The pc of a frame that a signal interrupted is not a return address. */
        if (match == FG_MATCH_IMPOSSIBLE && !is_trampoline(scan, callee))
            return true;
        if (match != FG_MATCH_CERTAIN && fg_calls_directly(caller, scan->frame))
            return true;
        uint64_t size = stack_pointers[index + 1] - stack_pointers[index];
        if (has_grown && size <= scan->size + FG_STACK_ALIGNMENT &&
            is_same_function(scan->frame, callee))
            return true;
    }
    return false;
}

/* Whether a call further out could equally have led to the frame. The start-up code is not counted,
 * since is_stale detects all that the first function's own calls leave behind. */
static bool is_ambiguous(struct scan *scan)
{
    const struct fg_frames *frames = scan->frames;
    for (size_t index = scan->count + 1; index + STARTUP_FRAMES < frames->count; index++)
        if (match_call(scan, frames->items[index], scan->frame) >= FG_MATCH_POSSIBLE)
            return true;
    return false;
}

/* Where the return address of a fixed frame is, once that is padded as the ABI demands. */
static uint64_t padded_slot(const struct scan *scan)
{
    return scan->lowest | (FG_STACK_ALIGNMENT - FG_WORD);
}

static uint64_t highest_slot(const struct scan *scan)
{
    uint64_t last = scan->cursor.stack.start + scan->cursor.stack.size - FG_WORD;
    if (scan->rule.kind == FG_RULE_NONE)
        return scan->lowest + (scan->is_fixed_size ? 0 : MAX_FRAME_WITHOUT_CFI);
    return scan->is_fixed_size ? scan->lowest + MAX_ARGUMENT_BYTES : last;
}

/* The innermost return address from which live frames lead to the root; 0 if there is none. */
static uint64_t find_slot(struct scan *scan)
{
    enum fg_call_match required = FG_MATCH_POSSIBLE;
    uint64_t highest = highest_slot(scan);
    size_t trials = 0;
    for (uint64_t slot = scan->lowest; slot <= highest && trials < MAX_TRIALS; slot += FG_WORD) {
        /* By offset, since addresses wrap around when the stack pointer is near the last one. */
        if (slot - scan->cursor.stack.start >= scan->cursor.stack.size)
            break;
        enum fg_call_match match = match_slot(scan, slot);
        bool is_expected = slot <= padded_slot(scan) + MAX_PADDING;
        if (match < (is_expected && required != FG_MATCH_CERTAIN ? FG_MATCH_UNLIKELY : required))
            continue;
        trials++;
        enum fg_unwind_stop stop = walk_from(scan, slot);
        if (stop != FG_UNWIND_CORRUPT && is_stale(scan, slot))
            continue;
        if (stop == FG_UNWIND_COMPLETE &&
            (match == FG_MATCH_CERTAIN || is_expected || !is_ambiguous(scan)))
            return slot;
        /* This may be the true caller, so accept only a certain match further out. */
        if (stop == FG_UNWIND_COMPLETE || (match == FG_MATCH_CERTAIN && stop != FG_UNWIND_CORRUPT))
            required = FG_MATCH_CERTAIN;
    }
    return 0;
}

/* Code without CFI is sure to have set up its frame only while it calls code that has CFI. */
static bool calls_code_with_cfi(const struct scan *scan)
{
    if (scan->count < 2)
        return false;
    struct fg_frame callee = scan->frames->items[scan->count - 2];
    struct fg_unwind_entry entry;
    return callee.module && fg_module_unwind_entry(callee.module, callee.address, &entry);
}

static bool lacks_register(const struct scan *scan)
{
    const struct fg_rule *rule = &scan->rule;
    if (rule->kind == FG_RULE_COMPACT)
        return !fg_register_is_known(&scan->cursor.registers, rule->compact.base);
    return (rule->kind == FG_RULE_LIBUNWIND ||
            (rule->kind == FG_RULE_NONE && calls_code_with_cfi(scan))) &&
           !fg_register_is_known(&scan->cursor.registers, FG_FP);
}

enum fg_unwind_stop fg_scan_stack(struct fg_unwinder *unwinder, enum fg_unwind_stop stop,
                                  struct fg_frames *frames)
{
    struct scan scan = {unwinder, frames, frames->count, FG_ARRAY_LAST(frames), unwinder->cursor};
    uint64_t stack_pointer = scan.cursor.registers.values[FG_SP];
    scan.rule = *fg_rules_find(&unwinder->rules, scan.frame, scan.cursor.is_interrupted);
    if (stack_pointer != FG_ARRAY_LAST(&unwinder->stack_pointers) || !lacks_register(&scan) ||
        stack_pointer - scan.cursor.stack.start >= scan.cursor.stack.size)
        return stop;
    /* Within an epilogue a frame is smaller than its prologue says: a caller would be skipped. */
    struct fg_frame_layout layout = analyze_frame(&scan);
    if (scan.cursor.is_interrupted && layout.may_be_in_epilogue)
        return stop;
    bool is_compact = scan.rule.kind == FG_RULE_COMPACT;
    uint32_t saved_size = is_compact ? fg_compact_rule_saved_size(&scan.rule.compact) : 0;
    scan.size = (uint64_t)FG_MAX(saved_size, FG_WORD) + layout.locals_size;
    scan.is_fixed_size = layout.is_fixed && (is_compact || !scan.frame.module);
    scan.lowest = stack_pointer + scan.size;

    uint64_t slot = find_slot(&scan);
    bool is_derived = scan.is_fixed_size && slot <= padded_slot(&scan);
    if (slot != 0 && (is_derived || unwinder->may_infer)) {
        unwinder->inferred_count = is_derived ? 0 : frames->count - scan.count;
        return FG_UNWIND_COMPLETE;
    }
    /* No walk reaches the root, but the prologue and the call agree, so the slot is certain. */
    if (slot == 0 && scan.is_fixed_size &&
        match_slot(&scan, padded_slot(&scan)) == FG_MATCH_CERTAIN) {
        enum fg_unwind_stop end = walk_from(&scan, padded_slot(&scan));
        if (!is_stale(&scan, padded_slot(&scan)))
            return end;
    }
    unwinder->cursor = scan.cursor;
    frames->count = scan.count;
    unwinder->stack_pointers.count = scan.count;
    return stop;
}
