/* JSON that is not read, known so that the message can say what it is and what to do with it. */
#ifndef FG_FORMAT_JSON_FOREIGN_H
#define FG_FORMAT_JSON_FOREIGN_H

#include "../format.h"

/* A shell command that folds the output of node --prof-process --preprocess, on its input. */
#define FG_FOLD_NODE_TICKS                                                      \
    "node -p 'p=JSON.parse(fs.readFileSync(0));p.ticks.map(t=>[\"node\",...t.s" \
    ".filter((c,i)=>i%2==0).reverse().map(c=>p.code[c]?.name??\"[unknown]\")]"  \
    ".map(n=>n.replace(/[;\\n]/g,\":\")).join(\";\")+\" 1\").join(\"\\n\")'"

/* The format of the document that `head` starts, if it has a name and is not read; else NULL. */
const struct fg_format *fg_foreign_json_format(struct fg_head head);

/* Recognises any JSON, so it is asked after every other format. */
extern const struct fg_format fg_format_other_json;

/* Only the reader of traces can tell this one, as a profile may be the last event. */
extern const struct fg_format fg_format_trace_events;

#endif
