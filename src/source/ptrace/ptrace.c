#include "../backend.h"

static void *open_ptrace(const struct fg_source_options *options, struct fg_source_facts *facts,
                         struct fg_error *error)
{
    (void)options;
    (void)facts;
    fg_error_set(error, 0, "this build has no ptrace source");
    return NULL;
}

const struct fg_backend fg_ptrace_backend = {open_ptrace};
