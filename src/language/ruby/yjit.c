/* The YJIT of Ruby 3.1, which is only for x86-64, makes a new control frame the current one and
 * then fills it in. Between the two, the frame looks like whichever call last had that place. The
 * code just before the pc tells: it has the first step and not yet the last. */
#include "yjit.h"

#include "fg/base/memory.h"

/* More than either sequence takes. */
#define SEQUENCE_BYTES 64

#define CODE(bytes)              \
    {                            \
        bytes, sizeof(bytes) - 1 \
    }

static const struct {
    struct fg_span first, last;
} sequences[] = {
    /* For bytecode: sub $64,%r13; mov %r13,cfp(%r12) ... mov %rax,iseq(%r13) */
    {CODE("\x49\x83\xed\x40\x4d\x89\x6c\x24\x10"), CODE("\x49\x89\x45\x10")},
    /* For a method in C: subq $64,cfp(%r12) ... mov %rax,ep(%rcx) */
    {CODE("\x49\x83\x6c\x24\x10\x40"), CODE("\x48\x89\x41\x20")},
};

/* Where the last copy of `wanted` ends; 0 if there is none. */
static size_t end_of_last(const char code[static SEQUENCE_BYTES], struct fg_span wanted)
{
    for (size_t end = SEQUENCE_BYTES; end >= wanted.length; end--)
        if (memcmp(code + end - wanted.length, wanted.bytes, wanted.length) == 0)
            return end;
    return 0;
}

bool fg_ruby_is_pushing_frame(struct fg_ruby *ruby)
{
    uint64_t pc = fg_walk_subject(ruby->walk)->registers->values[FG_PC];
    char code[SEQUENCE_BYTES];
    if (!ruby->offsets->jit_pushes_frames_early ||
        (pc >= ruby->layout->code_start && pc < ruby->layout->code_end) ||
        !fg_walk_read(ruby->walk, pc - sizeof(code), code, sizeof(code)))
        return false;
    for (size_t index = 0; index < FG_COUNT(sequences); index++)
        if (end_of_last(code, sequences[index].first) > end_of_last(code, sequences[index].last))
            return true;
    return false;
}
