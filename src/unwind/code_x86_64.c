/* Some code in nearly every process has no unwind entry: _init and _fini, the compiler's start-up
 * stubs, the PLT of some linkers, the end of clone, and the dynamic linker's entry. It uses few
 * kinds of instruction, so we follow it to its return and add up what it does to the stack. */
#include <gelf.h>

#include "rule.h"

/* clang-format off */
#define BYTES(text) {text, sizeof(text) - 1}
/* clang-format on */

#define LONGEST_STUB 32   /* instructions */
#define LONGEST_ENTRY 128 /* bytes */

enum effect {
    NOTHING,
    GROW,   /* by its last byte */
    SHRINK, /* likewise */
    PUSH,
    PUSH_FRAME_POINTER,
    POP_FRAME_POINTER,
    JUMP_SHORT,
    JUMP_NEAR,
    JUMP_THROUGH_SLOT,
    JUMP_TO_RAX,
    RETURN,
};

/* A conditional jump is not taken: both ways must find the stack alike. */
static const struct instruction {
    struct fg_span start;
    uint8_t length;
    enum effect effect;
} instructions[] = {
    {BYTES("\xf3\x0f\x1e\xfa"), 4, NOTHING}, /* endbr64 */
    {BYTES("\xf2"), 1, NOTHING},             /* the prefix bnd */
    {BYTES("\x48\x83\xec"), 4, GROW},        /* sub $n, %rsp */
    {BYTES("\x48\x83\xc4"), 4, SHRINK},      /* add $n, %rsp */
    {BYTES("\x55"), 1, PUSH_FRAME_POINTER},
    {BYTES("\x5d"), 1, POP_FRAME_POINTER},
    {BYTES("\x68"), 5, PUSH},     /* push $n */
    {BYTES("\xff\x35"), 6, PUSH}, /* push n(%rip) */
    {BYTES("\xc3"), 1, RETURN},
    {BYTES("\xeb"), 2, JUMP_SHORT},
    {BYTES("\xe9"), 5, JUMP_NEAR},
    {BYTES("\xff\x25"), 6, JUMP_THROUGH_SLOT},
    {BYTES("\xff\xe0"), 2, JUMP_TO_RAX},
    {BYTES("\x74"), 2, NOTHING},             /* je */
    {BYTES("\x75"), 2, NOTHING},             /* jne */
    {BYTES("\x7c"), 2, NOTHING},             /* jl */
    {BYTES("\xe8"), 5, NOTHING},             /* call */
    {BYTES("\xff\xd0"), 2, NOTHING},         /* call *%rax */
    {BYTES("\x0f\x05"), 2, NOTHING},         /* syscall */
    {BYTES("\xb8"), 5, NOTHING},             /* mov $n, %eax */
    {BYTES("\xbe"), 5, NOTHING},             /* mov $n, %esi */
    {BYTES("\xbf"), 5, NOTHING},             /* mov $n, %edi */
    {BYTES("\x48\xc7\xc0"), 7, NOTHING},     /* mov $n, %rax */
    {BYTES("\x48\x8b\x05"), 7, NOTHING},     /* mov n(%rip), %rax */
    {BYTES("\x48\x8b\x3d"), 7, NOTHING},     /* mov n(%rip), %rdi */
    {BYTES("\x48\x8d\x05"), 7, NOTHING},     /* lea n(%rip), %rax */
    {BYTES("\x48\x8d\x35"), 7, NOTHING},     /* lea n(%rip), %rsi */
    {BYTES("\x48\x8d\x3d"), 7, NOTHING},     /* lea n(%rip), %rdi */
    {BYTES("\xc6\x05"), 7, NOTHING},         /* movb $n, n(%rip) */
    {BYTES("\x48\x89\xe5"), 3, NOTHING},     /* mov %rsp, %rbp */
    {BYTES("\x48\x89\xf0"), 3, NOTHING},     /* mov %rsi, %rax */
    {BYTES("\x48\x85\xc0"), 3, NOTHING},     /* test %rax, %rax */
    {BYTES("\x80\x3d"), 7, NOTHING},         /* cmpb $n, n(%rip) */
    {BYTES("\x48\x83\x3d"), 8, NOTHING},     /* cmpq $n, n(%rip) */
    {BYTES("\x48\x3d"), 6, NOTHING},         /* cmp $n, %rax */
    {BYTES("\x48\x39\xf8"), 3, NOTHING},     /* cmp %rdi, %rax */
    {BYTES("\x48\x29\xfe"), 3, NOTHING},     /* sub %rdi, %rsi */
    {BYTES("\x48\x81\xee"), 7, NOTHING},     /* sub $n, %rsi */
    {BYTES("\x48\x01\xc6"), 3, NOTHING},     /* add %rax, %rsi */
    {BYTES("\x48\xc1\xee\x3f"), 4, NOTHING}, /* shr $63, %rsi */
    {BYTES("\x48\xc1\xf8\x03"), 4, NOTHING}, /* sar $3, %rax */
    {BYTES("\x48\xd1\xfe"), 3, NOTHING},     /* sar %rsi */
};

