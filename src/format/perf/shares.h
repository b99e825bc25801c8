/* Reads a large file on several threads, with the result and the messages that one would give.
 *
 * The file is cut at blank lines into shares. The first reader goes on with the first, and a helper
 * reads each other into a profile of its own, supposing that the recording goes on as it began. On
 * reaching that share, the first reader absorbs the helper's work. If the supposition was wrong, or
 * the share has anything in it that calls for a message, it reads the share itself instead. */
#ifndef FG_FORMAT_PERF_SHARES_H
#define FG_FORMAT_PERF_SHARES_H

#include "reader.h"

/* Whether the options allow helpers, and the reader has seen enough to instruct them. */
bool fg_perf_can_share(const struct fg_perf_reader *reader);

/* Reads on to near the end of `input`, or does nothing if that is no large plain file. */
bool fg_perf_read_shares(struct fg_perf_reader *reader, struct fg_input *input);

#endif
