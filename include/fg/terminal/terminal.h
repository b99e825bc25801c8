/* The terminal on standard output, as a full screen that shows one canvas after another. It is
 * restored before any signal that can be caught stops or ends the program, and when memory runs
 * out. A program opens it once. */
#ifndef FG_TERMINAL_TERMINAL_H
#define FG_TERMINAL_TERMINAL_H

#include "fg/terminal/canvas.h"
#include "fg/terminal/keys.h"

/* Whether standard output is a terminal that can move its cursor. It also sets the locale's
 * encoding, so call it before opening the terminal, and with one thread running. */
bool fg_terminal_prepare(void);

struct fg_terminal_options {
    /* The descriptor of /dev/tty, which is to stay open; or -1 to leave the keyboard alone. */
    int keyboard;

    /* Whether the screen stays after a Ctrl-C that is deferred (see program.h). Otherwise the
     * terminal is given back for good, so that what the pipeline then says can be read. */
    bool survives_interrupt;

    /* Called on another thread after each signal that the program survives, such as a change of
     * size or a return to the foreground. The screen then needs to be shown again. */
    void (*notify)(void *context);
    void *context;
};

struct fg_terminal;

/* Any other thread of the program blocks all signals. The screen appears with the first canvas. */
struct fg_terminal *fg_terminal_open(struct fg_terminal_options options, struct fg_error *error);
void fg_terminal_close(struct fg_terminal *terminal);

/* Its present size, and no colours if NO_COLOR is set. */
struct fg_display fg_terminal_display(const struct fg_terminal *terminal);

/* Sends only the cells that changed, unless `repaints`, which also wipes out what other programs
 * have printed. Returns false, having done nothing, if the program is in the background or has
 * given the terminal back. Any thread may call it. */
bool fg_terminal_show(struct fg_terminal *terminal, const struct fg_canvas *canvas, bool repaints);

/* While the mouse is in use, the terminal does not select text with it. */
void fg_terminal_use_mouse(struct fg_terminal *terminal, bool is_used);

/* Takes the next keystroke without waiting; false if there is none. */
bool fg_terminal_read(struct fg_terminal *terminal, struct fg_keystroke *stroke);

#endif
