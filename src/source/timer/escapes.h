/* Telling the user which programs the agent cannot sample. */
#ifndef FG_SOURCE_TIMER_ESCAPES_H
#define FG_SOURCE_TIMER_ESCAPES_H

#include "fg/agent/obstacle.h"
#include "fg/base/log.h"
#include "fg/base/map.h"

/* Set `log`, and zero the rest. */
struct fg_escapes {
    const struct fg_log *log;
    struct fg_map told;
};

void fg_escapes_deinit(struct fg_escapes *escapes);

/* Words that follow the name of a program. */
const char *fg_obstacle_text(enum fg_obstacle obstacle);

/* Speaks once of each program, and of the first few only. */
void fg_escapes_tell(struct fg_escapes *escapes, enum fg_obstacle obstacle, const char *program);

#endif
