/* Code that a process has copied from its file to anonymous memory at the same address, to put it
 * on huge pages. Where the bytes prove to be the file's, the memory is given back to the module. */
#ifndef FG_TARGET_REMAPPED_TEXT_H
#define FG_TARGET_REMAPPED_TEXT_H

#include "fg/os/procfs.h"
#include "fg/tasks/tasks.h"
#include "modules.h"

/* Anonymous memory at the place of a module's code, whose bytes have not matched yet. */
struct fg_possible_copy {
    pid_t pid;
    struct fg_mapping mapping;
    uint64_t deadline;
};

/* Set `modules` and `tasks`, and zero the rest. */
struct fg_remapped_text {
    struct fg_modules *modules;
    struct fg_tasks *tasks;
    FG_ARRAY(struct fg_possible_copy) possible;

    pid_t maps_pid; /* the maps file that was last read, and for an event of which time */
    uint64_t maps_time;
    struct fg_buffer maps;
    FG_ARRAY(struct fg_maps_line) files; /* its lines that may place a module */
    uint64_t entry_point;
};

void fg_remapped_text_deinit(struct fg_remapped_text *text);

/* Adds the mapping of a map event to the tasks. */
void fg_remapped_text_map(struct fg_remapped_text *text, const struct fg_event *event,
                          struct fg_mapping mapping);

/* Takes in any other event. At a sample, it compares again what may have been copied since. */
void fg_remapped_text_apply(struct fg_remapped_text *text, const struct fg_event *event);

#endif
