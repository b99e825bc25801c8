/* What src/runtime/jvm shares with the walker that copies the frames of virtual threads. */
#ifndef FG_LANGUAGE_JVM_H
#define FG_LANGUAGE_JVM_H

#include <stdint.h>

enum fg_jvm_reference_form {
    FG_JVM_NARROW,   /* 4 bytes, which are shifted and added to a base */
    FG_JVM_WIDE,     /* an address */
    FG_JVM_COLOURED, /* generational ZGC's: an address, shifted by as much as its colour says */
};

/* How one object refers to another. */
struct fg_jvm_references {
    uint64_t base;
    uint32_t shift;
    uint32_t form;
};

static inline unsigned fg_jvm_reference_size(const struct fg_jvm_references *references)
{
    return references->form == FG_JVM_NARROW ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* 0 for null. */
static inline uint64_t fg_jvm_referent(const struct fg_jvm_references *references, uint64_t value)
{
    if (references->form == FG_JVM_NARROW)
        return value == 0 ? 0 : references->base + (value << references->shift % 32);
    /* Of bits 12 to 15 one is set, and the address starts just above it. */
    unsigned colour = value & 0xf000;
    if (references->form == FG_JVM_COLOURED)
        return colour == 0 ? 0 : value >> (__builtin_ctz(colour) + 1);
    return value;
}

/* An object is of a class if the word at `offset` has `value` in the bits of `mask`. */
struct fg_jvm_class_test {
    uint64_t offset;
    uint64_t mask;
    uint64_t value;
};

struct fg_jvm_layout {
    struct fg_jvm_references references;
    struct fg_jvm_class_test chunk;
    uint64_t call_stub_return;
    uint64_t return_barrier;

    /* The offsets of fields. */
    uint32_t thread_entry; /* its innermost ContinuationEntry, which is on its stack */
    uint32_t thread_stack_base;
    uint32_t thread_stack_size;
    uint32_t continuation_tail;
    uint32_t chunk_parent;
    uint32_t chunk_size;
    uint32_t chunk_sp;
    uint32_t chunk_end;
    uint32_t chunk_words;

    uint32_t ends_by_arguments; /* that field is counted back from the size, and not from 0 */
};

/* The first frame that the walker adds has the ContinuationEntry as its anchor. Each other one is a
 * chunk: its name is the bytes, its anchor their address, and its value where the frames end. The
 * bytes start with the frame pointer and the pc of the first frame. */
#define FG_JVM_LINK_WORDS UINT64_C(2)

#endif
