#include "fg/process/user.h"

#include <linux/capability.h>
#include <pthread.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "mapped_file.h"

struct trial {
    struct fg_user user;
    const struct fg_event *event;
    bool can_read;
};

/* The raw calls change this thread alone. Its other ids stay, so that the user cannot signal it. */
static bool act_as(struct fg_user user)
{
    syscall(SYS_setgroups, 0, NULL);
    setfsgid(user.group);
    setfsuid(user.id);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 && (uid_t)setfsuid((uid_t)-1) == user.id;
}

static void *try_reading(void *context)
{
    struct trial *trial = context;
    bool is_acting = act_as(trial->user);
    struct fg_file_identity identity;
    const char *problem;
    FG_AUTO_CLOSE int file = fg_mapped_file_open(trial->event, &identity, &problem);
    struct stat status;
    trial->can_read =
        file >= 0 && (is_acting || (fstat(file, &status) == 0 && (status.st_mode & S_IROTH)));
    return NULL;
}

bool fg_user_can_read(struct fg_user user, const struct fg_event *event)
{
    /* Without an inode, nothing would tie the file that is opened later to this one. */
    if (event->map.inode == 0)
        return false;
    /* In a thread of its own, since what it gives up cannot be had back. */
    struct trial trial = {user, event};
    pthread_t thread;
    int dumpable = prctl(PR_GET_DUMPABLE);
    if (pthread_create(&thread, NULL, try_reading, &trial) == 0)
        pthread_join(thread, NULL);
    /* A change of user clears it for the whole process. */
    prctl(PR_SET_DUMPABLE, (long)dumpable);
    return trial.can_read;
}
