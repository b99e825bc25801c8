/* What would have given a process more names, kept for the end of the recording. */
#ifndef FG_SYMBOL_JIT_ADVICE_H
#define FG_SYMBOL_JIT_ADVICE_H

#include "fg/base/strings.h"
#include "jit_process.h"

/* Zeroed is empty. */
struct fg_advice {
    struct fg_strings causes;
    FG_ARRAY(char *) messages; /* by cause, about the first process that had it */
};

void fg_advice_deinit(struct fg_advice *advice);

/* For a process whose samples have all been named. */
void fg_advice_consider(struct fg_advice *advice, struct fg_jit_process *process);

void fg_advice_print(const struct fg_advice *advice, const struct fg_log *log);

#endif
