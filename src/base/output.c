/* Buffers output, compresses it if the name asks for that, and writes it. An atomic output goes to
 * an unnamed or temporary file in the target's folder, which is renamed over the target at the end.
 */
#include "fg/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compress.h"
#include "fg/base/descriptor.h"

enum {
    WRITE_SIZE = 64 << 10,
    NAME_ATTEMPTS = 100,
    LINK_LIMIT = 40, /* as Linux follows */
};

struct fg_output {
    char *name;
    int descriptor;
    bool is_standard;
    bool holds_old_content;
    int failure; /* the errno of the first failed write */
    struct fg_buffer buffer;
    struct fg_compressor *compressor;

    /* For an atomic output. */
    char *target;    /* the file to replace */
    char *temporary; /* the new file's name until it is renamed; NULL while it has none */
    struct fg_rescue rescue;
};

/* Whether `path` is a regular file, or nothing yet. Anything else is written in place. */
static bool can_replace(const char *path)
{
    /* These stand for an open descriptor, whatever kind of file is behind it. */
    static const char *const descriptor_paths[] = {"/dev/std", "/dev/fd/", "/proc/", NULL};
    if (fg_span_matches_any(fg_span_of(path), fg_span_starts_with, descriptor_paths))
        return false;
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode);
    return errno == ENOENT && *path != '\0';
}

/* A path for `name` in the folder that holds `path`. */
static char *sibling_path(const char *path, const char *name)
{
    struct fg_span base = fg_span_base_name(fg_span_of(path));
    return fg_format("%.*s%s", (int)(base.bytes - path), path, name);
}

/* A symbolic link is kept, and its target is replaced or created. */
static char *follow_links(const char *path)
{
    char *followed = fg_duplicate(path);
    char target[PATH_MAX];
    for (int links = 0; links < LINK_LIMIT; links++) {
        ssize_t length = readlink(followed, target, sizeof(target) - 1);
        if (length <= 0)
            break;
        target[length] = '\0';
        FG_AUTO_FREE char *link = followed;
        followed = sibling_path(target[0] == '/' ? "" : link, target);
    }
    return followed;
}

/* Gives the unnamed file `descriptor` a temporary name, or for -1 creates a file with one. */
static int take_temporary_name(struct fg_output *output, int descriptor)
{
    FG_AUTO_FREE char *unnamed = fg_format("/proc/self/fd/%d", descriptor);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        FG_AUTO_FREE char *name = fg_format(".fg-%ld-%d", (long)getpid(), attempt);
        FG_AUTO_FREE char *path = sibling_path(output->target, name);
        int result = descriptor < 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                                    : linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
        if (result >= 0) {
            output->temporary = path;
            path = NULL;
        }
        if (result >= 0 || errno != EEXIST)
            return result;
    }
    return -1;
}

/* Where the system allows it the file has no name yet, so that nothing is left behind however the
 * program ends. */
static int create_temporary(struct fg_output *output)
{
#ifdef O_TMPFILE
    /* Without privilege, such a file can be given a name only through /proc. */
    if (access("/proc/self/fd", F_OK) == 0) {
        FG_AUTO_FREE char *folder = sibling_path(output->target, ".");
        int descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
        if (descriptor >= 0)
            return descriptor;
    }
#endif
    return take_temporary_name(output, -1);
}

static void remove_temporary(void *state)
{
    const struct fg_output *output = state;
    if (output->temporary)
        unlink(output->temporary);
}

/* Returns the descriptor of the file that will replace `path`, or -1 with errno set. */
static int open_replacement(struct fg_output *output, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && access(path, W_OK) != 0)
        return -1;
    /* Passing `ulimit -f` is then a failed write like any other. */
    signal(SIGXFSZ, SIG_IGN);
    output->rescue = (struct fg_rescue){remove_temporary, output};
    fg_rescue_add(&output->rescue);
    output->target = follow_links(path);
    int descriptor = create_temporary(output);
    if (descriptor >= 0 && exists) {
        /* Only root may give a file to another user, and some file systems have no modes. */
        (void)!fchown(descriptor, old.st_uid, old.st_gid);
        fchmod(descriptor, old.st_mode & 0777);
    }
    return descriptor;
}

