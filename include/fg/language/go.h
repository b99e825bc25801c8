/* Where Go's runtime keeps its goroutines and threads, and what its walker puts in a sample. The
 * names are those of the runtime: a g is a goroutine, an m is a thread, and g0 is the g that stands
 * for a thread's system stack. */
#ifndef FG_LANGUAGE_GO_H
#define FG_LANGUAGE_GO_H

#include <stdint.h>

/* The offsets in a g that C code and the linker rely on, and that no version has changed. */
enum {
    FG_G_STACK_LOW = 0,
    FG_G_STACK_HIGH = 8,
};

/* Every member is a word. The first two are addresses in the process, and most are offsets. */
struct fg_go_layout {
    uint64_t allgs;
    uint64_t allm;
    uint64_t wait_reasons; /* in the module; 0 if they were not found */

    uint64_t g_m;
    uint64_t g_sp; /* this and the next two are in its saved context, `sched` */
    uint64_t g_pc;
    uint64_t g_self;
    uint64_t g_status;
    uint64_t g_id;
    uint64_t g_wait_reason;
    uint64_t g_locked_m;
    uint64_t g_run_count; /* trackingSeq; 0 before Go 1.17 */

    uint64_t m_g0;
    uint64_t m_current;
    uint64_t m_next;
    uint64_t m_cgo_calls;
};

/* The `flags` of the walker's records. They hold no frames, but the stack that the sample lacks. */
enum fg_go_record {
    FG_GO_GOROUTINE_STACK = 2, /* its bounds are `anchor` and `value` */
    FG_GO_SAVED_CONTEXT = 4,   /* the goroutine's stack pointer is `anchor`, and its pc `value` */
    FG_GO_SYSTEM_CONTEXT = 8,  /* g0's stack pointer is `anchor`; the goroutine's g is `value` */
    FG_GO_OTHER_STACK = 16,    /* the name is the memory at `anchor` */
};

#endif
