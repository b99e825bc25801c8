/* The prologue says how far up the return address is at least. In a frame of fixed size it is just
 * there; in any other it is searched for, among what earlier calls have left behind. */
#include "recover.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "bare.h"
#include "shape.h"

#define MOST_ARGUMENT_BYTES 128 /* that a fixed frame may have pushed for its call */
#define MOST_PADDING 64         /* that aligning a frame adds to it */
#define LARGEST_BARE_FRAME 1024
#define GENERATED_REACH 512 /* from the prologue of generated code to its call */
#define STARTUP_FRAMES 3    /* of the C library, below main */
#define MOST_TRIALS 256
#define MOST_FINDINGS (1 << 16)

struct search {
    struct fg_unwinder *unwinder;
    struct fg_frames *frames;
    size_t count;          /* of the frames that are certain */
    struct fg_frame frame; /* the last of them */
    struct fg_walk walk;   /* as it was in that frame */
    struct fg_rule rule;
    struct fg_shape shape;
    uint64_t lowest; /* place for the return address */
};

static struct fg_map_entry *find_finding(struct fg_map *findings, struct fg_frame first,
                                         struct fg_frame second, bool *is_new)
{
    const struct fg_frame pair[] = {first, second};
    uint64_t key = XXH3_64bits(pair, sizeof(pair));
    if (findings->entries.count == MOST_FINDINGS) {
        fg_map_deinit(findings);
        *findings = (struct fg_map){0};
    }
    *is_new = !fg_map_find(findings, key);
    return fg_map_put(findings, key);
}

static enum fg_link link_of(struct search *search, struct fg_frame caller, struct fg_frame callee)
{
    bool is_new;
    struct fg_map_entry *entry = find_finding(&search->unwinder->links, caller, callee, &is_new);
    if (is_new)
        entry->number = fg_link_between(caller, callee);
    return (enum fg_link)entry->number;
}

static struct fg_shape shape_of(struct search *search)
{
    struct fg_unwinder *unwinder = search->unwinder;
    if (!search->frame.module) {
        char code[GENERATED_REACH];
        size_t size = 0;
        if (unwinder->read_memory)
            size = unwinder->read_memory(unwinder->reader_context,
                                         fg_process_pid(search->walk.process),
                                         search->frame.address - sizeof(code), code, sizeof(code));
        return fg_shape_of_generated((struct fg_span){code, size == sizeof(code) ? size : 0});
    }
    bool is_new;
    struct fg_map_entry *entry =
        find_finding(&unwinder->shapes, search->frame, search->frame, &is_new);
    if (is_new) {
        struct fg_shape shape = fg_shape_of(search->frame, &search->rule);
        entry->number = (uint64_t)shape.size << 1 | shape.is_fixed;
    }
    return (struct fg_shape){(uint32_t)(entry->number >> 1), (entry->number & 1) != 0};
}

/* A signal handler and a coroutine return to a trampoline, which has called nothing. */
static bool is_trampoline(struct search *search, struct fg_frame frame)
{
    if (!frame.module)
        return false;
    enum fg_rule_kind kind =
        fg_rules_find(&search->unwinder->rules, frame, frame.address + 1)->kind;
    return kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN || kind == FG_RULE_CONTEXT;
}

/* Takes the word at `slot` as the frame's return address. */
static enum fg_link link_at(struct search *search, uint64_t slot)
{
    uint64_t pc = 0;
    fg_walk_read(&search->walk, slot, &pc);
    const struct fg_mapping *mapping = fg_process_mapping(search->walk.process, pc - 1);
    if (!mapping)
        return FG_LINK_NO_CALL;
    struct fg_frame caller = {pc - 1 - mapping->bias, mapping->module};
    enum fg_link link = link_of(search, caller, search->frame);
    return link == FG_LINK_NO_CALL && is_trampoline(search, caller) ? FG_LINK_OPEN : link;
}

static enum fg_unwind_stop walk_from(struct search *search, uint64_t slot)
{
    struct fg_unwinder *unwinder = search->unwinder;
    const struct fg_compact_rule *rule = &search->rule.compact;
    unwinder->walk = search->walk;
    if (search->rule.kind == FG_RULE_COMPACT)
        fg_register_set(&unwinder->walk.registers, rule->base, slot + FG_WORD - rule->offset);
    else
        fg_register_set(&unwinder->walk.registers, FG_FP, slot - FG_WORD);
    search->frames->count = search->count - 1;
    unwinder->stack_pointers.count = search->count - 1;
    return fg_unwind_from(unwinder, &unwinder->walk, search->frames);
}

static bool is_same_function(struct fg_frame a, struct fg_frame b)
{
    struct fg_unwind_entry entry;
    return a.module && a.module == b.module &&
           fg_module_unwind_entry(a.module, a.address, &entry) && b.address >= entry.start &&
           b.address < entry.end;
}

/* Frames that have returned still lead to the root, by way of a live one. Where they join it, it
 * is calling something else by now; or it is this very frame, as it was before it grew over them.
 */
static bool is_stale(struct search *search, uint64_t slot)
{
    const struct fg_frames *frames = search->frames;
    const uint64_t *stack_pointers = search->unwinder->stack_pointers.items;
    bool has_grown = slot > search->lowest + MOST_PADDING;
    for (size_t index = search->count; index + 1 < frames->count; index++) {
        struct fg_frame callee = frames->items[index];
        struct fg_frame caller = frames->items[index + 1];
        enum fg_link link = link_of(search, caller, callee);
        /* What a signal interrupted is at no call, or at one that it has yet to make. */
        if (link == FG_LINK_WRONG && !is_trampoline(search, callee))
            return true;
        if (link != FG_LINK_EXACT && fg_calls_directly(caller, search->frame))
            return true;
        uint64_t size = stack_pointers[index + 1] - stack_pointers[index];
        if (has_grown && size <= search->shape.size + FG_STACK_ALIGNMENT &&
            is_same_function(search->frame, callee))
            return true;
    }
    return false;
}

