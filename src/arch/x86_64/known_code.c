/* The fixed x86-64 code of glibc, musl, the linkers, HotSpot and V8.
 *
 * The C libraries' routines are written in assembly, so each has one encoding. They are compared as
 * bytes, which is exact and is cheap enough to do at every new address. The rest is decoded. */
#include "fg/arch/known_code.h"

#include "fg/base/memory.h"

/* clang-format off */
#define BYTES(text) {text, sizeof(text) - 1}
/* clang-format on */

#define MAX_ENTRY_CODE 128
#define MAX_SEQUENCE 4

/* A dot in `signature` matches any byte. */
static bool has_signature(struct fg_code_view code, struct fg_span signature)
{
    for (size_t index = 0; index < signature.length; index++)
        if (index == code.after ||
            (signature.bytes[index] != code.bytes[index] && signature.bytes[index] != '.'))
            return false;
    return true;
}

static struct fg_code_view skip_endbr64(struct fg_code_view code)
{
    return has_signature(code, fg_span_of("\xf3\x0f\x1e\xfa")) ? fg_code_moved(code, 4) : code;
}

/* `pc_offsets` has a bit for each offset in the signature at which the pc may be. */
static bool is_within(struct fg_code_view pc, unsigned pc_offsets, struct fg_span signature)
{
    for (; pc_offsets != 0; pc_offsets &= pc_offsets - 1) {
        int offset = __builtin_ctz(pc_offsets);
        if ((size_t)offset <= pc.before && has_signature(fg_code_moved(pc, -offset), signature))
            return true;
    }
    return false;
}

