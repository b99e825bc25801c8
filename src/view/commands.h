/* What the keys and the mouse do. */
#ifndef FG_VIEW_COMMANDS_H
#define FG_VIEW_COMMANDS_H

#include "console.h"
#include "fg/terminal/keys.h"

/* The console has been drawn since it last changed, unless a search is being typed. */
void fg_console_press(struct fg_console *console, struct fg_keystroke stroke);

#endif
