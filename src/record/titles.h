/* For --args: which arguments, or which title in their place, the process of each sample had. */
#ifndef FG_RECORD_TITLES_H
#define FG_RECORD_TITLES_H

#include "fg/target/target.h"

/* Set the first field and zero the rest. */
struct fg_titles {
    struct fg_target *target;
    struct fg_map processes; /* by pid */
    struct fg_ids unread;    /* processes whose programs have had no reading yet */
    struct fg_buffer text;
};

void fg_titles_deinit(struct fg_titles *titles);

/* Takes in every event, after the target has. */
void fg_titles_apply(struct fg_titles *titles, const struct fg_event *event);

/* The name of the sample's frame for them. It lasts until the next call. */
const char *fg_titles_frame(struct fg_titles *titles, const struct fg_event *sample);

#endif
