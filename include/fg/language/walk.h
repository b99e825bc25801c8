/* Follows a plan in a halted thread, and gives the records of its language's frames. This and the
 * walkers are also linked into the agent and run in its signal handler. So they allocate nothing,
 * take no lock, use a few KiB of stack at most, and call only the string functions of libc. */
#ifndef FG_LANGUAGE_WALK_H
#define FG_LANGUAGE_WALK_H

#include "fg/language/frames.h"
#include "fg/language/plan.h"
#include "fg/language/thread.h"

/* A walk's buffers and caches. Zeroed memory of fg_walk_size() bytes is one. It serves one walk at
 * a time, of any thread of any process, and little of it is touched until it is needed. */
struct fg_walk;
size_t fg_walk_size(void);

/* The records last until the next walk. */
struct fg_span fg_walk_thread(struct fg_walk *walk, const struct fg_language_plan *plan,
                              const struct fg_walked_thread *thread);

/* The address at which the native stack of the thread that was last walked counts as whole, if that
 * is far below its top; otherwise 0. It holds for the thread's later samples too. */
uint64_t fg_walk_stack_root(const struct fg_walk *walk);

/* How much of the `size` bytes from `sp` need be copied, given that address. */
static inline size_t fg_size_to_stack_root(uint64_t root, uint64_t sp, size_t size)
{
    return root > sp && root - sp < size ? root - sp : size;
}

/* Makes a walk again, from the memory that `records` hold because their plan kept it. Returns
 * `records` themselves if they hold none. Only the thread's registers and stack are needed. */
struct fg_span fg_walk_again(struct fg_walk *walk, const struct fg_language_plan *plan,
                             struct fg_walked_thread thread, struct fg_span records);

#endif
