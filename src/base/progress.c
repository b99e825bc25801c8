/* Draws and erases the progress line. */
#include "progress.h"

#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/program.h"

#define REDRAW_INTERVAL (200 * FG_MILLISECOND)

void fg_progress_init(struct fg_progress *progress, const struct fg_log *log, uint64_t size)
{
    if (size > 0 && log && log->stream && isatty(fileno(log->stream)))
        *progress = (struct fg_progress){log->stream, size, fg_now() + FG_SECOND};
}

void fg_progress_update(struct fg_progress *progress, uint64_t position)
{
    if (!progress->terminal || fg_now() < progress->next_time)
        return;
    /* The cursor goes back to the margin, so that any message overwrites this short line. */
    fprintf(progress->terminal, "%s: %3.0f%%\r", fg_program.name,
            100.0 * (double)FG_MIN(position, progress->size) / (double)progress->size);
    progress->is_shown = true;
    progress->next_time = fg_now() + REDRAW_INTERVAL;
}

void fg_progress_erase(struct fg_progress *progress)
{
    if (progress->is_shown)
        fprintf(progress->terminal, "%*s\r", (int)(strlen(fg_program.name) + strlen(": 100%")), "");
    progress->is_shown = false;
}
