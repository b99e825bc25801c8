/* The size of the terminal on standard output. A program that needs only this links no ncurses. */
#ifndef FG_TERMINAL_SIZE_H
#define FG_TERMINAL_SIZE_H

#include <sys/ioctl.h>
#include <unistd.h>

/* Zeroes if standard output is not a terminal. */
static inline struct winsize fg_terminal_size(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return (struct winsize){0};
    /* A serial line has no size. */
    return (struct winsize){.ws_col = size.ws_col ? size.ws_col : 80,
                            .ws_row = size.ws_row ? size.ws_row : 24};
}

#endif
