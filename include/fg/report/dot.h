/* fg-top's call graph in the language of Graphviz. */
#ifndef FG_REPORT_DOT_H
#define FG_REPORT_DOT_H

#include "fg/analyze/call_graph.h"
#include "fg/base/output.h"

/* No name can become an attribute, a link or markup. */
void fg_write_dot(const struct fg_top *top, const struct fg_call_graph *graph,
                  struct fg_output *output);

#endif
