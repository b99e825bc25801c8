#include "../backend.h"

static void *open_timer(const struct fg_source_options *options, struct fg_source_facts *facts,
                        struct fg_error *error)
{
    (void)options;
    (void)facts;
    fg_error_set(error, 0, "this build has no timer source");
    return NULL;
}

const struct fg_backend fg_timer_backend = {open_timer};
