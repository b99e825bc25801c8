/* Reads a language's frames from outside the process, for a source. Any number of threads may use
 * one reader at once. */
#ifndef FG_LANGUAGE_READER_H
#define FG_LANGUAGE_READER_H

#include <stdatomic.h>

#include "fg/base/buffer.h"
#include "fg/event/event.h"
#include "fg/language/plans.h"

#define FG_MOST_IDLE_WALKS 16

/* Set `plans`, and zero the rest. */
struct fg_language_reader {
    struct fg_plans *plans;
    struct fg_walk *_Atomic idle[FG_MOST_IDLE_WALKS]; /* made when they are first needed */
    _Atomic uint64_t thread_pointers[256]; /* the last that was found, by a remainder of its id */
    _Atomic uint64_t stack_roots[1024];    /* likewise, each with the rest of the id above it */
};

void fg_language_reader_deinit(struct fg_language_reader *reader);

/* NULL if `reader` is. */
static inline struct fg_plans *fg_language_plans(const struct fg_language_reader *reader)
{
    return reader ? reader->plans : NULL;
}

struct fg_read_thread {
    pid_t pid;
    pid_t tid;
    pid_t parent;            /* whose plan is tried while a new process has none; or 0 */
    uint64_t thread_pointer; /* 0 if it is not known */
    size_t extension_size;   /* as in fg_walked_thread */
};

/* Overwrites `records` with those for `sample`, whose thread must not have run since, and points
 * the sample to them. There are none if the process has no plan, or `reader` is NULL. */
void fg_language_read(struct fg_language_reader *reader, struct fg_read_thread thread,
                      struct fg_sample *sample, struct fg_buffer *records);

/* How much of the `size` bytes from `sp` a sample of that thread needs, by its earlier walks. */
size_t fg_language_stack_size(struct fg_language_reader *reader, pid_t tid, uint64_t sp,
                              size_t size);

#endif
