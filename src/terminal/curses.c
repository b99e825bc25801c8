/* Translates cells for ncurses, and its keys and mouse events for the program. */
#include "curses.h"

#define NCURSES_WIDECHAR 1
#include <ncurses.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

/* How many milliseconds after Escape a byte still belongs to a key's sequence. */
#define ESCAPE_DELAY 50

struct fg_curses {
    SCREEN *screen;
    FILE *input;
    FG_ARRAY(struct fg_keystroke) pending; /* the next is the last */
};

/* Returns whether there is a description of that name. */
static bool look_up(const char *name, struct fg_terminal_kind *kind)
{
    int status;
    if (setupterm(name, STDOUT_FILENO, &status) != OK)
        return false;
    kind->name = cursor_address ? name : NULL;
    /* With more than 256, the numbers from 8 up are red, green and blue, and not the palette. */
    kind->colours = max_colors == 256 ? 256 : max_colors >= 8 ? 8 : 0;
    del_curterm(cur_term);
    return true;
}

struct fg_terminal_kind fg_curses_find_kind(void)
{
    struct fg_terminal_kind kind = {0};
    const char *name = getenv("TERM");
    /* ssh passes on the names of terminals that are newer than the server. They emulate xterm. */
    if (name && *name && strcmp(name, "dumb") != 0 && !look_up(name, &kind))
        look_up("xterm-256color", &kind);
    return kind;
}

/* ncurses installs handlers for those of these signals that have the default action. Its own would
 * exit with status 1, and could run in the middle of an update. */
static SCREEN *start_without_handlers(const char *description, FILE *input)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction actions[FG_COUNT(numbers)];
    /* The signals are blocked, so this never runs; SIG_IGN would discard one that is pending. */
    struct sigaction placeholder = {.sa_handler = _exit};
    for (size_t i = 0; i < FG_COUNT(numbers); i++)
        sigaction(numbers[i], &placeholder, &actions[i]);
    SCREEN *screen = newterm(description, stdout, input);
    for (size_t i = 0; i < FG_COUNT(numbers); i++)
        sigaction(numbers[i], &actions[i], NULL);
    return screen;
}

/* ncurses turns off echo and line editing, which a recorded command may be relying on. */
static void keep_input_modes(const struct termios *usual)
{
    struct termios present;
    if (tcgetattr(STDOUT_FILENO, &present) != 0)
        return;
    struct termios modes = *usual;
    modes.c_oflag = present.c_oflag;
    tcsetattr(STDOUT_FILENO, TCSADRAIN, &modes);
    def_prog_mode();
}

struct fg_curses *fg_curses_start(struct fg_terminal_kind kind, int keyboard)
{
    /* Standard input holds the profile, which ncurses must not read. */
    FILE *input = keyboard >= 0 ? fdopen(dup(keyboard), "r") : fopen("/dev/null", "re");
    if (!input)
        return NULL;
    /* An exported COLUMNS does not follow the terminal. */
    use_env(false);
    use_tioctl(true);
    struct termios usual = {0};
    tcgetattr(STDOUT_FILENO, &usual);
    SCREEN *screen = start_without_handlers(kind.name, input);
    if (!screen) {
        fclose(input);
        return NULL;
    }
    start_color();
    use_default_colors();
    curs_set(0);
    typeahead(-1);
    if (keyboard >= 0) {
        cbreak();
        noecho();
        keypad(stdscr, true);
        nodelay(stdscr, true);
        set_escdelay(ESCAPE_DELAY);
        mouseinterval(0);
    } else {
        keep_input_modes(&usual);
    }
    struct fg_curses *curses = FG_NEW(struct fg_curses);
    *curses = (struct fg_curses){screen, input};
    return curses;
}

void fg_curses_leave(void)
{
    endwin();
}

void fg_curses_end(struct fg_curses *curses)
{
    if (!curses)
        return;
    delscreen(curses->screen);
    fclose(curses->input);
    FG_ARRAY_FREE(&curses->pending);
    free(curses);
}

/* The programs' own punctuation has an ASCII form. */
static wchar_t substitute_for(uint32_t character)
{
    return character == 0x00b7 ? '-' : character == 0x2026 ? '~' : '?';
}

static void show_cell(const struct fg_canvas_cell *cell, int row, int column)
{
    struct fg_text_style style = cell->style;
    attr_t attributes = (style.attributes & FG_BOLD ? A_BOLD : 0) |
                        (style.attributes & FG_REVERSE ? A_REVERSE : 0) |
                        (style.attributes & FG_UNDERLINE ? A_UNDERLINE : 0);
    int pair = 0;
    if (style.foreground || style.background)
        pair = alloc_pair(style.foreground - 1, style.background - 1);

    /* The locale may lack a character, or give it another width, which would shift the row. */
    bool is_known = wcwidth((wchar_t)cell->characters[0]) == cell->width;
    wchar_t text[FG_COUNT(cell->characters) + 1] = {is_known ? (wchar_t)cell->characters[0]
                                                             : substitute_for(cell->characters[0])};
    for (size_t i = 1, count = 1; is_known && i < FG_COUNT(cell->characters); i++)
        if (wcwidth((wchar_t)cell->characters[i]) == 0)
            text[count++] = (wchar_t)cell->characters[i];
    cchar_t content;
    setcchar(&content, text, attributes, (short)FG_MAX(pair, 0), NULL);
    for (int i = 0; i < (is_known ? 1 : cell->width); i++)
        mvadd_wch(row, column + i, &content);
}

