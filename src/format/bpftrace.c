#include "format.h"

static bool recognises(struct fg_head head)
{
    (void)head;
    return false;
}

const struct fg_format fg_format_bpftrace = {
    .name = "bpftrace", .description = "", .recognises = recognises, .advice = ""};
