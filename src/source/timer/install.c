/* Writes the agent, which image.S embeds in fg-record, to .fg-agent-UID-HASH.so in the first folder
 * that is safe, writable and allows execution. An identical file that is already there is reused.
 */
#include "install.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/base/table.h"

extern const char fg_agent_image[];
extern const char fg_agent_image_end[];

/* Whoever can replace the file can run code in the command. */
static bool is_safe_folder(const char *folder)
{
    struct stat status;
    struct statvfs volume;
    /* Spaces and colons separate the entries of LD_PRELOAD, and a dollar starts a token. */
    if (!folder || folder[0] != '/' || strpbrk(folder, " :$") || stat(folder, &status) != 0 ||
        statvfs(folder, &volume) != 0 || (volume.f_flag & ST_NOEXEC))
        return false;
    bool is_protected = (status.st_mode & S_ISVTX) || !(status.st_mode & (S_IWGRP | S_IWOTH));
    return is_protected && (status.st_uid == 0 || status.st_uid == geteuid());
}

static bool is_installed(const char *path, struct fg_span image)
{
    struct stat status;
    FG_AUTO_BUFFER struct fg_buffer content = {0};
    return lstat(path, &status) == 0 && status.st_mode == (S_IFREG | 0444) &&
           status.st_uid == geteuid() && fg_read_file(path, &content) &&
           fg_span_equals(fg_buffer_span(&content), image);
}

static bool write_image(const char *path, struct fg_span image)
{
    FG_AUTO_FREE char *temporary = fg_format("%s.XXXXXX", path);
    FG_AUTO_CLOSE int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    if (fg_write_all(file, image) && fchmod(file, 0444) == 0 && rename(temporary, path) == 0)
        return true;
    unlink(temporary);
    return false;
}

char *fg_agent_install(struct fg_error *error)
{
    struct fg_span image = fg_span_between(fg_agent_image, fg_agent_image_end);
    /* First come those that a child can still read after it has changed its user. */
    const char *const folders[] = {
        "/tmp", "/var/tmp", "/dev/shm", getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), getenv("HOME"),
    };
    for (size_t index = 0; index < FG_COUNT(folders); index++) {
        if (!is_safe_folder(folders[index]))
            continue;
        char *path = fg_format("%s/.fg-agent-%u-%" PRIx64 ".so", folders[index], geteuid(),
                               (uint64_t)fg_hash_span(image));
        /* A fresh time of access keeps it from whatever clears out old files. A fresh time of
         * modification would tell recordings under way that it has been replaced. */
        const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
        if (is_installed(path, image) ? utimensat(AT_FDCWD, path, times, 0) == 0 || errno == EROFS
                                      : write_image(path, image))
            return path;
        free(path);
    }
    fg_error_set(error, 0,
                 "the timer source has nowhere to put its agent; set TMPDIR to a folder of yours "
                 "that is writable and not mounted noexec");
    return NULL;
}