void fg_curses_show(struct fg_curses *curses, const struct fg_canvas *canvas, bool repaints)
{
    set_term(curses->screen);
    /* Coming back, ncurses reads the terminal's size itself. */
    if (isendwin())
        doupdate();
    int height = (int)canvas->display.height;
    int width = (int)canvas->display.width;
    if (is_term_resized(height, width)) {
        resize_term(height, width);
        clearok(curscr, true);
    }
    erase();
    for (int row = 0; row < height; row++) {
        for (int column = 0; column < width; column++) {
            const struct fg_canvas_cell *cell = fg_canvas_at(canvas, (size_t)row, (size_t)column);
            if (cell->width > 0)
                show_cell(cell, row, column);
        }
    }
    /* Other programs may have moved the cursor, so it goes back to where each update leaves it. */
    move(0, 0);
    mvcur(-1, -1, 0, 0);
    fflush(stdout); /* unlike the updates, mvcur goes through stdio */
    /* Clearing the screen would flicker. */
    if (repaints)
        redrawwin(stdscr);
    refresh();
}

static const struct {
    mmask_t button;
    uint32_t key;
} mouse_keys[] = {
    {BUTTON1_PRESSED, FG_KEY_CLICK},
    {BUTTON3_PRESSED, FG_KEY_RIGHT_CLICK},
    {BUTTON4_PRESSED, FG_KEY_WHEEL_UP},
    {BUTTON5_PRESSED, FG_KEY_WHEEL_DOWN},
};

void fg_curses_use_mouse(bool is_used)
{
    mmask_t mask = BUTTON1_RELEASED | BUTTON3_RELEASED;
    for (size_t i = 0; i < FG_COUNT(mouse_keys); i++)
        mask |= mouse_keys[i].button;
    mousemask(is_used ? mask : 0, NULL);
}

/* ncurses reports a run of events as one key, and then gives them latest first. */
static void take_mouse_events(struct fg_curses *curses)
{
    for (MEVENT event; getmouse(&event) == OK;)
        for (size_t i = 0; i < FG_COUNT(mouse_keys); i++)
            if ((event.bstate & mouse_keys[i].button) && event.x >= 0 && event.y >= 0)
                FG_ARRAY_PUSH(
                    &curses->pending,
                    (struct fg_keystroke){mouse_keys[i].key, (size_t)event.y, (size_t)event.x});
}

static const struct {
    wint_t code;
    uint32_t key;
} function_keys[] = {
    {KEY_UP, FG_KEY_UP},         {KEY_DOWN, FG_KEY_DOWN},
    {KEY_LEFT, FG_KEY_LEFT},     {KEY_RIGHT, FG_KEY_RIGHT},
    {KEY_PPAGE, FG_KEY_PAGE_UP}, {KEY_NPAGE, FG_KEY_PAGE_DOWN},
    {KEY_HOME, FG_KEY_HOME},     {KEY_END, FG_KEY_END},
    {KEY_ENTER, FG_KEY_ENTER},   {KEY_BACKSPACE, FG_KEY_BACKSPACE},
};

static void take_function_key(struct fg_curses *curses, wint_t code)
{
    if (code == KEY_MOUSE)
        take_mouse_events(curses);
    for (size_t i = 0; i < FG_COUNT(function_keys); i++)
        if (function_keys[i].code == code)
            FG_ARRAY_PUSH(&curses->pending, (struct fg_keystroke){function_keys[i].key});
}

/* After an Escape, drops the rest of a control sequence that the terminal's description lacks,
 * whose bytes would be taken for commands. Returns whether there was one. */
static bool skip_unknown_sequence(void)
{
    int byte = getch();
    if (byte != '[' && byte != 'O') {
        if (byte != ERR)
            ungetch(byte);
        return false;
    }
    do
        byte = getch();
    while (byte >= ' ' && byte < '@');
    return true;
}

static void take_character(struct fg_curses *curses, wint_t code)
{
    uint32_t key = code == '\r' ? FG_KEY_ENTER : code == '\b' ? FG_KEY_BACKSPACE : code;
    if (key != FG_KEY_ESCAPE || !skip_unknown_sequence())
        FG_ARRAY_PUSH(&curses->pending, (struct fg_keystroke){key});
}

bool fg_curses_read(struct fg_curses *curses, struct fg_keystroke *stroke)
{
    while (curses->pending.count == 0) {
        wint_t code;
        int kind = get_wch(&code);
        if (kind == ERR)
            return false;
        if (kind == KEY_CODE_YES)
            take_function_key(curses, code);
        else
            take_character(curses, code);
    }
    *stroke = curses->pending.items[--curses->pending.count];
    return true;
}
