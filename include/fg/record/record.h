/* A run of fg-record, from starting the command to the summary. */
#ifndef FG_RECORD_RECORD_H
#define FG_RECORD_RECORD_H

#include "fg/record/options.h"

/* Records, reports any error, and returns the program's exit status; after an interrupt it dies of
 * SIGINT instead. It takes over the process's signals, so it is called once, with no other thread.
 */
int fg_record(const struct fg_record_options *options);

#endif
