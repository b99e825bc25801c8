/* perf's binary recording: known, so that the message can say what to do with it. */
#include "fg/format/format.h"

static bool recognises(struct fg_head head)
{
    /* The magic is a 64-bit number, in the byte order of the machine that recorded. */
    return fg_span_starts_with(head.bytes, "PERFILE2") ||
           fg_span_starts_with(head.bytes, "2ELIFREP") ||
           fg_span_starts_with(head.bytes, "PERFFILE");
}

const struct fg_format fg_format_perf_data = {
    .name = "perf-data",
    .description = "a binary perf.data file",
    .recognises = recognises,
    .advice = "turn it into text first: perf script --header -i FILE | fg-fold",
};
