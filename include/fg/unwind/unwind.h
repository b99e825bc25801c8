/* Registers and stack bytes in; return addresses and a reason for stopping out. */
#ifndef FG_UNWIND_UNWIND_H
#define FG_UNWIND_UNWIND_H

#include "fg/unwind/cursor.h"

/* Holds the caches. It serves the modules of one fg_target, and is destroyed before it. */
struct fg_unwinder;

struct fg_unwinder *fg_unwinder_create(enum fg_unwind_method method);
void fg_unwinder_destroy(struct fg_unwinder *unwinder);

/* Lets it read JIT code, to recognise prologues, epilogues and frameless stubs. */
void fg_unwinder_set_reader(struct fg_unwinder *unwinder, fg_memory_reader *read_memory,
                            void *context);

/* Says whether the runtime of the next samples is known to keep a frame pointer in all the
 * functions that it compiles. If not, a step out of JIT code needs proof. */
void fg_unwinder_trust_jit_frame_pointers(struct fg_unwinder *unwinder, bool are_kept);

/* For the next walks. */
void fg_unwinder_set_stepper(struct fg_unwinder *unwinder, struct fg_stepper stepper);

/* Of a frame of the latest walk. The first is 0 if it is not known. */
uint64_t fg_unwinder_stack_pointer(const struct fg_unwinder *unwinder, size_t index);
enum fg_frame_detail fg_unwinder_detail(const struct fg_unwinder *unwinder, size_t index);

/* How far above the sample's stack pointer the latest walk ended, in bytes. */
size_t fg_unwinder_depth(const struct fg_unwinder *unwinder);

/* The return address in no known mapping at which the latest walk stopped, or 0. */
uint64_t fg_unwinder_stray_address(const struct fg_unwinder *unwinder);

/* Walks the stack copied in `sample`, and says why it stopped. Reads no stack memory
 * outside the sample. `frames` belongs to the caller and is overwritten. */
enum fg_unwind_stop fg_unwind(struct fg_unwinder *unwinder, struct fg_process *process,
                              const struct fg_sample *sample, struct fg_frames *frames);

#endif
