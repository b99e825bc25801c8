/* A file is first opened with O_PATH and checked, and only then reopened through that descriptor.
 * A path in another root is resolved with openat2, so that no link leads out of that root. */
#include "fg/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#endif

#include "fg/base/descriptor.h"
#include "fg/base/span.h"

/* The kernel refuses ".." when any rename on the system races with it. */
#define RACE_RETRIES 8

int fg_open_regular(const char *path)
{
    return fg_reopen_regular(open(path, O_PATH | O_CLOEXEC), path);
}

int fg_reopen_regular(int handle, const char *path)
{
    if (handle < 0)
        return -1;

    int descriptor = -1;
    int number = EINVAL;
    struct stat status;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        /* Through the handle, since the path may lead elsewhere by now. */
        FG_AUTO_FREE char *same_file = fg_format("/proc/self/fd/%d", handle);
        descriptor = open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0 && errno == ENOENT)
            descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        number = errno;
    }
    close(handle);
    errno = number;
    return descriptor;
}

static uint64_t identity_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (status.st_dev << 40) ^ status.st_ino : 0;
}

void fg_root_init(struct fg_root *root, pid_t pid)
{
    *root = (struct fg_root){.folder = -1, .mounts = -1};
    if (pid == 0)
        return;
    FG_AUTO_FREE char *folder = fg_format("/proc/%d/root", pid);
    FG_AUTO_FREE char *mounts = fg_format("/proc/%d/ns/mnt", pid);
    uint64_t folder_identity = identity_of(folder);
    uint64_t mounts_identity = identity_of(mounts);
    if (folder_identity == identity_of("/") && mounts_identity == identity_of("/proc/self/ns/mnt"))
        return;

    root->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    root->mounts = open(mounts, O_RDONLY | O_CLOEXEC);
    root->identity = folder_identity ^ (mounts_identity << 24);
    char path[PATH_MAX];
    ssize_t length = readlink(folder, path, sizeof(path));
    if (length > 1)
        root->path = fg_format("%.*s", (int)length, path);
}

void fg_root_deinit(struct fg_root *root)
{
    fg_close(&root->folder);
    fg_close(&root->mounts);
    free(root->path);
}

static int find_within(int folder, const char *path)
{
#if defined(SYS_openat2) && defined(RESOLVE_IN_ROOT)
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    for (int tries = 0; tries < RACE_RETRIES; tries++) {
        int handle = (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
        if (handle >= 0 || (errno != EAGAIN && errno != ENOSYS && errno != EPERM))
            return handle;
    }
#endif
    /* Before Linux 5.6 an absolute link leads to our own files, which then fail to match. */
    return openat(folder, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

int fg_root_open(const struct fg_root *root, const char *path)
{
    FG_AUTO_CLOSE int handle = root->folder < 0 ? -1 : find_within(root->folder, path);
    if (handle < 0)
        return -1;
    FG_AUTO_FREE char *same_file = fg_format("/proc/self/fd/%d", handle);
    return fg_open_regular(same_file);
}

const char *fg_root_inner_path(const struct fg_root *root, const char *path)
{
    if (!root->path || !fg_span_starts_with(fg_span_of(path), root->path))
        return path;
    const char *rest = path + strlen(root->path);
    return rest[0] == '/' ? rest : path;
}
