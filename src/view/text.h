/* The graph as plain text, with all that is needed to read it elsewhere. */
#ifndef FG_VIEW_TEXT_H
#define FG_VIEW_TEXT_H

#include "explorer.h"

/* The explorer is up to date. In a differential, it is left on either side. */
void fg_write_text_graph(struct fg_output *output, struct fg_explorer *explorer);

#endif
