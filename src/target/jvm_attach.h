/* Asks a JVM to write its map, through HotSpot's attach protocol, in steps that never wait. */
#ifndef FG_TARGET_JVM_ATTACH_H
#define FG_TARGET_JVM_ATTACH_H

#include "perf_map.h"

struct fg_jvm_attach {
    const char *refusal; /* why the JVM will not be asked again; or NULL */
    uint64_t asked_time; /* of the last request */

    uint64_t first_try_time;
    uint64_t signal_time; /* 0 unless the JVM is starting its listener for us */
    bool was_signalled;
    bool owns_trigger; /* we made the file, so it is ours to remove */
    bool owns_map;
    int connection; /* -1 unless an answer is awaited */
    struct fg_buffer answer;
};

void fg_jvm_attach_init(struct fg_jvm_attach *attach);

/* Takes the map if it has been written, and removes the files that were made for us. */
void fg_jvm_attach_end(struct fg_jvm_attach *attach, const struct fg_process_handle *process,
                       struct fg_perf_map *map);

/* Whether a request is under way. */
bool fg_jvm_attach_is_busy(const struct fg_jvm_attach *attach);

/* Starts a request or carries one on. When the answer has come, `map` is brought up to date. True
 * if it then has the whole of a snapshot, taken since `asked_time`. */
bool fg_jvm_attach_step(struct fg_jvm_attach *attach, struct fg_process_handle *process,
                        struct fg_span options, struct fg_perf_map *map);

#endif
