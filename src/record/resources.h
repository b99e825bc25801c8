/* fg-record's own limits on file descriptors and address space. */
#ifndef FG_RECORD_RESOURCES_H
#define FG_RECORD_RESOURCES_H

#include "fg/base/error.h"
#include "fg/base/log.h"

/* Otherwise one of our own descriptors would take a closed one's number, and be written to. The
 * stand-in refuses writes, and the command finds the descriptor closed, as it was. */
void fg_fill_closed_descriptors(void);

/* Tunes the allocator, and makes the most of the limits. Call it before any thread is started, but
 * after the limits that the command is to have were noted. */
void fg_prepare_resources(void);

/* Fails unless enough descriptors are free to read /proc and the target's files. Most code that
 * reads those takes a failure to mean that they have gone, so a shortage must be found out here. */
bool fg_check_descriptors(struct fg_error *error);

/* Warns, and returns true, if descriptors have all but run out since. */
bool fg_warn_of_descriptors(const struct fg_log *log);

/* Warns if the limit on address space has been near. libelf and libdw take a section that does not
 * fit for one that is not there. */
void fg_warn_of_memory(const struct fg_log *log);

#endif