/* Entry code, by its first and last instructions. */
static const struct {
    struct fg_span first;
    struct fg_span last;
    uint8_t last_length;
} entries[] = {
    /* glibc's ld.so: mov %rsp, %rdi; call ... jmp *%r12 */
    {BYTES("\x48\x89\xe7\xe8"), BYTES("\x41\xff\xe4"), 3},
    {BYTES("\xf3\x0f\x1e\xfa\x48\x89\xe7\xe8"), BYTES("\x41\xff\xe4"), 3},
    /* musl: xor %rbp, %rbp; mov %rsp, %rdi ... and $-16, %rsp; call */
    {BYTES("\x48\x31\xed\x48\x89\xe7"), BYTES("\x48\x83\xe4\xf0\xe8"), 9},
};

static bool has_bytes(struct fg_module *module, uint64_t address, struct fg_span wanted)
{
    struct fg_span code = fg_module_bytes(module, address);
    return code.length >= wanted.length && memcmp(code.bytes, wanted.bytes, wanted.length) == 0;
}

static bool is_entry_code(struct fg_module *module, uint64_t pc)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(fg_module_elf(module), &header))
        return false;
    struct fg_span code = fg_module_bytes(module, header.e_entry);
    for (size_t index = 0; index < FG_COUNT(entries); index++) {
        const char *last = memmem(code.bytes, FG_MIN(code.length, LONGEST_ENTRY),
                                  entries[index].last.bytes, entries[index].last.length);
        if (last && has_bytes(module, header.e_entry, entries[index].first))
            return pc - header.e_entry <=
                   (uint64_t)(last - code.bytes) + entries[index].last_length;
    }
    return false;
}

/* syscall; test %rax, %rax; jl failed; je child; ret */
static bool is_after_clone(struct fg_module *module, uint64_t pc)
{
    static const uint8_t distances[] = {2, 5, 7};
    for (size_t index = 0; index < FG_COUNT(distances); index++) {
        uint64_t call = pc - distances[index];
        if (has_bytes(module, call, fg_span_of("\x0f\x05\x48\x85\xc0\x7c")) &&
            has_bytes(module, call + 7, fg_span_of("\x74\x01\xc3")))
            return true;
    }
    return false;
}

static const struct instruction *decode(struct fg_span code)
{
    for (size_t index = 0; index < FG_COUNT(instructions); index++) {
        const struct instruction *instruction = &instructions[index];
        if (code.length >= instruction->length &&
            memcmp(code.bytes, instruction->start.bytes, instruction->start.length) == 0)
            return instruction;
    }
    return NULL;
}

struct trace {
    uint64_t pc;
    int32_t height; /* of the stack pointer, above where it was at first */
    bool has_pushed_frame_pointer;
    bool has_saved_frame_pointer;
    int32_t frame_pointer_height;
};

