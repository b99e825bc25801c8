/* The two pages of prose. Each is drawn from the console's `text_top` on, and keeps that in range.
 */
#ifndef FG_VIEW_HELP_H
#define FG_VIEW_HELP_H

#include "console.h"

/* The keys, the legend, and all that is known about the profile. Returns whether more follows. */
bool fg_draw_help(struct fg_canvas *canvas, struct fg_console *console);

/* The selected frame's whole name, its figures and its stack. Returns whether more follows. */
bool fg_draw_stack(struct fg_canvas *canvas, struct fg_console *console);

/* A sample of a colour or character, and its meaning. */
void fg_write_legend_entry(struct fg_pen *pen, struct fg_legend_entry entry);

#endif
