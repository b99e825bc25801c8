/* Takes the terminal and gives it back. The main thread can block on input or compute for any time,
 * so a second thread handles signals: it restores the terminal before one takes effect. Failed
 * writes are not reported, since a terminal that has gone away also sends SIGHUP. */
#include "fg/terminal/terminal.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <wchar.h>

#include "curses.h"
#include "fg/terminal/size.h"

static const int watched_signals[] = {SIGWINCH, SIGCONT, SIGTSTP, SIGINT,  SIGTERM, SIGHUP,
                                      SIGQUIT,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

/* ncurses counts rows and columns in a short, and a canvas takes memory for each cell. */
#define LARGEST_SIDE 2000

struct fg_terminal {
    struct fg_terminal_options options;
    struct fg_terminal_kind kind;
    pthread_t watcher;
    sigset_t signals;
    sigset_t old_mask;
    struct fg_rescue rescue;
    pthread_mutex_t lock;     /* protects the fields below and ncurses */
    struct fg_curses *curses; /* NULL until the first canvas */
    bool uses_mouse;
    bool is_ending;
    bool is_closed;
};

/* For the handler of faults. */
static _Atomic bool is_entered;

/* ssh passes on the names of locales that the server lacks, and they still tell the encoding. */
static void set_encoding(void)
{
    if (setlocale(LC_CTYPE, ""))
        return;
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    const char *name = NULL;
    for (size_t i = 0; i < FG_COUNT(variables) && !(name && *name); i++)
        name = getenv(variables[i]);
    if (name && (strcasestr(name, "UTF-8") || strcasestr(name, "UTF8")))
        setlocale(LC_CTYPE, "C.UTF-8");
}

bool fg_terminal_prepare(void)
{
    if (!isatty(STDOUT_FILENO) || !fg_curses_find_kind().name)
        return false;
    set_encoding();
    return true;
}

struct fg_display fg_terminal_display(const struct fg_terminal *terminal)
{
    struct winsize size = fg_terminal_size();
    return (struct fg_display){FG_MIN(FG_MAX(size.ws_col, 1), LARGEST_SIDE),
                               FG_MIN(FG_MAX(size.ws_row, 1), LARGEST_SIDE), terminal->kind.colours,
                               .is_ascii = wcwidth(0x2026) != 1};
}

static bool is_in_background(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group > 0 && group != getpgrp();
}

static void leave(void)
{
    if (atomic_exchange(&is_entered, false))
        fg_curses_leave();
}

bool fg_terminal_show(struct fg_terminal *terminal, const struct fg_canvas *canvas, bool repaints)
{
    pthread_mutex_lock(&terminal->lock);
    bool is_shown = !terminal->is_ending && !is_in_background();
    if (is_shown && !terminal->curses) {
        terminal->curses = fg_curses_start(terminal->kind, terminal->options.keyboard);
        if (!terminal->curses)
            fg_out_of_memory();
        fg_curses_use_mouse(terminal->uses_mouse);
    }
    if (is_shown) {
        is_entered = true;
        fg_curses_show(terminal->curses, canvas, repaints);
    }
    pthread_mutex_unlock(&terminal->lock);
    return is_shown;
}

void fg_terminal_use_mouse(struct fg_terminal *terminal, bool is_used)
{
    pthread_mutex_lock(&terminal->lock);
    if (is_entered && is_used != terminal->uses_mouse)
        fg_curses_use_mouse(is_used);
    if (is_entered || !terminal->curses)
        terminal->uses_mouse = is_used;
    pthread_mutex_unlock(&terminal->lock);
}

bool fg_terminal_read(struct fg_terminal *terminal, struct fg_keystroke *stroke)
{
    pthread_mutex_lock(&terminal->lock);
    bool is_read = is_entered && !is_in_background() && fg_curses_read(terminal->curses, stroke);
    pthread_mutex_unlock(&terminal->lock);
    return is_read;
}

static bool has_action(int number, void (*action)(int))
{
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == action;
}

/* Delivers the signal again, so that its usual action or handler runs. */
static void redeliver(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

static void take_signal(struct fg_terminal *terminal, int number)
{
    if (number == SIGWINCH || number == SIGCONT)
        return;
    if (number != SIGINT || !terminal->options.survives_interrupt || has_action(SIGINT, SIG_DFL)) {
        leave();
        terminal->is_ending |= number == SIGINT;
    }
    redeliver(number);
}

static void *watch(void *argument)
{
    struct fg_terminal *terminal = argument;
    for (int number; sigwait(&terminal->signals, &number) == 0;) {
        pthread_mutex_lock(&terminal->lock);
        take_signal(terminal, number);
        bool is_closed = terminal->is_closed;
        pthread_mutex_unlock(&terminal->lock);
        if (is_closed)
            break;
        terminal->options.notify(terminal->options.context);
    }
    return NULL;
}

/* The lock may be held here and below, so it is not taken. */
static void leave_on_fault(int number)
{
    leave();
    raise(number);
}

static void leave_on_out_of_memory(void *state)
{
    (void)state;
    leave();
}

static void block_signals(struct fg_terminal *terminal)
{
    sigemptyset(&terminal->signals);
    for (size_t i = 0; i < FG_COUNT(watched_signals); i++)
        if (watched_signals[i] == SIGWINCH || !has_action(watched_signals[i], SIG_IGN))
            sigaddset(&terminal->signals, watched_signals[i]);
    /* After Ctrl-Z the shell may take the terminal before it is restored. */
    sigset_t blocked = terminal->signals;
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &terminal->old_mask);
}

struct fg_terminal *fg_terminal_open(struct fg_terminal_options options, struct fg_error *error)
{
    const char *no_colour = getenv("NO_COLOR");
    struct fg_terminal *terminal = FG_NEW(struct fg_terminal);
    terminal->options = options;
    terminal->kind = fg_curses_find_kind();
    if (no_colour && *no_colour)
        terminal->kind.colours = 0;
    pthread_mutex_init(&terminal->lock, NULL);
    block_signals(terminal);
    int failure = pthread_create(&terminal->watcher, NULL, watch, terminal);
    if (failure) {
        pthread_sigmask(SIG_SETMASK, &terminal->old_mask, NULL);
        free(terminal);
        fg_error_set(error, failure, "cannot start a thread to watch the terminal");
        return NULL;
    }
    struct sigaction action = {.sa_handler = leave_on_fault, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < FG_COUNT(faults); i++)
        if (has_action(faults[i], SIG_DFL))
            sigaction(faults[i], &action, NULL);
    terminal->rescue = (struct fg_rescue){leave_on_out_of_memory};
    fg_rescue_add(&terminal->rescue);
    return terminal;
}

void fg_terminal_close(struct fg_terminal *terminal)
{
    if (!terminal)
        return;
    pthread_mutex_lock(&terminal->lock);
    terminal->is_ending = true;
    terminal->is_closed = true;
    leave();
    pthread_kill(terminal->watcher, SIGWINCH);
    pthread_mutex_unlock(&terminal->lock);
    pthread_join(terminal->watcher, NULL);
    fg_rescue_remove(&terminal->rescue);
    fg_curses_end(terminal->curses);
    pthread_sigmask(SIG_SETMASK, &terminal->old_mask, NULL);
    pthread_mutex_destroy(&terminal->lock);
    free(terminal);
}
