/* The threads that do the stopping. They take turns to look for the next target, and the one that
 * finds it passes the turn on and sees that stop through. So no time passes between seeing a thread
 * run and stopping it, and a target that is slow to stop holds up no other. */
#ifndef FG_SOURCE_PTRACE_CREW_H
#define FG_SOURCE_PTRACE_CREW_H

#include "fg/base/error.h"

struct fg_crew;

/* Called with the turn, which it must give up with fg_crew_pass_turn. False ends the thread. */
typedef bool fg_crew_work(struct fg_crew *crew, void *context);

struct fg_crew *fg_crew_start(fg_crew_work *work, void *context, struct fg_error *error);

void fg_crew_pass_turn(struct fg_crew *crew);

/* Call it now and then: members that could not be replaced may all have ended since. */
void fg_crew_fill_vacancy(struct fg_crew *crew);

/* Waits for all the threads to end, and frees the crew. A system call in which one is still waiting
 * after a moment fails with EINTR. */
void fg_crew_finish(struct fg_crew *crew);

#endif
