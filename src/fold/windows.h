/* Where the windows of --every go: one after another into a stream, or each into a new file. */
#ifndef FG_FOLD_WINDOWS_H
#define FG_FOLD_WINDOWS_H

#include "fg/profile/folded.h"

struct fg_window_writer {
    const char *pattern;
    bool is_plain;
    struct fg_output *stream; /* NULL if the windows go into files */
    uint64_t window_count;

    /* The name that the pattern last gave, and how many files are known to have been given it. */
    struct fg_buffer name;
    uint64_t name_uses;
};

/* `pattern` is a format for strftime and outlives the writer. NULL and "-" are standard output, and
 * a device or FIFO is a stream too. Call fg_window_writer_deinit even after a failure. */
bool fg_window_writer_open(struct fg_window_writer *writer, const char *pattern, bool is_plain,
                           struct fg_error *error);
void fg_window_writer_deinit(struct fg_window_writer *writer);
#define FG_AUTO_WINDOW_WRITER FG_CLEANUP(fg_window_writer_deinit)

/* Writes a window that began at `date`, in nanoseconds since 1970. A file appears whole or not at
 * all, and never replaces another: a name in use gets "_2", "_3"... before its extensions. */
bool fg_window_writer_write(struct fg_window_writer *writer, struct fg_profile *profile,
                            uint64_t date, struct fg_error *error);

bool fg_window_writer_finish(struct fg_window_writer *writer, struct fg_error *error);

#endif
