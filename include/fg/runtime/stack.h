/* A sample's stack, unwound and named: what is written and counted. */
#ifndef FG_RUNTIME_STACK_H
#define FG_RUNTIME_STACK_H

#include "fg/symbol/symbol.h"
#include "fg/unwind/unwind.h"

struct fg_stack_frame {
    const struct fg_location *location; /* the stack owns it if it is temporary */
    struct fg_module *module; /* NULL in the kernel, in anonymous memory and for a language's own */
    uint64_t sp;              /* 0 in the kernel and for a language's own */
};

struct fg_stack_frames {
    struct fg_stack_frame *items;
    size_t count;
    size_t capacity;
};

struct fg_stack {
    struct fg_stack_frames frames; /* innermost first: kernel, then user */
    enum fg_unwind_stop stop;
    const char *arguments; /* the name of a frame beyond all others, for --args; or NULL */
    bool has_read_runtime; /* its process has a runtime whose frames come from its memory */
    bool is_kernel_only;   /* the thread had no user stack: it was exiting, or within exec */
    bool has_gap;          /* a chain of frame pointers may have skipped some of its frames */
    bool is_goroutine;     /* its time is that of goroutines which had no thread */
    bool is_idle;          /* a Go thread waits for a goroutine to run: counted, but not written */
};

/* A temporary location in one block, for the caller to free(). It has copies of all the texts. */
struct fg_location *fg_location_create(uint64_t address, const char *module,
                                       const struct fg_function *functions, size_t count);

/* Such a location, for frames that are missing between others. */
struct fg_location *fg_gap_create(void);

/* Frees the frame's location if that is temporary. */
void fg_stack_frame_release(const struct fg_stack_frame *frame);

#endif
