/* What the record loop gives to the runtimes. */
#ifndef FG_RUNTIME_OPTIONS_H
#define FG_RUNTIME_OPTIONS_H

#include "fg/language/plans.h"
#include "fg/symbol/symbol.h"

struct fg_runtime_options {
    struct fg_symbol_options symbols;
    enum fg_mode mode;
    bool keeps_interpreter_frames;
    enum fg_plan_author author;
    bool keeps_memory; /* in the samples, for a replay file */
    bool has_tids;     /* some threads were chosen with -t */
};

/* Takes a sample that no source has delivered, such as that of a parked goroutine. */
typedef void fg_sample_taker(void *context, const struct fg_event *sample);

#endif
