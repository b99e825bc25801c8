/* A recording, from starting the command to its summary. */
#ifndef FG_RECORD_RECORD_H
#define FG_RECORD_RECORD_H

#include "fg/source/source.h"
#include "fg/symbol/symbol.h"
#include "fg/unwind/unwind.h"

struct fg_record_options {
    char *const
        *command; /* ends with NULL; beside a scope it only sets the length, and may be empty */
    const char *output;              /* NULL is standard output */
    uint64_t duration;               /* in nanoseconds; 0 is no limit */
    struct fg_source_options source; /* but for its launch and log */
    enum fg_unwind_method unwind;
    bool wants_stitching;
    bool wants_downloads; /* of debug files, from debuginfod servers */
    struct fg_symbol_options symbols;
    struct fg_log log;
};

/* Records, reports any error, and returns the program's exit status; after an interrupt it dies of
 * SIGINT instead. It takes over the process's signals, so it is called once, with no other thread.
 */
int fg_record(const struct fg_record_options *options);

#endif
