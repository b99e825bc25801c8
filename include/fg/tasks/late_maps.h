/* Map events from /proc/PID/maps, for a source that is told of most libraries as they are loaded,
 * and that reads the file while earlier samples are still on their way to it.
 *
 * The file may show a library that has replaced another since those samples. So a reading at first
 * only adds code at addresses where none was known. It is held, and may replace code once the
 * source has pushed all that happened before the reading. */
#ifndef FG_TASKS_LATE_MAPS_H
#define FG_TASKS_LATE_MAPS_H

#include "fg/base/buffer.h"
#include "fg/event/queue.h"
#include "fg/tasks/tasks.h"

/* One for each process; zeroed is ready. It keeps the last reading that was applied in the
 * process's `maps`, and the code that has become known besides in its `mappings`. */
struct fg_late_maps {
    struct fg_buffer held;      /* the text of a reading, or empty */
    uint64_t held_round;        /* in which it was read */
    struct fg_mappings *recent; /* the code that has become known since */
};

/* A source's round is named by the time at which it began. */
struct fg_maps_reading {
    struct fg_span text;
    uint64_t round;
    uint64_t time; /* for the events */
    uint64_t pc;   /* of a sample in unknown code, whose mapping is always pushed; or 0 */
};

void fg_late_maps_deinit(struct fg_late_maps *late);

/* Notes code for which the source has pushed a map event of its own. */
void fg_late_maps_note(struct fg_late_maps *late, struct fg_process *process, uint64_t start,
                       uint64_t end);

/* The same for code that has been unloaded. Whatever takes its place is not known. */
void fg_late_maps_note_unload(struct fg_late_maps *late, struct fg_process *process, uint64_t start,
                              uint64_t end);

bool fg_late_maps_knows(const struct fg_process *process, uint64_t address);

/* Pushes the mappings that overlap no known code, and holds the reading unless one is held. */
void fg_late_maps_take(struct fg_late_maps *late, struct fg_process *process,
                       const struct fg_maps_reading *reading, struct fg_queue *queue);

/* Whether a reading from an earlier round is held. */
bool fg_late_maps_is_due(const struct fg_late_maps *late, uint64_t round);

/* Pushes what has changed in the held reading, except where other code has become known since.
 * Call it when a reading is due, after pushing every event from before `round`. */
void fg_late_maps_apply(struct fg_late_maps *late, struct fg_process *process, uint64_t round,
                        struct fg_queue *queue);

#endif
