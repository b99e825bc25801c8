/* The loop that waits for windows, keys and signals. The terminal is taken only once there is
 * something to show, since until then the pipeline may need it: sudo asks for a password there. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "captions.h"
#include "commands.h"
#include "draw.h"
#include "fg/base/descriptor.h"
#include "fg/base/program.h"
#include "fg/terminal/terminal.h"
#include "parts.h"

/* No signal says that a running job has been brought to the foreground. In milliseconds. */
#define BACKGROUND_INTERVAL 250

struct session {
    struct fg_console console;
    struct fg_canvas canvas;
    struct fg_part_reader *reader; /* NULL once the input has ended */
    struct fg_terminal *terminal;
    int keyboard;
    int wake[2];
    bool is_live;
    bool has_seen_interrupt;
    bool may_be_overwritten; /* a program may print after it has closed its end of the pipe */
    struct fg_error failure; /* if the explorer's input has failed */
};

static void wake_up(void *context)
{
    const struct session *session = context;
    (void)!write(session->wake[1], "", 1);
}

static void end_input(struct session *session, bool has_failed)
{
    struct fg_console *console = &session->console;
    fg_part_reader_stop(session->reader);
    session->reader = NULL;
    session->may_be_overwritten = true;
    fg_explorer_end_input(&console->explorer, has_failed);
    console->failure = has_failed ? session->failure.message : NULL;
}

static void take_input(struct session *session)
{
    struct fg_console *console = &session->console;
    struct fg_part_batch batch = fg_part_reader_take(session->reader);
    bool has_fitted = true;
    for (size_t i = 0; i < batch.parts.count; i++) {
        struct fg_folded_part part = batch.parts.items[i];
        session->is_live |= part.is_live;
        if (has_fitted)
            has_fitted = fg_window_store_add(&console->explorer.windows, part.profile, part.is_live,
                                             &session->failure);
        else
            fg_profile_destroy(part.profile);
    }
    fg_console_add_messages(console, fg_buffer_span(&batch.messages));
    if (has_fitted && batch.has_failed)
        session->failure = batch.error;
    if (batch.has_ended || !has_fitted)
        end_input(session, batch.has_failed || !has_fitted);
    /* The other programs of the pipeline may have written on the screen. */
    console->needs_repaint |= batch.parts.count > 0 || batch.has_ended;
    FG_ARRAY_FREE(&batch.parts);
    fg_buffer_deinit(&batch.messages);
}

