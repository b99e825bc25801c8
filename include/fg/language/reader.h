/* Reads a language's frames from outside the process, for a source. One thread may use a reader at
 * a time. */
#ifndef FG_LANGUAGE_READER_H
#define FG_LANGUAGE_READER_H

#include "fg/event/event.h"
#include "fg/language/plans.h"

/* Set `plans`, which may be NULL, and zero the rest. */
struct fg_language_reader {
    const struct fg_plans *plans;
    struct fg_walk *walk; /* made when it is first needed */
};

void fg_language_reader_deinit(struct fg_language_reader *reader);

struct fg_read_thread {
    pid_t pid;
    pid_t tid;
    pid_t parent;            /* whose plan is tried while a new process has none; or 0 */
    uint64_t thread_pointer; /* 0 if it is not known */
};

/* The records for `sample`, whose thread must not have run since; empty if its process has no plan.
 * They last until the next call. */
struct fg_span fg_language_read(struct fg_language_reader *reader, struct fg_read_thread thread,
                                const struct fg_sample *sample);

#endif
