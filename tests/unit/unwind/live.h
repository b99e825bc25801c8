/* Mappings and samples of real processes, for the tests and the benchmark of the unwinder. */
#ifndef FG_TESTS_UNWIND_LIVE_H
#define FG_TESTS_UNWIND_LIVE_H

#include <ucontext.h>

#include "fg/target/target.h"
#include "fg/unwind/unwind.h"

/* Tells `target` of every executable mapping that `pid` has now. */
void announce_mappings(struct fg_target *target, pid_t pid);

struct fg_registers registers_of_context(const ucontext_t *context);

/* Copies the stack of `pid` into `copy`, up to `size` bytes or the end of the stack. */
struct fg_sample take_sample(pid_t pid, struct fg_registers registers, unsigned char *copy,
                             size_t size);

/* Whether `part` is the innermost frames of `whole`. */
bool frames_start_with(const struct fg_frames *whole, const struct fg_frames *part);

#endif
