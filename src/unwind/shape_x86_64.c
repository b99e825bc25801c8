#include "shape.h"

#include "bare.h"

#define PROLOGUE_REACH 96 /* from making the frame pointer to making room */
#define EPILOGUE_REACH ((size_t)32)
#define MOST_TAIL_CALLEES 16
#define LONGEST_INSTRUCTION 8 /* of those that are looked for */
#define REX_W 0x48

/* With enough after them to read an instruction at any of their bytes. */
static struct fg_span code_of(struct fg_module *module, const struct fg_unwind_entry *entry)
{
    struct fg_span code = fg_module_bytes(module, entry->start);
    size_t readable = code.length - FG_MIN(code.length, LONGEST_INSTRUCTION);
    return fg_span_take(code, FG_MIN(readable, entry->end - entry->start));
}

static bool starts(const char *code, const char *bytes)
{
    return memcmp(code, bytes, strlen(bytes)) == 0;
}

static int32_t long_operand(const char *code)
{
    int32_t value;
    memcpy(&value, code, sizeof(value));
    return value;
}

/* The n of sub $n, %rsp; or 0. */
static uint32_t room_made(const char *code)
{
    if (starts(code, "\x48\x83\xec"))
        return (uint32_t)FG_MAX((int8_t)code[3], 0);
    if (starts(code, "\x48\x81\xec"))
        return (uint32_t)FG_MAX(long_operand(code + 3), 0);
    return starts(code, "\x48\x83\xc4\x80") ? 128 : 0; /* add $-128 is shorter */
}

/* and $n, %rsp; or a sub, mov or cmp of a register with %rsp, which a loop of probes ends in. */
static bool varies_stack(const char *code)
{
    if (starts(code, "\x48\x83\xe4") || starts(code, "\x48\x81\xe4"))
        return true;
    return (code[0] & 0xfb) == REX_W && (code[2] & 0xc7) == 0xc4 &&
           (code[1] == '\x29' || code[1] == '\x89' || code[1] == '\x39');
}

static uint32_t pushed_bytes(const struct fg_rule *rule)
{
    uint32_t depth = 2;
    for (size_t index = 0; rule->kind == FG_RULE_COMPACT && index < FG_PRESERVED_COUNT; index++)
        if (rule->compact.saved >> index & 1)
            depth = FG_MAX(depth, rule->compact.depths[index]);
    return (depth - 1) * FG_WORD;
}

bool fg_may_be_leaving(struct fg_frame frame)
{
    /* add $n, %rsp and lea n(%rbp), %rsp; then pop %rbp, with a return or a jump */
    static const char *const signs[] = {"\x48\x83\xc4", "\x48\x81\xc4", "\x48\x8d\x65",
                                        "\x48\x8d\xa5", "\x5d\xc3",     "\x5d\xe9",
                                        "\x5d\xff"};
    struct fg_span code = fg_module_bytes(frame.module, frame.address - EPILOGUE_REACH);
    if (code.length < 2 * EPILOGUE_REACH)
        return true;
    if (starts(code.bytes + EPILOGUE_REACH - 2, "\x0f\x05")) /* syscall */
        return false;
    for (size_t index = 0; index < FG_COUNT(signs); index++)
        if (fg_span_find(fg_span_take(code, 2 * EPILOGUE_REACH), signs[index]))
            return true;
    return false;
}

struct fg_shape fg_shape_of(struct fg_frame frame, const struct fg_rule *rule)
{
    struct fg_shape shape = {.size = pushed_bytes(rule)};
    struct fg_unwind_entry entry;
    if (!fg_module_unwind_entry(frame.module, frame.address, &entry))
        return shape;
    struct fg_span code = code_of(frame.module, &entry);
    const char *made = fg_span_find(code, "\x48\x89\xe5"); /* mov %rsp, %rbp */
    if (!made)
        return shape;

    shape.is_fixed = rule->kind == FG_RULE_COMPACT;
    size_t start = (size_t)(made - code.bytes);
    size_t prologue_end = FG_MIN(start + PROLOGUE_REACH, frame.address - entry.start);
    for (size_t offset = start; offset < code.length; offset++) {
        const char *next = code.bytes + offset;
        uint32_t room = room_made(next);
        /* One word is padding, for the frame or for arguments; alignment tells which. */
        if (room > FG_WORD && offset < prologue_end) {
            shape.size += room;
            /* A large frame is made a page at a time, each touched by orq $0, (%rsp). */
            bool goes_on =
                offset + LONGEST_INSTRUCTION < code.length && starts(next + 7, "\x48\x83\x0c\x24");
            prologue_end = goes_on ? offset + 2 * (size_t)LONGEST_INSTRUCTION : 0;
        } else if (room > FG_WORD || varies_stack(next)) {
            shape.is_fixed = false;
        }
    }
    return shape;
}

