/* The report on frames that have no symbol. */
#ifndef FG_FORMAT_UNNAMED_H
#define FG_FORMAT_UNNAMED_H

#include "frames.h"

/* Says what share of `frame_count` frames had no symbol, by module, and what would name them. */
void fg_report_unnamed(const struct fg_frame_set *set, uint64_t frame_count,
                       const struct fg_log *log);

#endif
