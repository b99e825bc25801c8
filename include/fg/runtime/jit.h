/* Names for JIT code, from the /tmp/perf-PID.map or the jitdump file of each process. A JVM is
 * asked to write its map. Only fg_jit_finish waits for a process. */
#ifndef FG_RUNTIME_JIT_H
#define FG_RUNTIME_JIT_H

#include "fg/symbol/symbol.h"

struct fg_jit;

/* One program image that generates code, or that runs a language which could. */
struct fg_jit_process;

/* `target` outlasts it. */
struct fg_jit *fg_jit_create(struct fg_target *target, bool wants_lines);
void fg_jit_destroy(struct fg_jit *jit);

/* Takes in every event. Progress events drive the requests to JVMs. */
void fg_jit_apply(struct fg_jit *jit, const struct fg_event *event);

/* NULL if it has no generated code. Lasts until the next fg_jit_apply, unless it is retained. */
struct fg_jit_process *fg_jit_find(const struct fg_jit *jit, pid_t pid);
struct fg_jit_process *fg_jit_retain(struct fg_jit_process *process);
void fg_jit_release(struct fg_jit_process *process);

/* Whether its runtime is known to keep a frame pointer in all that it compiles. It may be NULL. */
bool fg_jit_keeps_frame_pointers(const struct fg_jit_process *process);

/* Says whether its runtime's frames come from its memory. It is then asked for nothing, and gets no
 * advice. It may be NULL. */
void fg_jit_set_read(struct fg_jit_process *process, bool is_read);

/* What was at `address` at `time`: a temporary location, for the caller to free(). With `may_wait`,
 * NULL says that a better answer is expected, within seconds: ask again after a progress event. */
struct fg_location *fg_jit_locate(struct fg_jit_process *process, uint64_t address, uint64_t time,
                                  bool may_wait);

/* Such a location, with no name. */
struct fg_location *fg_jit_unnamed(uint64_t address);

/* After the last event: asks each JVM once more, and waits a short while for the answers. */
void fg_jit_finish(struct fg_jit *jit);

/* After fg_jit_finish: says what would have given more names, once for each kind of cause. */
void fg_jit_advise(struct fg_jit *jit, const struct fg_log *log);

#endif
