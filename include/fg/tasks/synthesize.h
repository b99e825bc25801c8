/* Events made from /proc, for what a source did not see happen. */
#ifndef FG_TASKS_SYNTHESIZE_H
#define FG_TASKS_SYNTHESIZE_H

#include "fg/base/buffer.h"
#include "fg/event/queue.h"

struct fg_region {
    uint64_t start;
    uint64_t end;
    uint64_t identity; /* a hash of what is mapped there */
    bool is_executable;
};

/* A process's address space as it was last read. Zeroed has not been read. */
struct fg_maps_snapshot {
    FG_ARRAY(struct fg_region) regions; /* all of them, by address */
};

void fg_maps_snapshot_deinit(struct fg_maps_snapshot *survey);

/* Pushes a map event, stamped `time`, for each executable mapping in `maps` (the text of a maps
 * file) that the survey did not have, and then remembers these mappings instead. */
void fg_synthesize_maps(struct fg_maps_snapshot *survey, struct fg_span maps, pid_t pid,
                        uint64_t time, struct fg_queue *queue);

/* fg_synthesize_maps, for a caller that looks at each event first. The events take their ids, time
 * and standing from `model`. */
typedef void fg_map_taker(void *context, struct fg_event *event);
void fg_maps_snapshot_compare(struct fg_maps_snapshot *survey, struct fg_span maps,
                              const struct fg_event *model, fg_map_taker *take, void *context);

/* fg_synthesize_maps, of the process's maps now. They are read through the thread `tid`, since a
 * main thread that has exited shows none. False, with errno set, if they cannot be read. */
bool fg_maps_snapshot_refresh(struct fg_maps_snapshot *survey, pid_t pid, pid_t tid, uint64_t time,
                              struct fg_queue *queue);

/* The region that holds `address`, or NULL: for a stack pointer, it bounds the stack. */
const struct fg_region *fg_maps_snapshot_find(const struct fg_maps_snapshot *survey,
                                              uint64_t address);

/* Pushes all that describes a running process: an exec event, each thread with its name, and the
 * mappings. `survey` starts afresh. False, with errno set, if the mappings cannot be read. */
bool fg_synthesize_process(struct fg_maps_snapshot *survey, pid_t pid, uint64_t time,
                           struct fg_queue *queue);

#endif
