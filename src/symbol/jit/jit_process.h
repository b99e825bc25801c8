/* One process's generated code: when its map is read or asked for, and when a name is final. */
#ifndef FG_SYMBOL_JIT_JIT_PROCESS_H
#define FG_SYMBOL_JIT_JIT_PROCESS_H

#include "attach.h"
#include "fg/symbol/jit.h"
#include "runtime.h"

struct fg_jit_process {
    size_t references;
    struct fg_jit_process *parent; /* whose code it got by fork; or NULL */
    size_t ancestor_count;
    struct fg_target target;
    enum fg_runtime runtime;
    struct fg_buffer options;
    bool has_own_options; /* those that a JVM publishes have been added, or there are none */
    struct fg_map_file map;
    struct fg_attach attach;

    uint64_t read_time;   /* when the map was last looked at */
    uint64_t end_time;    /* 0 while more names may come */
    uint64_t wanted_time; /* of the newest sample that waits for a JVM's map */
    uint64_t missed_time; /* of the newest that its last map could not name */
    uint64_t samples;
    uint64_t frames;
    uint64_t unnamed_frames;
};

/* With one reference. The arguments are those of fg_target_open; `parent` may be NULL. */
struct fg_jit_process *fg_jit_process_create(const struct fg_event *event, uint64_t earliest,
                                             struct fg_jit_process *parent);

void fg_jit_process_set_runtime(struct fg_jit_process *process, enum fg_runtime runtime);

/* Notices an exit, and asks a JVM for its map if that is due. `is_urgent` makes it due at once.
 * True while a sample waits for a JVM that may still answer. */
bool fg_jit_process_step(struct fg_jit_process *process, bool is_urgent);

/* Reads the map for the last time, and lets go of the process. */
void fg_jit_process_end(struct fg_jit_process *process);

#endif
