/* fg-record's command line, parsed. */
#ifndef FG_RECORD_OPTIONS_H
#define FG_RECORD_OPTIONS_H

#include "fg/source/options.h"
#include "fg/symbol/symbol.h"
#include "fg/unwind/unwind.h"

struct fg_record_options {
    char *const
        *command; /* ends with NULL; beside a scope it only sets the length, and may be empty */
    const char *output;              /* NULL is standard output */
    uint64_t duration;               /* of recorded time, in nanoseconds; 0 is no limit */
    uint64_t delay;                  /* after which a source that starts paused is resumed; or 0 */
    struct fg_source_options source; /* but for its launch and log */
    enum fg_unwind_method unwind;
    bool wants_stitching;
    bool keeps_interpreter_frames;
    bool wants_downloads; /* of debug files, from debuginfod servers */
    struct fg_symbol_options symbols;
    FG_ARRAY(char *) symbol_folders; /* with a NULL after the last, unless it is empty */
    const char *input;  /* a perf.data file to read, in place of a command or a scope; or NULL */
    const char *save;   /* the path of a replay file to make, or NULL */
    const char *replay; /* that of one to replay, in place of a command or a scope; or NULL */
    struct fg_log log;
};

#endif
