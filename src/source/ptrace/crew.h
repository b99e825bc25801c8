/* The threads that do the stopping. They take turns to look for the next target, and the one that
 * finds it passes the turn on and sees that stop through. So no time passes between seeing a thread
 * run and stopping it, and a target that is slow to stop holds up no other. */
#ifndef FG_SOURCE_PTRACE_CREW_H
#define FG_SOURCE_PTRACE_CREW_H

#include <stdint.h>

#include "fg/base/error.h"

/* The most stops that can be under way at once. */
#define FG_CREW_LIMIT 1024

struct fg_crew;

/* Called with the turn, which it must give up with fg_crew_pass_turn. False ends the thread. */
typedef bool fg_crew_work(struct fg_crew *crew, void *context);

struct fg_crew *fg_crew_start(fg_crew_work *work, void *context, struct fg_error *error);

void fg_crew_pass_turn(struct fg_crew *crew);

/* Call it now and then: members that could not be replaced may all have ended since. */
void fg_crew_fill_vacancy(struct fg_crew *crew);

/* Each thread ends when it has done its present work. */
void fg_crew_dismiss(struct fg_crew *crew);

/* After that: waits for them until `deadline`, and says whether all have ended. */
bool fg_crew_join(struct fg_crew *crew, uint64_t deadline);

/* For a crew whose threads have all ended. */
void fg_crew_destroy(struct fg_crew *crew);

#endif
