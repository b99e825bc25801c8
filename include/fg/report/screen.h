/* The terminal on standard output, showing one grid after another in the same place. */
#ifndef FG_REPORT_SCREEN_H
#define FG_REPORT_SCREEN_H

#include "fg/report/grid.h"
#include "fg/terminal/size.h"

/* The width of the terminal if `path`, the value of -o, means standard output; otherwise 0. */
static inline size_t fg_screen_width(const char *path)
{
    return !path || strcmp(path, "-") == 0 ? fg_terminal_size().ws_col : 0;
}

/* Whether standard output is a terminal that can move its cursor. */
bool fg_screen_is_available(void);

struct fg_screen;

/* From the first grid on, the screen follows the terminal's size, and restores the terminal
 * before any signal that can be caught stops or ends the program. Call it with one thread running.
 * Until it is closed, what `log` would print on the terminal becomes notes of the next grid. */
struct fg_screen *fg_screen_open(struct fg_log *log, struct fg_error *error);

/* Takes ownership of `grid`. */
void fg_screen_show(struct fg_screen *screen, struct fg_grid *grid);

/* Restores the terminal, and leaves the last grid on it as ordinary text. */
void fg_screen_close(struct fg_screen *screen);

static inline void fg_screen_cleanup(struct fg_screen **screen)
{
    fg_screen_close(*screen);
}
#define FG_AUTO_SCREEN FG_CLEANUP(fg_screen_cleanup)

#endif
