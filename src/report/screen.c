/* Shows live tables on the terminal, with the messages that came meanwhile as their notes. */
#include "fg/report/screen.h"

#include <pthread.h>

#include "fg/base/descriptor.h"
#include "fg/terminal/terminal.h"

struct fg_screen {
    struct fg_terminal *terminal;
    struct fg_log *log; /* NULL unless its messages are held */
    FILE *old_stream;
    char *messages;
    size_t messages_length;
    pthread_mutex_t lock; /* protects the grid, which the terminal's thread draws too */
    struct fg_grid *grid;
};

bool fg_screen_is_available(void)
{
    return fg_terminal_prepare();
}

static void draw(void *context)
{
    struct fg_screen *screen = context;
    pthread_mutex_lock(&screen->lock);
    if (screen->grid) {
        struct fg_display display = fg_terminal_display(screen->terminal);
        FG_AUTO_BUFFER struct fg_buffer lines = {0};
        FG_AUTO_CANVAS struct fg_canvas canvas = {0};
        fg_grid_add_page(&lines, screen->grid, display.width, display.height);
        fg_canvas_reset(&canvas, display);
        struct fg_span rest = fg_buffer_span(&lines);
        for (size_t row = 0; row < display.height; row++) {
            struct fg_pen pen = fg_pen_at(&canvas, row);
            fg_pen_write(&pen, fg_span_split(&rest, '\n'), (struct fg_text_style){0});
        }
        fg_terminal_show(screen->terminal, &canvas, true);
    }
    pthread_mutex_unlock(&screen->lock);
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
    screen->terminal = fg_terminal_open(
        (struct fg_terminal_options){.keyboard = -1, .notify = draw, .context = screen}, error);
    if (!screen->terminal) {
        free(screen);
        return NULL;
    }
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
    pthread_mutex_unlock(&screen->lock);
    draw(screen);
}

void fg_screen_close(struct fg_screen *screen)
{
    if (!screen)
        return;
    fg_terminal_close(screen->terminal);
    if (screen->grid) {
        struct winsize size = fg_terminal_size();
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
