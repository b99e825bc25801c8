/* Registers and stack bytes in; return addresses and a reason for stopping out. */
#ifndef FG_UNWIND_UNWIND_H
#define FG_UNWIND_UNWIND_H

#include "fg/elf/frame.h"
#include "fg/tasks/tasks.h"
#include "fg/unwind/types.h"

/* Holds the caches. It serves the modules of one fg_target, and is destroyed before it. */
struct fg_unwinder;

struct fg_unwinder *fg_unwinder_create(enum fg_unwind_method method);
void fg_unwinder_destroy(struct fg_unwinder *unwinder);

/* Lets it read JIT code, to recognise prologues, epilogues and frameless stubs. */
void fg_unwinder_set_reader(struct fg_unwinder *unwinder, fg_memory_reader *read_memory,
                            void *context);

/* Lets it scan the stack for a caller, where a sample has no frame pointer and the size of a
 * frame cannot be derived from its code. */
void fg_unwinder_allow_inference(struct fg_unwinder *unwinder);

/* How many of the outermost frames of the latest walk were found by such a scan. */
size_t fg_unwinder_inferred_count(const struct fg_unwinder *unwinder);

/* How far above the sample's stack pointer the latest walk ended, in bytes. */
size_t fg_unwinder_depth(const struct fg_unwinder *unwinder);

/* The return address in no known mapping at which the latest walk stopped, or 0. */
uint64_t fg_unwinder_stray_address(const struct fg_unwinder *unwinder);

/* Walks the stack copied in `sample`, and says why it stopped. Reads no stack memory
 * outside the sample. `frames` belongs to the caller and is overwritten. */
enum fg_unwind_stop fg_unwind(struct fg_unwinder *unwinder, struct fg_process *process,
                              const struct fg_sample *sample, struct fg_frames *frames);

#endif
