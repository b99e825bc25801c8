/* Bare code is left by its frame pointer. That would skip a caller wherever the frame is not built
 * yet, is gone already, or never exists, so such places are recognised first. */
#include "bare.h"

#define CALL_LENGTH 5
#define LONGEST_CALL 7
#define LONGEST_STUB 128 /* bytes from a function's entry in which it may have no frame yet */
#define LONGEST_PROLOGUE 192
#define LONGEST_EPILOGUE 24
#define ROOT_SEARCH_WORDS 32

#define PUSH_RBP 0x55
#define LEAVE 0xc9
#define CALL_DIRECT 0xe8

/* Where the return address is. */
enum place {
    ON_TOP,
    UNDER_RBP,
    ABOVE_ROOM,         /* which the pattern's first instruction took from the stack */
    ABOVE_ROOM_AND_RBP, /* the same, with the caller's %rbp in its last word */
    IN_RCX,
    IN_R10,
};

/* In the patterns, a dot is any byte. */
static const struct frame_edge {
    const char *before; /* the pc */
    const char *after;
    enum place place;
} frame_edges[] = {
    {"", "\x55\x48\x89\xe5", ON_TOP}, /* push %rbp; mov %rsp, %rbp */
    {"", "\x55\x48\x8b\xec", ON_TOP}, /* the same, as HotSpot encodes it */
    {"\x55", "\x48\x89\xe5", UNDER_RBP},
    {"\x55", "\x48\x8b\xec", UNDER_RBP},
    {"", "\x89\x84\x24....\x55", ON_TOP}, /* HotSpot probes the stack first */
    /* Its small methods: sub $n, %rsp; mov %rbp, n-8(%rsp); mov %rsp, %rbp; add $n-8, %rbp */
    {"", "\x48\x81\xec....\x48\x89\x6c\x24", ON_TOP},
    {"\x48\x81\xec....", "\x48\x89\x6c\x24", ABOVE_ROOM},
    {"\x48\x81\xec....\x48\x89\x6c\x24.", "\x48\x8b\xec", ABOVE_ROOM},
    {"\x48\x81\xec....\x48\x89\x6c\x24.\x48\x8b\xec", "\x48\x83\xc5", ABOVE_ROOM_AND_RBP},
    {"", "\xc3", ON_TOP},             /* ret */
    {"", "\xc2", ON_TOP},             /* ret $n */
    {"\x5d", "\x49\x3b\xa7", ON_TOP}, /* pop %rbp, then HotSpot's safepoint poll */
    {"\x5d\x49\x3b\xa7....", "\x0f\x87", ON_TOP},
    /* V8 drops arguments: pop a register; lea ..., %rsp; push it again; ret */
    {"\x59", "\x48\x8d\x24.\x51\xc3", IN_RCX},
    {"\x59", "\x48\x03\xe3\x51\xc3", IN_RCX},
    {"", "\x51\xc3", IN_RCX},
    {"\x41\x5a", "\x48\x8d\x24.\x41\x52\xc3", IN_R10},
    {"", "\x41\x52\xc3", IN_R10},
};

#define EDGE_REACH 16 /* the longest of those patterns */
#define ROOM_OFFSET 3 /* of n in sub $n, %rsp */

static bool read_code(const struct fg_unwinder *unwinder, const struct fg_walk *walk,
                      uint64_t address, unsigned char *code, size_t size)
{
    const struct fg_mapping *mapping = fg_process_mapping(walk->process, address + size / 2);
    if (!mapping)
        return false;
    if (!mapping->module)
        return unwinder->read_memory &&
               unwinder->read_memory(unwinder->reader_context, fg_process_pid(walk->process),
                                     address, code, size) == size;
    struct fg_span bytes = fg_module_bytes(mapping->module, address - mapping->bias);
    if (bytes.length < size)
        return false;
    memcpy(code, bytes.bytes, size);
    return true;
}

static bool matches(const unsigned char *code, const char *pattern)
{
    for (; *pattern; code++, pattern++)
        if (*pattern != '.' && *code != (unsigned char)*pattern)
            return false;
    return true;
}

/* `end` follows the instruction, and has LONGEST_CALL bytes before it. */
static bool is_call(const unsigned char *end)
{
    static const struct {
        uint8_t length;
        uint8_t mode; /* of an indirect call: the operand byte, without its register */
    } forms[] = {{2, 0xd0}, {2, 0x10}, {3, 0x50}, {4, 0x50}, {6, 0x90}, {6, 0x10}, {7, 0x90}};
    for (size_t index = 0; index < FG_COUNT(forms); index++) {
        const unsigned char *start = end - forms[index].length;
        if (start[0] == 0xff && (start[1] & 0xf8) == forms[index].mode)
            return true;
    }
    return end[-CALL_LENGTH] == CALL_DIRECT;
}

