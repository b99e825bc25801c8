/* Recognises the fixed code that C libraries, linkers and JIT compilers emit. */
#ifndef FG_ARCH_KNOWN_CODE_H
#define FG_ARCH_KNOWN_CODE_H

#include "fg/arch/compact_rule.h"
#include "fg/arch/instruction.h"

/* The calls below look no further back than this, and fg_jit_frame_edge no further ahead. */
#define FG_CODE_CONTEXT 16

enum fg_libc_code {
    FG_LIBC_UNKNOWN,
    FG_LIBC_SIGRETURN,     /* the trampoline that a signal handler returns to */
    FG_LIBC_START_CONTEXT, /* the one that the first function of a coroutine returns to */
    FG_LIBC_THREAD_ENTRY,  /* up to the return from the first call that a new thread makes */
    FG_LIBC_AFTER_CLONE,   /* between the clone system call and the test of its result */
};

enum fg_libc_code fg_identify_libc_code(struct fg_code_view pc);

/* The size of the entry code at `entry`, if it is of a kind that has no CFI; otherwise 0. */
size_t fg_entry_code_size(struct fg_code_view entry);

/* How to unwind from a JIT prologue or epilogue, where the frame pointer is the caller's. */
struct fg_frame_edge {
    enum fg_register return_register; /* holds the return address; or FG_REGISTER_COUNT, and */
    struct fg_compact_rule rule;      /* this applies */
};

/* False unless `pc` is in such code. */
bool fg_jit_frame_edge(struct fg_code_view pc, struct fg_frame_edge *edge);

/* When a virtual thread resumes, HotSpot may copy only its innermost frames back from the heap. The
 * last of those then returns to this code, which fetches more. */
bool fg_is_hotspot_return_barrier(struct fg_code_view pc);

/* A PLT stub names its relocation by the address of its GOT slot, or by an index in .rela.plt. */
struct fg_plt_reference {
    bool is_index;
    uint64_t value;
};

/* Not every linker fills in the section's entry size, so this finds it from the first stub. */
size_t fg_plt_stub_size(struct fg_code_view first_stub);
bool fg_plt_stub_reference(struct fg_code_view stub, struct fg_plt_reference *reference);

#endif
