/* The log of node --prof: known, so that the message can say what to do with it. Only node can name
 * its addresses, and it does so in JSON whose stacks are pairs of a code's index and an offset. */
#include "json/foreign.h"

static bool recognises(struct fg_head head)
{
    return fg_span_starts_with(head.bytes, "v8-version,") ||
           fg_span_starts_with(head.bytes, "shared-library,");
}

const struct fg_format fg_format_node_log = {
    .name = "node-log",
    .description = "a log of node --prof",
    .recognises = recognises,
    .advice = "record with node --cpu-prof instead, or convert it: "
              "node --prof-process --preprocess FILE | " FG_FOLD_NODE_TICKS " | fg-fold",
};