/* For an instruction after which the code goes on here. `end` follows its last byte. */
static void advance(struct trace *trace, const struct instruction *instruction, const char *end)
{
    enum effect effect = instruction->effect;
    trace->pc += instruction->length;
    if (effect == GROW || effect == SHRINK) {
        trace->height += (effect == GROW ? -1 : 1) * (int8_t)end[-1];
    } else if (effect == PUSH || effect == PUSH_FRAME_POINTER) {
        trace->has_pushed_frame_pointer |= effect == PUSH_FRAME_POINTER;
        trace->height -= FG_WORD;
    } else if (effect == POP_FRAME_POINTER) {
        trace->has_saved_frame_pointer = !trace->has_pushed_frame_pointer;
        trace->frame_pointer_height = trace->height;
        trace->height += FG_WORD;
    } else if (effect == JUMP_SHORT) {
        trace->pc += (int8_t)end[-1];
    } else if (effect == JUMP_NEAR) {
        int32_t distance;
        memcpy(&distance, end - sizeof(distance), sizeof(distance));
        trace->pc += distance;
    }
}

/* The first entry of a PLT pushes a word and jumps to the resolver, which drops that word and the
 * one that the function's own entry pushed. */
static bool is_jump_to_resolver(struct fg_module *module, uint64_t pc)
{
    uint64_t jump = has_bytes(module, pc - 1, fg_span_of("\xf2")) ? pc - 1 : pc;
    return has_bytes(module, jump - 6, fg_span_of("\xff\x35"));
}

/* Leaves `trace` where the return address is on top of the stack. */
static bool follow_to_return(struct fg_module *module, struct trace *trace)
{
    for (int count = 0; count < LONGEST_STUB; count++) {
        struct fg_unwind_entry entry;
        struct fg_span code = fg_module_bytes(module, trace->pc);
        const struct instruction *instruction = decode(code);
        if (!instruction || fg_module_unwind_entry(module, trace->pc, &entry))
            return false;

        switch (instruction->effect) {
        case RETURN:
            return true;
        case JUMP_THROUGH_SLOT:
            trace->height += is_jump_to_resolver(module, trace->pc) ? 2 * FG_WORD : 0;
            return true;
        case JUMP_TO_RAX:
            /* The stubs' tail call follows a je, or a mov to %edi. Any other may be a switch. */
            return has_bytes(module, trace->pc - 2, fg_span_of("\x74")) ||
                   has_bytes(module, trace->pc - 5, fg_span_of("\xbf"));
        default:
            advance(trace, instruction, code.bytes + instruction->length);
        }
    }
    return false;
}

struct fg_rule fg_rule_from_trampoline(struct fg_module *module, uint64_t pc)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const struct fg_span sigreturn = BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05");
    /* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
    static const struct fg_span context = BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");

    if (has_bytes(module, pc, sigreturn) || has_bytes(module, pc - 7, sigreturn))
        return (struct fg_rule){.kind = FG_RULE_SIGRETURN};
    if (has_bytes(module, pc, context) || (has_bytes(module, pc, fg_span_of("\xf3\x0f\x1e\xfa")) &&
                                           has_bytes(module, pc + 4, context)))
        return (struct fg_rule){.kind = FG_RULE_CONTEXT};
    return (struct fg_rule){.kind = FG_RULE_NONE};
}

/* In musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9 */
static bool is_thread_entry(struct fg_module *module, uint64_t pc)
{
    return has_bytes(module, pc - 6, fg_span_of("\x31\xed\x5f\x41\xff\xd1"));
}

struct fg_rule fg_rule_from_code(struct fg_module *module, uint64_t pc)
{
    if (is_entry_code(module, pc) || is_thread_entry(module, pc))
        return (struct fg_rule){.kind = FG_RULE_ROOT};

    struct trace trace = {.pc = pc};
    if (!follow_to_return(module, &trace) || trace.height < 0)
        return (struct fg_rule){.kind = FG_RULE_NONE};

    struct fg_rule rule = {
        .compact = {.base = FG_RSP, .offset = trace.height + FG_WORD},
        .kind = is_after_clone(module, pc) ? FG_RULE_CLONE : FG_RULE_COMPACT,
    };
    if (trace.has_saved_frame_pointer) {
        rule.compact.saved = 1U << FG_FRAME_POINTER_INDEX;
        rule.compact.depths[FG_FRAME_POINTER_INDEX] =
            (uint8_t)((rule.compact.offset - trace.frame_pointer_height) / FG_WORD);
    }
    return rule;
}