/* 0 unless the instruction that ends at `end`, and at `address`, is a direct call. */
static uint64_t call_target(const unsigned char *end, uint64_t address)
{
    int32_t distance;
    memcpy(&distance, end - sizeof(distance), sizeof(distance));
    return end[-CALL_LENGTH] == CALL_DIRECT ? address + distance : 0;
}

bool fg_call_at(struct fg_frame caller, uint64_t *target)
{
    struct fg_span code = fg_module_bytes(caller.module, caller.address + 1 - LONGEST_CALL);
    if (code.length < LONGEST_CALL)
        return false;
    const unsigned char *end = (const unsigned char *)code.bytes + LONGEST_CALL;
    *target = call_target(end, caller.address + 1);
    /* The byte that starts a direct call may be part of something else. */
    if (fg_module_bytes(caller.module, *target).length == 0)
        *target = 0;
    return is_call(end);
}

bool fg_calls_directly(struct fg_frame caller, struct fg_frame callee)
{
    uint64_t start;
    uint64_t target;
    return caller.module && caller.module == callee.module &&
           fg_module_function_start(callee.module, callee.address, &start) &&
           fg_call_at(caller, &target) && target == start;
}

/* A word of the stack that points into code, taken as a return address. */
struct call_site {
    uint64_t pc;
    struct fg_frame frame;
    unsigned char code[LONGEST_CALL];
};

static bool find_call_site(const struct fg_walk *walk, size_t words, struct call_site *site)
{
    if (!fg_walk_read(walk, walk->registers.values[FG_RSP] + words * FG_WORD, &site->pc))
        return false;
    const struct fg_mapping *mapping = fg_process_mapping(walk->process, site->pc - 1);
    if (mapping)
        site->frame = (struct fg_frame){site->pc - 1 - mapping->bias, mapping->module};
    return mapping != NULL;
}

/* The end of the call's bytes, or NULL. */
static const unsigned char *read_call(const struct fg_unwinder *unwinder,
                                      const struct fg_walk *walk, struct call_site *site)
{
    bool is_read = read_code(unwinder, walk, site->pc - LONGEST_CALL, site->code, LONGEST_CALL);
    return is_read ? site->code + LONGEST_CALL : NULL;
}

static bool return_over(struct fg_walk *walk, size_t words)
{
    struct fg_compact_rule rule = {.base = FG_RSP, .offset = (int32_t)((words + 1) * FG_WORD)};
    return fg_step_compact(walk, &rule);
}

/* With -X perf, CPython enters each function through a copy of one trampoline, which takes a word
 * of the stack and calls the evaluator. Some versions push %rbp there and make a frame; the others
 * subtract 8 and leave %rbp alone. It returns to the interpreter. */
static bool is_python_trampoline(struct fg_unwinder *unwinder, const struct fg_walk *walk,
                                 size_t words)
{
    struct call_site site;
    if (!find_call_site(walk, words, &site) || !site.frame.module ||
        !fg_rules_is_python(&unwinder->rules, site.frame.module))
        return false;
    if (!walk->is_interrupted && walk->callee_module != site.frame.module)
        return false;
    const unsigned char *end = read_call(unwinder, walk, &site);
    return end && is_call(end);
}

static const struct frame_edge *find_frame_edge(const unsigned char *pc)
{
    for (size_t index = 0; index < FG_COUNT(frame_edges); index++) {
        const struct frame_edge *edge = &frame_edges[index];
        if (matches(pc - strlen(edge->before), edge->before) && matches(pc, edge->after))
            return edge;
    }
    return NULL;
}

static bool step_at_frame_edge(struct fg_walk *walk, const struct frame_edge *edge,
                               const unsigned char *pc)
{
    if (edge->place == ON_TOP || edge->place == UNDER_RBP)
        return return_over(walk, edge->place == UNDER_RBP);
    if (edge->place == IN_RCX || edge->place == IN_R10) {
        enum fg_register holder = edge->place == IN_RCX ? FG_RCX : FG_R10;
        if (!fg_register_is_known(&walk->registers, holder))
            return fg_walk_end(walk, FG_UNWIND_NO_INFORMATION);
        walk->registers.values[FG_RIP] = walk->registers.values[holder];
        walk->registers.known &= FG_KNOWN_IN_CALLER;
        return true;
    }
    struct fg_compact_rule rule = {
        .base = FG_RSP,
        .offset = (pc - strlen(edge->before))[ROOM_OFFSET] + FG_WORD,
        .saved = edge->place == ABOVE_ROOM_AND_RBP ? 1U << FG_FRAME_POINTER_INDEX : 0,
        .depths[FG_FRAME_POINTER_INDEX] = 2,
    };
    return fg_step_compact(walk, &rule);
}