/* Whether a call further out could as well have led to the frame. The start-up code is left out:
 * all that the first function's own calls leave behind is seen to be stale. */
static bool has_rival(struct search *search)
{
    const struct fg_frames *frames = search->frames;
    for (size_t index = search->count + 1; index + STARTUP_FRAMES < frames->count; index++)
        if (link_of(search, frames->items[index], search->frame) >= FG_LINK_OPEN)
            return true;
    return false;
}

/* Where the return address of a fixed frame is, once that is padded as the ABI demands. */
static uint64_t padded_slot(const struct search *search)
{
    return search->lowest | (FG_STACK_ALIGNMENT - FG_WORD);
}

static uint64_t highest_slot(const struct search *search)
{
    uint64_t last = search->walk.stack_start + search->walk.stack_size - FG_WORD;
    if (search->rule.kind == FG_RULE_NONE)
        return search->lowest + (search->shape.is_fixed ? 0 : LARGEST_BARE_FRAME);
    return search->shape.is_fixed ? search->lowest + MOST_ARGUMENT_BYTES : last;
}

/* The innermost return address from which live frames lead to the root; 0 if there is none. */
static uint64_t find_slot(struct search *search)
{
    enum fg_link weakest = FG_LINK_OPEN;
    uint64_t highest = highest_slot(search);
    size_t trials = 0;
    for (uint64_t slot = search->lowest; slot <= highest && trials < MOST_TRIALS; slot += FG_WORD) {
        /* By offset, since addresses wrap around when the stack pointer is near the last one. */
        if (slot - search->walk.stack_start >= search->walk.stack_size)
            break;
        enum fg_link link = link_at(search, slot);
        bool is_expected = slot <= padded_slot(search) + MOST_PADDING;
        if (link < (is_expected && weakest != FG_LINK_EXACT ? FG_LINK_DOUBTFUL : weakest))
            continue;
        trials++;
        enum fg_unwind_stop stop = walk_from(search, slot);
        if (stop != FG_UNWIND_CORRUPT && is_stale(search, slot))
            continue;
        if (stop == FG_UNWIND_COMPLETE &&
            (link == FG_LINK_EXACT || is_expected || !has_rival(search)))
            return slot;
        /* This may be the true caller, and a vaguer one further out would hide it. */
        if (stop == FG_UNWIND_COMPLETE || (link == FG_LINK_EXACT && stop != FG_UNWIND_CORRUPT))
            weakest = FG_LINK_EXACT;
    }
    return 0;
}

/* Code with no tables is sure to be within a frame of its own only while it calls compiled code. */
static bool has_called_out(const struct search *search)
{
    if (search->count < 2)
        return false;
    struct fg_frame callee = search->frames->items[search->count - 2];
    struct fg_unwind_entry entry;
    return callee.module && fg_module_unwind_entry(callee.module, callee.address, &entry);
}

static bool lacks_register(const struct search *search)
{
    const struct fg_rule *rule = &search->rule;
    if (rule->kind == FG_RULE_COMPACT)
        return !fg_register_is_known(&search->walk.registers, rule->compact.base);
    return (rule->kind == FG_RULE_TABLE ||
            (rule->kind == FG_RULE_NONE && has_called_out(search))) &&
           !fg_register_is_known(&search->walk.registers, FG_FP);
}

enum fg_unwind_stop fg_recover(struct fg_unwinder *unwinder, enum fg_unwind_stop stop,
                               struct fg_frames *frames)
{
    struct search search = {unwinder, frames, frames->count, FG_ARRAY_LAST(frames), unwinder->walk};
    uint64_t stack_pointer = search.walk.registers.values[FG_SP];
    search.rule = *fg_rule_for(unwinder, &search.walk, search.frame);
    if (stack_pointer != FG_ARRAY_LAST(&unwinder->stack_pointers) || !lacks_register(&search) ||
        stack_pointer - search.walk.stack_start >= search.walk.stack_size)
        return stop;
    /* A frame that is half undone is smaller than its prologue says: a caller would be skipped. */
    if (search.walk.is_interrupted && (!search.frame.module || fg_may_be_leaving(search.frame)))
        return stop;
    search.shape = shape_of(&search);
    search.lowest = stack_pointer + search.shape.size;

    uint64_t slot = find_slot(&search);
    bool is_derived = search.shape.is_fixed && slot <= padded_slot(&search);
    if (slot != 0 && (is_derived || unwinder->may_infer)) {
        unwinder->inferred_count = is_derived ? 0 : frames->count - search.count;
        return FG_UNWIND_COMPLETE;
    }
    /* No root is in reach, but the prologue and the call agree: go as far as registers would. */
    if (slot == 0 && search.shape.is_fixed &&
        link_at(&search, padded_slot(&search)) == FG_LINK_EXACT) {
        enum fg_unwind_stop end = walk_from(&search, padded_slot(&search));
        if (!is_stale(&search, padded_slot(&search)))
            return end;
    }
    unwinder->walk = search.walk;
    frames->count = search.count;
    unwinder->stack_pointers.count = search.count;
    return stop;
}
