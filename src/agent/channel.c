/* Making the memory that this process shares with fg-record. No descriptor is kept, so a program
 * may close them all, and no child inherits the memory, however it is made. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent.h"

/* The kernel clears this page in every child, so that none uses the address of a mapping that it
 * does not have. A whole page of zeroed data is anonymous memory, as MADV_WIPEONFORK requires. */
static struct {
    _Alignas(PAGE_BYTES) struct fg_channel *channel;
    bool is_deferred;
    bool is_wiped_on_fork; /* not before Linux 4.14 */
} process;

struct fg_channel *own_channel(void)
{
    if (process.channel && !process.is_wiped_on_fork && KERNEL(SYS_getpid, 0) != agent.pid)
        return NULL;
    return process.channel;
}

bool channel_is_deferred(void)
{
    return process.is_deferred;
}

void channel_abandon(void)
{
    process.is_deferred = false;
    process.channel = NULL;
}

static long create_memory(void)
{
    /* Growing a file past the limit would raise SIGXFSZ. */
    struct rlimit limit = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (limit.rlim_cur < sizeof(struct fg_channel))
        return -1;
    long memory = KERNEL(SYS_memfd_create, "fg-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0)
        return -1;
    if (KERNEL(SYS_ftruncate, memory, sizeof(struct fg_channel)) == 0 &&
        KERNEL(SYS_fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return memory;
    KERNEL(SYS_close, memory);
    return -1;
}

static void limit_descriptors(const struct rlimit *limit, rlim_t count)
{
    KERNEL(SYS_prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){count, limit->rlim_max}), NULL);
}

static bool send_memory(long memory, struct handover handover, const struct rlimit *limit)
{
    long link = connect_recorder(handover);
    process.is_deferred = link == -EAGAIN;
    if (link < 0)
        return false;
    /* The kernel refuses to pass a descriptor while the user has more in flight than the sender may
     * open. If fg-record is behind, ours must be refused well before the program's own are. */
    rlim_t quarter = limit->rlim_cur / 4;
    limit_descriptors(limit, limit->rlim_cur - (handover.is_urgent ? quarter : 2 * quarter));
    long result = send_greeting(link, memory, handover.is_fork);
    process.is_deferred = result == -ETOOMANYREFS;
    KERNEL(SYS_close, link);
    return result > 0;
}

static struct fg_channel *hand_over(struct handover handover, const struct rlimit *limit)
{
    const size_t size = sizeof(struct fg_channel);
    long memory = create_memory();
    if (memory < 0)
        return NULL;
    long mapping = KERNEL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    bool is_sent = false;
    if (mapping >= 0) {
        KERNEL(SYS_madvise, mapping, size, MADV_DONTDUMP);
        is_sent = KERNEL(SYS_madvise, mapping, size, MADV_DONTFORK) == 0 &&
                  send_memory(memory, handover, limit);
        if (!is_sent)
            KERNEL(SYS_munmap, mapping, size);
    }
    KERNEL(SYS_close, memory);
    return is_sent ? (struct fg_channel *)mapping : NULL;
}

bool channel_open(struct handover handover)
{
    struct rlimit limit = {0};
    if (KERNEL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) != 0)
        return false;
    /* A handler of the program's must not see the descriptors or the limit, or fork with them. */
    uint64_t mask = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &mask, sizeof(mask));
    /* The program may have used all that its soft limit allows. */
    limit_descriptors(&limit, limit.rlim_max);
    /* A sample that came just before the signals were blocked may have opened it. */
    if (!own_channel()) {
        process.is_deferred = false;
        process.channel = hand_over(handover, &limit);
    }
    limit_descriptors(&limit, limit.rlim_cur);
    if (process.channel || process.is_deferred) {
        agent.pid = (pid_t)KERNEL(SYS_getpid, 0);
        process.is_wiped_on_fork =
            KERNEL(SYS_madvise, &process, sizeof(process), MADV_WIPEONFORK) == 0;
    }
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
    return process.channel != NULL;
}
