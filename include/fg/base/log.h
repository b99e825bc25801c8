/* Messages on standard error: warnings, summaries, skipped lines and the final error. */
#ifndef FG_BASE_LOG_H
#define FG_BASE_LOG_H

#include <stdint.h>
#include <stdio.h>

#include "fg/base/error.h"

struct fg_log {
    FILE *stream;       /* NULL is silent */
    bool is_strict;     /* a bad line is an error */
    uint64_t bad_lines; /* counted since the last fg_log_bad_line_total */
};

/* Prints "PROGRAM: message" as one line, made safe for a terminal. `log` may be NULL. */
void fg_log(const struct fg_log *log, const char *format, ...) FG_PRINTF(2);

/* Counts a line that cannot be read, and shows the first few. Returns false, with the same words in
 * `error`, when the log is strict. */
bool fg_log_bad_line(struct fg_log *log, const char *file, uint64_t line, const char *cause,
                     struct fg_error *error);

/* Says how many lines were skipped, if some were not shown, and starts counting again. */
void fg_log_bad_line_total(struct fg_log *log);

/* Prints `error` and returns the status that main should return. A closed pipe prints nothing. */
int fg_report(const struct fg_error *error);

#endif
