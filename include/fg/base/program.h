/* The program's name, its exit statuses, and its handling of Ctrl-C. */
#ifndef FG_BASE_PROGRAM_H
#define FG_BASE_PROGRAM_H

#include "fg/base/error.h"

#define FG_VERSION "0.1.0"

/* Exit statuses, as grep and diff have them. */
enum {
    FG_EXIT_DONE = 0,
    FG_EXIT_NEGATIVE = 1,
    FG_EXIT_TROUBLE = 2,
};

struct fg_program {
    const char *name;   /* starts every message */
    int trouble_status; /* the exit status for the program's own failure */
};

/* Each program defines this beside its main. */
extern const struct fg_program fg_program;

/* Returns `status`, unless a SIGINT was deferred: then the program dies of it now, so that a shell
 * loop stops. Every main that reads input ends with this or with fg_report. */
int fg_finish(int status);

/* From now on the first SIGINT only sets the flag below, and the second one kills.
 * Does nothing if SIGINT is ignored, as it is in a shell's background job. */
void fg_defer_interrupt(void);
bool fg_was_interrupted(void);

/* Ends the program by the default action of the signal `number`. */
_Noreturn void fg_die_of_signal(int number);

#endif
