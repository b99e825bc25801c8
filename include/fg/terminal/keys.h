/* What the user does at a terminal. */
#ifndef FG_TERMINAL_KEYS_H
#define FG_TERMINAL_KEYS_H

#include <stddef.h>
#include <stdint.h>

#define FG_CONTROL(letter) ((letter) - 'A' + 1)

/* A key that types a character has that character's number. */
enum {
    FG_KEY_TAB = '\t',
    FG_KEY_ENTER = '\n',
    FG_KEY_ESCAPE = 0x1b,
    FG_KEY_BACKSPACE = 0x7f,
    FG_KEY_UP = 0x110000,
    FG_KEY_DOWN,
    FG_KEY_LEFT,
    FG_KEY_RIGHT,
    FG_KEY_PAGE_UP,
    FG_KEY_PAGE_DOWN,
    FG_KEY_HOME,
    FG_KEY_END,
    FG_KEY_CLICK,
    FG_KEY_RIGHT_CLICK,
    FG_KEY_WHEEL_UP,
    FG_KEY_WHEEL_DOWN,
};

struct fg_keystroke {
    uint32_t key;
    size_t row; /* where the mouse is, from 0 */
    size_t column;
};

#endif