static int open_file(struct fg_output *output, const char *path, enum fg_output_mode mode)
{
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
    /* Appending keeps what is already behind a path such as /dev/stdout. */
    if (!can_replace(path))
        return open(path, flags | O_APPEND, 0666);
    if (mode == FG_OUTPUT_ATOMIC)
        return open_replacement(output, path);
    output->holds_old_content = true;
    return open(path, flags, 0666);
}

struct fg_output *fg_output_open(const char *path, enum fg_output_mode mode, struct fg_error *error)
{
    struct fg_output *output = FG_NEW(struct fg_output);
    if (!path || strcmp(path, "-") == 0) {
        output->name = fg_duplicate("standard output");
        output->descriptor = STDOUT_FILENO;
        output->is_standard = true;
        return output;
    }
    output->name = fg_duplicate(path);
    output->compressor = fg_compressor_create(path);
    output->descriptor = open_file(output, path, mode);
    if (output->descriptor < 0) {
        fg_error_set(error, errno, "%s: cannot write", path);
        fg_output_destroy(output);
        return NULL;
    }
    return output;
}

void fg_output_destroy(struct fg_output *output)
{
    if (!output)
        return;
    if (!output->is_standard)
        fg_close(&output->descriptor);
    remove_temporary(output);
    fg_rescue_remove(&output->rescue);
    free(output->temporary);
    free(output->target);
    fg_compressor_destroy(output->compressor);
    fg_buffer_deinit(&output->buffer);
    free(output->name);
    free(output);
}

void fg_output_use_gzip(struct fg_output *output)
{
    fg_compressor_destroy(output->compressor);
    output->compressor = fg_compressor_create(".gz");
}

bool fg_output_is_terminal(const struct fg_output *output)
{
    return isatty(output->descriptor);
}

static void write_buffer(struct fg_output *output, enum fg_compress_step step)
{
    struct fg_span bytes = fg_buffer_span(&output->buffer);
    output->buffer.count = 0;
    if (output->holds_old_content && ftruncate(output->descriptor, 0) != 0)
        output->failure = errno;
    output->holds_old_content = false;
    if (output->failure != 0)
        return;
    if (output->compressor)
        bytes = fg_compress(output->compressor, bytes, step);
    if (!fg_write_all(output->descriptor, bytes))
        output->failure = errno;
}

static bool check(const struct fg_output *output, struct fg_error *error)
{
    return output->failure == 0 ||
           fg_fail_errno(error, output->failure, "%s: cannot write", output->name);
}

struct fg_buffer *fg_output_buffer(struct fg_output *output)
{
    return &output->buffer;
}

bool fg_output_advance(struct fg_output *output)
{
    if (output->buffer.count >= WRITE_SIZE)
        write_buffer(output, FG_COMPRESS_CONTINUE);
    return output->failure == 0;
}

void fg_output_write(struct fg_output *output, struct fg_span bytes)
{
    fg_buffer_add(&output->buffer, bytes);
    fg_output_advance(output);
}

bool fg_output_flush(struct fg_output *output, struct fg_error *error)
{
    write_buffer(output, FG_COMPRESS_FLUSH);
    return check(output, error);
}

bool fg_output_check_reader(struct fg_output *output, struct fg_error *error)
{
    struct pollfd end = {.fd = output->descriptor};
    struct stat status;
    if (output->failure == 0 && poll(&end, 1, 0) > 0 && (end.revents & (POLLERR | POLLHUP)) &&
        fstat(end.fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        output->failure = EPIPE;
    return check(output, error);
}

/* Closes the file and puts it in place. False with errno set, if either fails. */
static bool commit(struct fg_output *output)
{
    int descriptor = output->descriptor;
    if (output->target && !output->temporary && take_temporary_name(output, descriptor) < 0)
        return false;
    output->descriptor = -1;
    /* Some file systems report a failed write only on closing. Standard output is closed too, which
     * lets the next program of a pipeline go on while this one tidies up. */
    if (close(descriptor) != 0 ||
        (output->target && rename(output->temporary, output->target) != 0))
        return false;
    free(output->temporary);
    output->temporary = NULL;
    return true;
}

bool fg_output_finish(struct fg_output *output, struct fg_error *error)
{
    write_buffer(output, FG_COMPRESS_END);
    if (output->failure == 0 && !commit(output))
        output->failure = errno;
    return check(output, error);
}
