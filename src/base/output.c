/* Buffers output, compresses it if the name asks for that, and writes it. */
#include "fg/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compress.h"
#include "fg/base/descriptor.h"
#include "replacement.h"

enum {
    WRITE_SIZE = 64 << 10
};

struct fg_output {
    char *name;
    int descriptor;
    bool is_standard;
    bool holds_old_content;
    int failure; /* the errno of the first failed write */
    struct fg_buffer buffer;
    struct fg_compressor *compressor;
    struct fg_replacement replacement;
};

static int open_file(struct fg_output *output, const char *path, enum fg_output_mode mode)
{
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
    /* Appending keeps what is already behind a path such as /dev/stdout. */
    if (!fg_can_replace(path))
        return open(path, flags | O_APPEND, 0666);
    if (mode == FG_OUTPUT_ATOMIC)
        return fg_replacement_open(&output->replacement, path);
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
    fg_replacement_deinit(&output->replacement);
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

bool fg_output_finish(struct fg_output *output, struct fg_error *error)
{
    write_buffer(output, FG_COMPRESS_END);
    if (!check(output, error))
        return false;
    int descriptor = output->descriptor;
    output->descriptor = -1;
    /* Some file systems report a failed write only on closing. Standard output is closed too, which
     * lets the next program of a pipeline go on while this one tidies up. */
    if (output->replacement.path ? !fg_replacement_commit(&output->replacement, descriptor)
                                 : close(descriptor) != 0)
        output->failure = errno;
    return check(output, error);
}
