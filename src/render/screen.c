/* Draws live tables on the terminal's alternate screen. The main thread can block on input for any
 * time, so a second thread handles signals: it redraws on SIGWINCH and SIGCONT, and restores the
 * terminal before any other signal takes effect. Failed writes are not reported, since a terminal
 * that has gone away also sends SIGHUP. */
#include "fg/render/screen.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define START_FRAME "\033[?7l\033[H"
#define ERASE_LINE "\033[2K"
#define END_FRAME "\033[?7h"

static const int watched_signals[] = {SIGWINCH, SIGCONT, SIGTSTP, SIGINT,  SIGTERM, SIGHUP,
                                      SIGQUIT,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

struct fg_screen {
    pthread_t watcher;
    sigset_t signals;
    sigset_t old_mask;
    struct fg_log *log; /* NULL unless its messages are held */
    FILE *old_stream;
    char *messages;
    size_t messages_length;
    struct fg_rescue rescue;
    pthread_mutex_t lock; /* protects the fields below and the terminal */
    struct fg_grid *grid;
    bool is_entered;
    bool is_ending; /* after Ctrl-C, what the other programs of the pipeline say must be seen */
    bool is_closed;
};

/* Zeroes if standard output is not a terminal. */
static struct winsize terminal_size(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return (struct winsize){0};
    /* A serial line has no size. */
    return (struct winsize){.ws_col = size.ws_col ? size.ws_col : 80,
                            .ws_row = size.ws_row ? size.ws_row : 24};
}

size_t fg_screen_width(const char *path)
{
    return !path || strcmp(path, "-") == 0 ? terminal_size().ws_col : 0;
}

bool fg_screen_is_available(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0;
}

static bool is_in_background(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group > 0 && group != getpgrp();
}

static void draw(struct fg_screen *screen)
{
    if (!screen->grid || screen->is_ending || is_in_background())
        return;
    struct winsize size = terminal_size();
    FG_AUTO_BUFFER struct fg_buffer lines = {0};
    FG_AUTO_BUFFER struct fg_buffer frame = {0};
    fg_grid_add_page(&lines, screen->grid, size.ws_col, size.ws_row);
    fg_buffer_add_text(&frame, screen->is_entered ? START_FRAME : ENTER START_FRAME);
    struct fg_span rest = fg_buffer_span(&lines);
    for (size_t row = 0; row < size.ws_row; row++) {
        fg_buffer_add_text(&frame, row > 0 ? "\r\n" ERASE_LINE : ERASE_LINE);
        fg_buffer_add(&frame, fg_span_split(&rest, '\n'));
    }
    fg_buffer_add_text(&frame, END_FRAME);
    screen->is_entered = true;
    fg_write_all(STDOUT_FILENO, fg_buffer_span(&frame));
}

static void leave(struct fg_screen *screen)
{
    if (screen->is_entered)
        fg_write_all(STDOUT_FILENO, fg_span_of(LEAVE));
    screen->is_entered = false;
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

static void *watch(void *argument)
{
    struct fg_screen *screen = argument;
    bool is_closed = false;
    for (int number; !is_closed && sigwait(&screen->signals, &number) == 0;) {
        pthread_mutex_lock(&screen->lock);
        if (number != SIGWINCH && number != SIGCONT) {
            leave(screen);
            screen->is_ending |= number == SIGINT;
            redeliver(number);
        }
        draw(screen);
        is_closed = screen->is_closed;
        pthread_mutex_unlock(&screen->lock);
    }
    return NULL;
}

static void leave_on_fault(int number)
{
    (void)!write(STDOUT_FILENO, LEAVE, sizeof(LEAVE) - 1);
    raise(number);
}

/* This thread may hold the lock, so it is not taken. */
static void leave_on_out_of_memory(void *state)
{
    leave(state);
}

static bool has_action(int number, void (*action)(int))
{
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == action;
}

/* The next frame would wipe out a message before anybody could read it. */
static void hold_messages(struct fg_screen *screen, struct fg_log *log)
{
    if (!log->stream || !isatty(fileno(log->stream)))
        return;
    screen->log = log;
    screen->old_stream = log->stream;
    log->stream = open_memstream(&screen->messages, &screen->messages_length);
    if (!log->stream)
        fg_out_of_memory();
}

/* The result is valid until the next message is logged. */
static struct fg_span take_messages(struct fg_screen *screen)
{
    if (!screen->log || fflush(screen->log->stream) != 0)
        return fg_span_of("");
    struct fg_span messages = {screen->messages, screen->messages_length};
    return fseek(screen->log->stream, 0, SEEK_SET) == 0 ? messages : fg_span_of("");
}

static void release_messages(struct fg_screen *screen)
{
    if (!screen->log)
        return;
    struct fg_span messages = take_messages(screen);
    fprintf(screen->old_stream, "%.*s", FG_SPAN_ARGUMENTS(messages));
    fclose(screen->log->stream);
    screen->log->stream = screen->old_stream;
    free(screen->messages);
}

struct fg_screen *fg_screen_open(struct fg_log *log, struct fg_error *error)
{
    struct fg_screen *screen = FG_NEW(struct fg_screen);
    pthread_mutex_init(&screen->lock, NULL);
    sigemptyset(&screen->signals);
    for (size_t i = 0; i < FG_COUNT(watched_signals); i++)
        if (watched_signals[i] == SIGWINCH || !has_action(watched_signals[i], SIG_IGN))
            sigaddset(&screen->signals, watched_signals[i]);
    pthread_sigmask(SIG_BLOCK, &screen->signals, &screen->old_mask);
    int failure = pthread_create(&screen->watcher, NULL, watch, screen);
    if (failure) {
        pthread_sigmask(SIG_SETMASK, &screen->old_mask, NULL);
        free(screen);
        fg_error_set(error, failure, "cannot start a thread to watch the terminal");
        return NULL;
    }
    struct sigaction action = {.sa_handler = leave_on_fault, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < FG_COUNT(faults); i++)
        if (has_action(faults[i], SIG_DFL))
            sigaction(faults[i], &action, NULL);
    screen->rescue = (struct fg_rescue){leave_on_out_of_memory, screen};
    fg_rescue_add(&screen->rescue);
    hold_messages(screen, log);
    return screen;
}

void fg_screen_show(struct fg_screen *screen, struct fg_grid *grid)
{
    for (struct fg_span rest = take_messages(screen); rest.length > 0;) {
        struct fg_span line = fg_span_split(&rest, '\n');
        fg_grid_add_note(grid, "%.*s", FG_SPAN_ARGUMENTS(line));
    }
    pthread_mutex_lock(&screen->lock);
    fg_grid_destroy(screen->grid);
    screen->grid = grid;
    draw(screen);
    pthread_mutex_unlock(&screen->lock);
}

void fg_screen_close(struct fg_screen *screen)
{
    if (!screen)
        return;
    pthread_mutex_lock(&screen->lock);
    screen->is_ending = true;
    screen->is_closed = true;
    leave(screen);
    pthread_kill(screen->watcher, SIGWINCH);
    pthread_mutex_unlock(&screen->lock);
    pthread_join(screen->watcher, NULL);
    fg_rescue_remove(&screen->rescue);
    pthread_sigmask(SIG_SETMASK, &screen->old_mask, NULL);

    if (screen->grid) {
        struct winsize size = terminal_size();
        FG_AUTO_BUFFER struct fg_buffer lines = {0};
        /* The last line is left for the shell's prompt. */
        fg_grid_add_page(&lines, screen->grid, size.ws_col, FG_MAX(size.ws_row, 2U) - 1);
        fg_write_all(STDOUT_FILENO, fg_buffer_span(&lines));
    }
    fg_grid_destroy(screen->grid);
    release_messages(screen);
    pthread_mutex_destroy(&screen->lock);
    free(screen);
}
