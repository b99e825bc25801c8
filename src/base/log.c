/* Writes messages to standard error. */
#include "fg/base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "fg/base/program.h"
#include "fg/base/utf8.h"

/* Enough to see the pattern, and few enough to leave the other messages on the screen. */
enum {
    BAD_LINES_SHOWN = 5
};

void fg_log(const struct fg_log *log, const char *format, ...)
{
    if (!log || !log->stream)
        return;
    FG_AUTO_BUFFER struct fg_buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    /* One write, so that the programs of a pipeline do not mix their lines. */
    FG_AUTO_BUFFER struct fg_buffer line = {0};
    fg_buffer_printf(&line, "%s: ", fg_program.name);
    fg_add_printable(&line, fg_buffer_span(&message));
    fg_buffer_add_byte(&line, '\n');
    fwrite(line.items, 1, line.count, log->stream);
    fflush(log->stream);
}

bool fg_log_bad_line(struct fg_log *log, const char *file, uint64_t line, const char *cause,
                     struct fg_error *error)
{
    if (!log)
        return true;
    if (log->is_strict)
        return fg_fail(error, "%s:%" PRIu64 ": %s", file, line, cause);
    if (++log->bad_lines <= BAD_LINES_SHOWN)
        fg_log(log, "%s:%" PRIu64 ": %s; line skipped", file, line, cause);
    return true;
}

void fg_log_bad_line_total(struct fg_log *log)
{
    if (!log)
        return;
    if (log->bad_lines > BAD_LINES_SHOWN)
        fg_log(log, "%" PRIu64 " lines skipped in all; --strict stops at the first",
               log->bad_lines);
    log->bad_lines = 0;
}

int fg_report(const struct fg_error *error)
{
    /* EPIPE means that SIGPIPE was ignored or blocked. Die of it anyway, as other filters do. */
    if (error->number == EPIPE && !fg_was_interrupted())
        fg_die_of_signal(SIGPIPE);
    if (error->number != EPIPE)
        fg_log(&(struct fg_log){.stream = stderr}, "%s", error->message);
    return fg_finish(fg_program.trouble_status);
}