/* Returns false if the keyboard has hung up. */
static bool wait_for_events(struct session *session, bool wants_keys, int timeout)
{
    struct pollfd sources[] = {{session->wake[0], POLLIN},
                               {wants_keys ? session->keyboard : -1, POLLIN}};
    poll(sources, FG_COUNT(sources), timeout);
    for (char bytes[256]; read(session->wake[0], bytes, sizeof(bytes)) > 0;)
        continue;
    return !(sources[1].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void draw(struct session *session)
{
    fg_draw_console(&session->canvas, &session->console, fg_terminal_display(session->terminal));
}

/* Each key acts on the screen that the one before left, though only the last screen is sent. */
static bool take_keys(struct session *session)
{
    struct fg_console *console = &session->console;
    bool has_any = false;
    for (struct fg_keystroke stroke;
         !console->has_quit && fg_terminal_read(session->terminal, &stroke); has_any = true) {
        if (has_any && !console->is_typing)
            draw(session);
        fg_console_press(console, stroke);
        console->needs_repaint |= session->may_be_overwritten;
        session->may_be_overwritten = false;
    }
    return has_any;
}

/* Ctrl-C goes to the whole pipeline, and ends a live recording. The end of the input may be seen
 * before the signal that caused it, so on a live stream the first never quits. */
static void take_interrupt(struct session *session)
{
    if (session->has_seen_interrupt || !fg_was_interrupted())
        return;
    session->has_seen_interrupt = true;
    struct fg_console *console = &session->console;
    console->has_quit |= !session->is_live;
    if (session->reader)
        console->explorer.input = FG_INPUT_INTERRUPTED;
    console->notice.count = 0;
    fg_buffer_add_text(&console->notice, "Interrupted; press q, or Ctrl-C again, to quit");
}

static void interact(struct session *session)
{
    struct fg_console *console = &session->console;
    while (!console->has_quit) {
        draw(session);
        fg_terminal_use_mouse(session->terminal, console->uses_mouse);
        bool is_shown =
            fg_terminal_show(session->terminal, &session->canvas, console->needs_repaint);
        console->needs_repaint = false;
        /* ncurses may hold keys that it has read already, which poll does not see. */
        if (!take_keys(session) &&
            !wait_for_events(session, is_shown, is_shown ? -1 : BACKGROUND_INTERVAL))
            return;
        take_keys(session);
        take_interrupt(session);
        if (session->reader)
            take_input(session);
    }
}

static bool open_wake_pipe(struct session *session, struct fg_error *error)
{
    if (pipe(session->wake) != 0)
        return fg_fail_errno(error, errno, "cannot make a pipe");
    for (size_t i = 0; i < FG_COUNT(session->wake); i++)
        fcntl(session->wake[i], F_SETFL, O_NONBLOCK);
    return true;
}

static bool run(struct session *session, struct fg_error *error)
{
    struct fg_explorer *explorer = &session->console.explorer;
    if (!open_wake_pipe(session, error) ||
        !(session->reader = fg_part_reader_start(explorer->options, session->wake[1], error)))
        return false;
    explorer->input = FG_INPUT_OPEN;
    while (session->reader && !session->is_live) {
        wait_for_events(session, false, -1);
        take_input(session);
    }
    if (session->is_live || explorer->input != FG_INPUT_FAILED) {
        session->has_seen_interrupt = fg_was_interrupted();
        session->terminal = fg_terminal_open(
            (struct fg_terminal_options){session->keyboard, true, wake_up, session}, error);
        if (!session->terminal)
            return false;
        interact(session);
    }
    *error = session->failure;
    return explorer->input != FG_INPUT_FAILED;
}

static bool reads_pipe(const struct fg_view_options *options)
{
    struct stat status;
    return strcmp(options->io.inputs[0], "-") == 0 && fstat(STDIN_FILENO, &status) == 0 &&
           S_ISFIFO(status.st_mode);
}

/* fg-record's closing summary went to the screen that has just been left, and no terminal gives
 * back what was printed on it. So the same figures are printed from the profile. */
static void log_summary(struct fg_explorer *explorer)
{
    const struct fg_log *log = &explorer->options->io.log;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_explorer_update(explorer);
    fg_caption_window(&text, explorer);
    fg_caption_measure(&text, explorer);
    fg_caption_cautions(&text, explorer);
    fg_log(log, "%s", fg_buffer_text(&text));
    if (explorer->cautions.count > 0)
        fg_log(log,
               "any advice from fg-record was drawn over; to keep it, add 2>FILE to fg-record");
}

int fg_view_explore(const struct fg_view_options *options, int keyboard, struct fg_error *error)
{
    struct session session = {.keyboard = keyboard, .wake = {-1, -1}};
    struct fg_console *console = &session.console;
    fg_console_init(console, options);
    bool is_done = run(&session, error);
    fg_terminal_close(session.terminal);
    if (is_done && session.is_live && !session.reader && reads_pipe(options))
        log_summary(&console->explorer);
    fg_part_reader_stop(session.reader);
    if (console->dropped_messages > 0)
        fg_log(&options->io.log, "%zu earlier messages are left out", console->dropped_messages);
    if (options->io.log.stream)
        fputs(fg_buffer_text(&console->messages), options->io.log.stream);
    fg_console_deinit(console);
    fg_canvas_deinit(&session.canvas);
    fg_close(&session.wake[0]);
    fg_close(&session.wake[1]);
    return is_done ? FG_EXIT_DONE : FG_EXIT_TROUBLE;
}
