/* Every call of ncurses. It has one screen and no lock, so the caller lets one thread in at a time.
 */
#ifndef FG_TERMINAL_CURSES_H
#define FG_TERMINAL_CURSES_H

#include "fg/terminal/canvas.h"
#include "fg/terminal/keys.h"

struct fg_curses;

struct fg_terminal_kind {
    const char *name; /* of its description; NULL if it has none that can move the cursor */
    unsigned colours; /* 0, 8 or 256 */
};

/* That of standard output. Call it before starting. */
struct fg_terminal_kind fg_curses_find_kind(void);

/* Takes over the terminal. `keyboard` is a descriptor, or -1. NULL if ncurses cannot start. */
struct fg_curses *fg_curses_start(struct fg_terminal_kind kind, int keyboard);
void fg_curses_end(struct fg_curses *curses);

/* Restores the terminal, until the next canvas is shown. */
void fg_curses_leave(void);

void fg_curses_show(struct fg_curses *curses, const struct fg_canvas *canvas, bool repaints);
void fg_curses_use_mouse(bool is_used);
bool fg_curses_read(struct fg_curses *curses, struct fg_keystroke *stroke);

#endif