struct fg_shape fg_shape_of_generated(struct fg_span code)
{
    /* HotSpot's wrapper of a native method: push %rbp; mov %rsp, %rbp; sub $n, %rsp */
    static const char make[] = "\x55\x48\x8b\xec";
    for (size_t end = code.length; end >= strlen(make) + LONGEST_INSTRUCTION; end--) {
        const char *next = code.bytes + end - LONGEST_INSTRUCTION;
        if (starts(next - strlen(make), make))
            return (struct fg_shape){FG_WORD + room_made(next), room_made(next) > 0};
    }
    return (struct fg_shape){.size = FG_WORD};
}

/* Where a jump at `address` goes; 0 if there is none. */
static uint64_t jump_target(const char *code, uint64_t address)
{
    if (code[0] == '\xe9')
        return address + 5 + long_operand(code + 1);
    if (code[0] == '\x0f' && (code[1] & 0xf0) == 0x80)
        return address + 6 + long_operand(code + 2);
    return code[0] == '\xeb' ? address + 2 + (int8_t)code[1] : 0;
}

static bool is_computed_jump(const char *code)
{
    return code[0] == '\xff' && (code[1] & 0x38) == 0x20;
}

/* An entry of a PLT: jmp *n(%rip), perhaps after endbr64 and the prefix bnd. */
static bool is_linkage(struct fg_module *module, uint64_t address)
{
    struct fg_span code = fg_module_bytes(module, address);
    if (fg_span_starts_with(code, "\xf3\x0f\x1e\xfa"))
        code = fg_span_drop(code, 4);
    return fg_span_starts_with(code, "\xff\x25") || fg_span_starts_with(code, "\xf2\xff\x25");
}

/* A search for the functions that one call can end up in, by tail calls. */
struct reach {
    struct fg_module *module;
    struct fg_unwind_entry goal; /* empty if the callee is in another module */
    struct fg_unwind_entry functions[MOST_TAIL_CALLEES];
    size_t count;
    enum fg_link link;
};

static void arrive(struct reach *reach, uint64_t address)
{
    struct fg_unwind_entry entry;
    if (address >= reach->goal.start && address < reach->goal.end) {
        reach->link = FG_LINK_EXACT;
    } else if (is_linkage(reach->module, address)) {
        reach->link = FG_MAX(reach->link, FG_LINK_OPEN);
    } else if (fg_module_unwind_entry(reach->module, address, &entry) && entry.start == address) {
        for (size_t index = 0; index < reach->count; index++)
            if (reach->functions[index].start == address)
                return;
        if (reach->count < MOST_TAIL_CALLEES)
            reach->functions[reach->count++] = entry;
        else
            reach->link = FG_MAX(reach->link, FG_LINK_DOUBTFUL);
    }
}

static void follow_jumps(struct reach *reach, struct fg_unwind_entry function)
{
    struct fg_span code = code_of(reach->module, &function);
    for (size_t offset = 0; offset < code.length; offset++) {
        uint64_t target = jump_target(code.bytes + offset, function.start + offset);
        /* A short jump is too easily seen in other bytes to be believed, unless to an entry. */
        bool is_believed = code.bytes[offset] != '\xeb' || target == reach->goal.start;
        if (target != 0 && is_believed && (target < function.start || target >= function.end))
            arrive(reach, target);
        else if (is_computed_jump(code.bytes + offset))
            reach->link = FG_MAX(reach->link, FG_LINK_DOUBTFUL);
    }
}

enum fg_link fg_link_between(struct fg_frame caller, struct fg_frame callee)
{
    uint64_t target;
    if (!caller.module)
        return FG_LINK_OPEN;
    if (!fg_call_at(caller, &target))
        return FG_LINK_NO_CALL;
    struct reach reach = {.module = caller.module, .link = FG_LINK_WRONG};
    if (target == 0 || (caller.module == callee.module &&
                        !fg_module_unwind_entry(callee.module, callee.address, &reach.goal)))
        return FG_LINK_OPEN;
    arrive(&reach, target);
    if (reach.count == 0 && reach.link == FG_LINK_WRONG)
        return FG_LINK_DOUBTFUL;
    for (size_t index = 0; index < reach.count && reach.link != FG_LINK_EXACT; index++)
        follow_jumps(&reach, reach.functions[index]);
    return reach.link;
}
