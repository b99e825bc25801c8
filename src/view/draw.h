/* The whole interactive screen: captions, the page, and the lines about the selection. */
#ifndef FG_VIEW_DRAW_H
#define FG_VIEW_DRAW_H

#include "console.h"

/* Also scrolls as needed, and notes where things are for the keys and the mouse that follow. The
 * display has at least one cell. */
void fg_draw_console(struct fg_canvas *canvas, struct fg_console *console,
                     struct fg_display display);

#endif
