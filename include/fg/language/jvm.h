/* What src/runtime/jvm shares with the walker that copies the frames of virtual threads. */
#ifndef FG_LANGUAGE_JVM_H
#define FG_LANGUAGE_JVM_H

#include <stdint.h>

enum fg_jvm_reference_form {
    FG_JVM_NARROW,   /* 4 bytes, which are shifted and added to a base */
    FG_JVM_WIDE,     /* an address */
    FG_JVM_COLOURED, /* generational ZGC's: an address, shifted by as much as its colour says */
    FG_JVM_FORM_COUNT,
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

#endif
