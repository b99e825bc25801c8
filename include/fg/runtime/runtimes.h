/* The language runtimes in the sampled processes. Each is recognised by a file that its process
 * maps. It may then unwind its own frames, name them, and add those that are on its heap. */
#ifndef FG_RUNTIME_RUNTIMES_H
#define FG_RUNTIME_RUNTIMES_H

#include "fg/language/plans.h"
#include "fg/runtime/options.h"
#include "fg/runtime/stack.h"
#include "fg/unwind/cursor.h"

struct fg_runtimes;

/* `target` and `plans` outlast it. `plans` is NULL in a replay. */
struct fg_runtimes *fg_runtimes_create(struct fg_target *target, struct fg_plans *plans,
                                       struct fg_runtime_options options);
void fg_runtimes_destroy(struct fg_runtimes *runtimes);

/* Takes in every event, after the target has. */
void fg_runtimes_apply(struct fg_runtimes *runtimes, const struct fg_event *event);

/* Call it first for each sample. It returns the sample to unwind and name in its place, which lasts
 * until the next call. The calls below are about that one. */
const struct fg_event *fg_runtimes_begin_sample(struct fg_runtimes *runtimes,
                                                const struct fg_event *event);

/* For the unwinder; zeroed if the process has no runtime that unwinds. */
struct fg_stepper fg_runtimes_stepper(struct fg_runtimes *runtimes);

/* Names, adds and hides frames. JIT code that it leaves unnamed is for the perf map. */
void fg_runtimes_name_frames(struct fg_runtimes *runtimes, struct fg_stack *stack);

/* The thread's name in its language, or NULL. It lasts until the next call. */
const char *fg_runtimes_thread_name(struct fg_runtimes *runtimes);

/* Whether the process's frames come from its memory, so that it needs no perf map. */
bool fg_runtimes_read_memory(const struct fg_runtimes *runtimes);

/* Call it at each progress event. `take` may call the functions above. */
void fg_runtimes_poll(struct fg_runtimes *runtimes, const struct fg_event *progress, bool is_last,
                      fg_sample_taker *take, void *context);

/* Call it before the target takes any event. If that ends a program, this is its last poll. */
void fg_runtimes_poll_ending(struct fg_runtimes *runtimes, const struct fg_event *event,
                             fg_sample_taker *take, void *context);

/* At the end: says why frames of a language are missing, once for each cause. */
void fg_runtimes_advise(const struct fg_runtimes *runtimes, const struct fg_log *log);

#endif
