/* The names of a JVM's threads, of which the kernel keeps only 15 bytes. */
#ifndef FG_RUNTIME_JVM_THREADS_H
#define FG_RUNTIME_JVM_THREADS_H

#include "epoch.h"
#include "objects.h"

/* Set the first two, and zero the rest. */
struct fg_jvm_threads {
    const struct fg_jvm *jvm;
    const struct fg_jvm_epoch *epoch;
    struct fg_jvm_objects objects;
    struct fg_map by_tid;
    struct fg_map by_inner_id; /* the address of each JavaThread that has been listed */
    uint64_t list_time;        /* when all were last listed */
};

void fg_jvm_threads_deinit(struct fg_jvm_threads *threads);

/* Takes an event that is no sample. */
void fg_jvm_threads_apply(struct fg_jvm_threads *threads, const struct fg_event *event);

/* NULL if it is not known, or is no Java thread. It lasts until the next call. */
const char *fg_jvm_thread_name(struct fg_jvm_threads *threads, const struct fg_event *sample,
                               bool runs_java);

#endif
