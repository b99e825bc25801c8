/* Writes the windows of --every. A file is written under a hidden temporary name, synced, and then
 * hard-linked to its final name, which unlike rename cannot replace an existing file. */
#include "windows.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"

static bool is_stream(const char *pattern)
{
    if (!pattern || strcmp(pattern, "-") == 0)
        return true;
    struct fg_span path = fg_span_of(pattern);
    struct stat status;
    return fg_span_starts_with(path, "/dev/std") || fg_span_starts_with(path, "/dev/fd/") ||
           (stat(pattern, &status) == 0 && !S_ISREG(status.st_mode));
}

/* With its last slash; empty for the working folder. */
static struct fg_span folder_of(struct fg_span path)
{
    return fg_span_take(path, path.length - fg_span_base_name(path).length);
}

/* Makes the folders that lead to `path`, and checks that the last one can take a file. */
static bool make_folders(struct fg_span path, struct fg_error *error)
{
    FG_AUTO_FREE char *folder = fg_format("%.*s.", FG_SPAN_ARGUMENTS(folder_of(path)));
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return fg_fail_errno(error, errno, "%s: cannot make the folder", folder);
        *slash = '/';
    }
    return access(folder, W_OK) == 0 || fg_fail_errno(error, errno, "%s: cannot write", folder);
}

/* NULL is the system's default zone. */
static void set_zone(const char *zone)
{
    if (zone)
        setenv("TZ", zone, 1);
    else
        unsetenv("TZ");
    tzset();
}

static bool expand(const char *pattern, uint64_t date, char name[PATH_MAX], struct fg_error *error)
{
    time_t seconds = (time_t)(date / FG_SECOND);
    struct tm fields;
    gmtime_r(&seconds, &fields);
    /* strftime takes the fields for local time when it works out %s. */
    const char *zone = getenv("TZ");
    FG_AUTO_FREE char *local_zone = zone ? fg_duplicate(zone) : NULL;
    set_zone("UTC0");
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    size_t length = strftime(name, PATH_MAX, pattern, &fields);
#pragma GCC diagnostic pop
    set_zone(local_zone);
    return (length > 0 && name[length - 1] != '/') ||
           fg_fail(error, "'%s' gives no file name; try one such as %%F/%%H%%M%%S.folded", pattern);
}

bool fg_window_writer_open(struct fg_window_writer *writer, const char *pattern, bool is_plain,
                           struct fg_error *error)
{
    *writer = (struct fg_window_writer){.pattern = pattern, .is_plain = is_plain};
    if (is_stream(pattern)) {
        writer->stream = fg_output_open(pattern, FG_OUTPUT_STREAM, error);
        return writer->stream != NULL;
    }
    /* Report a bad pattern or folder now, not when the first window ends. */
    char name[PATH_MAX];
    return expand(pattern, 0, name, error) &&
           make_folders((struct fg_span){pattern, strcspn(pattern, "%")}, error);
}

void fg_window_writer_deinit(struct fg_window_writer *writer)
{
    fg_output_destroy(writer->stream);
    fg_buffer_deinit(&writer->name);
}

/* "a/12_2.folded.zst" for the second file that would be "a/12.folded.zst". */
static char *numbered_name(const char *name, uint64_t number)
{
    if (number == 1)
        return fg_duplicate(name);
    const char *base = fg_span_base_name(fg_span_of(name)).bytes;
    const char *extensions = base + 1 + strcspn(base + 1, ".");
    return fg_format("%.*s_%" PRIu64 "%s", (int)(extensions - name), name, number, extensions);
}

/* As rename, but fails with EEXIST where that would replace a file. `from` may remain. */
static bool rename_without_replacing(const char *from, const char *to)
{
    if (link(from, to) == 0)
        return true;
#ifdef RENAME_NOREPLACE
    /* Some file systems have no hard links. */
    if (errno == EPERM || errno == EOPNOTSUPP)
        return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0;
#endif
    return false;
}

static bool publish(struct fg_window_writer *writer, const char *temporary, const char *name)
{
    /* Otherwise a power failure could leave an empty file under the final name. */
    FG_AUTO_CLOSE int descriptor = open(temporary, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL))
        return false;

    if (!fg_span_is(fg_buffer_span(&writer->name), name)) {
        writer->name.count = 0;
        fg_buffer_add_text(&writer->name, name);
        writer->name_uses = 0;
    }
    for (;;) {
        FG_AUTO_FREE char *path = numbered_name(name, ++writer->name_uses);
        if (rename_without_replacing(temporary, path))
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static void remove_temporary(void *temporary)
{
    unlink(temporary);
}

static bool write_file(struct fg_window_writer *writer, struct fg_profile *profile,
                       const char *name, struct fg_error *error)
{
    /* Hidden from a shell's "*", and with the extension that chooses the compression. */
    const char *extension = strrchr(fg_span_base_name(fg_span_of(name)).bytes, '.');
    FG_AUTO_FREE char *temporary =
        fg_format("%.*s.fg-%ld-%" PRIu64 "%s", FG_SPAN_ARGUMENTS(folder_of(fg_span_of(name))),
                  (long)getpid(), fg_now(), extension ? extension : "");
    struct fg_rescue rescue = {remove_temporary, temporary};
    fg_rescue_add(&rescue);
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(temporary, FG_OUTPUT_ATOMIC, error);
    if (output)
        fg_folded_write(profile, writer->is_plain, output);
    bool is_written = output && fg_output_finish(output, error);
    bool is_done = is_written && publish(writer, temporary, name);
    int cause = is_written ? errno : error->number;
    remove_temporary(temporary);
    fg_rescue_remove(&rescue);
    return is_done || fg_fail_errno(error, cause, "%s: cannot write", name);
}

bool fg_window_writer_write(struct fg_window_writer *writer, struct fg_profile *profile,
                            uint64_t date, struct fg_error *error)
{
    writer->window_count++;
    if (writer->stream) {
        fg_folded_write(profile, writer->is_plain, writer->stream);
        return fg_output_flush(writer->stream, error);
    }
    char name[PATH_MAX];
    return expand(writer->pattern, date, name, error) && make_folders(fg_span_of(name), error) &&
           write_file(writer, profile, name, error);
}

bool fg_window_writer_finish(struct fg_window_writer *writer, struct fg_error *error)
{
    return !writer->stream || fg_output_finish(writer->stream, error);
}
