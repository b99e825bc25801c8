/* A blocked thread's stack, read from outside. The thread is not stopped, woken or signalled. */
#ifndef FG_OFFCPU_BLOCKED_STACK_H
#define FG_OFFCPU_BLOCKED_STACK_H

#include "fg/base/buffer.h"
#include "fg/event/event.h"
#include "fg/language/reader.h"
#include "fg/tasks/mappings.h"

enum fg_blocked_stack_result {
    FG_BLOCKED_STACK_READ,
    FG_BLOCKED_STACK_MISSED,  /* it ran during the copy, so only its innermost frame is known */
    FG_BLOCKED_STACK_RUNNING, /* it is not blocked */
    FG_BLOCKED_STACK_FAILED,  /* errno says why: it has gone, or may not be read */
};

/* For the first two results `*copy` is a sample with no weight, for the caller to free(); otherwise
 * it is NULL. `maps` bounds the stack; it and `language` may be NULL. A single reading decides
 * whether the thread is blocked, so brief waits are found too. */
enum fg_blocked_stack_result fg_blocked_stack_read(pid_t pid, pid_t tid,
                                                   const struct fg_maps_snapshot *maps,
                                                   struct fg_language_reader *language,
                                                   struct fg_sample **copy);

/* A wait may begin before its process has a plan, and last for the whole recording. The first says
 * whether `stack`, which may be NULL, is worth reading again for that reason. The second returns a
 * copy of it with the language's frames of `later`, from the same wait; or NULL. */
bool fg_blocked_stack_lacks_language(const struct fg_sample *stack, const struct fg_plans *plans,
                                     pid_t pid);
struct fg_sample *fg_blocked_stack_add_language(const struct fg_sample *stack,
                                                const struct fg_sample *later);

#endif
