#include "warning.h"

#include "frame.h"

static const char title[] = "Warning:";

void fg_perf_warning_deinit(struct fg_perf_warning *warning)
{
    fg_buffer_deinit(&warning->broken_line);
}

static bool absorb_title(struct fg_perf_warning *warning, struct fg_span line)
{
    if (!fg_span_ends_with(line, title))
        return false;
    if (!warning->is_open)
        warning->broken_line.count = 0;
    fg_buffer_add(&warning->broken_line, fg_span_take(line, line.length - strlen(title)));
    warning->has_come = true;
    warning->is_open = true;
    warning->expects_blank = false;
    return true;
}

/* A warning is whole sentences, as no line of a sample is. A blank line follows each that ends in
 * "!" or "?", and that one is not the end of a sample. */
static bool absorb_text(struct fg_perf_warning *warning, struct fg_span line)
{
    bool is_due = warning->expects_blank;
    warning->expects_blank = fg_span_ends_with(line, "!") || fg_span_ends_with(line, "?");
    if (line.length == 0)
        return is_due;
    if (!warning->expects_blank && !fg_span_ends_with(line, "."))
        return false;
    fg_log(warning->log, "%s: perf warned: %.*s", warning->origin, FG_SPAN_ARGUMENTS(line));
    return true;
}

bool fg_perf_warning_absorb(struct fg_perf_warning *warning, struct fg_span *raw)
{
    struct fg_span line = fg_perf_without_line_end(*raw);
    if (absorb_title(warning, line))
        return true;
    if (!warning->is_open)
        return false;
    if (absorb_text(warning, line))
        return true;
    warning->is_open = false;
    fg_buffer_add(&warning->broken_line, *raw);
    *raw = fg_buffer_span(&warning->broken_line);
    return false;
}