/* Whether a frame is made soon after the pc with none undone on the way, or was undone just before
 * it. The bytes are searched and not decoded, so this needs other evidence beside it. */
static bool is_near_frame_edge(const struct fg_unwinder *unwinder, const struct fg_walk *walk)
{
    static const char make[] = "\x55\x48\x89\xe5";
    static const char undo[] = "\x48\x8b\xe5\x5d";
    unsigned char code[LONGEST_EPILOGUE + LONGEST_PROLOGUE];
    uint64_t start = walk->registers.values[FG_RIP] - LONGEST_EPILOGUE;
    if (!read_code(unwinder, walk, start, code, sizeof(code)))
        return false;
    if (memmem(code, LONGEST_EPILOGUE, undo, strlen(undo)) || memchr(code, LEAVE, LONGEST_EPILOGUE))
        return true;
    const unsigned char *pc = code + LONGEST_EPILOGUE;
    const unsigned char *made = memmem(pc, LONGEST_PROLOGUE, make, strlen(make));
    return made && !memmem(pc, (size_t)(made - pc), undo, strlen(undo));
}

/* Whether the word on top of the stack is this code's own return address: its call entered just
 * before the pc, and no frame was pushed since. Or, since V8 enters its bytecode handlers by
 * call *%rcx and they jump from one to the next, it follows that call. */
static bool is_frameless(const struct fg_unwinder *unwinder, const struct fg_walk *walk,
                         struct fg_frame frame)
{
    struct call_site site;
    const unsigned char *end =
        find_call_site(walk, 0, &site) ? read_call(unwinder, walk, &site) : NULL;
    if (!end)
        return false;
    if (frame.module && matches(end - 2, "\xff\xd1"))
        return true;
    if (is_call(end) && is_near_frame_edge(unwinder, walk))
        return true;

    unsigned char code[LONGEST_STUB];
    uint64_t entry = call_target(end, site.pc);
    uint64_t length = walk->registers.values[FG_RIP] - entry;
    return length < sizeof(code) && read_code(unwinder, walk, entry, code, length + 1) &&
           !memchr(code, PUSH_RBP, length);
}

/* musl's callers of main and of a thread's function have neither tables nor frames. A return
 * address into a root exists only at the base of a stack, so if it is the first one above this
 * frame, nothing lies between. */
static bool step_to_root(struct fg_unwinder *unwinder, struct fg_walk *walk)
{
    for (size_t words = 0; words < ROOT_SEARCH_WORDS; words++) {
        struct call_site site;
        if (!find_call_site(walk, words, &site))
            continue;
        const unsigned char *end = site.frame.module ? read_call(unwinder, walk, &site) : NULL;
        if (!end)
            return false;
        if (!is_call(end))
            continue;
        const struct fg_rule *rule =
            fg_rules_find(&unwinder->rules, site.frame, site.frame.address + 1);
        return rule->kind == FG_RULE_ROOT && return_over(walk, words);
    }
    return false;
}

/* For generated code that is gone with its process, the stack must speak alone: on top is a return
 * address before the frame is made and after it is undone, and a copy of %rbp once that is pushed.
 */
static bool step_unseen(struct fg_walk *walk)
{
    const struct fg_registers *registers = &walk->registers;
    struct call_site site = {0};
    if (find_call_site(walk, 0, &site))
        return return_over(walk, 0);
    if (fg_register_is_known(registers, FG_RBP) && site.pc == registers->values[FG_RBP] &&
        find_call_site(walk, 1, &site))
        return return_over(walk, 1);
    return fg_step_frame_pointer(walk);
}

bool fg_step_bare(struct fg_unwinder *unwinder, struct fg_walk *walk, struct fg_frame frame)
{
    const struct fg_registers *registers = &walk->registers;
    bool is_at_own_frame = fg_register_is_known(registers, FG_RBP) &&
                           registers->values[FG_RBP] == registers->values[FG_RSP];
    for (size_t words = !walk->is_interrupted; !frame.module && !is_at_own_frame && words <= 1;
         words++)
        if (is_python_trampoline(unwinder, walk, words))
            return return_over(walk, words);

    if (walk->is_interrupted) {
        unsigned char code[2 * EDGE_REACH];
        if (read_code(unwinder, walk, registers->values[FG_RIP] - EDGE_REACH, code, sizeof(code))) {
            const struct frame_edge *edge = find_frame_edge(code + EDGE_REACH);
            if (edge)
                return step_at_frame_edge(walk, edge, code + EDGE_REACH);
        } else if (!frame.module && !is_at_own_frame) {
            return step_unseen(walk);
        }
        if (is_frameless(unwinder, walk, frame))
            return return_over(walk, 0);
    }
    return fg_step_frame_pointer(walk) || (frame.module && step_to_root(unwinder, walk));
}
