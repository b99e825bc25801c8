/* Writes to an unnamed or temporary file in the target's folder, and renames it over the target. */
#include "replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

enum {
    NAME_ATTEMPTS = 100,
    LINK_LIMIT = 40, /* as Linux follows */
};

bool fg_can_replace(const char *path)
{
    /* These stand for an open descriptor, whatever kind of file is behind it. */
    static const char *const descriptor_paths[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < FG_COUNT(descriptor_paths); i++)
        if (fg_span_starts_with(fg_span_of(path), descriptor_paths[i]))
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
static int take_temporary_name(struct fg_replacement *replacement, int descriptor)
{
    FG_AUTO_FREE char *unnamed = fg_format("/proc/self/fd/%d", descriptor);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        FG_AUTO_FREE char *name = fg_format(".fg-%ld-%d", (long)getpid(), attempt);
        FG_AUTO_FREE char *path = sibling_path(replacement->path, name);
        int result = descriptor < 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                                    : linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
        if (result >= 0) {
            replacement->temporary = path;
            path = NULL;
        }
        if (result >= 0 || errno != EEXIST)
            return result;
    }
    return -1;
}

static int create(struct fg_replacement *replacement)
{
#ifdef O_TMPFILE
    /* Without privilege, such a file can be given a name only through /proc. */
    if (access("/proc/self/fd", F_OK) == 0) {
        FG_AUTO_FREE char *folder = sibling_path(replacement->path, ".");
        int descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
        if (descriptor >= 0)
            return descriptor;
    }
#endif
    return take_temporary_name(replacement, -1);
}

static void remove_temporary(void *state)
{
    const struct fg_replacement *replacement = state;
    if (replacement->temporary)
        unlink(replacement->temporary);
}

int fg_replacement_open(struct fg_replacement *replacement, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && access(path, W_OK) != 0)
        return -1;
    /* Passing `ulimit -f` is then a failed write like any other. */
    signal(SIGXFSZ, SIG_IGN);
    replacement->rescue = (struct fg_rescue){remove_temporary, replacement};
    fg_rescue_add(&replacement->rescue);
    replacement->path = follow_links(path);
    int descriptor = create(replacement);
    if (descriptor >= 0 && exists) {
        /* Only root may give a file to another user, and some file systems have no modes. */
        (void)!fchown(descriptor, old.st_uid, old.st_gid);
        fchmod(descriptor, old.st_mode & 0777);
    }
    return descriptor;
}

bool fg_replacement_commit(struct fg_replacement *replacement, int descriptor)
{
    if (!replacement->temporary && take_temporary_name(replacement, descriptor) < 0) {
        fg_close(&descriptor);
        return false;
    }
    if (close(descriptor) != 0 || rename(replacement->temporary, replacement->path) != 0)
        return false;
    free(replacement->temporary);
    replacement->temporary = NULL;
    return true;
}

void fg_replacement_deinit(struct fg_replacement *replacement)
{
    remove_temporary(replacement);
    fg_rescue_remove(&replacement->rescue);
    free(replacement->temporary);
    free(replacement->path);
    *replacement = (struct fg_replacement){0};
}