enum fg_libc_code fg_identify_libc_code(struct fg_code_view pc)
{
    static const struct {
        enum fg_libc_code kind;
        unsigned pc_offsets;
        struct fg_span signature;
    } routines[] = {
        /* mov $SYS_rt_sigreturn, %rax; syscall */
        {FG_LIBC_SIGRETURN, 1 << 0 | 1 << 7, BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05")},
        /* glibc: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi; perhaps after endbr64 */
        {FG_LIBC_START_CONTEXT, 1 << 0, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff")},
        {FG_LIBC_START_CONTEXT, 1 << 0,
         BYTES("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff")},
        /* Boost.Context: xor %rdi, %rdi; call _exit; hlt; perhaps after endbr64 */
        {FG_LIBC_START_CONTEXT, 1 << 0, BYTES("\x48\x31\xff\xe8....\xf4")},
        {FG_LIBC_START_CONTEXT, 1 << 0, BYTES("\xf3\x0f\x1e\xfa\x48\x31\xff\xe8....\xf4")},
        /* glibc's clone: xor %ebp, %ebp; pop %rax; pop %rdi; call *%rax */
        {FG_LIBC_THREAD_ENTRY, 1 << 0 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 6,
         BYTES("\x31\xed\x58\x5f\xff\xd0")},
        /* and clone3: xor %ebp, %ebp; perhaps and $-16, %rsp; mov %r8, %rdi; call *%rdx */
        {FG_LIBC_THREAD_ENTRY, 1 << 0 | 1 << 2 | 1 << 5 | 1 << 7,
         BYTES("\x31\xed\x4c\x89\xc7\xff\xd2")},
        {FG_LIBC_THREAD_ENTRY, 1 << 0 | 1 << 2 | 1 << 6 | 1 << 9 | 1 << 11,
         BYTES("\x31\xed\x48\x83\xe4\xf0\x4c\x89\xc7\xff\xd2")},
        /* musl: xor %ebp, %ebp; pop %rdi; call *%r9 */
        {FG_LIBC_THREAD_ENTRY, 1 << 6, BYTES("\x31\xed\x5f\x41\xff\xd1")},
        /* glibc: syscall; test %rax, %rax; jl failed; je child; ret */
        {FG_LIBC_AFTER_CLONE, 1 << 2 | 1 << 5 | 1 << 7,
         BYTES("\x0f\x05\x48\x85\xc0\x7c.\x74\x01\xc3")},
    };
    for (size_t index = 0; index < FG_COUNT(routines); index++)
        if (is_within(pc, routines[index].pc_offsets, routines[index].signature))
            return routines[index].kind;
    return FG_LIBC_UNKNOWN;
}

size_t fg_entry_code_size(struct fg_code_view entry)
{
    static const struct {
        const char *signature;
        enum fg_operation last;
    } kinds[] = {
        /* glibc's ld.so: mov %rsp, %rdi; call ...; and at last a jump to the program */
        {"\x48\x89\xe7\xe8", FG_OP_JUMP_INDIRECT},
        /* glibc: xor %ebp, %ebp; mov %rdx, %r9; pop %rsi */
        {"\x31\xed\x49\x89\xd1\x5e", FG_OP_TRAP},
        /* musl: xor %rbp, %rbp; mov %rsp, %rdi */
        {"\x48\x31\xed\x48\x89\xe7", FG_OP_CALL},
    };
    for (size_t index = 0; index < FG_COUNT(kinds); index++) {
        struct fg_code_view code = skip_endbr64(entry);
        if (!has_signature(code, fg_span_of(kinds[index].signature)))
            continue;
        code.after = FG_MIN(code.after, MAX_ENTRY_CODE);
        for (struct fg_instruction next; fg_decode_next(&code, &next);)
            if (next.operation == kinds[index].last)
                return code.address - entry.address;
    }
    return 0;
}

static const struct sequence {
    size_t first_pc; /* the pc may be at this instruction or at any later one */
    enum fg_operation operations[MAX_SEQUENCE];
} frame_edges[] = {
    {0, {FG_OP_PUSH_FP, FG_OP_SET_FP}},
    {0, {FG_OP_RETURN}},
    /* HotSpot's prologues; that of small methods without and with -XX:+PreserveFramePointer */
    {0, {FG_OP_PROBE_STACK, FG_OP_PUSH_FP}},
    {0, {FG_OP_ADJUST_SP, FG_OP_SAVE_FP}},
    {2, {FG_OP_ADJUST_SP, FG_OP_SAVE_FP, FG_OP_SET_FP, FG_OP_ADJUST_FP}},
    /* HotSpot's safepoint poll before a return */
    {1, {FG_OP_POP_FP, FG_OP_COMPARE_SP, FG_OP_BRANCH}},
    /* HotSpot has left a method, and jumps to the code that passes an exception on */
    {2, {FG_OP_ADJUST_SP, FG_OP_POP_FP, FG_OP_JUMP}},
    /* V8 has popped the return address into a register, and drops the arguments */
    {0, {FG_OP_WRITE_SP, FG_OP_PUSH, FG_OP_RETURN}},
    {0, {FG_OP_PUSH, FG_OP_RETURN}},
};

/* Tests whether the instruction at `pc` is number `position` of the sequence. */
static bool match_frame_edge(const struct sequence *sequence, size_t position,
                             struct fg_code_view pc, struct fg_frame_edge *edge)
{
    const enum fg_operation *operations = sequence->operations;
    struct fg_instruction found[MAX_SEQUENCE] = {0};
    struct fg_code_view code = pc;
    edge->return_register = FG_REGISTER_COUNT;
    for (size_t index = position; index < MAX_SEQUENCE && operations[index]; index++) {
        if (!fg_decode_next(&code, &found[index]) || found[index].operation != operations[index])
            return false;
        if (operations[index] == FG_OP_PUSH &&
            (edge->return_register = found[index].operand) == FG_REGISTER_COUNT)
            return false;
    }
    int64_t pushed = 0;
    for (size_t index = position; index-- > 0;) {
        if (!fg_decode_previous(&pc, operations[index], &found[index]))
            return false;
        pushed -= found[index].stack_change;
    }
    /* A frame pointer that is saved anywhere but under the return address is an ordinary spill. */
    if (operations[1] == FG_OP_SAVE_FP && found[1].value + FG_WORD != -found[0].value)
        return false;
    edge->rule = fg_compact_rule_for_size(FG_MAX(pushed, 0));
    if (operations[position] == FG_OP_ADJUST_FP)
        fg_compact_rule_save(&edge->rule, FG_FP, 2 * FG_WORD);
    return true;
}

bool fg_jit_frame_edge(struct fg_code_view pc, struct fg_frame_edge *edge)
{
    /* V8's baseline code loads the size of its frame into %ebx and its bytecode into %r12, and
     * calls a built-in function that sets up the frame. */
    if (is_within(pc, 1 << 0 | 1 << 2 | 1 << 12, fg_span_of("\x33\xdb\x49\xbc........\xe8")) ||
        is_within(pc, 1 << 0 | 1 << 5 | 1 << 15, fg_span_of("\xbb....\x49\xbc........\xe8"))) {
        *edge = (struct fg_frame_edge){FG_REGISTER_COUNT, fg_compact_rule_for_size(0)};
        return true;
    }
    struct fg_code_view code = pc;
    struct fg_instruction current;
    if (!fg_decode_next(&code, &current) || current.operation <= FG_OP_OTHER)
        return false;
    for (size_t index = 0; index < FG_COUNT(frame_edges); index++)
        for (size_t position = frame_edges[index].first_pc; position < MAX_SEQUENCE; position++)
            if (frame_edges[index].operations[position] == current.operation &&
                match_frame_edge(&frame_edges[index], position, pc, edge))
                return true;
    return false;
}

bool fg_is_hotspot_return_barrier(struct fg_code_view pc)
{
    /* mov cont_entry(%r15), %rsp; push %rax */
    return has_signature(pc, (struct fg_span)BYTES("\x49\x8b\xa7..\0\0\x50"));
}

size_t fg_plt_stub_size(struct fg_code_view first_stub)
{
    /* jmp *slot(%rip), and a nop of two bytes */
    return has_signature(first_stub, fg_span_of("\xff\x25....\x66\x90")) ? 8 : 16;
}

bool fg_plt_stub_reference(struct fg_code_view stub, struct fg_plt_reference *reference)
{
    struct fg_instruction first;
    stub = skip_endbr64(stub);
    if (!fg_decode_next(&stub, &first))
        return false;
    /* A stub for lazy binding pushes the index, or in mold's layout loads it into a register. */
    reference->is_index = first.operation == FG_OP_LOAD_CONSTANT ||
                          (first.operation == FG_OP_PUSH && first.operand == FG_REGISTER_COUNT);
    reference->value = first.value;
    return reference->is_index || first.operation == FG_OP_JUMP_SLOT;
}
