/* Registers and stack bytes in; return addresses and a reason for stopping out. */
#ifndef FG_UNWIND_UNWIND_H
#define FG_UNWIND_UNWIND_H

#include "fg/elf/frame.h"
#include "fg/tasks/tasks.h"

enum fg_unwind_method {
    FG_UNWIND_AUTO, /* cached compact rules, and libunwind for the frames that they cannot express
                     */
    FG_UNWIND_FRAME_POINTER,
    FG_UNWIND_LIBUNWIND,
};

enum fg_unwind_stop {
    FG_UNWIND_COMPLETE,       /* the root was reached */
    FG_UNWIND_COPY_EXHAUSTED, /* the stack goes on past the bytes that were copied */
    FG_UNWIND_NO_INFORMATION, /* nothing says how to leave the last frame */
    FG_UNWIND_CORRUPT,        /* the step led nowhere that makes sense */
    FG_UNWIND_OTHER_STACK,    /* the callers are on another stack than the one that was copied */
};

/* Copies the memory of a live thread's process up to the first byte that cannot be read, and
 * returns how much that was. */
typedef size_t fg_memory_reader(void *context, pid_t tid, uint64_t address, void *bytes,
                                size_t size);

/* Holds the caches. It serves the modules of one fg_target, and is destroyed before it. */
struct fg_unwinder;

struct fg_unwinder *fg_unwinder_create(enum fg_unwind_method method);
void fg_unwinder_destroy(struct fg_unwinder *unwinder);

/* Lets it read generated code, to tell where that has no frame. */
void fg_unwinder_set_reader(struct fg_unwinder *unwinder, fg_memory_reader *read_memory,
                            void *context);

/* Lets it search the stack for a caller, where a sample has no frame pointer and the size of a
 * frame cannot be derived from its code. */
void fg_unwinder_allow_inference(struct fg_unwinder *unwinder);

/* How many of the outermost frames of the latest walk rest on such a search. */
size_t fg_unwinder_inferred_count(const struct fg_unwinder *unwinder);

/* The return address in no known mapping at which the latest walk stopped, or 0. */
uint64_t fg_unwinder_stray_address(const struct fg_unwinder *unwinder);

/* Walks the stack copied in `sample`, and says why it stopped. Reads no stack memory
 * outside the sample. `frames` belongs to the caller and is overwritten. */
enum fg_unwind_stop fg_unwind(struct fg_unwinder *unwinder, struct fg_process *process,
                              const struct fg_sample *sample, struct fg_frames *frames);

#endif
